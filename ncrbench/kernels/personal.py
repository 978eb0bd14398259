"""Choose each user's PS-CF settings on their sub-validation items, and estimate with them."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.kernels.compiling import kernel, part
from ncrbench.kernels.ordering import extremes
from ncrbench.kernels.sparse import Rows
from ncrbench.kernels.sweep import (
    SUBTRACT,
    Search,
    Space,
    is_supported,
    load_user,
    remove_rating,
    restore_rating,
    split_combination,
    sweep,
    unload_user,
)

AVERAGE, GLOBAL, BLEND, FIXED, LOOK_AHEAD = range(5)
_OWN_ERROR_WEIGHT, _COMMON_ERROR_WEIGHT = 0.5, 20.0
_TIE = 1e-10  # errors that are equal on paper differ by rounding


class Chooser(NamedTuple):
    rule: int
    validation: Ints  # (n_users, n_items + 1) in seeded order, -1 past the end; the spare stands in for one left out
    common_errors: Floats  # (n_combinations,) summed over `n_common` items of all users
    n_common: int


@part()
def _errors(search: Search, estimates: Floats, truth: float, errors: Floats) -> None:
    """Absolute errors of the clipped estimates, on the 1–5 scale."""
    low, high = search.low, search.high
    unit = 4 / (high - low)
    for at in range(np.uint64(len(errors))):
        errors[at] = abs(min(max(estimates[at], low), high) - truth) * unit


@part()
def _first_least(search: Search, errors: Floats) -> int:
    least = max(extremes(errors, 0, len(errors))[0], 0.0)  # rounding can leave a sum of squares below 0
    at = 0
    while errors[search.preference[at]] > least + _TIE:
        at += 1
    return np.int64(search.preference[at])


@part()
def _nearest(values: Floats, target: float) -> int:
    best = 0
    for at in range(len(values)):
        if abs(values[at] - target) < abs(values[best] - target) - _TIE:
            best = at
    return best


@part(forceinline=True)
def _settings(search: Search, combination: int) -> tuple[float, float, float]:
    size, significance, timing = split_combination(search, combination)
    return search.sizes[size], search.significances[significance], search.timings[timing]


@part()
def _validate(
    search: Search, chooser: Chooser, user: int, left_out: int, space: Space, errors: Floats, squared: Floats
) -> tuple[int, int]:
    """Sum the user's squared errors by combination. Returns their number, and the `average` rule's choice."""
    squared[:] = 0.0
    n, size, significance, timing = 0, 0.0, 0.0, 0.0
    for item in chooser.validation[user]:
        if item < 0 or item == left_out or n == chooser.validation.shape[1] - 1:
            continue
        n += 1
        sweep(search, user, np.int64(item), SUBTRACT, -1, space)
        _errors(search, space.estimates, space.own[0, item], errors)
        if chooser.rule == AVERAGE:
            best = _settings(search, _first_least(search, errors))
            size, significance, timing = size + best[0], significance + best[1], timing + best[2]
        else:
            for at in range(np.uint64(len(errors))):
                squared[at] += errors[at] * errors[at]
    choice = 0
    for values, total in ((search.significances, significance), (search.timings, timing), (search.sizes, size)):
        choice = choice * len(values) + _nearest(values, total / max(n, 1))
    return n, choice


@kernel()
def sum_errors(search: Search, users: Ints, queries: Rows, own_rating: int, space: Space) -> Floats:
    """Each combination's squared error over these users' queries, whose values are the truth."""
    errors, squared = np.empty(len(space.estimates)), np.zeros(len(space.estimates))
    for user in users:
        load_user(search, user, space)
        for query in range(queries.starts[user], queries.starts[user + 1]):
            sweep(search, user, np.int64(queries.others[query]), own_rating, -1, space)
            _errors(search, space.estimates, queries.values[query], errors)
            for at in range(np.uint64(len(errors))):
                squared[at] += errors[at] * errors[at]
        unload_user(search, user, space)
    return squared


@part()
def _blend_weights(search: Search, own: Floats, common: Floats, weights: Floats, settings: Floats) -> None:
    for at in range(len(weights)):
        weights[at] = -_OWN_ERROR_WEIGHT * own[at] - _COMMON_ERROR_WEIGHT * common[at]
    highest = max(weights)
    for at in range(len(weights)):
        weights[at] = np.exp(weights[at] - highest)
    total = sum(weights)
    settings[:] = 0.0
    at = 0
    for significance in search.significances:
        for timing in search.timings:
            for size in search.sizes:
                weights[at] /= total
                settings[0] += weights[at] * size
                settings[1] += weights[at] * significance
                settings[2] += weights[at] * timing
                at += 1


@part(fastmath={"reassoc"})
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for at in range(np.uint64(len(a))):
        total += a[at] * b[at]
    return total


@kernel()
def estimate(
    search: Search,
    chooser: Chooser,
    users: Ints,
    queries: Rows,
    own_rating: int,
    space: Space,
    scores: Floats,
    supported: Flags,
    settings: Floats,
) -> None:
    """Fill in `scores`, `supported` and `settings` (n_queries, 3) for these users' queries.

    With SUBTRACT, each query's own rating is absent from the search too, which is run again for each.
    Only LOOK_AHEAD reads the queries' values.
    """
    rule, n = chooser.rule, len(space.estimates)
    errors, own, whole, common, weights = np.empty(n), np.zeros(n), np.zeros(n), np.empty(n), np.empty(n)
    saved, blended = np.empty((6, space.sums.shape[1] + 1)), np.empty(3)
    searches_again = own_rating == SUBTRACT and rule <= BLEND and n > 1
    for user in users:
        load_user(search, user, space)
        n_whole = n_own = choice = 0
        if n > 1 and (rule in (AVERAGE, BLEND) or searches_again):
            n_whole, choice = _validate(search, chooser, user, -1, space, errors, whole)
        n_own = n_whole
        for at in range(n):
            own[at] = whole[at]
        for query in range(queries.starts[user], queries.starts[user + 1]):
            item = np.int64(queries.others[query])
            if searches_again:
                remove_rating(search, item, space, saved)
                n_own, choice = _validate(search, chooser, user, item, space, errors, own)
                restore_rating(search, item, space, saved)
            if rule in (GLOBAL, BLEND, FIXED) and (searches_again or query == queries.starts[user]):
                # Other users' errors stand as they are; this user's are those without the query's rating.
                for at in range(n):
                    common[at] = (chooser.common_errors[at] + (own[at] - whole[at])) / max(
                        chooser.n_common + n_own - n_whole, 1
                    )
                choice = _first_least(search, common)
                if rule == BLEND:
                    _blend_weights(search, own, common, weights, blended)
            sweep(search, user, item, own_rating, -1 if rule in (BLEND, LOOK_AHEAD) else choice, space)
            if rule == BLEND:
                scores[query] = _dot(weights, space.estimates)
                supported[query] = is_supported(search, 0, space)  # the most lenient combination
                settings[query, 0], settings[query, 1], settings[query, 2] = blended[0], blended[1], blended[2]
                continue
            if rule == LOOK_AHEAD:
                _errors(search, space.estimates, queries.values[query], errors)
                choice = _first_least(search, errors)
            scores[query], supported[query] = space.estimates[choice], is_supported(search, choice, space)
            settings[query, 0], settings[query, 1], settings[query, 2] = _settings(search, choice)
        unload_user(search, user, space)
