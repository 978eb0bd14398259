"""Merge the rows of a log in which a user and an item occur together more than once."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from ncrbench.common.arrays import Flags, Ints
from ncrbench.common.arrow import taken
from ncrbench.data.ratings import Ratings

Rule = Literal["first", "latest", "mean", "sum"]  # `first` is for interactions


class Repeats(NamedTuple):
    """All rows of a log in which some pair repeats, with the file's own values, and the rule that merges them."""

    events: Ratings
    rule: Rule


def has_repeats(events: Ratings) -> bool:
    keys = events.pair_keys()
    keys.sort()
    return bool((keys[1:] == keys[:-1]).any())


class Pairs:
    """The rows of a log, grouped by user and item. `of_row` numbers each row's pair, and `first` is a pair's row."""

    def __init__(self, events: Ratings) -> None:
        _, self.first, self.of_row, self.sizes = np.unique(
            events.pair_keys(), return_index=True, return_inverse=True, return_counts=True
        )

    def differ(self, events: Ratings) -> Flags:
        """For each row, whether its pair has several values."""
        return (np.bincount(self.of_row, events.values != events.values[self.first][self.of_row]) > 0)[self.of_row]

    def last_by(self, order: np.ndarray | None) -> Ints:
        """Each pair's row that is highest in `order`. Of equals, it is the last in the log."""
        rows = np.arange(len(self.of_row))
        if order is not None:
            highest = order[self.first]
            np.maximum.at(highest, self.of_row, order)
            rows = rows[order == highest[self.of_row]]
        last = np.zeros_like(self.first)
        np.maximum.at(last, self.of_row[rows], rows)
        return last


def merge(events: Ratings, rule: Rule, pairs: Pairs | None = None) -> tuple[Ratings, Ints]:
    """One row a pair, and the row of `events` whose place it takes.

    A rating dates from its last row. An interaction dates from its first: after that the user knows the item.
    """
    pairs = pairs or Pairs(events)
    recency = events.recency if events.times is None else events.times
    if rule == "first":
        kept = pairs.first
    elif rule == "latest" and recency is not None:
        # Time decides only where the ratings differ, so that the order of rows is the same whether it is read or not.
        kept = pairs.last_by(np.where(pairs.differ(events), recency, 0))
    else:
        kept = pairs.last_by(None)
    kept = np.sort(kept)
    merged, in_order = replace(events, recency=None).take(kept), pairs.of_row[kept]
    if events.times is not None:
        dating = pairs.last_by(-events.times if rule == "first" else events.times)[in_order]
        stamps = None if events.stamps is None else taken(events.stamps, dating)
        merged = replace(merged, times=events.times[dating], stamps=stamps)
    if rule in ("mean", "sum"):
        sums = np.bincount(pairs.of_row, events.values).astype(np.float64)
        merged = replace(merged, values=(sums if rule == "sum" else sums / pairs.sizes)[in_order])
    return merged, kept
