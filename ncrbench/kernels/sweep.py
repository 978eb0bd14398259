"""Estimate one rating under every combination of PS-CF settings.

A rating is left out by subtracting its share from the user's sums, never by refitting.
"""

from typing import NamedTuple

import numpy as np

from ncrbench.arrays import Flags, Floats, Ints
from ncrbench.kernels.compiling import part
from ncrbench.kernels.ordering import Ordering, new_ordering, order_best
from ncrbench.kernels.similarity import (
    AA,
    AB,
    BB,
    COUNT,
    PEARSON,
    A,
    B,
    Similarity,
    accumulate,
    clear,
    list_reached,
    pearson,
)
from ncrbench.kernels.sparse import Rows

# What becomes of the user's own rating of the item, where the training data has one.
KEEP, SUBTRACT, SKIP = range(3)


class Search(NamedTuple):
    """Combinations are numbered by size, then significance, then timing."""

    similarity: Similarity
    own: Rows  # like `similarity.rows`, with the ratings that are averaged
    raters: Rows  # by item, in training order, with the values that similarities use
    rater_ends: Ints  # (n_items,) entries from here on count for similarities, but are no neighbours
    deviations: Floats  # (n_ratings,) each rating of `raters` less its user's mean
    decays: Floats  # (n_timings, n_ratings) each rating's weight for its age
    sizes: Floats
    significances: Floats
    timings: Floats
    by_threshold: bool
    by_weight: bool
    low: float
    high: float


class Space(NamedTuple):
    """One thread's working space, holding one user at a time."""

    sums: Floats  # (6, n_users)
    reached: Ints
    own: Floats  # (2, n_items) the user's ratings, and the values that similarities use
    total: Floats  # the sum and the number of the user's ratings
    shared: Floats  # (6, n_users) the sums of one item's raters, side by side
    similarities: Floats
    ordering: Ordering
    chosen: Ints
    estimates: Floats  # (n_combinations,)
    supported: Flags  # (n_combinations,) whether any neighbour took part


def new_space(search: Search) -> Space:
    n_users, n_items = len(search.own.starts) - 1, len(search.rater_ends)
    n_combinations = len(search.sizes) * len(search.significances) * len(search.timings)
    return Space(
        np.zeros((6, n_users)),
        np.empty(n_users, np.uint32),
        np.empty((2, n_items)),
        np.empty(2),
        np.empty((6, n_users)),
        np.empty(n_users),
        new_ordering(n_users),
        np.empty(n_users + 1, np.uint32),
        np.empty(n_combinations),
        np.empty(n_combinations, np.bool_),
    )


@part()
def load_user(search: Search, user: int, space: Space) -> None:
    accumulate(PEARSON, search.similarity, user, space.sums)
    space.total[:] = 0.0
    for at in range(search.own.starts[user], search.own.starts[user + 1]):
        item = search.own.others[at]
        space.own[0, item], space.own[1, item] = search.own.values[at], search.similarity.rows.values[at]
        space.total[0] += search.own.values[at]
        space.total[1] += 1


@part()
def unload_user(search: Search, user: int, space: Space) -> None:
    clear(space.sums, 6, space.reached, list_reached(search.similarity, user, space.reached))


@part(forceinline=True)
def _subtract(sums: Floats, at: int, a: float, b: float) -> None:
    sums[COUNT, at] -= 1.0
    sums[AB, at] -= a * b
    sums[AA, at] -= a * a
    sums[BB, at] -= b * b
    sums[A, at] -= a
    sums[B, at] -= b


@part()
def remove_rating(search: Search, item: int, space: Space, saved: Floats) -> None:
    """Take the loaded user's rating of an item out of their sums. `saved` (6, n_users + 1) can undo it exactly."""
    raters = search.raters
    for at in range(raters.starts[item], raters.starts[item + 1]):
        for row in range(6):
            saved[row, raters.others[at]] = space.sums[row, raters.others[at]]
        _subtract(space.sums, raters.others[at], space.own[1, item], raters.values[at])
    saved[0, -1] = space.total[0]
    space.total[0] -= space.own[0, item]
    space.total[1] -= 1


@part()
def restore_rating(search: Search, item: int, space: Space, saved: Floats) -> None:
    for other in search.raters.others[search.raters.starts[item] : search.raters.starts[item + 1]]:
        for row in range(6):
            space.sums[row, other] = saved[row, other]
    space.total[0] = saved[0, -1]
    space.total[1] += 1


@part()
def _rate_candidates(search: Search, user: int, item: int, own_rating: int, space: Space) -> int:
    """Fill in the similarity, and the number of co-rated items, of each user who rated the item."""
    others, values, sums, shared = search.raters.others, search.raters.values, space.sums, space.shared
    first = np.uint64(search.raters.starts[item])
    n = np.uint64(search.rater_ends[item] - first)
    itself = -1
    for at in range(n):
        other = others[first + at]
        for row in range(6):
            shared[row, at] = sums[row, other]
        if other == user:
            itself = np.int64(at)
    if own_rating == SUBTRACT:
        a = space.own[1, item]
        for at in range(n):
            _subtract(shared, at, a, values[first + at])
    for at in range(n):
        space.similarities[at] = pearson(
            shared[COUNT, at], shared[AB, at], shared[AA, at], shared[BB, at], shared[A, at], shared[B, at]
        )
    if itself >= 0:  # in Surprise, a user who rated the item is their own best neighbour
        space.similarities[itself], shared[COUNT, itself] = 1.0 if own_rating == KEEP else 0.0, np.inf
    return np.int64(n)


@part()
def sweep(search: Search, user: int, item: int, own_rating: int, only: int, space: Space) -> None:
    """Fill `space.estimates` and `space.supported`. If `only` is a combination, others may be left out."""
    sizes, n_significances, n_timings = search.sizes, len(search.significances), len(search.timings)
    keys, places, chosen, shared = space.ordering.keys, space.ordering.places, space.chosen, space.shared
    deviations, decays, estimates, supported = search.deviations, search.decays, space.estimates, space.supported
    n = _rate_candidates(search, user, item, own_rating, space)
    total, count = space.total[0], space.total[1]
    if own_rating == SUBTRACT:
        total, count = total - space.own[0, item], count - 1
    mean = total / count if count else search.low  # with no rating left, all combinations tie anyway
    first = np.uint64(search.raters.starts[item])
    n_sizes = len(sizes) if only < 0 or search.by_threshold else only // (n_significances * n_timings) + 1
    most = n if search.by_threshold else min(n, int(sizes[n_sizes - 1]))
    n_ordered = -1
    for significance in range(n_significances):
        if only >= 0 and significance != only // n_timings % n_significances:
            continue
        level = search.significances[significance]
        # Several cut-offs only thin one order out. A weight changes the order.
        is_shared = not search.by_weight and only < 0 and n_significances > 1
        if not is_shared or n_ordered < 0:
            for at in range(np.uint64(n)):
                trust = 1.0 if is_shared else min(shared[COUNT, at], level) / level
                space.ordering.candidates[at] = (
                    space.similarities[at] * trust if search.by_weight or trust == 1 else 0.0
                )
            n_ordered = order_best(n, n if is_shared else most, space.ordering)
        least = 0.0 if search.by_weight else level
        n_chosen = np.uint64(0)
        for at in range(np.uint64(n_ordered)):
            chosen[n_chosen] = at
            n_chosen += np.uint64(shared[COUNT, places[at]] >= least)
            if n_chosen == np.uint64(most):
                break
        for timing in range(n_timings):
            weighted = weight = 0.0
            used = np.uint64(0)
            for step in range(n_sizes):
                # Neighbours join in order: as the size grows, or as the threshold falls.
                size = n_sizes - 1 - step if search.by_threshold else step
                limit = sizes[size]
                while used < n_chosen and (keys[chosen[used]] > limit if search.by_threshold else used < limit):
                    entry = first + places[chosen[used]]
                    share = keys[chosen[used]] * decays[timing, entry]
                    weighted += share * deviations[entry]
                    weight += share
                    used += np.uint64(1)
                combination = np.uint64((size * n_significances + significance) * n_timings + timing)
                estimates[combination] = mean + weighted / weight if used else mean
                supported[combination] = used > 0
