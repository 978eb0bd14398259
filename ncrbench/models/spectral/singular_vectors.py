"""The leading singular vectors of a sparse matrix, by subspace iteration with Chebyshev filters (Zhou et al., 2006).

They come from the eigenvectors of the Gram matrix of the smaller side, which is never formed. Unlike Lanczos's method,
this finds every copy of a repeated singular value, and it multiplies by many vectors at once, which is much quicker.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from ncrbench.common.arrays import Floats
from ncrbench.common.errors import TrialError
from ncrbench.common.linear_algebra import one_blas_thread
from ncrbench.common.threads import in_threads
from ncrbench.models.positives import Positives
from ncrbench.models.spectral.spec import basis_size
from ncrbench.native.dense import as_strips
from ncrbench.native.simd import LANES, aligned_zeros
from ncrbench.native.sparse import Rows, multiply_lanes, times_lanes

_TOLERANCE = 1e-9  # of a residual, as a share of its eigenvalue
_ROUNDING = 1e-13  # what rounding leaves of a residual, as a share of the largest eigenvalue
_SINGLE_ROUNDING = 1e-7
_OUTLYING = 5  # times the damped eigenvalues; a larger one would soon outgrow the others in a filter
_TIE = 1e-10  # eigenvalues closer than this share of the largest are equal
_MOST_GROWTH = 1e6  # of one direction over the others in a filter, or the vectors would be too nearly parallel
_MOST_DEGREE, _MOST_ROUNDS = 100, 200
_ROWS_A_BLOCK = 2048


class Singular(NamedTuple):
    vectors: Floats  # (n_items, n), from the largest singular value down
    squares: Floats  # of their singular values, and of the next one

    def n_within(self, n_factors: int) -> int:
        """How many of the first `n_factors` to use. Nothing could choose among those that tie with one left out."""
        left_out = self.squares[min(n_factors, len(self.squares) - 1)]
        return int(np.count_nonzero(self.squares > left_out + _TIE * self.squares[0]))


def _in_strips(function: Callable[[slice], None], width: int, threads: int) -> None:
    list(in_threads(function, (slice(first, first + LANES) for first in range(0, width, LANES)), threads))


def _multiply(factors: list[Rows], vectors: Floats, to: Floats, threads: int) -> Floats:
    """Fill `to` with `vectors`, multiplied by each of the sparse `factors` in turn."""

    def fill(columns: slice) -> None:
        (strip,) = as_strips(vectors[:, columns].astype(factors[0].values.dtype, copy=False))
        for factor in factors:
            strip = times_lanes(factor, strip)
        to[:, columns] = strip[:, : to[:, columns].shape[1]]

    _in_strips(fill, vectors.shape[1], threads)
    return to


class _Gram:
    """rows·columns, where `columns` is the transpose of `rows`."""

    def __init__(self, rows: Rows, columns: Rows, threads: int) -> None:
        self.rows, self.columns, self.threads, self.size = rows, columns, threads, rows.n_rows
        self.blocks = [slice(first, first + _ROWS_A_BLOCK) for first in range(0, self.size, _ROWS_A_BLOCK)]
        self.singles = [columns.astype(np.float32), rows.astype(np.float32)]

    def times(self, vectors: Floats, to: Floats) -> Floats:
        return _multiply([self.columns, self.rows], vectors, to, self.threads)

    def ceiling(self) -> Any:
        """No eigenvalue is larger than the most that the matrix multiplies an entry of a positive vector by."""
        matrix, image = self.rows.as_scipy(self.columns.n_rows), np.ones(self.size)
        for _ in range(3):
            vector, image = image, matrix @ (matrix.T @ image)
        return np.max(image / np.where(vector > 0, vector, 1))

    def filter(
        self, basis: Floats, values: Floats, residuals: Floats, damped: float, degrees: Floats, n_locked: int
    ) -> None:
        """Multiply each column by a Chebyshev polynomial, which stays within ±1 up to `damped` and soars above that.

        The result is the column times the polynomial of its value, plus a correction that is only as large as its
        residual. So single precision is enough for the products (Kodali et al., 2025).
        The first `n_locked` columns stay as they are, and are kept out of the corrections.
        """
        (columns, rows), locked = self.singles, basis[:, :n_locked].astype(np.float32)
        residuals[:, :n_locked], values[:n_locked] = 0.0, damped  # no correction, and a polynomial of 1

        def filter_strip(some: slice) -> None:
            shifted = 2 * values[some] / damped - 1
            first: Floats = (residuals[:, some] * (2 / damped)).astype(np.float32)
            older, (newer,) = aligned_zeros(*first.shape, dtype=np.float32), as_strips(first)
            older_scale, scale = np.ones(LANES), shifted
            for _ in range(int(np.clip(degrees[some].max(), 1, _MOST_DEGREE)) - 1):
                older -= first * (2 * scale).astype(np.float32)
                multiply_lanes(rows, times_lanes(columns, newer), (4 / damped, -2.0, -1.0), newer, older)
                if n_locked:
                    older -= locked @ (locked.T @ older)
                older, newer, older_scale, scale = newer, older, scale, 2 * shifted * scale - older_scale
            basis[:, some] = basis[:, some] * scale + newer

        _in_strips(filter_strip, len(values), self.threads)

    def _products(self, left: Floats, right: Floats) -> Floats:
        return np.asarray(sum(in_threads(lambda block: left[block].T @ right[block], self.blocks, self.threads)))

    def rotate(self, basis: Floats, residuals: Floats) -> Floats:
        """Replace the basis by the best orthonormal estimates of eigenvectors in its span.

        Returns their values, from the largest, and fills `residuals`: each one's image, less its value times it.
        """
        images = self.times(basis, residuals)
        values, rotation = scipy.linalg.eigh(self._products(basis, images), self._products(basis, basis))
        values, rotation = values[::-1], rotation[:, ::-1].copy()

        def rotate_block(block: slice) -> None:
            basis[block] = basis[block] @ rotation
            residuals[block] = images[block] @ rotation - basis[block] * values

        list(in_threads(rotate_block, self.blocks, self.threads))
        return np.asarray(values)


def _growth(values: Floats, damped: float) -> Floats:
    """The logarithm of what each degree of a filter multiplies these eigenvalues' directions by."""
    return np.arccosh(np.maximum(2 * values / damped - 1, 1.001))


def _eigenvectors(gram: _Gram, n_wanted: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues, and their vectors (size, n_wanted)."""
    width = basis_size(n_wanted, gram.size)
    residuals = np.empty((gram.size, width))
    if width == gram.size:
        values, vectors = scipy.linalg.eigh(gram.times(np.eye(width), residuals), driver="evd")
        return values[::-1][:n_wanted], vectors[:, ::-1][:, :n_wanted]
    basis = np.random.default_rng(0).uniform(-1, 1, (gram.size, width))
    damped = float(np.square(gram.rows.values).sum() / gram.size)  # the mean eigenvalue
    degrees = np.full(width, math.log(_MOST_GROWTH) / _growth(gram.ceiling(), damped))
    values, n_locked = np.zeros(width), 0
    _multiply(gram.singles, basis, residuals, gram.threads)  # a random start needs no more precision
    for _ in range(_MOST_ROUNDS):
        gram.filter(basis, values, residuals, damped, degrees, n_locked)
        values = gram.rotate(basis, residuals)
        wanted, floor = values[:n_wanted], _ROUNDING * values[0]
        errors = np.maximum(np.sqrt(np.einsum("ij,ij->j", residuals, residuals)[:n_wanted]), floor / 1000)
        excess = errors / (_TOLERANCE * np.abs(wanted) + floor)
        if excess.max() <= 1:
            return wanted, basis[:, :n_wanted]
        damped = max(min(values[-1], 0.999 * wanted[-1]), values[n_locked] / _MOST_GROWTH)
        growth = _growth(wanted, damped)
        n_locked = int(np.argmin((excess <= 1) & (wanted > _OUTLYING * damped)))
        # The other vectors hold about as much of an eigenvector as its own estimate lacks, or as rounding adds.
        safe = np.log(_MOST_GROWTH / np.maximum(errors / np.maximum(wanted, damped), _SINGLE_ROUNDING)) / growth
        needed = np.log(10 * excess) / growth + 1
        degrees = np.minimum(np.pad(needed, (0, width - n_wanted), "maximum"), safe[n_locked:].min())
    raise TrialError("the singular vectors did not converge. Use another `n_factors`")


def singular_vectors(x: Positives, n_factors: int, threads: int) -> Singular:
    """The first right singular vectors, but for those whose singular value is 0."""
    over_users = x.n_users < x.n_items
    gram = _Gram(x.by_user, x.by_item, threads) if over_users else _Gram(x.by_item, x.by_user, threads)
    with one_blas_thread():
        squares, vectors = _eigenvectors(gram, n_factors + 1)
    found = Singular(vectors, np.append(squares, 0.0)[: n_factors + 1])
    n = found.n_within(n_factors)
    if not over_users:
        return found._replace(vectors=vectors[:, :n].copy())
    of_items = _multiply([x.by_item], vectors[:, :n], np.empty((x.n_items, n)), threads)
    of_items /= np.sqrt(squares[:n])
    return found._replace(vectors=of_items)
