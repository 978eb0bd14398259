"""Choose each user's PS-CF settings on their sub-validation items, and estimate with them.

Each kernel takes some `users` and their `queries`, which are grouped by user and have items as `others`.
"""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.models.ps_cf.kernels.sums import (
    KEEP,
    SUBTRACT,
    GroupedRatings,
    User,
    find_similarities,
    load_user,
    remove_rating,
    restore_rating,
    unload_user,
    weigh_raters,
    weigh_raters_without_own,
)
from ncrbench.models.ps_cf.kernels.sweep import (
    Raters,
    Search,
    Sweep,
    estimate_all,
    estimate_one,
    is_supported,
    split_combination,
)
from ncrbench.native.compiling import kernel, part
from ncrbench.native.ordering import extremes
from ncrbench.native.simd import dot
from ncrbench.native.sparse import Rows

_OWN_ERROR_WEIGHT, _COMMON_ERROR_WEIGHT = 0.5, 20.0
_LN2 = 0.6931471805599453
_TIE = 1e-10  # errors that are equal on paper differ by rounding


class Work(NamedTuple):
    """The model, and one thread's working space."""

    ratings: GroupedRatings
    search: Search
    validation: Ints  # (n_users, n_items + 1) in seeded order, -1 past the end; the spare stands in for one left out
    user: User
    sweep: Sweep
    errors: Floats  # (n_combinations,) of one estimate


class Common(NamedTuple):
    """Everyone's errors on their sub-validation items."""

    squared: Floats  # (n_combinations,) summed
    n: int


class Found(NamedTuple):
    """An entry for each query."""

    scores: Floats
    supported: Flags
    settings: Floats  # (n_queries, 3)


@part(forceinline=True)
def take_user(work: Work, user: int, own_rating: int) -> int:
    n_reached = load_user(work.ratings, user, work.user)
    if own_rating != SUBTRACT:
        find_similarities(user, n_reached, own_rating, work.user)
    return n_reached


@part(forceinline=True)
def weighed_raters(work: Work, item: int, own_rating: int) -> tuple[Raters, float]:
    ratings, user = work.ratings, work.user
    n, mean = (
        weigh_raters_without_own(ratings, item, user) if own_rating == SUBTRACT else weigh_raters(ratings, item, user)
    )
    raters = Raters(np.int64(ratings.raters.starts[item]), n, user.rater_similarities, user.n_shared)
    return raters, work.search.low if np.isnan(mean) else mean  # without a mean, all combinations tie anyway


@part()
def _sweep(work: Work, item: int, own_rating: int) -> None:
    raters, mean = weighed_raters(work, item, own_rating)
    estimate_all(work.search, raters, mean, work.sweep)


@part(forceinline=True)
def _find_errors(work: Work, truth: float) -> None:
    """Absolute errors of the last sweep's clipped estimates, on the 1–5 scale."""
    low, high, estimates, errors = work.search.low, work.search.high, work.sweep.estimates, work.errors
    unit = 4 / (high - low)
    for at in range(np.uint64(len(errors))):
        errors[at] = abs(min(max(estimates[at], low), high) - truth) * unit


@part(forceinline=True)
def _add_squares(errors: Floats, squared: Floats) -> None:
    for at in range(np.uint64(len(squared))):
        squared[at] += errors[at] * errors[at]


@kernel()
def first_least(preference: Ints, errors: Floats) -> int:
    """The combination with the least of `errors` (n_combinations,). Of equal ones, the first in `preference`."""
    least = max(extremes(errors, 0, len(errors))[0], 0.0)  # rounding can leave a sum of squares below 0
    at = 0
    while errors[preference[at]] > least + _TIE:
        at += 1
    return np.int64(preference[at])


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
def _validate(work: Work, user: int, left_out: int, averages: bool, squared: Floats) -> tuple[int, int]:
    """Add the squared errors of the user's sub-validation items to `squared`, which may be empty.

    Returns their number and, if it `averages`, the combination nearest to the mean of their best ones.
    """
    search = work.search
    n, size, significance, timing = 0, 0.0, 0.0, 0.0
    for item in work.validation[user]:
        if item < 0 or item == left_out or n == work.validation.shape[1] - 1:
            continue
        n += 1
        _sweep(work, np.int64(item), np.int64(SUBTRACT))
        _find_errors(work, work.user.averaged[item])
        _add_squares(work.errors, squared)
        if averages:
            best = _settings(search, first_least(search.preference, work.errors))
            size, significance, timing = size + best[0], significance + best[1], timing + best[2]
    choice = 0
    for values, total in ((search.significances, significance), (search.timings, timing), (search.sizes, size)):
        choice = choice * len(values) + _nearest(values, total / max(n, 1))
    return n, choice


@part()
def _own_errors(work: Work, user: int, left_out: int, squared: Floats) -> int:
    squared[:] = 0.0
    return _validate(work, user, left_out, np.bool_(False), squared)[0]


@kernel()
def validate_users(work: Work, users: Ints, averages: bool, choices: Ints, squared: Floats) -> None:
    """Add these users' errors to `squared`. If it `averages`, also fill in each one's choice."""
    for user in users:
        n_reached = take_user(work, user, SUBTRACT)
        choices[user] = _validate(work, user, np.int64(-1), averages, squared)[1]
        unload_user(n_reached, work.user)


@kernel()
def sum_errors(work: Work, users: Ints, queries: Rows, own_rating: int, squared: Floats) -> None:
    """Add each combination's squared error on the queries, whose values are the truth, to `squared`."""
    for user in users:
        n_reached = take_user(work, user, own_rating)
        for query in range(queries.starts[user], queries.starts[user + 1]):
            _sweep(work, np.int64(queries.others[query]), own_rating)
            _find_errors(work, queries.values[query])
            _add_squares(work.errors, squared)
        unload_user(n_reached, work.user)


@part(forceinline=True)
def _answer_with(work: Work, item: int, own_rating: int, choice: int, found: Found, query: int) -> None:
    raters, mean = weighed_raters(work, item, own_rating)
    found.scores[query], found.supported[query] = estimate_one(work.search, raters, mean, choice, work.sweep)
    found.settings[query, 0], found.settings[query, 1], found.settings[query, 2] = _settings(work.search, choice)


@kernel()
def estimate_chosen(work: Work, users: Ints, queries: Rows, own_rating: int, choices: Ints, found: Found) -> None:
    """With each user's own combination."""
    for user in users:
        n_reached = take_user(work, user, own_rating)
        for query in range(queries.starts[user], queries.starts[user + 1]):
            _answer_with(work, np.int64(queries.others[query]), own_rating, choices[user], found, query)
        unload_user(n_reached, work.user)


@kernel()
def estimate_closest(work: Work, users: Ints, queries: Rows, own_rating: int, found: Found) -> None:
    """With the combination that comes closest to each query's value."""
    for user in users:
        n_reached = take_user(work, user, own_rating)
        for query in range(queries.starts[user], queries.starts[user + 1]):
            _sweep(work, np.int64(queries.others[query]), own_rating)
            _find_errors(work, queries.values[query])
            choice = first_least(work.search.preference, work.errors)
            found.scores[query] = work.sweep.estimates[choice]
            found.supported[query] = is_supported(work.search, choice, work.sweep)
            settings = _settings(work.search, choice)
            found.settings[query, 0], found.settings[query, 1], found.settings[query, 2] = settings
        unload_user(n_reached, work.user)


@part(forceinline=True)
def _exp(x: float) -> float:
    """exp(x) for x ≤ 0, by its series, as the C library's last bit differs between machines."""
    x = max(x, -600.0)  # such a weight no longer counts
    twos, series = np.floor(x / _LN2 + 0.5), 1.0
    for n in range(13, 0, -1):
        series = 1 + series * ((x - twos * _LN2) * (1 / n))
    return series * np.int64(np.int64(twos) + 1023 << 52).view(np.float64)  # the bits of 2 ** twos


@part()
def _blend_weights(search: Search, own: Floats, common: Floats, weights: Floats) -> tuple[float, float, float]:
    """Fill in each combination's weight, and give the weighted mean of each setting."""
    highest, total = -np.inf, 0.0
    for at in range(len(weights)):
        weights[at] = -_OWN_ERROR_WEIGHT * own[at] - _COMMON_ERROR_WEIGHT * common[at]
        highest = max(highest, weights[at])
    for at in range(len(weights)):
        weights[at] = _exp(weights[at] - highest)
    for weight in weights:
        total += weight
    at, mean_size, mean_significance, mean_timing = 0, 0.0, 0.0, 0.0
    for significance in search.significances:
        for timing in search.timings:
            for size in search.sizes:
                weights[at] /= total
                mean_size += weights[at] * size
                mean_significance += weights[at] * significance
                mean_timing += weights[at] * timing
                at += 1
    return mean_size, mean_significance, mean_timing


@part(forceinline=True)
def _answer_blended(
    work: Work,
    item: int,
    own_rating: int,
    weights: Floats,
    settings: tuple[float, float, float],
    found: Found,
    query: int,
) -> None:
    _sweep(work, item, np.int64(own_rating))
    found.scores[query] = dot(weights, work.sweep.estimates)
    found.supported[query] = is_supported(work.search, 0, work.sweep)  # the most lenient combination
    found.settings[query, 0], found.settings[query, 1], found.settings[query, 2] = settings


@kernel()
def estimate_blended(work: Work, users: Ints, queries: Rows, mean_errors: Floats, space: Floats, found: Found) -> None:
    """With all combinations, weighted by the user's own errors and by everyone's. `space` is (2, n_combinations)."""
    own, weights = space[0], space[1]
    for user in users:
        n_reached = take_user(work, user, KEEP)
        _own_errors(work, user, np.int64(-1), own)
        settings = _blend_weights(work.search, own, mean_errors, weights)
        for query in range(queries.starts[user], queries.starts[user + 1]):
            _answer_blended(work, np.int64(queries.others[query]), KEEP, weights, settings, found, query)
        unload_user(n_reached, work.user)


@kernel()
def leave_out_averaging(work: Work, users: Ints, queries: Rows, found: Found) -> None:
    """All-but-one: each query's own rating is absent from the search too, which is run again for each."""
    for user in users:
        n_reached = take_user(work, user, SUBTRACT)
        for query in range(queries.starts[user], queries.starts[user + 1]):
            item = np.int64(queries.others[query])
            remove_rating(work.ratings.raters, item, work.user)
            choice = _validate(work, user, item, np.bool_(True), work.errors[:0])[1]
            restore_rating(work.ratings.raters, item, work.user)
            _answer_with(work, item, SUBTRACT, choice, found, query)
        unload_user(n_reached, work.user)


@kernel()
def leave_out_with_common(
    work: Work, users: Ints, queries: Rows, common: Common, blends: bool, space: Floats, found: Found
) -> None:
    """The same for the rules that use everyone's errors. `space` is (4, n_combinations)."""
    whole, own, mean_errors, weights = space[0], space[1], space[2], space[3]
    for user in users:
        n_reached = take_user(work, user, SUBTRACT)
        n_whole = _own_errors(work, user, np.int64(-1), whole)
        for query in range(queries.starts[user], queries.starts[user + 1]):
            item = np.int64(queries.others[query])
            remove_rating(work.ratings.raters, item, work.user)
            n = common.n + _own_errors(work, user, item, own) - n_whole
            restore_rating(work.ratings.raters, item, work.user)
            # Other users' errors stand as they are; this user's are those without the query's rating.
            for at in range(len(own)):
                mean_errors[at] = (common.squared[at] + (own[at] - whole[at])) / max(n, 1)
            if blends:
                settings = _blend_weights(work.search, own, mean_errors, weights)
                _answer_blended(work, item, SUBTRACT, weights, settings, found, query)
            else:
                _answer_with(work, item, SUBTRACT, first_least(work.search.preference, mean_errors), found, query)
        unload_user(n_reached, work.user)
