"""Read `layout: wide`: a matrix with one side's ids in its first column, and the other's in its first row."""

import re

import numpy as np
import pyarrow as pa

from ncrbench.common.arrays import Ints, Texts
from ncrbench.common.errors import InputError
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.cells import read_ids, read_numbers
from ncrbench.data.files.ids import are_anonymous
from ncrbench.data.files.sheet import Sheet, columns_named_for, plain
from ncrbench.data.ratings import Ratings

_MARGIN = re.compile(r"(grand|row|column)?(totals?|sum|mean|average|avg)")


def has_items_in_rows(sheet: Sheet, spec: DatasetSpec) -> bool:
    if spec.rows:
        return spec.rows == "items"
    corner = re.split(r"[\\/]", sheet.header[0])[:1] if sheet.header else []  # `movie \ user` names the rows first
    return bool(columns_named_for("item", corner))


def _refuse_repeats_and_margins(sheet: Sheet, kind: str, codes: Ints, ids: Texts, spec: DatasetSpec) -> None:
    counts = np.bincount(codes)
    for text in ids[(counts > 1) & ~are_anonymous(ids, spec.anonymous or [])]:
        if text:
            raise InputError(f"{sheet.name}: two {kind}s have the heading {text!r}. Rename or remove one.")
    if _MARGIN.fullmatch(plain(last := ids[codes[-1]])):
        raise InputError(f"{sheet.name}: the last {kind}, {last!r}, sums up the others. Remove it.")


def read_matrix(sheet: Sheet, spec: DatasetSpec) -> tuple[Ratings, Ints]:
    """The ratings, user by user, and each one's row in the sheet."""
    if not sheet.header or len(sheet.columns) < 2:
        raise InputError(f"{sheet.name}: a matrix needs item ids in its first row and user ids in its first column.")
    of_rows, of_columns = read_ids(sheet.columns[0]), read_ids(pa.chunked_array([sheet.header[1:]]))
    _refuse_repeats_and_margins(sheet, "row", *of_rows, spec)
    _refuse_repeats_and_margins(sheet, "column", *of_columns, spec)
    matrix = np.column_stack([read_numbers(sheet, at, spec.decimal) for at in range(1, len(sheet.columns))])
    if not spec.missing and not spec.scale and not np.isnan(matrix).any() and (matrix == 0).mean() > 0.25:
        raise InputError(
            f"{sheet.name}: no cell is empty and many are 0. If 0 means unrated, set `missing: 0`; "
            "if it is a rating, set `scale`."
        )
    is_turned = has_items_in_rows(sheet, spec)
    if is_turned:
        matrix, of_rows, of_columns = matrix.T, of_columns, of_rows
    (users, user_ids), (items, item_ids) = of_rows, of_columns
    at_user, at_item = np.nonzero(~np.isnan(matrix) & ~np.isin(matrix, spec.missing))
    values = matrix[at_user, at_item] if spec.rating == "value" else np.ones(len(at_user))
    return Ratings(users[at_user], items[at_item], values, user_ids, item_ids), at_item if is_turned else at_user
