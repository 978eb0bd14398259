"""Logarithms, exponentials and powers that have the same bits on every machine.

numpy and the C library choose theirs by processor and system, and the last bit of a training value can decide
between two neighbours. These use only + − × ÷ √ and exact operations, whose results IEEE 754 fixes.
Each takes a number or an array, and is accurate to about one unit in the last place.
"""

import math
from collections.abc import Callable
from decimal import Context, Decimal
from functools import cache
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats

_STEPS = 128  # of each table, from one power of two to the next
_CHUNK = 8192  # values at a time, so that intermediate arrays stay in the processor's cache
_DIGITS = Context(prec=40)
_LOG_SERIES = [(-1) ** n / (n + 1) for n in range(1, 8)]  # (log(1 + z) − z) / z²
_EXP_SERIES = [1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720]  # (exp(z) − 1 − z) / z²
_CBRT_SERIES = [1 / 3, -1 / 9, 5 / 81, -10 / 243]  # (cbrt(1 + z) − 1) / z


def _split(exact: Decimal, bits: int) -> tuple[float, float]:
    """A head with `bits` binary places, so that its small multiples are exact, and the tail that remains."""
    head = round(float(exact) * 2**bits) / 2**bits
    return head, float(_DIGITS.subtract(exact, Decimal.from_float(head)))


_LN2 = _DIGITS.ln(2)
_LN2_HEAD, _LN2_TAIL = _split(_LN2, 16)


@cache
def _logs() -> Floats:
    """Heads and tails (2, _STEPS + 1) of the logarithms from 0.5 to 1."""
    exact = [_DIGITS.ln(_DIGITS.divide(_STEPS + step, 2 * _STEPS)) for step in range(_STEPS + 1)]
    return np.array([_split(value, 16) for value in exact]).T.copy()


@cache
def _powers_of_two() -> Floats:
    """Heads and tails (2, _STEPS) of 2 ** (step / _STEPS)."""
    exact = [_DIGITS.exp(_DIGITS.multiply(_LN2, _DIGITS.divide(step, _STEPS))) for step in range(_STEPS)]
    return np.array([_split(value, 52) for value in exact]).T.copy()


def _series(z: Floats, coefficients: list[float]) -> Floats:
    """coefficients[0] · z + coefficients[1] · z² + …"""
    total = z * coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total += coefficient
        total *= z
    return total


def _log(x: Floats) -> tuple[Floats, Floats]:
    """The logarithm as the sum of a head of at most 26 bits and a small tail."""
    fraction, twos = np.frexp(x)
    fraction *= 2 * _STEPS
    nearest = np.rint(fraction)
    z = (fraction - nearest) / nearest
    head, tail = _logs().take(nearest.astype(np.intp) - _STEPS, axis=1, mode="clip")
    head, tail = head + twos * _LN2_HEAD, tail + twos * _LN2_TAIL + z * _series(z, _LOG_SERIES) + z
    if not 0 < x.min() <= x.max() < np.inf:  # the answers at 0, infinity and NaN are the same everywhere
        is_special = ~((x > 0) & (x < np.inf))
        head[is_special], tail[is_special] = 0, np.log(x[is_special])
    return head, tail


def _exp(head: Floats, tail: Floats | float = 0.0, less: float = 0.0) -> Floats:
    """exp(head + tail) − less."""
    rough = head + tail
    if not -750 < rough.min() <= rough.max() < 710:  # beyond these, the answer is 0 or infinity
        is_within = (rough > -750) & (rough < 710)
        rough = rough.clip(-750, 710)
        head, tail = np.where(is_within, head, rough), np.where(is_within, tail, 0)
    steps = np.rint(rough * (_STEPS / float(_LN2)))
    z = (head - steps * (_LN2_HEAD / _STEPS)) + (tail - steps * (_LN2_TAIL / _STEPS))
    whole = steps.astype(np.int32)
    large, small = _powers_of_two().take(whole & (_STEPS - 1), axis=1, mode="clip")
    small += large * (z + z * _series(z, _EXP_SERIES))
    if less:
        return (np.ldexp(large, whole // _STEPS) - less) + np.ldexp(small, whole // _STEPS)
    return np.ldexp(large + small, whole // _STEPS)


def _in_chunks(function: Callable[[Floats], Floats], x: Any) -> Any:
    given = np.asarray(x, np.float64)
    values, result = given.ravel(), np.empty(given.size)
    with np.errstate(all="ignore"):
        for start in range(0, given.size, _CHUNK):
            result[start : start + _CHUNK] = function(values[start : start + _CHUNK])
    return result.reshape(given.shape) if given.ndim else float(result[0])


def log(x: Any) -> Any:
    return _in_chunks(lambda x: np.add(*_log(x)), x)


def log1p(x: Any) -> Any:
    def of_chunk(x: Floats) -> Floats:
        rounded = 1 + x
        head, tail = _log(rounded)
        return head + (tail + np.nan_to_num((x - (rounded - 1)) / rounded))

    return _in_chunks(of_chunk, x)


def exp(x: Any) -> Any:
    return _in_chunks(_exp, x)


def expm1(x: Any) -> Any:
    return _in_chunks(lambda x: _exp(x, less=1.0), x)


def power(x: Any, y: float) -> Any:
    """x ** y, for x ≥ 0 and one finite y. The error grows by about a unit in the last place for each 100 of y."""
    if y in (0, 1, 2, 3):
        return _in_chunks(lambda x: math.prod([x] * int(y), start=np.ones_like(x)), x)
    if y == 0.5:
        return _in_chunks(np.sqrt, x)
    y_head = float(np.float32(np.clip(y, -1e30, 1e30)))  # so short that its product with a logarithm's head is exact

    def of_chunk(x: Floats) -> Floats:
        head, tail = _log(x)
        return _exp(y_head * head, (y - y_head) * head + y * tail)

    return _in_chunks(of_chunk, x)


def cbrt(x: Any) -> Any:
    """The cube root, for x from 1e-300 to 1e300. It is several times quicker than `power`."""

    def of_chunk(x: Floats) -> Floats:
        root = (x.view(np.int64) // 3 + 0x2A9F7893 * 2**32).view(np.float64)  # a third of the exponent: within 4%
        cube = root * root * root
        root *= (cube + x + x) / (cube + cube + x)  # a step of Halley's method
        root = (root.view(np.int64) & -(2**36)).view(np.float64)  # 17 bits, so that its cube is exact
        cube = root * root * root
        return root + root * _series((x - cube) / cube, _CBRT_SERIES)

    return _in_chunks(of_chunk, x)
