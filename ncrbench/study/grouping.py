"""From the entry under `groups` to each dataset's groupings."""

import re
from pathlib import Path

import numpy as np

from ncrbench.common.arrays import Texts
from ncrbench.common.errors import InputError
from ncrbench.common.paths import as_path
from ncrbench.common.progress import notice
from ncrbench.common.wording import counted
from ncrbench.config.datasets import DatasetSpec
from ncrbench.config.loading import Request
from ncrbench.config.study import MOST_GROUPS
from ncrbench.data.dataset import Dataset
from ncrbench.data.files.cells import read_ids
from ncrbench.data.files.formats import open_sheet
from ncrbench.data.files.ids import why_unmatched
from ncrbench.data.files.sheet import plain
from ncrbench.metrics.groups import ByCount, ByLabel, Grouping
from ncrbench.study.resolving import placed


def _read_labels(path: Path, side: str, known: set[str]) -> tuple[Texts, Texts]:
    """The ids and the labels of the rows that have both. `side` is user or item, and `known` has all their ids."""
    if not path.is_file():
        raise InputError(f"there is no file {path}. Paths are relative to the config.")
    sheet = open_sheet(path, DatasetSpec(name="groups"))
    header, names = sheet.header or [], list(map(plain, sheet.header or []))
    if side in names and "group" in names:
        places = [names.index(side), names.index("group")]
    elif len(sheet.columns) == 2:
        places = [1, 0] if names[:1] == ["group"] else [0, 1]
    else:
        raise InputError(f"{path}: it needs the two columns `{side}` and `group`, and has {len(sheet.columns)}.")
    ids, labels = (texts[codes] for codes, texts in (read_ids(sheet.columns[at]) for at in places))
    if header and header[places[0]] in known:  # with only text in it, a first row can pass for a header
        ids, labels = np.append(header[places[0]], ids), np.append(header[places[1]], labels)
    return ids[(ids != "") & (labels != "")], labels[(ids != "") & (labels != "")]


def _reading_order(name: str) -> tuple[list[str | float], str]:
    """`5-9` comes before `10-14`."""
    parts = re.split(r"(\d+(?:\.\d+)?)", name.casefold())
    return [float(part) if at % 2 else part for at, part in enumerate(parts)], name


def _by_label(path: Path, side: str, dataset: Dataset) -> ByLabel:
    ratings = dataset.ratings
    known, others = (ratings.user_ids, ratings.item_ids) if side == "user" else (ratings.item_ids, ratings.user_ids)
    number_of = {text: number for number, text in enumerate(known)}
    ids, labels = _read_labels(path, side, set(number_of))
    pairs = [(label, number_of[text]) for text, label in zip(ids, labels, strict=True) if text in number_of]
    if not pairs:
        cause = why_unmatched(side, ids, known, others) if len(ids) else "it has no rows"
        raise InputError(f"{path} names no {side} of {dataset.name}: {cause}.")
    names = sorted({str(label) for label, _ in pairs}, key=_reading_order)
    if len(names) > MOST_GROUPS:
        raise InputError(f"{path} has {len(names):,} groups, and the limit is {MOST_GROUPS}. Merge some.")
    has_label = np.zeros((len(names), len(known)), bool)
    for label, number in pairs:
        has_label[names.index(label), number] = True
    if n_unlabelled := int(np.count_nonzero(~has_label.any(axis=0))):
        notice(f"{dataset.name}: {path.name} gives no group to {n_unlabelled:,} of {counted(len(known), side)}.")
    return ByLabel(names, has_label)


def groupings(request: Request, by: str, datasets: dict[str, Dataset]) -> dict[str, Grouping]:
    """Each dataset's groups of `by`, which is users or items. It is empty if the config gives none."""
    entry = getattr(request.study.groups, by)
    if not isinstance(entry, Path):
        return dict.fromkeys(datasets, ByCount.at(entry)) if entry else {}
    path = request.origin.folder / as_path(entry)
    with placed(request.origin, "groups", by):
        return {name: _by_label(path, by.removesuffix("s"), one) for name, one in datasets.items()}
