"""Loops over each user's items: ordered pairs, and top-N lists."""

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.kernels.compiling import kernel, part

DECIMALS = 9  # scores are rounded, so that the last bits of a sum do not order a list
_STRETCH = 32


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


@part(forceinline=True)
def _holds(ascending: Ints, value: int) -> bool:
    at, size = 0, len(ascending)
    while size > 1:
        at += size // 2 * (ascending[at + size // 2] <= value)
        size -= size // 2
    return ascending[at] == value


@part()
def _offer(score: float, item: int, rated: Ints, turns: Ints, best: Floats, items: Ints) -> None:
    score = np.rint(score * 10.0**DECIMALS) / 10.0**DECIMALS
    to = len(best)
    while to and (score > best[to - 1] or (score == best[to - 1] and turns[item] < turns[items[to - 1]])):
        to -= 1
    if to == len(best):
        return
    if _holds(rated, item):
        return
    for lower in range(len(best) - 1, to, -1):
        best[lower], items[lower] = best[lower - 1], items[lower - 1]
    best[to], items[to] = score, item


@kernel(allocates=True)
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
    Columns past the last user or item are padding. Returns whether every score is finite.
    """
    n_users = min(scores.shape[1] if by_item else scores.shape[0], len(users) - first_user)
    n_items = min(scores.shape[0] if by_item else scores.shape[1], len(turns) - first_item)
    flat, n_finite = scores.reshape(-1), 0
    for at in range(np.uint64(len(flat))):
        n_finite += abs(flat[at]) < 1e290  # still finite when it is scaled for rounding
    if n_finite < len(flat):
        return False
    floors = np.empty(n_users)
    for at in range(n_users):
        floors[at] = best[first_user + at, -1] - 10.0**-DECIMALS
    for row in range(n_items if by_item else n_users):
        for start in range(0, n_users if by_item else n_items, _STRETCH):
            stretch = range(np.uint64(start), np.uint64(min(start + _STRETCH, n_users if by_item else n_items)))
            # Nearly all scores are too low, and this loop, unlike the next, vectorises.
            n_high = 0
            if by_item:
                for column in stretch:
                    n_high += scores[row, column] >= floors[column]
            else:
                for column in stretch:
                    n_high += scores[row, column] >= floors[row]
            if not n_high:
                continue
            for column in stretch:
                at, item = (np.int64(column), row) if by_item else (row, np.int64(column))
                if scores[row, column] >= floors[at]:
                    user = users[first_user + at]
                    own = rated[rated_starts[user] : rated_starts[user + 1]]
                    _offer(
                        scores[row, column],
                        first_item + item,
                        own,
                        turns,
                        best[first_user + at],
                        items[first_user + at],
                    )
                    floors[at] = best[first_user + at, -1] - 10.0**-DECIMALS
    return True


@kernel()
def mark_hits(lists: Ints, starts: Ints, relevant: Ints, is_wanted: Flags, hits: Flags, is_listed: Flags) -> None:
    """Fill `hits` with whether each listed item is among `relevant[starts[user] : starts[user + 1]]`.

    `is_wanted` and `is_listed` have an entry for each item, and a last one for the -1 that ends a short list.
    """
    for user in range(len(lists)):
        for item in relevant[starts[user] : starts[user + 1]]:
            is_wanted[item] = True
        for at in range(np.uint64(lists.shape[1])):
            hits[user, at], is_listed[lists[user, at]] = is_wanted[lists[user, at]], True
        for item in relevant[starts[user] : starts[user + 1]]:
            is_wanted[item] = False
