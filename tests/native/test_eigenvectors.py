import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ncrbench.native.eigenvectors import eigenvectors

SPECTRA = {
    "random": lambda random, n: random.normal(size=n),
    "repeated": lambda random, n: random.integers(0, 3, n) * 1.0,
    "graded": lambda random, n: 10.0 ** -np.arange(n),
    "zero": lambda random, n: np.zeros(n),
}


@given(
    n=st.sampled_from([1, 2, 3, 9, 70]),
    spectrum=st.sampled_from(list(SPECTRA)),
    scale=st.sampled_from([1e-200, 1, 1e200]),
    n_mixed=st.sampled_from([0, 2, 70]),
    seed=st.integers(0, 99),
)
def test_the_vectors_are_orthonormal_and_give_the_matrix_back(n, spectrum, scale, n_mixed, seed):
    random, basis, n_mixed = np.random.default_rng(seed), np.eye(n), min(n, n_mixed)
    basis[:n_mixed, :n_mixed] = np.linalg.qr(random.normal(size=(n_mixed, n_mixed)))[0]
    expected = SPECTRA[spectrum](random, n)
    matrix = basis * expected @ basis.T

    values, vectors = eigenvectors(scale * matrix)

    np.testing.assert_allclose(np.sort(values) / scale, np.sort(expected), atol=1e-12)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(n), atol=1e-13)
    np.testing.assert_allclose(vectors * (values / scale) @ vectors.T, matrix, atol=1e-12)
