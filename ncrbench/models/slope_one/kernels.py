"""SlopeOne: a user's mean, plus the item's mean deviation from the items that the user rated."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.simd import like, load, store, where
from ncrbench.native.sparse import EVERYONE, Rows, list_reached

LANES = 16
TOTAL, COUNT = range(2)


class SlopeInputs(NamedTuple):
    by_user: Rows
    by_item: Rows
    user_means: Floats


class Row(NamedTuple):
    """One item against every other."""

    sums: Floats  # (n_items, 2) of the differences between their ratings, and the number of those
    linked: Ints  # (n_items + 1,) the items that share a rater with it


@part()
def _fill(ratings: SlopeInputs, item: int, row: Row) -> int:
    """`row.sums` must be 0. Returns the number of linked items."""
    (starts, items, values), raters, sums = ratings.by_user, ratings.by_item, row.sums
    for entry in range(raters.starts[item], raters.starts[item + 1]):
        user, own = raters.others[entry], raters.values[entry]
        for at in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
            sums[items[at], TOTAL] += own - values[at]
            sums[items[at], COUNT] += 1.0
    n = list_reached(raters, ratings.by_user, item, row.linked)
    if n == EVERYONE:
        n = 0
        for other in range(np.uint64(len(sums))):
            row.linked[np.uint64(n)] = other
            n += sums[other, COUNT] > 0
    return n


@kernel()
def score_pairs(
    ratings: SlopeInputs, items: Ints, query_starts: Ints, users: Ints, row: Row, scores: Floats, n_linked: Floats
) -> None:
    """Answer the queries `users[query_starts[item] : query_starts[item + 1]]` of each of these items."""
    starts, rated, _ = ratings.by_user
    for item in items:
        n = _fill(ratings, item, row)
        for query in range(query_starts[item], query_starts[item + 1]):
            user, total, count = users[query], 0.0, 0.0
            for at in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
                total += row.sums[rated[at], TOTAL] / max(row.sums[rated[at], COUNT], 1.0)
                count += min(row.sums[rated[at], COUNT], 1.0)
            scores[query], n_linked[query] = ratings.user_means[user] + total / max(count, 1.0), count
        for other in row.linked[:n]:
            row.sums[other, TOTAL] = row.sums[other, COUNT] = 0.0


@kernel()
def score_items(
    ratings: SlopeInputs, first_item: int, users: Ints, row: Row, lanes: Floats, in_use: Ints, scores: Floats
) -> None:
    """Fill `scores` (n_users, a multiple of LANES) for the items from `first_item`.

    `lanes` (n_items, 2, LANES) holds some items' deviations side by side, and 1 where there is one.
    Its rows that are not `in_use` hold leftovers.
    """
    starts, rated, _ = ratings.by_user
    nothing = like(load(lanes, 0, LANES), 0.0)
    for column in range(0, min(scores.shape[1], len(lanes) - first_item), LANES):
        in_use[:] = 0
        for lane in range(min(LANES, len(lanes) - first_item - column)):
            for other in row.linked[: _fill(ratings, first_item + column + lane, row)]:
                if not in_use[other]:
                    store(lanes, other * 2 * LANES, nothing)
                    store(lanes, (other * 2 + 1) * LANES, nothing)
                    in_use[other] = 1
                if row.sums[other, COUNT]:  # one that is listed twice has been cleared
                    lanes[other, TOTAL, lane] = row.sums[other, TOTAL] / row.sums[other, COUNT]
                    lanes[other, COUNT, lane] = 1.0
                    row.sums[other, TOTAL] = row.sums[other, COUNT] = 0.0
        for position, user in enumerate(users):
            total = count = nothing
            for other in rated[starts[user] : starts[user + 1]]:
                if in_use[other]:
                    total = total + load(lanes, other * 2 * LANES, LANES)
                    count = count + load(lanes, (other * 2 + 1) * LANES, LANES)
            mean = total / where(count > 0.0, count, like(count, 1.0))
            store(scores, position * scores.shape[1] + column, mean + ratings.user_means[user])
