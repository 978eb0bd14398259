"""A few rows of the similarity matrix at a time, so that a large one never exists.

In a user-based model x is a user and y an item; an item-based one swaps them. Each sum runs over
ascending y with Surprise's brackets and no fastmath: rounding decides ties, and ties decide neighbours.

Sparse data visits only the ratings that x shares a y with. Denser data passes over all the ratings once
for `LANES` rows together, which does more arithmetic in less time. Both give the same bits.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.ordering import ONE
from ncrbench.native.simd import (
    FEW_LANES,
    HAS_AVX512,
    LANES,
    WIDTH,
    aligned_empty,
    aligned_zeros,
    as_floats,
    larger,
    like,
    load,
    prefetch,
    store,
    where,
    zero_vector,
)
from ncrbench.native.sparse import EVERYONE, Rows, list_reached

MSD, COSINE, PEARSON, PEARSON_BASELINE = range(4)
COUNT, AB, AA, BB, A, B = range(6)  # the rows of `sums`; msd keeps its squared differences in AB
ZERO_VARIANCE = 1e-12  # relative; anything smaller is rounding noise
BATCH = 8  # rows finished together, so that each lane is written a cache line at a time
_DIFFERENCES_AT_ONCE = LANES if HAS_AVX512 else 2 * WIDTH
_AHEAD = np.uint64(12)
_MOST_IN_A_BYTE = np.uint64(255)


class Similarity(NamedTuple):
    min_support: float
    shrinkage: float
    rows: Rows  # by x, in ascending y
    columns: Rows  # by y, in ascending x; the kernels in lanes do without


class Found(NamedTuple):
    """Up to `LANES` rows of the matrix."""

    rows: Floats  # (LANES, n_x)
    reached: Ints  # (LANES, n_x / 8) the columns that need not be 0,
    n_reached: Ints  # and their number, or EVERYONE


class LaneSpace(NamedTuple):
    sums: Floats  # (6, BATCH * LANES)
    finished: Floats  # that batch's similarities
    ratings: Floats  # (n_y, LANES) each lane's rating of y, or NaN,
    rated: Ints  # and 1 where there is one


class SparseSpace(NamedTuple):
    sums: Floats  # (6, n_x), 0 between rows
    visited: Ints


def new_found(n_x: int) -> Found:
    return Found(np.zeros((LANES, n_x)), np.empty((LANES, n_x // 8 + 1), np.uint32), np.full(LANES, EVERYONE))


def new_lane_space(n_y: int) -> LaneSpace:
    batch, ratings = BATCH * LANES, aligned_empty(n_y, LANES)
    ratings[:] = np.nan
    return LaneSpace(aligned_zeros(6, batch), aligned_zeros(batch), ratings, aligned_zeros(n_y, LANES, dtype=np.uint8))


def new_sparse_space(n_x: int) -> SparseSpace:
    return SparseSpace(aligned_zeros(6, n_x), np.empty(n_x, np.uint32))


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
def enter_lanes(rows: Rows, xs: Ints, space: LaneSpace) -> None:
    for lane, x in enumerate(xs):
        for at in range(rows.starts[x], rows.starts[x + 1]):
            space.ratings[rows.others[at], lane], space.rated[rows.others[at], lane] = rows.values[at], 1


@part(forceinline=True)
def leave_lanes(rows: Rows, xs: Ints, space: LaneSpace) -> None:
    for lane, x in enumerate(xs):
        for y in rows.others[rows.starts[x] : rows.starts[x + 1]]:
            space.ratings[y, lane], space.rated[y, lane] = np.nan, 0


@part(forceinline=True)
def _sum_differences(kind: int, rows: Rows, other: int, space: LaneSpace, to: int) -> None:
    """`accumulate_lanes` for MSD, which needs fewer sums."""
    stop = np.uint64(rows.starts[other + 1])
    ahead = min(_AHEAD, np.uint64(len(rows.others)) - stop)
    for lane in range(0, LANES, _DIFFERENCES_AT_ONCE):
        counts = squares = zeros = zero_vector(_DIFFERENCES_AT_ONCE)
        for first in range(np.uint64(rows.starts[other]), stop, _MOST_IN_A_BYTE):
            n = like(load(space.rated, 0, _DIFFERENCES_AT_ONCE), 0)
            at, end = first, min(first + _MOST_IN_A_BYTE, stop)
            while at < end:  # a `for` would take five more instructions here
                place, later = rows.others[at] * LANES + lane, rows.others[at + ahead] * LANES + lane
                for line in range(0, _DIFFERENCES_AT_ONCE, WIDTH):
                    prefetch(space.ratings, later + line)
                square = _product(kind, load(space.ratings, place, _DIFFERENCES_AT_ONCE), like(zeros, rows.values[at]))
                n, squares = n + load(space.rated, place, _DIFFERENCES_AT_ONCE), squares + larger(square, zeros)
                at += ONE
            counts = counts + as_floats(n)
        store(space.sums, COUNT * BATCH * LANES + to + lane, counts)
        store(space.sums, AB * BATCH * LANES + to + lane, squares)


@part(forceinline=True)
def accumulate_lanes(kind: int, rows: Rows, other: int, space: LaneSpace, to: int) -> None:
    """Store every lane's sums with one other row in `space.sums`, from column `to`. Adding a 0 changes no bit."""
    for lane in range(0, LANES, FEW_LANES):
        n = ab = aa = bb = sum_a = sum_b = zeros = zero_vector(FEW_LANES)
        for at in range(np.uint64(rows.starts[other]), np.uint64(rows.starts[other + 1])):
            a = load(space.ratings, rows.others[at] * LANES + lane, FEW_LANES)
            is_shared = a == a  # a missing rating is NaN
            a, b = where(is_shared, a, zeros), where(is_shared, like(a, rows.values[at]), zeros)
            n, ab, aa, bb = n + where(is_shared, like(a, 1), zeros), ab + a * b, aa + a * a, bb + b * b
            if kind == PEARSON:
                sum_a, sum_b = sum_a + a, sum_b + b
        for row, sums in enumerate((n, ab, aa, bb, sum_a, sum_b)):
            if row < _n_sums(kind):
                store(space.sums, row * BATCH * LANES + to + lane, sums)


@part(forceinline=True)
def _n_sums(kind: int) -> int:
    return 2 if kind == MSD else 6 if kind == PEARSON else 4


@part(forceinline=True)
def pearson_fraction(n: float, ab: float, aa: float, bb: float, a: float, b: float) -> tuple[float, float]:
    """The numerator, and the square of the denominator."""
    spread_a, spread_b = n * aa - a * a, n * bb - b * b
    defined = (spread_a > ZERO_VARIANCE * n * aa) & (spread_b > ZERO_VARIANCE * n * bb) & (n > 1)
    return n * ab - a * b if defined else 0.0, spread_a * spread_b if defined else 1.0


@part(forceinline=True)
def pearson(n: float, ab: float, aa: float, bb: float, a: float, b: float) -> float:
    numerator, squared = pearson_fraction(n, ab, aa, bb, a, b)
    return numerator / np.sqrt(squared)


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


@cache
def sparse_kernel(kind: int) -> Callable[..., None]:
    """There is one for each kind, which takes the branches out of the inner loops."""

    @kernel(kind)
    def find_sparsely(similarity: Similarity, xs: Ints, space: SparseSpace, found: Found) -> None:
        """`found` must be as the last call left it."""
        min_support, shrinkage, sums = similarity.min_support, similarity.shrinkage, space.sums
        for lane, x in enumerate(xs):
            row, reached = found.rows[lane], found.reached[lane]
            _accumulate(kind, similarity, x, sums)
            n_visited = list_reached(similarity.rows, similarity.columns, x, space.visited)
            if n_visited == EVERYONE:
                for other in range(np.uint64(len(row))):
                    row[other] = _from_sums(kind, min_support, shrinkage, sums, other)
                sums[: _n_sums(kind)] = 0.0
                found.n_reached[lane] = EVERYONE
            else:
                if found.n_reached[lane] == EVERYONE:
                    row[:] = 0.0
                for other in reached[: max(found.n_reached[lane], 0)]:
                    row[other] = 0.0
                n = 0
                for other in space.visited[:n_visited]:
                    if sums[COUNT, other]:
                        row[other], reached[n] = _from_sums(kind, min_support, shrinkage, sums, np.uint64(other)), other
                        n += 1
                        for each in range(_n_sums(kind)):
                            sums[each, other] = 0.0
                found.n_reached[lane] = n

    return find_sparsely


@cache
def lane_kernel(kind: int) -> Callable[..., None]:
    accumulate = _sum_differences if kind == MSD else accumulate_lanes

    @kernel(kind)
    def find_in_lanes(similarity: Similarity, xs: Ints, skipped: int, space: LaneSpace, found: Floats) -> None:
        """Fill a row of `found` for each x. If it has no rows, all but the `skipped` columns stay in `finished`."""
        min_support, shrinkage, rows = similarity.min_support, similarity.shrinkage, similarity.rows
        enter_lanes(rows, xs, space)
        for first in range(skipped, found.shape[1], BATCH):
            size, to = min(BATCH, found.shape[1] - first), np.uint64(0 if len(found) else (first - skipped) * LANES)
            for step in range(size):
                accumulate(kind, rows, first + step, space, step * LANES)
            for place in range(np.uint64(size * LANES)):
                space.finished[to + place] = _from_sums(kind, min_support, shrinkage, space.sums, place)
            for row in range(np.uint64(len(found))):
                for column in range(np.uint64(size)):
                    found[row, np.uint64(first) + column] = space.finished[column * np.uint64(LANES) + row]
        leave_lanes(rows, xs, space)

    return find_in_lanes


@kernel()
def from_upper_half(half: Floats, origins: Ints, xs: Ints, rows: Floats) -> None:
    """Whole rows of a symmetric matrix, whose upper triangle is in blocks of `LANES` xs side by side.

    From the start of x's block on, the entry (x, other) is `half[origins[x // LANES] + other, x % LANES]`.
    """
    for block in range(len(origins)):
        first = block * LANES
        for at, x in enumerate(xs):
            origin, lane = origins[x // LANES], x % LANES
            if x < first + LANES:
                later = min(origin + first + LANES + lane, len(half) - 1)  # together, the lanes fetch the next block
                for other in range(np.uint64(first), np.uint64(min(first + LANES, rows.shape[1]))):
                    rows[at, other] = half[np.uint64(origin) + other, np.uint64(lane)]
            else:
                later = origins[block + 1] + x
                store(rows[at], first, load(half, (origins[block] + x) * LANES, LANES))
            for line in range(0, LANES, WIDTH):
                prefetch(half, later * LANES + line)
