"""Find the most similar neighbours, in order. Among equals the earlier wins, as in Surprise."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import part
from ncrbench.native.simd import (
    LANES,
    WIDTH,
    aligned_zeros,
    larger,
    like,
    load,
    on_stack,
    store,
    where,
    zero_vector,
)

_FEW, _KEYS_A_BUCKET, _AT_ONCE = 64, 12, 2 * WIDTH
_LONG = 100  # times the number wanted
ONE = np.uint64(1)


class Ordering(NamedTuple):
    """Working space. `order_best` puts the best of `candidates` in `keys`, and where they were in `places`."""

    candidates: Floats
    keys: Floats
    places: Ints
    spare_keys: Floats
    spare_places: Ints
    counts: Ints
    pending: Ints
    tallies: Ints  # 64 bits each, which is what a comparison of doubles adds to quickest


def new_ordering(n: int) -> Ordering:
    values, places = aligned_zeros(3, (n // LANES + 3) * LANES), np.empty((4, n + 2), np.uint32)
    return Ordering(
        values[0], values[1], places[0], values[2], places[1], places[2], places[3], np.zeros(_FEW, np.int64)
    )


@part(forceinline=True)
def _count_above(values: Floats, n: int, floor: float) -> int:
    count = 0
    for at in range(np.uint64(n)):
        count += values[at] > floor
    return count


@part(forceinline=True)
def extremes(values: Floats, start: int, stop: int) -> tuple[float, float]:
    low = high = values[start]
    highs, lows, both = like(zero_vector(WIDTH), high), like(zero_vector(WIDTH), -low), on_stack(_AT_ONCE)
    for at in range(start, stop - WIDTH + 1, WIDTH):
        highs, lows = larger(highs, load(values, at, WIDTH)), larger(lows, load(values, at, WIDTH) * -1.0)
    store(both, 0, highs)
    store(both, WIDTH, lows)
    for lane in range(WIDTH):
        left_over = values[np.uint64(max(stop - 1 - lane, start))]
        low, high = min(low, -both[WIDTH + lane], left_over), max(high, both[lane], left_over)
    return low, high


@part(forceinline=True)
def _enough(wanted: int) -> int:
    return wanted + wanted // 4 + 4


@part(forceinline=True)
def floor_between(values: Floats, n: int, wanted: int, low: float, high: float) -> float:
    """A value that at least `wanted` lie above, and not many more; or `low`. Counting is far cheaper than sorting."""
    for _ in range(14):
        middle = (low + high) / 2
        count = _count_above(values, n, middle)
        if count < wanted:
            high = middle
        else:
            low = middle
            if count <= _enough(wanted):
                break
    return low


@part()
def _floor_for(values: Floats, n: int, wanted: int) -> float:
    if n <= _enough(wanted) or _count_above(values, n, 0.0) <= _enough(wanted):
        return 0.0
    return floor_between(values, n, wanted, 0.0, extremes(values, 0, n)[1])


@part(forceinline=True)
def _keep_above(floor: float, n: int, space: Ordering) -> int:
    kept = np.uint64(0)
    for at in range(np.uint64(n)):
        space.places[kept] = at
        kept += np.uint64(space.candidates[at] > floor)
    for at in range(kept):
        space.keys[at] = space.candidates[space.places[at]]
    return kept


@part()
def order_best(n: int, wanted: int, space: Ordering) -> int:
    """Put the `wanted` largest positive values among the first `n` candidates in order. Returns how many there are."""
    kept = np.int64(_keep_above(_floor_for(space.candidates, n, wanted), n, space))
    sort_run(kept, space)
    return min(kept, wanted)


@part()
def keep_best_among(values: Floats, among: Ints, wanted: int, space: Ordering) -> int:
    """`order_best` for the candidates `values[among]`, but it leaves a few too many, for `sort_run` to order.

    In a long list, the first few show how good one must be.
    """
    keys, places, n = space.keys, space.places, len(among)
    n_first = n if n < _LONG * wanted else int(2 * np.sqrt(n * wanted))
    for at in range(np.uint64(n_first)):
        space.candidates[at] = values[among[at]]
    floor = _floor_for(space.candidates, n_first, wanted)
    kept = _keep_above(floor, n_first, space)
    if n_first == n:
        return np.int64(kept)
    for at in range(np.uint64(n_first), np.uint64(n)):
        if values[among[at]] > floor:
            keys[kept], places[kept] = values[among[at]], at
            kept += ONE
    floor, still_kept = _floor_for(keys, np.int64(kept), wanted), np.uint64(0)
    for at in range(kept):
        keys[still_kept], places[still_kept] = keys[at], places[at]
        still_kept += np.uint64(keys[at] > floor)
    return np.int64(still_kept)


@part(forceinline=True)
def _spread(space: Ordering, start: int, stop: int, n_pending: int) -> int:
    """Deal a run into buckets by value, and queue those that have more than one key."""
    _, keys, places, spare_keys, spare_places, counts, pending, _ = space
    low, high = extremes(keys, start, stop)
    if low == high:
        return n_pending
    n_buckets = (stop - start) // _KEYS_A_BUCKET
    gain = 1.0 if high - low > 1e-200 else 1e200  # or the scale would overflow
    scale = (n_buckets - 0.5) / ((high - low) * gain)
    for bucket in range(np.uint64(n_buckets)):
        counts[bucket] = 0
    for at in range(np.uint64(start), np.uint64(stop)):
        spare_keys[at], spare_places[at] = keys[at], places[at]
        counts[np.uint32(np.int32((high - keys[at]) * gain * scale))] += 1
    free = start
    for bucket in range(np.uint64(n_buckets)):
        count, counts[bucket] = np.int64(counts[bucket]), free
        pending[n_pending], pending[n_pending + 1] = free, free + count
        n_pending += 2 if count > 1 else 0
        free += count
    for at in range(np.uint64(start), np.uint64(stop)):
        own = np.uint32(np.int32((high - spare_keys[at]) * gain * scale))
        to = counts[own]
        keys[to], places[to] = spare_keys[at], spare_places[at]
        counts[own] = to + 1
    return n_pending


@part(forceinline=True)
def _sort_few(space: Ordering, start: int, n: int) -> None:
    """A key's position is the number of those above it, and of its equals before it. No branch depends on the keys."""
    offset, seen = np.uint64(start), space.counts
    for first in range(0, n, _AT_ONCE):
        some, n_above = load(space.keys, start + first, _AT_ONCE), like(load(space.tallies, 0, _AT_ONCE), 0)
        for at in range(np.uint64(n)):
            n_above = where(like(some, space.keys[offset + at]) > some, n_above + 1, n_above)
        store(space.tallies, first, n_above)
        store(space.spare_keys, first, some)
    for at in range(np.uint64(n)):
        space.spare_places[at], seen[at] = space.places[offset + at], 0
    for at in range(np.uint64(n)):
        rank = np.uint64(space.tallies[at])
        to = offset + rank + seen[rank]
        space.keys[to], space.places[to] = space.spare_keys[at], space.spare_places[at]
        seen[rank] += 1


@part()
def sort_run(n: int, space: Ordering) -> None:
    """A stable sort of the first `n` keys, from the largest, with their places."""
    space.pending[0], space.pending[1] = 0, n
    n_pending = 2 if n > 1 else 0
    while n_pending:
        n_pending -= 2
        start, stop = np.int64(space.pending[n_pending]), np.int64(space.pending[n_pending + 1])
        if stop - start <= _FEW:
            _sort_few(space, start, stop - start)
        else:
            n_pending = _spread(space, start, stop, n_pending)
