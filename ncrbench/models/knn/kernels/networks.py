"""A sorting network, which orders rows of 32-bit `keys` (n, LANES) in all their lanes at once."""

from typing import Any

import numpy as np

from ncrbench.common.arrays import Ints
from ncrbench.native.compiling import part
from ncrbench.native.simd import LANES, like, load, store, where

_HIGHEST = 2**32 - 1


@part(forceinline=True)
def _pair(a: Any, b: Any) -> tuple[Any, Any]:
    return where(a > b, b, a), where(a > b, a, b)


@part(forceinline=True)
def _sort_four(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any, Any, Any]:
    (a, b), (c, d) = _pair(a, b), _pair(c, d)
    (a, c), (b, d) = _pair(a, c), _pair(b, d)
    b, c = _pair(b, c)
    return a, b, c, d


@part(forceinline=True)
def _four_places(keys: Ints, row: int, step: int, stop: int) -> tuple[int, int, int, int]:
    """The last row of `keys` stands in for all from `stop` on."""
    top = len(keys) - 1
    return (
        LANES * (row if row < stop else top),
        LANES * (row + step if row + step < stop else top),
        LANES * (row + 2 * step if row + 2 * step < stop else top),
        LANES * (row + 3 * step if row + 3 * step < stop else top),
    )


@part(forceinline=True)
def _sort_eight(keys: Ints, low: tuple[int, ...], high: tuple[int, ...]) -> None:
    """In registers, as storing a row takes longer than comparing it."""
    a, b, c, d = _sort_four(*_four_rows(keys, low))
    e, f, g, h = _sort_four(*_four_rows(keys, high))
    (a, e), (b, f), (c, g), (d, h) = _pair(a, e), _pair(b, f), _pair(c, g), _pair(d, h)
    (c, e), (d, f) = _pair(c, e), _pair(d, f)
    (b, c), (d, e), (f, g) = _pair(b, c), _pair(d, e), _pair(f, g)
    _store_four(keys, low, a, b, c, d)
    _store_four(keys, high, e, f, g, h)


@part(forceinline=True)
def _four_rows(keys: Ints, at: tuple[int, ...]) -> tuple[Any, Any, Any, Any]:
    return load(keys, at[0], LANES), load(keys, at[1], LANES), load(keys, at[2], LANES), load(keys, at[3], LANES)


@part(forceinline=True)
def _store_four(keys: Ints, at: tuple[int, ...], a: Any, b: Any, c: Any, d: Any) -> None:
    store(keys, at[0], a)
    store(keys, at[1], b)
    store(keys, at[2], c)
    store(keys, at[3], d)


@part()
def _merge(keys: Ints, first: int, n: int, size: int, of_halves: bool) -> None:
    """A bitonic merge of each run of `size` rows: two ascending halves, or a fall and a rise. A pass does 3 levels."""
    stop, step = first + n, size // 8
    while step:
        for run in range(first, stop, 8 * step):
            for offset in range(min(step, stop - run)):
                upper = run + 4 * step + (step - 1 - offset if of_halves else offset)
                _sort_eight(keys, _four_places(keys, run + offset, step, stop), _four_places(keys, upper, step, stop))
        step, of_halves = (step + 6) // 8, False  # the last pass has a step of 1, and may repeat a level


@part(forceinline=True)
def _sort(keys: Ints, first: int, n: int) -> int:
    """Ascending. Returns the size of the last merge."""
    size = 4
    while size < max(n, 8):
        size *= 2
        _merge(keys, first, n, size, np.bool_(True))
    return size


@part(forceinline=True)
def keep_highest(keys: Ints, n: int, n_kept: int) -> None:
    """Put the highest of `n` rows into the first `n_kept`, ascending. The last row of `keys` is spare."""
    store(keys, (len(keys) - 1) * LANES, like(load(keys, 0, LANES), _HIGHEST))
    whole = _sort(keys, np.int64(0), n_kept)
    for first in range(n_kept, n, max(n_kept, 1)):
        size = min(n_kept, n - first)
        _sort(keys, first, size)
        for row in range(size):  # the result falls and then rises, which one bitonic merge puts in order
            a, b = load(keys, row * LANES, LANES), load(keys, (first + size - 1 - row) * LANES, LANES)
            store(keys, row * LANES, where(a > b, a, b))
        _merge(keys, np.int64(0), n_kept, whole, np.bool_(False))
