"""From a sheet to ratings: one row a pair, each of which can still name its line."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from ncrbench.common.arrays import Ints
from ncrbench.common.arrow import taken
from ncrbench.common.errors import InputError
from ncrbench.common.wording import counted
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.dataset import Note
from ncrbench.data.files.cells import as_texts, read_ids, read_numbers
from ncrbench.data.files.columns import counts_rows, find_columns
from ncrbench.data.files.dates import read_times
from ncrbench.data.files.ids import check_ids, lookalikes
from ncrbench.data.files.matrices import has_items_in_rows, read_matrix
from ncrbench.data.files.scales import check_scale
from ncrbench.data.files.sheet import Sheet
from ncrbench.data.ratings import Ratings


@dataclass(frozen=True)
class Reading:
    ratings: Ratings
    notes: list[Note]
    place: Callable[[int], str]  # from a rating to its file and line


def read_ratings(
    sheet: Sheet, spec: DatasetSpec, time_needed_for: str | None = None, as_written: bool = False
) -> Reading:
    """Without a rating column, every value is 1."""
    if not sheet.columns or not len(sheet.columns[0]):
        raise InputError(f"{sheet.name}: there are no ratings in it. It needs rows of user, item and rating.")
    time_column = None
    if spec.layout == "wide":
        ratings, rows = read_matrix(sheet, spec)
        sides = ("item", "user") if has_items_in_rows(sheet, spec) else ("user", "item")
        notes = [Note("read as {}: a row for each {} and a column for each {}".format(sheet.form, *sides))]
    else:
        columns = find_columns(sheet, spec)
        time_column = columns.get("time")
        ratings, rows, notes = _from_rows(sheet, spec, columns)
    if not len(ratings):
        raise InputError(f"{sheet.name}: there are no ratings in it: every rating is empty.")
    notes += check_ids("user", ratings.users, ratings.user_ids, lambda at: sheet.place(int(rows[at])))
    notes += check_ids("item", ratings.items, ratings.item_ids, lambda at: sheet.place(int(rows[at])))
    if time_needed_for and time_column is not None:
        ratings = replace(ratings, times=read_times(sheet, time_column, spec.date_format, rows, time_needed_for))
    if as_written and time_column is not None:
        ratings = replace(ratings, stamps=taken(as_texts(sheet.columns[time_column]), rows))

    if counts_rows(sheet, spec):
        spec = spec.model_copy(update={"duplicates": "sum"})
        notes.append(Note("each pair's rating is its number of rows"))
    if spec.duplicates == "mean":  # a mean could hide a value that is off the scale
        check_scale(ratings.values, spec.scale, lambda at: sheet.place(rows[at]))
    keys = ratings.pair_keys()
    keys.sort()
    if (keys[1:] == keys[:-1]).any():
        ratings, rows = _merge_repeats(sheet, spec, ratings, rows, time_column, notes)
    if len(ratings) < len(sheet.columns[0]) or spec.layout == "wide":
        ratings = ratings.renumbered()
    notes += lookalikes("user", ratings.user_ids) + lookalikes("item", ratings.item_ids)
    return Reading(ratings, notes, lambda at: sheet.place(int(rows[at])))


def _from_rows(sheet: Sheet, spec: DatasetSpec, columns: dict[str, int]) -> tuple[Ratings, Ints, list[Note]]:
    roles = ", ".join(f"{role} = {sheet.title(column)}" for role, column in columns.items())
    layout = "" if spec.layout == "lists" else f"{'' if sheet.header else ', with no header'}: {roles}"
    notes = [Note(f"read as {sheet.form}{layout}")]
    with ThreadPoolExecutor(2) as pool:
        ids = pool.map(read_ids, [sheet.columns[columns[role]] for role in ("user", "item")])
        values = read_numbers(sheet, columns["rating"], spec.decimal) if "rating" in columns else None
        (users, user_ids), (items, item_ids) = ids

    def rows_with(user: str, item: str) -> np.ndarray | np.bool_:
        return (user_ids == user)[users] & (item_ids == item)[items] if user in user_ids else np.False_

    filler = rows_with("", "")
    if values is None:
        if sheet.header:  # files that were joined end to end repeat it
            filler = filler | rows_with(sheet.header[columns["user"]], sheet.header[columns["item"]])
        values = np.where(filler, np.nan, np.ones(len(users)))
    ratings = Ratings(users, items, values, user_ids, item_ids)
    rows: Ints = np.arange(len(values), dtype=np.uint32)
    unrated = np.isnan(values)
    if spec.missing and "rating" in columns:
        unrated |= np.isin(values, spec.missing)
    if unrated.any():
        ratings, rows = ratings.take(~unrated), rows[~unrated]
        if skipped := np.count_nonzero(unrated & ~filler):
            notes.append(Note(f"skipped {counted(int(skipped), 'row')} without a rating"))
    return ratings, rows, notes


def _merge_repeats(
    sheet: Sheet, spec: DatasetSpec, ratings: Ratings, rows: Ints, time_column: int | None, notes: list[Note]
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
    order_by = np.zeros(len(ratings))
    if spec.duplicates == "latest" and time_column is not None:
        # Time is needed only where the ratings of a pair differ. Elsewhere the last row stands.
        differ = (np.bincount(pairs, ratings.values != ratings.values[first][pairs]) > 0)[pairs]
        if ratings.times is not None:
            order_by[differ] = ratings.times[differ]
        elif differ.any():
            why = "a repeated pair keeps its latest rating"
            order_by[differ] = read_times(sheet, time_column, spec.date_format, rows[differ], why)
    kept = np.sort(np.lexsort((order_by, pairs))[np.cumsum(sizes) - 1])
    merged = ratings.take(kept)
    are_interactions = spec.duplicates == "latest" and ratings.values.min() == ratings.values.max()
    if ratings.times is not None:
        # An interaction dates from its first row: after that the user knows the item, and no list may offer it.
        times = ratings.times[first]
        (np.minimum if are_interactions else np.maximum).at(times, pairs, ratings.times)
        merged = replace(merged, times=times[pairs[kept]])
        if ratings.stamps is not None:
            with_that_time, sources = np.flatnonzero(ratings.times == times[pairs]), first.copy()
            sources[pairs[with_that_time]] = with_that_time
            merged = replace(merged, stamps=taken(ratings.stamps, sources[pairs[kept]]))
    if spec.duplicates != "latest":
        sums = np.bincount(pairs, ratings.values).astype(np.float64)
        merged = replace(merged, values=(sums if spec.duplicates == "sum" else sums / sizes)[pairs[kept]])
    repeated = int(np.count_nonzero(sizes > 1))
    outcome = f"kept {'its' if repeated == 1 else 'their'} {spec.duplicates.replace('sum', 'summed')} rating"
    notes.append(Note(f"{counted(repeated, 'repeated pair')} {'counted once' if are_interactions else outcome}"))
    return merged, rows[kept]
