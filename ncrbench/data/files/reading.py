"""From a sheet to ratings: one row a pair, each of which can still name its line."""

import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ncrbench.common.arrays import Ints, Texts
from ncrbench.common.errors import InputError
from ncrbench.common.wording import counted
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.cells import read_ids, read_numbers
from ncrbench.data.files.columns import counts_rows, find_columns
from ncrbench.data.files.dates import read_times
from ncrbench.data.files.sheet import Sheet
from ncrbench.data.ratings import Ratings


@dataclass(frozen=True)
class Reading:
    ratings: Ratings
    notes: list[str]
    place: Callable[[int], str]  # from a rating to its file and line


def read_ratings(sheet: Sheet, spec: DatasetSpec, time_needed_for: str | None = None) -> Reading:
    if not sheet.columns or not len(sheet.columns[0]):
        raise InputError(f"{sheet.name}: there are no ratings in it. It needs rows of user, item and rating.")
    time_column = None
    if spec.layout == "wide":
        ratings, rows = _from_matrix(sheet, spec)
        notes = [f"read as {sheet.form}: a row for each user and a column for each item"]
    else:
        columns = find_columns(sheet, spec)
        time_column = columns.get("time")
        roles = ", ".join(f"{role} = {sheet.title(column)}" for role, column in columns.items())
        notes = [f"read as {sheet.form}{'' if sheet.header else ', with no header'}: {roles}"]
        ratings, rows = _from_rows(sheet, spec, columns, notes)
    if not len(ratings):
        raise InputError(f"{sheet.name}: there are no ratings in it: every rating is empty.")
    if time_needed_for and time_column is not None:
        ratings = replace(ratings, times=read_times(sheet, time_column, spec.date_format, rows, time_needed_for))

    if counts_rows(sheet, spec):
        spec = spec.model_copy(update={"duplicates": "sum"})
        notes.append("each pair's rating is its number of rows")
    if spec.duplicates == "mean":  # a mean could hide a value that is off the scale
        check_scale(ratings, spec.scale, lambda at: sheet.place(rows[at]))
    keys = ratings.pair_keys()
    keys.sort()
    if (keys[1:] == keys[:-1]).any():
        ratings, rows = _merge_repeats(sheet, spec, ratings, rows, time_column, notes)
    if len(ratings) < len(sheet.columns[0]) or spec.layout == "wide":
        ratings = ratings.renumbered()
    for role, ids in (("user", ratings.user_ids), ("item", ratings.item_ids)):
        notes += _lookalikes(role, ids)
    return Reading(ratings, notes, lambda at: sheet.place(int(rows[at])))


def check_scale(ratings: Ratings, scale: tuple[float, float] | None, place: Callable[[int], str]) -> None:
    if scale and (off := (ratings.values < scale[0]) | (ratings.values > scale[1])).any():
        at = int(np.argmax(off))
        raise InputError(
            f"{place(at)}: the rating {ratings.values[at]:g} is outside the scale {scale[0]:g} to {scale[1]:g}. "
            "Correct that row, or set `scale`. If the value means unrated, set `missing`."
        )


def _refuse_bad_ids(sheet: Sheet, role: str, codes: Ints, ids: Texts, rows: Ints) -> None:
    bad = np.array([not text or "\n" in text for text in ids])
    if bad.any() and (in_use := bad[codes]).any():
        at = int(np.argmax(in_use))
        cause = f"the {role} {ids[codes[at]]!r:.60} runs over two lines" if ids[codes[at]] else f"the {role} is empty"
        raise InputError(
            f"{sheet.place(int(rows[at]))}: {cause}. Correct the row, or remove it if it is a total or a note."
        )


def _from_rows(sheet: Sheet, spec: DatasetSpec, columns: dict[str, int], notes: list[str]) -> tuple[Ratings, Ints]:
    with ThreadPoolExecutor(2) as pool:
        ids = pool.map(read_ids, [sheet.columns[columns[role]] for role in ("user", "item")])
        values = read_numbers(sheet, columns["rating"], spec.decimal) if "rating" in columns else None
        (users, user_ids), (items, item_ids) = ids
    blank = (user_ids == "")[users] & (item_ids == "")[items] if "" in user_ids else np.False_
    if values is None:
        values = np.where(blank, np.nan, np.ones(len(users)))
    ratings = Ratings(users, items, values, user_ids, item_ids)
    rows: Ints = np.arange(len(values), dtype=np.uint32)
    unrated = np.isnan(values) | (values == spec.missing if spec.missing is not None else False)
    if unrated.any():
        ratings, rows = ratings.take(~unrated), rows[~unrated]
        if skipped := np.count_nonzero(unrated & ~blank):
            notes.append(f"skipped {counted(int(skipped), 'row')} without a rating")
    _refuse_bad_ids(sheet, "user", ratings.users, user_ids, rows)
    _refuse_bad_ids(sheet, "item", ratings.items, item_ids, rows)
    return ratings, rows


def _from_matrix(sheet: Sheet, spec: DatasetSpec) -> tuple[Ratings, Ints]:
    if not sheet.header or len(sheet.columns) < 2:
        raise InputError(f"{sheet.name}: a matrix needs item ids in its first row and user ids in its first column.")
    users, user_ids = read_ids(sheet.columns[0])
    items, item_ids = read_ids(pa.chunked_array([sheet.header[1:]]))
    matrix = np.column_stack([read_numbers(sheet, at, spec.decimal) for at in range(1, len(sheet.columns))])
    if spec.missing is None and not spec.scale and not np.isnan(matrix).any() and (matrix == 0).mean() > 0.25:
        raise InputError(
            f"{sheet.name}: no cell is empty and many are 0. If 0 means unrated, set `missing: 0`; "
            "if it is a rating, set `scale`."
        )
    rows, columns = np.nonzero(~np.isnan(matrix) & (matrix != spec.missing if spec.missing is not None else True))
    ratings = Ratings(users[rows], items[columns], matrix[rows, columns], user_ids, item_ids)
    _refuse_bad_ids(sheet, "user", ratings.users, user_ids, rows)
    _refuse_bad_ids(sheet, "item heading", ratings.items, item_ids, rows)
    return ratings, rows


def _merge_repeats(
    sheet: Sheet, spec: DatasetSpec, ratings: Ratings, rows: Ints, time_column: int | None, notes: list[str]
) -> tuple[Ratings, Ints]:
    """Keep one row of each pair: the latest, where it stands in the file."""
    _, first, pairs, sizes = np.unique(ratings.pair_keys(), return_index=True, return_inverse=True, return_counts=True)
    if spec.duplicates == "error":
        at = int(np.argmax(first[pairs] != np.arange(len(pairs))))
        user, item = ratings.user_ids[ratings.users[at]], ratings.item_ids[ratings.items[at]]
        raise InputError(
            f"{sheet.place(int(rows[at]))}: user {user!r} rated {item!r} already, at "
            f"{sheet.place(int(rows[first[pairs[at]]]))}. Remove one, or set `duplicates` to latest, mean or sum."
        )
    times = np.zeros(len(ratings)) if ratings.times is None else ratings.times
    if spec.duplicates == "latest" and time_column is not None:
        # Time is needed only where the ratings of a pair differ. Elsewhere the last row stands.
        differ = (np.bincount(pairs, ratings.values != ratings.values[first][pairs]) > 0)[pairs]
        if ratings.times is None and differ.any():
            why = "a repeated pair keeps its latest rating"
            times[differ] = read_times(sheet, time_column, spec.date_format, rows[differ], why)
        order_by = np.where(differ, times, 0)
    else:
        order_by = np.zeros(len(ratings))
    kept = np.sort(np.lexsort((order_by, pairs))[np.cumsum(sizes) - 1])
    merged = ratings.take(kept)
    if ratings.times is not None:
        latest = np.full(len(sizes), -np.inf)
        np.maximum.at(latest, pairs, times)
        merged = replace(merged, times=latest[pairs[kept]])
    if spec.duplicates != "latest":
        sums = np.bincount(pairs, ratings.values).astype(np.float64)
        merged = replace(merged, values=(sums if spec.duplicates == "sum" else sums / sizes)[pairs[kept]])
    repeated = int(np.count_nonzero(sizes > 1))
    outcome = f"{'its' if repeated == 1 else 'their'} {spec.duplicates} rating"
    notes.append(f"{counted(repeated, 'repeated pair')} kept {outcome.replace('sum', 'summed')}")
    return merged, rows[kept]


def _lookalikes(role: str, ids: Texts) -> list[str]:
    """Ids are text, so `Ana` and `ana.` are two. That is right for codes, but may be a typing slip."""
    seen: dict[str, str] = {}
    for text in ids:
        if text.isdigit():
            continue
        if (other := seen.setdefault(unicodedata.normalize("NFKC", text).casefold().removesuffix("."), text)) != text:
            return [f"{role}s {other!r} and {text!r} look alike, but count as two"]
    return []
