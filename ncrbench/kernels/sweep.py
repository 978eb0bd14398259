"""Estimate one rating under every combination of PS-CF settings.

A rating is left out by subtracting its share from the user's sums, never by refitting.
"""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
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
    """Combinations are numbered by significance, then timing, then size."""

    similarity: Similarity
    own: Rows  # like `similarity.rows`, with the ratings that are averaged
    raters: Rows  # by item, in training order, with the values that similarities use
    rater_ends: Ints  # (n_items,) entries from here on count for similarities, but are no neighbours
    deviations: Floats  # (n_ratings,) each rating of `raters` less its user's mean
    decays: Floats  # (n_timings, n_ratings) each rating's weight for its age
    sizes: Floats
    significances: Floats
    timings: Floats
    preference: Ints  # the combinations, with the one that wins a tie first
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
    nearest: Floats  # (n_significances,) the best neighbour's similarity, or 0


def new_space(search: Search) -> Space:
    n_users, n_items = len(search.own.starts) - 1, len(search.rater_ends)
    return Space(
        np.zeros((6, n_users)),
        np.empty(n_users, np.uint32),
        np.empty((2, n_items)),
        np.empty(2),
        np.empty((6, n_users)),
        np.empty(n_users),
        new_ordering(n_users),
        np.empty(n_users + 1, np.uint32),
        np.empty(len(search.preference)),
        np.empty(len(search.significances)),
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


@part(forceinline=True)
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


@part(forceinline=True)
def split_combination(search: Search, combination: int) -> tuple[int, int, int]:
    """The positions of its size, significance and timing among the candidates."""
    rest, size = divmod(np.uint32(combination), np.uint32(len(search.sizes)))
    significance, timing = divmod(rest, np.uint32(len(search.timings)))
    return np.int64(size), np.int64(significance), np.int64(timing)


@part(forceinline=True)
def is_supported(search: Search, combination: int, space: Space) -> bool:
    """Whether any neighbour took part in the last sweep's estimate for a combination."""
    size, significance, _ = split_combination(search, combination)
    return space.nearest[significance] > (search.sizes[size] if search.by_threshold else 0.0)


@part(forceinline=True)
def _estimate_sizes(
    search: Search, first: int, n_chosen: int, timing: int, mean: float, space: Space, to: Floats
) -> None:
    """Neighbours join in order: as the size grows, or as the threshold falls."""
    keys, places, chosen = space.ordering.keys, space.ordering.places, space.chosen
    weighted = weight = 0.0
    used, step, estimate = np.uint64(0), 0, mean
    while step < len(to) and used < n_chosen:
        size = np.uint64(len(to) - 1 - step if search.by_threshold else step)
        limit = search.sizes[size]
        while used < n_chosen and (keys[chosen[used]] > limit if search.by_threshold else np.int64(used) < limit):
            entry = first + places[chosen[used]]
            share = keys[chosen[used]] * search.decays[np.uint64(timing), entry]
            weighted += share * search.deviations[entry]
            weight += share
            used += np.uint64(1)
        to[size] = estimate = mean + weighted / weight if used else mean
        step += 1
    start = 0 if search.by_threshold else step
    for size in range(np.uint64(start), np.uint64(start + len(to) - step)):
        to[size] = estimate


@part(forceinline=True)  # passing `search` and `space` costs more than a rare item's whole sweep
def sweep(search: Search, user: int, item: int, own_rating: int, only: int, space: Space) -> None:
    """Fill `space.estimates` and `space.nearest`. If `only` is a combination, others may be left out."""
    n_sizes, n_significances, n_timings = len(search.sizes), len(search.significances), len(search.timings)
    ordering, chosen, shared = space.ordering, space.chosen, space.shared
    n = _rate_candidates(search, user, item, own_rating, space)
    total, count = space.total[0], space.total[1]
    if own_rating == SUBTRACT:
        total, count = total - space.own[0, item], count - 1
    mean = total / count if count else search.low  # with no rating left, all combinations tie anyway
    significances, timings, n_wanted = range(n_significances), range(n_timings), n_sizes
    if only >= 0:
        size, significance, timing = split_combination(search, only)
        significances, timings = range(significance, significance + 1), range(timing, timing + 1)
        n_wanted = n_sizes if search.by_threshold else size + 1
    most = n if search.by_threshold else min(n, int(search.sizes[n_wanted - 1]))
    # Several cut-offs only thin one order out. A weight changes the order.
    is_shared = not search.by_weight and only < 0 and n_significances > 1
    n_ordered = -1
    for significance in significances:
        level = search.significances[significance]
        if not is_shared or n_ordered < 0:
            n_positive = 0
            for at in range(np.uint64(n)):
                trust = 1.0 if is_shared else min(shared[COUNT, at], level) / level
                ordering.candidates[at] = space.similarities[at] * trust if search.by_weight or trust == 1 else 0.0
                n_positive += ordering.candidates[at] > 0
            n_ordered = order_best(n, n if is_shared else most, ordering) if n_positive else 0
        least = 0.0 if search.by_weight else level
        n_chosen = np.uint64(0)
        for at in range(np.uint64(n_ordered)):
            chosen[n_chosen] = at
            n_chosen += np.uint64(shared[COUNT, ordering.places[at]] >= least)
            if n_chosen == np.uint64(most):
                break
        space.nearest[significance] = ordering.keys[chosen[0]] if n_chosen else 0.0
        for timing in timings:
            start = (significance * n_timings + timing) * n_sizes
            to = space.estimates[start : start + n_wanted]
            _estimate_sizes(search, np.uint64(search.raters.starts[item]), n_chosen, timing, mean, space, to)
