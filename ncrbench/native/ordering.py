"""Find the most similar neighbours, in order. Among equals the earlier wins, as in Surprise."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import part
from ncrbench.native.simd import (
    LANES,
    aligned_zeros,
    bits_of,
    count_bits,
    like,
    load,
    on_stack,
    store,
    where,
    zero_vector,
)

_FEW, _KEYS_A_BUCKET = 2 * LANES, 12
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


def new_ordering(n: int) -> Ordering:
    values, places = aligned_zeros(3, (n // LANES + 3) * LANES), np.empty((4, n + 2), np.uint32)
    return Ordering(values[0], values[1], places[0], values[2], places[1], places[2], places[3])


@part(forceinline=True)
def _above(values: Floats, at: int, n: int, floor: float) -> int:
    """A bit for each of the `LANES` values from `at` that is above the floor, and among the first `n`."""
    return np.int64(bits_of(load(values, at, LANES) > floor)) & ((1 << min(n - at, LANES)) - 1)


@part(forceinline=True)
def _count_above(values: Floats, n: int, floor: float) -> int:
    """`values` must be padded to whole vectors."""
    count, whole = 0, n // LANES * LANES
    for at in range(0, whole, LANES):
        count += count_bits(np.int64(bits_of(load(values, at, LANES) > floor)))
    return count + count_bits(_above(values, whole, n, floor))


@part(forceinline=True)
def _in_order(bits: int) -> int:
    """A float's bits as an integer that orders as the float does, and back."""
    return bits ^ ((bits >> 63) & (2**63 - 1))


@part(forceinline=True)
def extremes(values: Floats, start: int, stop: int) -> tuple[float, float]:
    low, high = np.int64(2**63 - 1), np.int64(1 - 2**63)
    for at in range(np.uint64(start), np.uint64(stop)):
        bits = _in_order(np.float64(values[at]).view(np.int64))  # min and max vectorise for integers alone
        low, high = min(low, bits), max(high, bits)
    return np.int64(_in_order(low)).view(np.float64), np.int64(_in_order(high)).view(np.float64)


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
    for first in range(0, n, LANES):
        above = _above(space.candidates, first, n, floor)
        while above:
            at, above = np.uint64(first + trailing_zeros(above)), above & above - 1
            space.keys[kept], space.places[kept] = space.candidates[at], at
            kept += ONE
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
    _, keys, places, spare_keys, spare_places, counts, pending = space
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
    first, second = load(space.keys, start, LANES), load(space.keys, start + LANES, LANES)
    offset, n_above, seen = np.uint64(start), on_stack(_FEW), space.counts
    store(space.spare_keys, 0, first)
    store(space.spare_keys, LANES, second)
    above_first = above_second = zero_vector(LANES)
    for at in range(np.uint64(n)):
        key = like(first, space.spare_keys[at])
        above_first = where(key > first, above_first + 1.0, above_first)
        if n > LANES:
            above_second = where(key > second, above_second + 1.0, above_second)
        space.spare_places[at], seen[at] = space.places[offset + at], 0
    store(n_above, 0, above_first)
    store(n_above, LANES, above_second)
    for at in range(np.uint64(n)):
        rank = np.uint32(np.int32(n_above[at]))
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
