"""The vectors that kernels are written in, and the choice of each user's best items."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core.errors import TypingError

from ncrbench.models.knn.kernels.networks import keep_highest
from ncrbench.models.top_lists import Block, ListRequest, best_of_blocks
from ncrbench.models.trainset import Grouping
from ncrbench.native import dense, simd
from ncrbench.native.simd import LANES


@numba.njit(boundscheck=True)
def copy_vector(source, at, target, to):
    simd.store(target, to, simd.load(source, at, 8))


def test_a_vector_moves_between_flat_positions():
    source, target = np.arange(24.0).reshape(4, 6), np.zeros(11)
    copy_vector(source, 16, target, 3)
    assert target.tolist() == [0, 0, 0, *range(16, 24)]


@pytest.mark.parametrize(("at", "to"), [(3, 0), (-1, 0), (0, 3), (0, -8)])
def test_a_vector_that_reaches_past_its_array_is_caught_when_numba_checks_bounds(at, to):
    with pytest.raises(IndexError):
        copy_vector(np.zeros(10), at, np.zeros(10), to)


@pytest.mark.parametrize("odd", [np.zeros(32)[::2], np.zeros((4, 8)).T, np.broadcast_to(0.0, 16)])
def test_an_array_that_is_not_contiguous_is_refused(odd):
    for source, target in ((odd, np.zeros(16)), (np.zeros(16), odd)):
        with pytest.raises(TypingError, match="C-contiguous"):
            copy_vector(source, 0, target, 0)


def test_a_vector_is_not_stored_as_another_type():
    with pytest.raises(TypingError, match="cannot be stored"):
        copy_vector(np.zeros(8), 0, np.zeros(8, np.float32), 0)


@numba.njit
def arithmetic(a, b, out):
    x, y = simd.load(a, 0, 32), simd.load(b, 0, 32)
    simd.store(out, 0, simd.where(x > y, (x - y) * x / 3.0, x + y))
    return simd.bits_of(x >= y), simd.bits_of(simd.flags(np.uint32(0b1011)) & (x == x)), simd.total(x)


@given(st.integers(0, 10**6))
def test_vector_arithmetic_has_numpys_bits(seed):
    (a, b), out = np.random.default_rng(seed).integers(-9, 9, (2, 32)) / 7, np.empty(32)
    bits, flagged, total = arithmetic(a, b, out)
    assert out.tolist() == np.where(a > b, (a - b) * a / 3, a + b).tolist()
    assert (bits, flagged, total) == (
        sum(1 << int(at) for at in np.flatnonzero(a >= b)),
        0b1011,
        pytest.approx(a.sum()),
    )


def best(scores, is_rated, tie_ranks, length, by_item=False, step=10**6):
    n_users, n_items = scores.shape
    rated = Grouping(
        np.append(0, is_rated.sum(axis=1).cumsum()).astype(np.uint32), is_rated.nonzero()[1].astype(np.uint32), None
    )
    blocks = [
        Block([part.T if by_item else part], user, item, by_item)
        for user in range(0, n_users, LANES)
        for item in range(0, n_items, step)
        for part in [scores[user : user + LANES, item : item + step]]
    ]
    return best_of_blocks(blocks, 1, ListRequest(np.arange(n_users), length, rated, tie_ranks))[0]


@given(
    seed=st.integers(0, 10**6),
    n_items=st.sampled_from([3, 64, 700, 3000]),
    length=st.sampled_from([1, 10, 33, 200, 1000]),
    shape=st.integers(0, 5),
    by_item=st.booleans(),
    step=st.sampled_from([32, 10**6]),
)
def test_lists_equal_a_full_sort(seed, n_items, length, shape, by_item, step):
    random = np.random.default_rng(seed)
    draws = random.integers(-(2**20), 2**20, (35, n_items)) / 2**20
    scores = [
        draws,
        np.rint(draws * 2),
        0 * draws,
        np.sort(draws),
        draws * 2.0**-900,
        np.sign(draws) * 2.0 ** np.rint(300 * draws),
    ][shape]
    is_rated, tie_ranks = random.random(scores.shape) < 0.1, random.permutation(2 * n_items)[:n_items]

    found = best(scores, is_rated, tie_ranks, length, by_item, step)

    for row, rated, items in zip(scores, is_rated, found.items, strict=True):
        expected = [item for item in np.lexsort((tie_ranks, -row)) if not rated[item]][:length]
        assert items.tolist() == expected + [-1] * (length - len(expected))


@pytest.mark.parametrize("by_item", [False, True])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_score_that_is_not_finite_spoils_the_lists(bad, by_item):
    scores = np.random.default_rng(0).random((5, 100))
    scores[3, 99] = bad
    assert best(scores, np.zeros(scores.shape, bool), np.arange(100), 3, by_item) is None


def test_the_sorting_network_keeps_each_lanes_highest_keys_in_order():
    keep = numba.njit(lambda keys, n, n_kept: keep_highest(keys, n, n_kept))
    random = np.random.default_rng(0)
    for n in [*range(140), 255, 256, 257, 513, 1100, 4200]:
        for n_kept in {min(n, most) for most in (1, 7, 8, 9, 40, 100, 600, n)}:
            keys = random.integers(random.choice([3, 2**32]), size=(n + 1, LANES), dtype=np.uint32)
            expected = np.sort(keys[:n], axis=0)[n - n_kept :]
            keep(keys, n, n_kept)
            np.testing.assert_array_equal(keys[:n_kept], expected)


@given(
    st.integers(1, 20), st.integers(0, 40), st.integers(1, 70), st.sampled_from([np.float32, np.float64]), st.booleans()
)
def test_a_dense_product_equals_numpys_and_touches_no_other_column(n_rows, depth, n_columns, precision, adds):
    random = np.random.default_rng(n_rows)
    left, right, before = (
        random.integers(-9, 9, shape).astype(precision)
        for shape in ((n_rows, depth), (depth, n_columns), (n_rows, 160))
    )
    after = dense.multiply(left, dense.as_strips(right), before.copy(), adds, first_column=32)
    np.testing.assert_array_equal(after[:, 32 : 32 + n_columns], left @ right + adds * before[:, 32 : 32 + n_columns])
    np.testing.assert_array_equal(after[:, np.r_[:32, 128:160]], before[:, np.r_[:32, 128:160]])
