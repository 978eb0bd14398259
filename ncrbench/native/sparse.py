"""Ratings grouped by user or by item."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part

EVERYONE = -1


class Rows(NamedTuple):
    """Row x is `others[starts[x] : starts[x + 1]]`, with its `values`."""

    starts: Ints  # (n_rows + 1,) uint32
    others: Ints  # (n_ratings,) uint32
    values: Floats  # (n_ratings,)


@kernel()
def _group(groups: Ints, starts: Ints, order: Ints) -> None:
    """A counting sort. Group g's start is put at `starts[g + 1]`, and moves up to its end as its rows are placed."""
    for group in groups:
        starts[group + 2] += 1
    for group in range(2, len(starts)):
        starts[group] += starts[group - 1]
    for row, group in enumerate(groups):
        order[starts[group + 1]] = row
        starts[group + 1] += 1


def group_rows(groups: Ints, n_groups: int) -> tuple[Ints, Ints]:
    """A stable sort by group: where each group starts (n_groups + 1,), and the rows in order (n,)."""
    starts, order = np.zeros(n_groups + 2, np.uint32), np.empty(len(groups), np.uint32)
    _group(groups.astype(np.uint32), starts, order)
    return starts[:-1], order


@part()
def list_reached(rows: Rows, columns: Rows, x: int, reached: Ints) -> int:
    """List the rows that share a column with row x, some more than once; or say EVERYONE if that is no quicker."""
    n = 0
    for entry in range(rows.starts[x], rows.starts[x + 1]):
        y = rows.others[entry]
        if 8 * (n + np.int64(columns.starts[y + 1]) - np.int64(columns.starts[y])) > len(reached):
            return EVERYONE
        for at in range(columns.starts[y], columns.starts[y + 1]):
            reached[n] = columns.others[at]
            n += 1
    return n
