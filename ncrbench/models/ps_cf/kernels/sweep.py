"""Estimate one rating from its item's weighed raters: under one combination of PS-CF settings, or under all."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import part
from ncrbench.native.ordering import Ordering, new_ordering, order_best

_BINS = 64
_MANY_RATERS = 8  # times the largest size


class Search(NamedTuple):
    """Combinations are numbered by significance, then timing, then size."""

    deviations: Floats  # (n_ratings,) each rating, by item, less its user's mean
    decays: Floats  # (n_timings, n_ratings) each rating's weight for its age
    sizes: Floats
    significances: Floats
    timings: Floats
    cut_offs_met: Ints  # by a number of co-rated items; the last serves for all larger ones
    preference: Ints  # the combinations, with the one that wins a tie first
    by_threshold: bool
    by_weight: bool
    low: float
    high: float


class Raters(NamedTuple):
    """Those of one item."""

    first: int  # where they start in `deviations`
    n: int
    similarities: Floats
    n_shared: Floats  # co-rated items


class Sweep(NamedTuple):
    """One thread's working space."""

    ordering: Ordering
    chosen: Ints  # places in the ordering
    bins: Ints  # each rater's, by number of co-rated items and then by similarity
    histogram: Ints  # (n_significances + 1, _BINS) raters, by cut-offs met and by similarity
    lowest_bins: Ints  # (n_significances + 1,)
    estimates: Floats  # (n_combinations,)
    nearest: Floats  # (n_significances,) the best neighbour's similarity, or 0


def new_sweep(search: Search, n_users: int) -> Sweep:
    n = len(search.significances)
    histogram, estimates = np.empty((n + 1, _BINS), np.uint32), np.empty(len(search.preference))
    chosen, lowest_bins = np.empty(n_users + 1, np.uint32), np.empty(n + 1, np.uint32)
    return Sweep(new_ordering(n_users), chosen, chosen.copy(), histogram, lowest_bins, estimates, np.empty(n))


@part(forceinline=True)
def split_combination(search: Search, combination: int) -> tuple[int, int, int]:
    """The positions of its size, significance and timing among the candidates."""
    rest, size = divmod(np.uint32(combination), np.uint32(len(search.sizes)))
    significance, timing = divmod(rest, np.uint32(len(search.timings)))
    return np.int64(size), np.int64(significance), np.int64(timing)


@part(forceinline=True)
def is_supported(search: Search, combination: int, sweep: Sweep) -> bool:
    """Whether any neighbour took part in the last sweep's estimate for a combination."""
    size, significance, _ = split_combination(search, combination)
    return sweep.nearest[significance] > (search.sizes[size] if search.by_threshold else 0.0)


@part(forceinline=True)
def trusted(search: Search, similarity: float, n_shared: float, level: float) -> float:
    """What a significance leaves of a similarity that rests on `n_shared` items."""
    if search.by_weight:
        return similarity * (min(n_shared, level) / level)
    return similarity if n_shared >= level else 0.0


@part(forceinline=True)
def _order_trusted(search: Search, raters: Raters, level: float, most: int, ordering: Ordering) -> int:
    """Order the best raters under one significance."""
    n_positive = 0
    for at in range(np.uint64(raters.n)):
        ordering.candidates[at] = trusted(search, raters.similarities[at], raters.n_shared[at], level)
        n_positive += ordering.candidates[at] > 0
    return order_best(raters.n, most, ordering) if n_positive else 0


@part(forceinline=True)
def estimate_one(search: Search, raters: Raters, mean: float, combination: int, sweep: Sweep) -> tuple[float, bool]:
    """The estimate, and whether any neighbour took part."""
    size, significance, timing = split_combination(search, combination)
    limit, ordering = search.sizes[size], sweep.ordering
    most = raters.n if search.by_threshold else min(raters.n, int(limit))
    weighted = weight = 0.0
    used = False
    for at in range(np.uint64(_order_trusted(search, raters, search.significances[significance], most, ordering))):
        if search.by_threshold and ordering.keys[at] <= limit:
            break
        entry = np.uint64(raters.first) + ordering.places[at]
        share = ordering.keys[at] * search.decays[np.uint64(timing), entry]
        weighted, weight, used = weighted + share * search.deviations[entry], weight + share, True
    return (mean + weighted / weight if used else mean), used


@part(forceinline=True)
def _split_bin(search: Search, number: int) -> tuple[int, int]:
    n_shared, of_similarity = divmod(number, np.uint32(_BINS))
    return search.cut_offs_met[n_shared], of_similarity


@part()
def _drop_hopeless(search: Search, raters: Raters, most: int, sweep: Sweep) -> None:
    """Zero the candidates that `most` others beat under every cut-off they meet. Counting is cheaper than sorting."""
    histogram, lowest_bins = sweep.histogram, sweep.lowest_bins
    histogram[:] = 0
    bins, most_shared = sweep.bins, len(search.cut_offs_met) - 1.0
    for at in range(np.uint64(raters.n)):  # by itself, this loop is vectorised
        of_similarity = np.int32(min(max(raters.similarities[at], 0.0) * _BINS, _BINS - 1.0))
        bins[at] = np.int32(min(raters.n_shared[at], most_shared)) * _BINS + of_similarity
    for at in range(np.uint64(raters.n)):
        histogram[_split_bin(search, bins[at])] += 1
    lowest_bins[0] = _BINS
    for n_met in range(len(histogram) - 1, 0, -1):
        lowest, n_above = _BINS, 0
        while lowest and n_above < most:
            lowest -= 1
            n_above += histogram[n_met, lowest]
        lowest_bins[n_met] = lowest
        for one in range(_BINS):
            histogram[n_met - 1, one] += histogram[n_met, one]
    for at in range(np.uint64(raters.n)):
        n_met, own = _split_bin(search, bins[at])
        sweep.ordering.candidates[at] = raters.similarities[at] * (own >= lowest_bins[n_met])  # quicker than an `if`


@part(forceinline=True)
def _order_for_all_cut_offs(search: Search, raters: Raters, most: int, sweep: Sweep) -> int:
    """Order the raters once for all cut-offs, as a cut-off only removes some of them."""
    if raters.n > _MANY_RATERS * most:
        _drop_hopeless(search, raters, most, sweep)
        return order_best(raters.n, raters.n, sweep.ordering)
    n_positive = 0
    for at in range(np.uint64(raters.n)):
        sweep.ordering.candidates[at] = raters.similarities[at]
        n_positive += raters.similarities[at] > 0
    return order_best(raters.n, raters.n, sweep.ordering) if n_positive else 0


@part(forceinline=True)
def _estimate_sizes(
    search: Search, first: int, n_chosen: int, timing: int, mean: float, sweep: Sweep, to: Floats
) -> None:
    """Neighbours join in order: as the size grows, or as the threshold falls."""
    keys, places, chosen = sweep.ordering.keys, sweep.ordering.places, sweep.chosen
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


@part(forceinline=True)  # passing `search` and `sweep` costs more than a rare item's whole sweep
def estimate_all(search: Search, raters: Raters, mean: float, sweep: Sweep) -> None:
    """Fill `sweep.estimates` and `sweep.nearest`."""
    n_sizes, n_timings, ordering, chosen = len(search.sizes), len(search.timings), sweep.ordering, sweep.chosen
    most = raters.n if search.by_threshold else min(raters.n, int(search.sizes[-1]))
    shares_order = not search.by_weight and len(search.significances) > 1
    n_ordered = _order_for_all_cut_offs(search, raters, most, sweep) if shares_order else 0
    for significance, level in enumerate(search.significances):
        if not shares_order:
            n_ordered = _order_trusted(search, raters, level, most, ordering)
        least, n_chosen = level if shares_order else 0.0, np.uint64(0)
        for at in range(np.uint64(n_ordered)):
            chosen[n_chosen] = at
            n_chosen += np.uint64(raters.n_shared[ordering.places[at]] >= least)
            if n_chosen == np.uint64(most):
                break
        sweep.nearest[significance] = ordering.keys[chosen[0]] if n_chosen else 0.0
        for timing in range(n_timings):
            start = (significance * n_timings + timing) * n_sizes
            to = sweep.estimates[start : start + n_sizes]
            _estimate_sizes(search, np.uint64(raters.first), n_chosen, timing, mean, sweep, to)
