"""EASE's inverse, of matrices from nearly empty to dense."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ncrbench.common.threads import Work
from ncrbench.models.ease import inverse
from ncrbench.models.top_lists import in_whole_vectors
from ncrbench.native.simd import aligned_zeros


def inverted(matrix, precision=np.float64):
    padded = aligned_zeros(len(matrix), in_whole_vectors(len(matrix)), dtype=precision)
    padded[:, : len(matrix)] = np.tril(matrix)
    inverse.invert(padded, Work(2))
    return padded[:, : len(matrix)]


def star(n, ridge):
    """The Gram matrix of one user who has every item, and of others who each have one."""
    matrix = np.diag(np.r_[n - 1.0, np.ones(n - 1)] + ridge)
    matrix[0, 1:] = matrix[1:, 0] = 1
    return matrix


@settings(max_examples=40)
@given(
    n=st.sampled_from([1, 2, 45, 800]),
    n_taken=st.sampled_from([0, 0.5, 2, 20]),
    seed=st.integers(0, 99),
    is_even=st.booleans(),
)
def test_the_inverse_is_numpys(n, n_taken, seed, is_even):
    random = np.random.default_rng(seed)
    x = (random.random((n, n)) < n_taken / n * random.lognormal(0, 1, (n, 1))) * random.uniform(1, 5, (n, n))
    matrix = x @ x.T + np.diag(random.uniform(1, 9, n))
    if is_even:
        np.fill_diagonal(matrix, matrix.max())
    np.testing.assert_allclose(inverted(matrix), np.linalg.inv(matrix), atol=1e-12)


def test_sparse_rows_take_no_part_in_the_dense_work():
    with mock.patch.object(inverse, "_invert_dense", wraps=inverse._invert_dense) as dense:
        inverted(star(1000, 1))
    assert len(dense.call_args.args[0]) <= 100


def test_a_row_with_many_links_keeps_single_precision():
    expected = np.linalg.inv(matrix := star(3000, 250))
    np.testing.assert_allclose(inverted(matrix, np.float32), expected, rtol=2e-6)


@pytest.mark.parametrize("matrix", [np.diag([1.0, 0.0]), star(300, -0.5), np.ones((3, 3))])
def test_a_matrix_that_is_not_positive_definite_is_refused(matrix):
    with pytest.raises(np.linalg.LinAlgError):
        inverted(matrix)
