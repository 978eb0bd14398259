"""Merge the rows of a log in which a user and an item occur together more than once."""

from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.common.arrow import taken
from ncrbench.data.ratings import Ratings

Rule = Literal["first", "latest", "mean", "sum"]  # `first` is for interactions
_PIECE = 1 << 20  # rows at a time, where numpy would make several 64-bit copies of a whole log


class Repeats(NamedTuple):
    """All rows of a log in which some pair repeats, with the file's own values, and the rule that merges them."""

    events: Ratings
    rule: Rule


def has_repeats(events: Ratings) -> bool:
    keys = events.pair_keys()
    keys.sort()
    return bool((keys[1:] == keys[:-1]).any())


class Pairs:
    """The rows of a log, grouped by user and item: each row's pair, and each pair's first row and number of rows."""

    def __init__(self, events: Ratings) -> None:
        keys = events.pair_keys()
        distinct = np.sort(keys)
        distinct = np.concatenate((distinct[:1], distinct[1:][distinct[1:] != distinct[:-1]]))
        for start in range(0, len(keys), _PIECE):
            piece = keys[start : start + _PIECE]
            order = np.argsort(piece)  # a search in order is several times faster
            piece[order] = np.searchsorted(distinct, piece[order])
        self.of_row, self.n_pairs = keys.astype(np.int32, copy=False), len(distinct)
        del keys, distinct
        self.first = self._reduced(np.minimum, self._rows(), len(events))
        self.sizes = self._reduced(np.add, np.broadcast_to(np.int32(1), len(events)), 0)

    def _rows(self) -> Ints:
        return np.arange(len(self.of_row), dtype=np.int32)

    def _reduced(self, how: np.ufunc, of_rows: Any, initial: float) -> Any:
        of_pairs = np.full(self.n_pairs, initial, of_rows.dtype)
        for start in range(0, len(of_rows), _PIECE):
            how.at(of_pairs, self.of_row[start : start + _PIECE], of_rows[start : start + _PIECE])
        return of_pairs

    def sums(self, values: Floats) -> Floats:
        return self._reduced(np.add, values, 0)

    def differ(self, values: Floats) -> Flags:
        """For each row, whether its pair has several values."""
        are_mixed = self._reduced(np.minimum, values, np.inf) < self._reduced(np.maximum, values, -np.inf)
        return are_mixed[self.of_row]

    def last_by(self, order: Floats | None) -> Ints:
        """Each pair's row that is highest in `order`. Of equals, it is the last in the log."""
        rows = self._rows()
        if order is not None:
            rows[order < self._reduced(np.maximum, order, -np.inf)[self.of_row]] = 0
        return self._reduced(np.maximum, rows, 0)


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
        kept = pairs.last_by(np.where(pairs.differ(events.values), recency, 0))
    else:
        kept = pairs.last_by(None)
    kept = np.sort(kept)
    merged = replace(events, recency=None).take(kept)
    if events.times is not None:
        dating = pairs.last_by(-events.times if rule == "first" else events.times)[pairs.of_row[kept]]
        stamps = None if events.stamps is None else taken(events.stamps, dating)
        merged = replace(merged, times=events.times[dating], stamps=stamps)
    if rule in ("mean", "sum"):
        sums = pairs.sums(events.values)
        merged = replace(merged, values=(sums if rule == "sum" else sums / pairs.sizes)[pairs.of_row[kept]])
    return merged, kept
