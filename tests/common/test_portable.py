"""The portable functions against Python's decimal arithmetic."""

import math
import subprocess
import sys
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncrbench.common import portable

RANDOM = np.random.RandomState(0)
SMALL = RANDOM.uniform(-1, 1, 300) * 10.0 ** RANDOM.randint(-20, 0, 300)
POSITIVE = np.concatenate([RANDOM.uniform(0.5, 125, 300), 10.0 ** RANDOM.uniform(-300, 300, 100), 1 + SMALL])
EXPONENTS = np.concatenate([RANDOM.uniform(-700, 700, 200), RANDOM.uniform(-2, 2, 200), SMALL])


def last_places_off(found, values, exact):
    with localcontext(prec=60):
        truths = [exact(Decimal(value)) for value in values]
        return max(abs(Decimal(a) - b) / Decimal(math.ulp(b)) for a, b in zip(found, truths, strict=True))


@pytest.mark.parametrize(
    ("function", "values", "exact", "allowed"),
    [
        (portable.log, np.append(POSITIVE, 5e-324), Decimal.ln, 2),
        (portable.log1p, np.append(POSITIVE, SMALL), lambda x: (1 + x).ln() if abs(x) > 1e-30 else x, 2),
        (portable.exp, np.append(EXPONENTS, -740), Decimal.exp, 0.52),
        (portable.expm1, EXPONENTS, lambda x: x.exp() - 1, 2),
        (portable.cbrt, POSITIVE, lambda x: (x.ln() / 3).exp(), 0.501),
    ],
)
def test_a_function_is_accurate_to_its_last_places(function, values, exact, allowed):
    assert last_places_off(function(values), values, exact) <= allowed


@settings(derandomize=True, deadline=None)
@given(st.floats(0.2, 5), st.one_of(st.floats(-300, 300), st.floats(-2, 2), st.sampled_from([0.5, 2, 3, 4])))
def test_a_power_is_accurate_to_its_last_places(x, y):
    assert last_places_off([portable.power(x, y)], [x], lambda x: x ** Decimal(y)) <= 1.5 + abs(y) / 100


def test_results_that_a_float_can_hold_are_exact():
    whole = np.arange(1.0, 20_000)  # longer than a chunk
    assert (portable.cbrt(whole * whole * whole) == whole).all()
    assert (portable.power(POSITIVE, 1) == POSITIVE).all()
    assert (portable.power(POSITIVE, 0) == 1).all()
    assert [portable.power(*pair) for pair in [(1, 7.3), (16, 0.25), (10, 5), (4, -1.5)]] == [1, 2, 100_000, 0.125]
    assert [portable.log(1), portable.log1p(0), portable.exp(0), portable.expm1(0)] == [0, 0, 1, 0]


def test_zero_infinity_and_nan_give_what_numpy_gives():
    edges = np.array([[0, -1, -2, np.inf, -np.inf, np.nan]])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(portable.log(edges), np.log(edges))
        np.testing.assert_array_equal(portable.log1p(edges), np.log1p(edges))
        np.testing.assert_array_equal(portable.exp(edges * 1000), np.exp(edges * 1000))
        np.testing.assert_array_equal(portable.expm1(edges * 1000), np.expm1(edges * 1000))
        for y in (-1.7, 0, 1.7, 1e300):
            bases = np.array([0, 1, np.inf, np.nan])
            np.testing.assert_array_equal(portable.power(bases, y), bases**y)
    assert portable.log([]).shape == (0,)


def test_the_functions_do_not_load_numba():
    script = "import sys; from ncrbench.common import portable; portable.power(2, 0.3); print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
