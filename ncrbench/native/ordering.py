"""Find the most similar neighbours, in order. Among equals the earlier wins, as in Surprise."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import part
from ncrbench.native.simd import (
    LANES,
    WIDTH,
    aligned_zeros,
    bits_of,
    like,
    load,
    on_stack,
    store,
    where,
    zero_vector,
)

_FEW, _KEYS_A_BUCKET = 64, 12
_TWO_VECTORS = 2 * WIDTH
_GROUPS_FOR_EACH = 4  # value that is wanted
_A_WORD = 64  # bits, one for each candidate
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
    codes: Ints
    positions: Ints


def new_ordering(n: int) -> Ordering:
    values, places = aligned_zeros(3, (n // LANES + 3) * LANES), np.empty((4, n + 2), np.uint32)
    codes = aligned_zeros(2, _FEW, dtype=np.int32)
    return Ordering(values[0], values[1], places[0], values[2], places[1], places[2], places[3], *codes)


@part(forceinline=True)
def _count_above(values: Floats, n: int, floor: float) -> int:
    count = 0
    for at in range(np.uint64(n)):
        count += values[at] > floor
    return count


@part(forceinline=True)
def extremes(values: Floats, start: int, stop: int) -> tuple[float, float]:
    low = high = values[start]
    highs, lows, both = like(zero_vector(WIDTH), high), like(zero_vector(WIDTH), low), on_stack(_TWO_VECTORS)
    for at in range(start, stop - WIDTH + 1, WIDTH):
        some = load(values, at, WIDTH)
        highs, lows = where(highs > some, highs, some), where(some > lows, lows, some)
    store(both, 0, highs)
    store(both, WIDTH, lows)
    for lane in range(WIDTH):
        left_over = values[np.uint64(max(stop - 1 - lane, start))]
        low, high = min(low, both[WIDTH + lane], left_over), max(high, both[lane], left_over)
    return low, high


@part(forceinline=True)
def _enough(wanted: int) -> int:
    return wanted + wanted // 4 + 4


@part(forceinline=True)
def floor_between(values: Floats, n: int, wanted: int, low: float, high: float) -> float:
    """A value that at least `wanted` lie above, and not many more; or `low`. Counting is far cheaper than sorting."""
    step = (high - low) / 2
    least = step / 2**14
    while step > least:
        count = _count_above(values, n, low + step)
        low, step = low + step if count >= wanted else low, step / 2
        if wanted <= count <= _enough(wanted):
            break
    return low


@part(forceinline=True)
def _best_of_groups(values: Floats, n: int, n_groups: int, best: Floats) -> None:
    """Deal the values to the groups in turn. Both are in whole vectors."""
    for group in range(0, n_groups, LANES):
        highest = zero_vector(LANES)
        for at in range(group, n, n_groups):
            some = load(values, at, LANES)
            highest = where(highest > some, highest, some)
        store(best, group, highest)


@part(forceinline=True)
def floor_for(n: int, wanted: int, space: Ordering) -> float:
    """A value that at least `wanted` of the first `n` candidates lie above, or 0. It pads the candidates with zeros.

    In a long list, it is sought among the best of each of a few groups, as those hold most of the best of all.
    """
    store(space.candidates, n, zero_vector(_A_WORD))
    if n <= _enough(wanted):
        return 0.0
    best, n_groups = space.spare_keys, (_GROUPS_FOR_EACH * wanted // LANES + 1) * LANES
    n_groups = min(n_groups, -(-n // LANES) * LANES)
    _best_of_groups(space.candidates, n, n_groups, best)
    if _count_above(best, n_groups, 0.0) <= _enough(wanted):
        return 0.0
    return floor_between(best, n_groups, wanted, 0.0, extremes(best, 0, n_groups)[1])


@part()
def keep_best(n: int, wanted: int, space: Ordering) -> int:
    """Keep the `wanted` largest positive values among the first `n` candidates, and a few more. Returns how many."""
    candidates, kept, floor = space.candidates, np.uint64(0), floor_for(n, wanted, space)
    for first in range(0, n, _A_WORD):
        above = bits_of(load(candidates, first, _A_WORD) > floor)
        while above:
            at = np.uint64(first) + trailing_zeros(above)
            space.keys[kept], space.places[kept] = candidates[at], at
            kept, above = kept + ONE, above & above - ONE
    return np.int64(kept)


@part()
def order_best(n: int, wanted: int, space: Ordering) -> int:
    """As `keep_best`, but it puts them in order, and counts no more than `wanted`."""
    kept = keep_best(n, wanted, space)
    sort_run(kept, space)
    return min(kept, wanted)


@part(forceinline=True)
def _spread(space: Ordering, start: int, stop: int, n_pending: int) -> int:
    """Deal a run into buckets by value, and queue those that have more than one key."""
    _, keys, places, spare_keys, spare_places, counts, pending, _, _ = space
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
def _rough_code(gap: float, place: int) -> int:
    """An integer that rises with `gap`, to about five digits, and then with `place`."""
    bits = np.float32(gap + 0.0).view(np.int32)
    return np.int32((bits ^ 2**31 - 1 if bits < 0 else bits) & -_FEW | place)


@part(forceinline=True)
def _sort_few(space: Ordering, start: int, n: int) -> None:
    """A key's position is the number of codes below its own, which takes no branch to count."""
    offset, keys, places, codes, positions = np.uint64(start), space.keys, space.places, space.codes, space.positions
    for at in range(np.uint64(n)):
        codes[at] = _rough_code(keys[offset] - keys[offset + at], at)
    for first in range(0, n, LANES):
        some = load(codes, first, LANES)
        n_below = like(some, 0)
        for at in range(np.uint64(n)):
            n_below = where(some > codes[at], n_below + 1, n_below)
        store(positions, first, n_below)
    for at in range(np.uint64(n)):
        to = np.uint32(positions[at])
        space.spare_keys[to], space.spare_places[to] = keys[offset + at], places[offset + at]
    for at in range(np.uint64(n)):  # an insertion sort, for the few keys that the codes do not tell apart
        key, to = space.spare_keys[at], offset + at
        while to > offset and keys[to - ONE] < key:
            keys[to], places[to] = keys[to - ONE], places[to - ONE]
            to -= ONE
        keys[to], places[to] = key, space.spare_places[at]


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
