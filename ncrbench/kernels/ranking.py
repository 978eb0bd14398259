"""Loops over each user's items: ordered pairs, and top-N lists."""

import numpy as np

from ncrbench.arrays import Floats, Ints
from ncrbench.kernels.compiling import kernel, part

DECIMALS = 9  # scores are rounded, so that the last bits of a sum do not order a list


@kernel()
def count_pairs(starts: Ints, truth: Floats, scores: Floats, tolerance: float) -> Ints:
    """For each user (3, n_users): the pairs with different truth, those in the right order, and those tied."""
    counts = np.zeros((3, len(starts) - 1), np.int64)
    for user in range(len(starts) - 1):
        first, stop = np.uint64(starts[user]), np.uint64(starts[user + 1])
        pairs = right = tied = 0
        for better in range(first, stop):
            for worse in range(first, stop):
                differs = truth[better] - truth[worse] > tolerance
                gap = scores[better] - scores[worse]
                pairs += differs
                right += differs & (gap > tolerance)
                tied += differs & (abs(gap) <= tolerance)
        counts[0, user], counts[1, user], counts[2, user] = pairs, right, tied
    return counts


@part()
def _offer(score: float, item: int, rated: Ints, turns: Ints, best: Floats, items: Ints) -> None:
    score = np.rint(score * 10.0**DECIMALS) / 10.0**DECIMALS
    to = len(best)
    while to and (score > best[to - 1] or (score == best[to - 1] and turns[item] < turns[items[to - 1]])):
        to -= 1
    if to == len(best):
        return
    at = np.searchsorted(rated, item)
    if at < len(rated) and rated[at] == item:
        return
    for lower in range(len(best) - 1, to, -1):
        best[lower], items[lower] = best[lower - 1], items[lower - 1]
    best[to], items[to] = score, item


@kernel()
def merge_into_lists(
    scores: Floats,
    by_item: bool,
    first_user: int,
    first_item: int,
    users: Ints,
    rated_starts: Ints,
    rated: Ints,
    turns: Ints,
    best: Floats,
    items: Ints,
) -> bool:
    """Merge a block of scores, users × items or else `by_item`, into the lists `best` and `items` (n_users, N).

    A user's `rated` items (ascending) are passed over. Of equal scores, the item with the lower turn wins.
    Returns whether every score is finite.
    """
    finite = True
    for score in scores.reshape(-1):
        finite &= abs(score) < 1e290  # still finite when it is scaled for rounding
    if not finite:
        return False
    floors = best[:, -1] - 10.0**-DECIMALS
    for row in range(scores.shape[0]):
        for column in range(np.uint64(scores.shape[1])):
            at = np.uint64(first_user) + (column if by_item else np.uint64(row))
            if scores[row, column] >= floors[at]:
                item = first_item + (row if by_item else np.int64(column))
                own = rated[rated_starts[users[at]] : rated_starts[users[at] + 1]]
                _offer(scores[row, column], item, own, turns, best[at], items[at])
                floors[at] = best[at, -1] - 10.0**-DECIMALS
    return True
