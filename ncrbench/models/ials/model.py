"""iALS, with the loss of Rendle et al. (2022): users' and items' factors are refitted in turn."""

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.common.linear_algebra import one_blas_thread
from ncrbench.common.threads import in_threads
from ncrbench.models.factors.kernels import lane_dots
from ncrbench.models.factors.model import FactorModel, padded
from ncrbench.models.ials.kernels import refit_kernel
from ncrbench.models.model import Fitting
from ncrbench.models.positives import positives
from ncrbench.models.top_lists import in_whole_vectors
from ncrbench.native.simd import LANES, aligned_empty, aligned_zeros
from ncrbench.native.sparse import Rows

_START = 0.1  # the length of a starting vector
_ROWS_A_BLOCK = 512


def _rotate(sides: tuple[Floats, Floats], rotation: Floats) -> None:
    """Multiply both sides' factors by `rotation` (width, width), in place. Our kernel can be quicker than BLAS."""
    width = len(rotation)
    strips = aligned_zeros(in_whole_vectors(width) // LANES, width, LANES)
    for at, strip in enumerate(strips):
        strip[:, : width - at * LANES] = rotation[:, at * LANES : (at + 1) * LANES]
    turned, zeros = aligned_empty(len(strips), _ROWS_A_BLOCK, LANES), np.zeros(_ROWS_A_BLOCK)
    blocks = [side[first : first + _ROWS_A_BLOCK] for side in sides for first in range(0, len(side), _ROWS_A_BLOCK)]
    for block in blocks:
        for strip, to in zip(strips, turned, strict=True):
            lane_dots(strip, zeros, block, zeros, to)
        for at, columns in enumerate(turned):
            block[:, at * LANES : (at + 1) * LANES] = columns[: len(block), : width - at * LANES]


def _refit(fitting: Fitting, rows: Rows, own: Floats, other: Floats) -> None:
    """Refit one side's factors (`own`) to the other's.

    Both are first rotated so that the other side's Gram matrix is diagonal, which changes no score and no loss.
    """
    params, threads, width = fitting.params, fitting.threads, own.shape[1]
    real, spectrum, rotation = slice(params.n_factors), np.zeros(width), np.eye(width)
    spectrum[real], rotation[real, real] = np.linalg.eigh((other.T @ other)[real, real])
    _rotate((own, other), rotation)
    refit_rows = refit_kernel(width)

    def refit(first: int) -> None:
        chosen = np.arange(first, len(own), threads)
        refit_rows(rows, chosen, other, np.abs(spectrum), params.alpha0, params.reg, aligned_zeros(5, width), own)

    list(in_threads(refit, range(threads), threads))


def fit_ials(fitting: Fitting) -> FactorModel:
    x, params = positives(fitting), fitting.params
    of_items = padded(fitting.random().normal(0, _START / np.sqrt(params.n_factors), (x.n_items, params.n_factors)))
    of_users = aligned_zeros(x.n_users, of_items.shape[1])
    with one_blas_thread():
        for _ in range(params.n_epochs):
            _refit(fitting, x.by_user, of_users, of_items)
            _refit(fitting, x.by_item, of_items, of_users)
    return FactorModel(0.0, np.zeros(x.n_users), np.zeros(x.n_items), of_users, of_items, biased=False)
