"""Read a file that gives users, or items, the labels of their groups."""

from pathlib import Path

import numpy as np

from ncrbench.common.arrays import Texts
from ncrbench.common.errors import InputError
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.cells import read_ids
from ncrbench.data.files.formats import open_sheet
from ncrbench.data.files.sheet import plain


def read_labels(path: Path, side: str, known: set[str]) -> tuple[Texts, Texts]:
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
