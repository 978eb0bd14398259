"""Make one user's list at a time, for models that can name the few items that may enter it."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.shortlists import Shortlists, settle


class Listing(NamedTuple):
    """The lists that were asked for, as they are filled."""

    users: Ints  # (n_lists,)
    rated_starts: Ints  # user u must not be offered `rated[rated_starts[u] : rated_starts[u + 1]]`
    rated: Ints
    tie_ranks: Ints  # (n_items,)
    item_of_tie_rank: Ints
    items: Ints  # (n_lists, length), with -1 where there is none yet
    scores: Floats  # (n_lists, length)


@part(forceinline=True)
def mark_rated(listing: Listing, row: int, marks: Floats | Flags, mark: float) -> None:
    """Set `marks` (n_items,) for the training items that a list's user has rated."""
    user = listing.users[row]
    for item in listing.rated[listing.rated_starts[user] : listing.rated_starts[user + 1]]:
        if item < len(listing.tie_ranks):  # else only a history has it
            marks[item] = mark


@part(forceinline=True)
def hand_over(best: Shortlists, listing: Listing, row: int) -> int:
    """Copy the one list of `best` to a row of the listing. Returns its number of entries."""
    n = settle(best, np.int64(0))
    for at in range(np.uint64(n)):
        listing.items[row, at] = listing.item_of_tie_rank[best.tie_ranks[0, at]]
        listing.scores[row, at] = best.scores[0, at]
    return n


@kernel()
def fill_up(listing: Listing, order: Ints, scores: Floats, is_taken: Flags) -> None:
    """Continue each short list with the first items of `order` that it lacks and its user has not rated.

    `scores` and `is_taken` are by item, and `is_taken` is all false.
    """
    for row in range(len(listing.users)):
        items, n = listing.items[row], 0
        if items[len(items) - 1] >= 0:
            continue
        mark_rated(listing, row, is_taken, True)
        while items[n] >= 0:
            is_taken[items[n]] = True
            n += 1
        for item in order:
            if n == len(items):
                break
            if not is_taken[item]:
                items[n], listing.scores[row, n] = item, scores[item]
                n += 1
        mark_rated(listing, row, is_taken, False)
        for item in items[:n]:
            is_taken[item] = False
