"""Loops over each user's items: ordered pairs, and the hits in a list."""

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.native.compiling import kernel


@kernel()
def count_pairs(starts: Ints, truth: Floats, scores: Floats, tolerance: float, counts: Ints) -> None:
    """Fill `counts` (3, n_users): the pairs with different truth, those in the right order, and those tied."""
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


@kernel()
def mark_hits(lists: Ints, starts: Ints, relevant: Ints, is_wanted: Flags, hits: Flags) -> None:
    """Fill `hits` with whether each listed item is among `relevant[starts[user] : starts[user + 1]]`.

    `is_wanted` is working space, with a False for each item.
    """
    for user in range(len(lists)):
        for item in relevant[starts[user] : starts[user + 1]]:
            is_wanted[item] = True
        for at in range(np.uint64(lists.shape[1])):
            hits[user, at] = is_wanted[lists[user, at]]
        for item in relevant[starts[user] : starts[user + 1]]:
            is_wanted[item] = False
