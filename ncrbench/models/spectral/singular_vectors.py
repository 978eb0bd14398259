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
from ncrbench.native.simd import LANES, aligned_empty, aligned_zeros
from ncrbench.native.sparse import Rows, multiply_lanes, times_lanes

_TOLERANCE = 1e-9  # of a residual, as a share of its eigenvalue
_ROUNDING = 1e-13  # what rounding leaves of a residual, as a share of the largest eigenvalue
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


class _Gram:
    """rows·columns, where `columns` is the transpose of `rows`."""

    def __init__(self, rows: Rows, columns: Rows, threads: int) -> None:
        self.rows, self.columns, self.threads, self.size = rows, columns, threads, rows.n_rows
        self.blocks = [slice(first, first + _ROWS_A_BLOCK) for first in range(0, self.size, _ROWS_A_BLOCK)]

    def by_strips(self, function: Callable[[Floats, slice], Floats], vectors: Floats, to: Floats) -> Floats:
        """Fill `to` with a function of `LANES` columns at a time, which is also told which they are."""

        def fill(first: int) -> None:
            strip, columns = aligned_zeros(self.size, LANES), slice(first, first + LANES)
            width = vectors[:, columns].shape[1]
            strip[:, :width] = vectors[:, columns]
            to[:, columns] = function(strip, columns)[:, :width]

        list(in_threads(fill, range(0, vectors.shape[1], LANES), self.threads))
        return to

    def times(self, strip: Floats, _: object = None) -> Floats:
        return times_lanes(self.rows, times_lanes(self.columns, strip))

    def ceiling(self) -> Any:
        """No eigenvalue is larger than the most that the matrix multiplies an entry of a positive vector by."""
        vectors = self.times(self.times(np.ones((self.size, LANES))))
        return np.max(self.times(vectors) / np.where(vectors > 0, vectors, 1))

    def filter(self, basis: Floats, damped: float, degrees: Floats) -> None:
        """Multiply each column by a Chebyshev polynomial, which stays within ±1 up to `damped` and soars above that."""

        def filtered(newer: Floats, columns: slice) -> Floats:
            older, weights = aligned_empty(*newer.shape), (2 / damped, -1.0, 0.0)
            for _ in range(int(np.clip(degrees[columns].max(), 1, _MOST_DEGREE))):
                multiply_lanes(self.rows, times_lanes(self.columns, newer), weights, newer, older)
                older, newer, weights = newer, older, (4 / damped, -2.0, -1.0)
            return newer

        self.by_strips(filtered, basis, basis)

    def _products(self, left: Floats, right: Floats) -> Floats:
        return np.asarray(sum(in_threads(lambda block: left[block].T @ right[block], self.blocks, self.threads)))

    def rotate(self, basis: Floats, spare: Floats) -> Floats:
        """Replace the basis by the best orthonormal estimates of eigenvectors in its span. Returns their values."""
        images = self.by_strips(self.times, basis, spare)
        values, rotation = scipy.linalg.eigh(self._products(basis, images), self._products(basis, basis))
        rotation = rotation[:, ::-1].copy()
        list(in_threads(lambda block: np.matmul(basis[block], rotation, out=basis[block]), self.blocks, self.threads))
        return values[::-1]

    def residuals(self, vectors: Floats, values: Floats, spare: Floats) -> Floats:
        images = self.by_strips(self.times, vectors, spare[:, : len(values)])
        for block in self.blocks:
            images[block] -= vectors[block] * values
        return np.sqrt(np.einsum("ij,ij->j", images, images))


def _growth(values: Floats, damped: float) -> Floats:
    """The logarithm of what each degree of a filter multiplies these eigenvalues' directions by."""
    return np.arccosh(np.maximum(2 * values / damped - 1, 1.001))


def _eigenvectors(gram: _Gram, n_wanted: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues, and their vectors (size, n_wanted)."""
    width = basis_size(n_wanted, gram.size)
    spare = np.empty((gram.size, width))
    if width == gram.size:
        values, vectors = scipy.linalg.eigh(gram.by_strips(gram.times, np.eye(width), spare), driver="evd")
        return values[::-1][:n_wanted], vectors[:, ::-1][:, :n_wanted]
    basis = np.random.default_rng(0).uniform(-1, 1, (gram.size, width))
    damped = float(np.square(gram.rows.values).sum() / gram.size)  # the mean eigenvalue
    degrees = np.full(width, math.log(_MOST_GROWTH) / _growth(gram.ceiling(), damped))
    for _ in range(_MOST_ROUNDS):
        gram.filter(basis, damped, degrees)
        values = gram.rotate(basis, spare)
        wanted, floor = values[:n_wanted], _ROUNDING * values[0]
        residuals = np.maximum(gram.residuals(basis[:, :n_wanted], wanted, spare), floor / 1000)
        excess = residuals / (_TOLERANCE * np.abs(wanted) + floor)
        if excess.max() <= 1:
            return wanted, basis[:, :n_wanted]
        damped = max(min(values[-1], 0.999 * wanted[-1]), values[0] / _MOST_GROWTH)
        growth = _growth(wanted, damped)
        # The other vectors hold about as much of an eigenvector as its own estimate lacks.
        safe = np.log(_MOST_GROWTH * np.maximum(wanted, damped) / residuals) / growth
        needed = np.log(10 * excess) / growth + 1
        degrees = np.minimum(np.pad(needed, (0, width - n_wanted), "maximum"), safe.min())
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
    of_items = gram.by_strips(lambda strip, _: times_lanes(x.by_item, strip), vectors[:, :n], np.empty((x.n_items, n)))
    of_items /= np.sqrt(squares[:n])
    return found._replace(vectors=of_items)
