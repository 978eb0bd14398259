"""A few rows of the similarity matrix at a time, so that the matrix itself never exists.

In a user-based model x is a user and y an item; an item-based one swaps them. Each sum runs over
ascending y with Surprise's brackets and no fastmath: rounding decides ties, and ties decide neighbours.

Sparse data visits only the ratings that x shares a y with. Denser data passes over all the ratings once
for `LANES` rows together, which does more arithmetic in less time. Both give the same bits.
"""

from typing import Any, NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.kernels.compiling import kernel, part
from ncrbench.kernels.simd import aligned_zeros, flags, like, load, store, where
from ncrbench.kernels.sparse import EVERYONE, Rows, list_reached

MSD, COSINE, PEARSON, PEARSON_BASELINE = range(4)
COUNT, AB, AA, BB, A, B = range(6)  # the rows of `sums`; msd keeps its squared differences in AB
ZERO_VARIANCE = 1e-12  # relative; anything smaller is rounding noise
LANES = 32
_BATCH = 8  # rows finished together, so that each lane is written a cache line at a time


class Similarity(NamedTuple):
    kind: int
    min_support: float
    shrinkage: float
    rows: Rows  # by x, in ascending y
    columns: Rows  # by y, in ascending x; not needed `in_lanes`
    in_lanes: bool


class RowSpace(NamedTuple):
    """One thread's working space. `similarity_row` leaves its answer in `rows`."""

    rows: Floats  # (LANES or 1, n_x)
    sums: Floats  # (6, n_x), or for a batch of lanes
    finished: Floats  # that batch's similarities
    reached: Ints
    last: Ints  # the x of the previous row, and its number of `reached`
    ratings: Floats  # (n_y, LANES) each lane's rating of y,
    rated: Ints  # (n_y,) and a bit for each lane that has one


def new_row_space(similarity: Similarity) -> RowSpace:
    n_x, n_y = len(similarity.rows.starts) - 1, len(similarity.columns.starts) - 1
    lanes, n_sums, n_y = (LANES, _BATCH * LANES, n_y) if similarity.in_lanes else (1, n_x, 0)
    return RowSpace(
        np.zeros((lanes, n_x)),
        aligned_zeros(6, n_sums),
        aligned_zeros(_BATCH * LANES),
        np.empty(n_x, np.uint32),
        np.array([0, EVERYONE]),
        aligned_zeros(n_y, LANES),
        np.zeros(n_y, np.uint32),
    )


@part(forceinline=True)
def _product(kind: int, a: Any, b: Any) -> Any:
    return (a - b) * (a - b) if kind == MSD else a * b


@part(forceinline=True)
def _accumulate(kind: int, similarity: Similarity, x: int, sums: Floats) -> None:
    """Add x's sums with every other row to `sums` (6, n_x)."""
    rows, (starts, others, values) = similarity.rows, similarity.columns
    for entry in range(rows.starts[x], rows.starts[x + 1]):
        y, a = rows.others[entry], rows.values[entry]
        for at in range(np.uint64(starts[y]), np.uint64(starts[y + 1])):
            other, b = others[at], values[at]
            sums[COUNT, other] += 1.0
            sums[AB, other] += _product(kind, a, b)
            if kind != MSD:
                sums[AA, other] += a * a
                sums[BB, other] += b * b
            if kind == PEARSON:
                sums[A, other] += a
                sums[B, other] += b


@part(forceinline=True)
def _accumulate_lanes(kind: int, rows: Rows, other: int, space: RowSpace, to: int) -> None:
    """Store every lane's sums with one other row in `space.sums`, from column `to`."""
    n = ab = aa = bb = sum_a = sum_b = like(load(space.sums, 0, LANES), 0.0)
    for at in range(np.uint64(rows.starts[other]), np.uint64(rows.starts[other + 1])):
        y = rows.others[at]
        shared, a = flags(space.rated[y]), load(space.ratings, y * LANES, LANES)
        b = like(a, rows.values[at])
        n, ab = where(shared, n + 1.0, n), where(shared, ab + _product(kind, a, b), ab)
        if kind != MSD:
            aa, bb = where(shared, aa + a * a, aa), where(shared, bb + b * b, bb)
        if kind == PEARSON:
            sum_a, sum_b = where(shared, sum_a + a, sum_a), where(shared, sum_b + b, sum_b)
    for row, sums in enumerate((n, ab, aa, bb, sum_a, sum_b)):
        if row < _n_sums(kind):
            store(space.sums, row * _BATCH * LANES + to, sums)


@part(forceinline=True)
def _n_sums(kind: int) -> int:
    return 2 if kind == MSD else 6 if kind == PEARSON else 4


@part()
def clear(table: Floats, n_rows: int, reached: Ints, n_reached: int) -> None:
    for row in range(n_rows):
        if n_reached == EVERYONE:
            for other in range(np.uint64(table.shape[1])):
                table[row, other] = 0.0
        for at in range(n_reached):
            table[row, reached[at]] = 0.0


@part(forceinline=True)
def pearson(n: float, ab: float, aa: float, bb: float, a: float, b: float) -> float:
    spread_a, spread_b = n * aa - a * a, n * bb - b * b
    defined = (spread_a > ZERO_VARIANCE * n * aa) & (spread_b > ZERO_VARIANCE * n * bb) & (n > 1)
    return (n * ab - a * b) / np.sqrt(spread_a * spread_b) if defined else 0.0


@part(forceinline=True)
def _from_sums(kind: int, min_support: float, shrinkage: float, sums: Floats, other: int) -> float:
    n, ab = sums[COUNT, other], sums[AB, other]
    if kind == MSD:
        value = 1 / (ab / n + 1)
    elif kind == PEARSON:
        value = pearson(n, ab, sums[AA, other], sums[BB, other], sums[A, other], sums[B, other])
    else:
        value = ab / np.sqrt(sums[AA, other] * sums[BB, other])
        if kind == PEARSON_BASELINE:
            value *= (n - 1) / (n - 1 + shrinkage)
    return value if (n >= min_support) & (abs(value) < np.inf) else 0.0  # an undefined one (NaN) fails too


@part(forceinline=True)
def _fill_one(kind: int, similarity: Similarity, x: int, space: RowSpace) -> None:
    min_support, shrinkage = similarity.min_support, similarity.shrinkage
    rows, sums, reached, last = space.rows, space.sums, space.reached, space.last
    rows[0, last[0]] = 0.0
    clear(rows, 1, reached, last[1])
    n = list_reached(similarity.rows, similarity.columns, x, reached)
    last[0], last[1] = x, n
    _accumulate(kind, similarity, x, sums)
    if n == EVERYONE:
        for other in range(np.uint64(rows.shape[1])):
            rows[0, other] = _from_sums(kind, min_support, shrinkage, sums, other)
    for at in range(n):
        rows[0, reached[at]] = _from_sums(kind, min_support, shrinkage, sums, reached[at])
    clear(sums, _n_sums(kind), reached, n)


@part(forceinline=True)
def _fill_lanes(kind: int, similarity: Similarity, xs: Ints, space: RowSpace) -> None:
    min_support, shrinkage, rows = similarity.min_support, similarity.shrinkage, similarity.rows
    n_x, sums, finished = space.rows.shape[1], space.sums, space.finished
    space.rated[:] = 0
    for lane, x in enumerate(xs):
        for at in range(rows.starts[x], rows.starts[x + 1]):
            space.ratings[rows.others[at], lane] = rows.values[at]
            space.rated[rows.others[at]] |= 1 << lane
    for first in range(0, n_x, _BATCH):
        size = min(_BATCH, n_x - first)
        for step in range(size):
            _accumulate_lanes(kind, rows, first + step, space, step * LANES)
        for at in range(np.uint64(size * LANES)):
            finished[at] = _from_sums(kind, min_support, shrinkage, sums, at)
        for lane in range(np.uint64(len(xs))):
            for step in range(np.uint64(size)):
                space.rows[lane, np.uint64(first) + step] = finished[step * np.uint64(LANES) + lane]


@part(forceinline=True)
def _fill(kind: int, similarity: Similarity, xs: Ints, at: int, space: RowSpace) -> None:
    if not similarity.in_lanes:
        _fill_one(kind, similarity, xs[at], space)
    elif at % LANES == 0:
        _fill_lanes(kind, similarity, xs[at : at + LANES], space)


@part()
def similarity_row(similarity: Similarity, xs: Ints, at: int, space: RowSpace) -> int:
    """Which row of `space.rows` holds the similarities of `xs[at]`. Call it for each position in turn."""
    # Each call is inlined with its constant, which takes the branches out of the inner loops.
    if similarity.kind == MSD:
        _fill(MSD, similarity, xs, at, space)
    elif similarity.kind == COSINE:
        _fill(COSINE, similarity, xs, at, space)
    elif similarity.kind == PEARSON:
        _fill(PEARSON, similarity, xs, at, space)
    else:
        _fill(PEARSON_BASELINE, similarity, xs, at, space)
    row = at % len(space.rows)
    space.rows[row, xs[at]] = 1.0
    return row


@kernel()
def copy_rows(similarity: Similarity, xs: Ints, space: RowSpace, rows: Floats) -> None:
    for at in range(len(xs)):
        row = space.rows[similarity_row(similarity, xs, at, space)]
        for other in range(np.uint64(len(row))):
            rows[at, other] = row[other]
