"""From the entry under `groups` to each dataset's groupings."""

from pathlib import Path

import numpy as np

from ncrbench.common.errors import InputError
from ncrbench.common.progress import notice
from ncrbench.common.wording import counted
from ncrbench.config.study import MOST_GROUPS
from ncrbench.data.dataset import Dataset
from ncrbench.data.files.ids import why_unmatched
from ncrbench.data.files.labels import read_labels
from ncrbench.metrics.groups import ByCount, ByLabel, Grouping


def _by_label(path: Path, side: str, dataset: Dataset) -> ByLabel:
    ratings = dataset.ratings
    known, others = (ratings.user_ids, ratings.item_ids) if side == "user" else (ratings.item_ids, ratings.user_ids)
    number_of = {text: number for number, text in enumerate(known)}
    ids, labels = read_labels(path, side, set(number_of))
    pairs = [(label, number_of[text]) for text, label in zip(ids, labels, strict=True) if text in number_of]
    if not pairs:
        cause = why_unmatched(side, ids, known, others) if len(ids) else "it has no rows"
        raise InputError(f"{path} names no {side} of {dataset.name}: {cause}.")
    names = sorted({str(label) for label, _ in pairs})
    if len(names) > MOST_GROUPS:
        raise InputError(f"{path} has {len(names):,} groups, and the limit is {MOST_GROUPS}. Merge some.")
    has_label = np.zeros((len(names), len(known)), bool)
    for label, number in pairs:
        has_label[names.index(label), number] = True
    if n_unlabelled := int(np.count_nonzero(~has_label.any(axis=0))):
        notice(f"{dataset.name}: {path.name} gives no group to {n_unlabelled:,} of {counted(len(known), side)}.")
    return ByLabel(names, has_label)


def grouping_of(entry: list[int] | Path, side: str, folder: Path, dataset: Dataset) -> Grouping:
    """`side` is user or item."""
    return _by_label(folder / entry.expanduser(), side, dataset) if isinstance(entry, Path) else ByCount.at(entry)
