"""From a sheet to ratings: one row a pair, each of which can still name its line."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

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
from ncrbench.data.files.ids import are_anonymous, check_ids, lookalikes, refuse_nobody
from ncrbench.data.files.matrices import has_items_in_rows, read_matrix
from ncrbench.data.files.sheet import Sheet
from ncrbench.data.ratings import Ratings
from ncrbench.data.repeats import Pairs, Rule, has_repeats, merge


class TimesWanted(NamedTuple):
    """Why the times of ratings, and of interactions, are to be read. Without a reason they are not."""

    of_ratings: str | None = None
    of_interactions: str | None = None
    as_written: bool = False  # keep the file's own spelling of them too

    def reason(self, are_interactions: bool) -> str | None:
        return self.of_interactions if are_interactions else self.of_ratings


@dataclass(frozen=True)
class Reading:
    ratings: Ratings
    notes: list[Note]
    place: Callable[[int], str]  # from a rating to its file and line
    is_dated: bool
    rule: Rule
    unmerged: "Reading | None" = None  # all rows, where some pair repeats


def read_ratings(sheet: Sheet, spec: DatasetSpec, times: TimesWanted) -> Reading:
    """Without a rating column, every value is 1. The sheet is emptied as it is read."""
    if not sheet.columns or not len(sheet.columns[0]):
        raise InputError(f"{sheet.name}: there are no ratings in it. It needs rows of user, item and rating.")
    time_column, n_rows = None, len(sheet.columns[0])
    if spec.layout == "wide":
        ratings, rows = read_matrix(sheet, spec)
        sides = ("item", "user") if has_items_in_rows(sheet, spec) else ("user", "item")
        notes = [Note("read as {}: a row for each {} and a column for each {}".format(sheet.form, *sides))]
    else:
        columns = find_columns(sheet, spec)
        time_column = columns.get("time")
        ratings, rows, notes = _from_rows(sheet, spec, columns)
    sheet.keep_only(time_column)
    if not len(ratings):
        raise InputError(f"{sheet.name}: there are no ratings in it: every rating is empty.")
    if spec.anonymous:
        is_known = ~are_anonymous(ratings.user_ids, spec.anonymous)[ratings.users]
        notes.append(Note(f"skipped {counted(len(ratings) - int(is_known.sum()), 'row')} of anonymous users"))
        ratings, rows = ratings.take(is_known), rows[is_known]
        if not len(ratings):
            raise InputError(f"{sheet.name}: every row is anonymous. Choose another column: `columns: {{user: NAME}}`.")

    def placing(rows: Ints) -> Callable[[int], str]:
        return lambda at: sheet.place(int(rows[at]))

    notes += check_ids("user", ratings.users, ratings.user_ids, placing(rows))
    notes += check_ids("item", ratings.items, ratings.item_ids, placing(rows))
    if spec.anonymous != []:
        refuse_nobody(ratings.users, ratings.user_ids, spec.anonymous or [], placing(rows))
    if len(ratings) < n_rows or spec.layout == "wide":
        ratings = ratings.renumbered()
    if counts_rows(sheet, spec):
        spec = spec.model_copy(update={"duplicates": "sum"})
        notes.append(Note("each pair's rating is its number of rows"))
    pairs = Pairs(ratings) if has_repeats(ratings) else None
    rule: Rule = "latest" if spec.duplicates == "error" else spec.duplicates
    if ratings.values.min() == ratings.values.max() and not (pairs and rule == "sum"):
        rule = "first"
    if pairs and spec.duplicates == "error":
        raise _repeat_error(ratings, pairs, placing(rows))

    if time_column is not None:
        if reason := times.reason(are_interactions=rule == "first"):
            ratings = replace(ratings, times=read_times(sheet, time_column, spec.date_format, rows, reason))
        elif pairs and rule == "latest" and (differ := pairs.differ(ratings.values)).any():
            recency, reason = np.zeros(len(ratings)), "a repeated pair keeps its latest rating"
            recency[differ] = read_times(sheet, time_column, spec.date_format, rows[differ], reason)
            ratings = replace(ratings, recency=recency)
        if times.as_written:
            ratings = replace(ratings, stamps=taken(as_texts(sheet.columns[time_column]), rows))
    reading = Reading(ratings, notes, placing(rows), time_column is not None, rule)
    if pairs:
        merged, kept = merge(ratings, rule, pairs)
        reading = replace(reading, ratings=merged, place=placing(rows[kept]), unmerged=reading)
        n_repeated = int(np.count_nonzero(pairs.sizes > 1))
        outcome = f"kept {'its' if n_repeated == 1 else 'their'} {rule.replace('sum', 'summed')} rating"
        notes.append(Note(f"{counted(n_repeated, 'repeated pair')} {'counted once' if rule == 'first' else outcome}"))
    notes += lookalikes("user", ratings.user_ids) + lookalikes("item", ratings.item_ids)
    return reading


def _from_rows(sheet: Sheet, spec: DatasetSpec, columns: dict[str, int]) -> tuple[Ratings, Ints, list[Note]]:
    roles = ", ".join(f"{role} = {sheet.title(column)}" for role, column in columns.items())
    layout = "" if spec.layout == "lists" else f"{'' if sheet.header else ', with no header'}: {roles}"
    notes = [Note(f"read as {sheet.form}{layout}")]
    values = read_numbers(sheet, columns["rating"], spec.decimal) if "rating" in columns else None
    sheet.keep_only(columns["user"], columns["item"], columns.get("time"))
    users, user_ids = read_ids(sheet.columns[columns["user"]])
    sheet.keep_only(columns["item"], columns.get("time"))
    items, item_ids = read_ids(sheet.columns[columns["item"]])
    sheet.keep_only(columns.get("time"))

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


def _repeat_error(ratings: Ratings, pairs: Pairs, place: Callable[[int], str]) -> InputError:
    first_of_pair = pairs.first[pairs.of_row]
    at = int(np.argmax(first_of_pair != np.arange(len(ratings))))
    user, item = ratings.user_ids[ratings.users[at]], ratings.item_ids[ratings.items[at]]
    return InputError(
        f"{place(at)}: user {user!r} rated {item!r} already, at {place(first_of_pair[at])}. "
        "Remove one, or set `duplicates` to latest, mean or sum."
    )
