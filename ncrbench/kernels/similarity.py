"""One row of the similarity matrix at a time, so that the matrix itself never exists.

In a user-based model x is a user and y an item; an item-based one swaps them. Each sum runs over
ascending y with Surprise's brackets and no fastmath: rounding decides ties, and ties decide neighbours.
"""

from typing import NamedTuple

import numpy as np

from ncrbench.arrays import Floats, Ints
from ncrbench.kernels.compiling import part
from ncrbench.kernels.sparse import Rows

MSD, COSINE, PEARSON, PEARSON_BASELINE = range(4)
COUNT, AB, AA, BB, A, B = range(6)  # the rows of `sums`; msd keeps its squared differences in AB
ZERO_VARIANCE = 1e-12  # relative; anything smaller is rounding noise
EVERYONE = -1


class Similarity(NamedTuple):
    kind: int
    min_support: float
    shrinkage: float
    rows: Rows  # by x, in ascending y
    columns: Rows  # by y, in ascending x
    dense_at: Ints  # (n_y,) the row of `dense` that holds a well-filled column, else -1
    dense: Floats  # (n_dense, n_x), NaN where unrated; contiguous, so the sums vectorise


@part(forceinline=True)
def add_pair(kind: int, sums: Floats, other: int, a: float, b: float, count: float) -> None:
    sums[COUNT, other] += count
    if kind == MSD:
        sums[AB, other] += (a - b) * (a - b)
        return
    sums[AB, other] += a * b
    sums[AA, other] += a * a
    sums[BB, other] += b * b
    if kind == PEARSON:
        sums[A, other] += a
        sums[B, other] += b


@part(forceinline=True)
def accumulate(kind: int, similarity: Similarity, x: int, sums: Floats) -> None:
    """Add x's sums with every other row to `sums` (6, n_x)."""
    rows, (starts, others, values), dense = similarity.rows, similarity.columns, similarity.dense
    for entry in range(rows.starts[x], rows.starts[x + 1]):
        y, a = rows.others[entry], rows.values[entry]
        if similarity.dense_at[y] < 0:
            for at in range(np.uint64(starts[y]), np.uint64(starts[y + 1])):
                add_pair(kind, sums, others[at], a, values[at], 1.0)
        else:
            column = np.uint64(similarity.dense_at[y])
            for other in range(np.uint64(dense.shape[1])):
                b = dense[column, other]
                rated = b == b
                add_pair(kind, sums, other, a if rated else 0.0, b if rated else 0.0, 1.0 if rated else 0.0)


@part()
def list_reached(similarity: Similarity, x: int, reached: Ints) -> int:
    """List the rows that share a y with x, some more than once; or say EVERYONE if that is no shorter."""
    rows, columns = similarity.rows, similarity.columns
    n = 0
    for y in rows.others[rows.starts[x] : rows.starts[x + 1]]:
        if 8 * (n + columns.starts[y + 1] - columns.starts[y]) > len(reached):
            return EVERYONE
        for at in range(columns.starts[y], columns.starts[y + 1]):
            reached[n] = columns.others[at]
            n += 1
    return n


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
    # Only positive similarities are ever used. An undefined one (NaN) fails the test too.
    return value if (n >= min_support) & (value > 0) & (value < np.inf) else 0.0


@part(forceinline=True)
def _fill_row(kind: int, similarity: Similarity, x: int, sums: Floats, row: Floats, reached: Ints, n: int) -> None:
    min_support, shrinkage = similarity.min_support, similarity.shrinkage
    accumulate(kind, similarity, x, sums)
    if n == EVERYONE:
        for other in range(np.uint64(row.shape[1])):
            row[0, other] = _from_sums(kind, min_support, shrinkage, sums, other)
    for at in range(n):
        row[0, reached[at]] = _from_sums(kind, min_support, shrinkage, sums, reached[at])
    clear(sums, 2 if kind == MSD else 6 if kind == PEARSON else 4, reached, n)


@part()
def fill_row(similarity: Similarity, x: int, sums: Floats, row: Floats, reached: Ints) -> int:
    """Write x's similarities into `row` (1, n_x), which must be clear. Returns what `clear` needs."""
    n = list_reached(similarity, x, reached)
    # Each call is inlined with its constant, which takes the branches out of the inner loops.
    if similarity.kind == MSD:
        _fill_row(MSD, similarity, x, sums, row, reached, n)
    elif similarity.kind == COSINE:
        _fill_row(COSINE, similarity, x, sums, row, reached, n)
    elif similarity.kind == PEARSON:
        _fill_row(PEARSON, similarity, x, sums, row, reached, n)
    else:
        _fill_row(PEARSON_BASELINE, similarity, x, sums, row, reached, n)
    row[0, x] = 1.0
    return n
