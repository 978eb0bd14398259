"""Sparse matrices, such as ratings grouped by user or by item."""

from typing import Any, NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.simd import LANES, aligned_empty, like, load, multiply_add, prefetch, store

EVERYONE = -1
_AHEAD = np.uint64(16)  # entries, for their vectors to arrive from memory
_NEAR = 1 << 20  # bytes that stay in the processor's cache, where fetching ahead only costs time


class Rows(NamedTuple):
    """Row x is `others[starts[x] : starts[x + 1]]`, with its `values`."""

    starts: Ints  # (n_rows + 1,) uint32
    others: Ints  # (n_ratings,) uint32
    values: Floats  # (n_ratings,)

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    def astype(self, precision: Any) -> "Rows":
        return self._replace(values=self.values.astype(precision, copy=False))

    def owners(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(self.n_rows), np.diff(self.starts))

    def take(self, rows: Ints) -> "Rows":
        counts = np.diff(self.starts)[rows].astype(np.int64)
        starts = np.append(0, np.cumsum(counts))
        entries = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], counts)
        return Rows(starts.astype(np.uint32), self.others[entries], self.values[entries])

    def as_scipy(self, n_columns: int) -> Any:
        import scipy.sparse

        return scipy.sparse.csr_array((self.values, self.others, self.starts), (self.n_rows, n_columns))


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


@kernel()
def _gather(values: Floats, rows: Ints, to: Floats) -> None:
    for at in range(np.uint64(len(rows))):
        to[at] = values[rows[at]]


def gathered(values: Floats, rows: Ints) -> Floats:
    """`values[rows]`, for unsigned rows. numpy would first copy them to 64 bits, and take twice as long."""
    _gather(values, rows, to := np.empty(len(rows), values.dtype))
    return to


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


@kernel()
def multiply_lanes(rows: Rows, dense: Floats, weights: tuple[float, float, float], plus: Floats, to: Floats) -> None:
    """Set `to` (n_rows, LANES) to the weighted sum of rows·dense, `plus` and `to` itself, in the precision of `dense`.

    An array whose weight is 0 is not read.
    """
    (of_product, of_plus, of_itself), last = weights, np.uint64(len(rows.others) - 1)
    is_far = dense.nbytes > _NEAR
    for row in range(len(to)):
        sums = like(load(dense, 0, LANES), 0)
        for at in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            if is_far:
                for lane in range(0, LANES, 64 // dense.itemsize):
                    prefetch(dense, rows.others[min(at + _AHEAD, last)] * LANES + lane)
            sums = multiply_add(load(dense, rows.others[at] * LANES, LANES), like(sums, rows.values[at]), sums)
        sums = sums * of_product
        if of_plus:
            sums = sums + load(plus, row * LANES, LANES) * of_plus
        if of_itself:
            sums = sums + load(to, row * LANES, LANES) * of_itself
        store(to, row * LANES, sums)


@kernel()
def multiply_pairs(rows: Rows, dense: Floats, of_rows: Ints, of_columns: Ints, to: Floats) -> None:
    """Add some entries of rows·dense to `to` (n_pairs,), in its precision. Pairs in order of column are quickest."""
    for pair in range(len(to)):
        row, column, total = of_rows[pair], np.uint64(of_columns[pair]), to[pair]
        for at in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            total += to.dtype.type(rows.values[at]) * dense[rows.others[at], column]
        to[pair] = total


def times_lanes(rows: Rows, dense: Floats) -> Floats:
    """rows·dense (n_rows, LANES)."""
    product = aligned_empty(rows.n_rows, LANES, dtype=dense.dtype)
    multiply_lanes(rows, dense, (1.0, 0.0, 0.0), dense, product)
    return product


@kernel()
def _add_rows(rows: Rows, dense: Floats, to: Floats) -> None:
    for row in range(len(to)):
        for at in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            sums, value, other = to[row], rows.values[at], dense[rows.others[at]]
            for column in range(np.uint64(len(sums))):
                sums[column] += value * other[column]


def times_dense(rows: Rows, dense: Floats) -> Floats:
    """rows·dense, of any width, in the precision of `dense`. scipy's product rounds differently on Arm and on x86."""
    _add_rows(rows.astype(dense.dtype), dense, product := np.zeros((rows.n_rows, dense.shape[1]), dense.dtype))
    return product
