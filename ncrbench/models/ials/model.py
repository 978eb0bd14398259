"""iALS, with the loss of Rendle et al. (2022): users' and items' factors are refitted in turn."""

import math
from functools import partial

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.threads import in_threads
from ncrbench.models.factors.model import FactorModel, padded, without_biases
from ncrbench.models.ials.kernels import refit_kernel
from ncrbench.models.ials.spec import usual_reg
from ncrbench.models.model import Fitting
from ncrbench.models.positives import positives, profiles
from ncrbench.models.top_lists import in_whole_vectors
from ncrbench.native import dense
from ncrbench.native.eigenvectors import eigenvectors
from ncrbench.native.simd import LANES, aligned_empty, aligned_zeros
from ncrbench.native.sparse import Rows

_START = 0.1  # the length of a starting vector
_FAINT = 1e-6  # a Gram matrix no larger than this is as good as 0 beside the penalty
_ROWS_A_BLOCK = 512
_ROUNDS_FOR_HISTORY = 7  # of conjugate gradients, to solve for the factors of a user who has a history


def _gram(factors: Floats, threads: int) -> Floats:
    """factorsᵀ·factors (width, width). The blocks' products are summed in double precision."""
    width = factors.shape[1]

    def of_block(first: int) -> Floats:
        block = factors[first : first + _ROWS_A_BLOCK]
        product = aligned_empty(width, in_whole_vectors(width), dtype=np.float32)
        return dense.multiply(block.T.copy(), dense.as_strips(block), product)[:, :width]

    return sum(in_threads(of_block, range(0, len(factors), _ROWS_A_BLOCK), threads), np.zeros((width, width)))


def _rotate(factors: Floats, rotation: Floats) -> None:
    """Multiply by the strips of a square matrix, in place."""
    turned = aligned_empty(_ROWS_A_BLOCK, len(rotation) * LANES, dtype=np.float32)
    for first in range(0, len(factors), _ROWS_A_BLOCK):
        block = factors[first : first + _ROWS_A_BLOCK]
        block[:] = dense.multiply(block, rotation, turned)[: len(block), : block.shape[1]]


def _refit(fitting: Fitting, reg: float, rows: Rows, own: Floats, other: Floats, chosen: Ints | None = None) -> None:
    """Refit one side's factors (`own`), or the `chosen` rows of them, to the other's.

    Both are first rotated so that the other side's Gram matrix is diagonal, which changes no score and no loss.
    """
    params, threads, width = fitting.params, fitting.threads, own.shape[1]
    real, spectrum = slice(params.n_factors), np.zeros(width, np.float32)
    rotation: Floats = np.eye(width, dtype=np.float32)
    spectrum[real], rotation[real, real] = eigenvectors(_gram(other, threads)[real, real])
    if 0 < (largest := float(spectrum.max())) < _FAINT:
        # A large `reg` shrinks the factors toward 0. Their size then changes no list, so keep it from underflowing.
        spectrum *= _FAINT / largest
        other *= math.sqrt(_FAINT / largest)
    list(in_threads(partial(_rotate, rotation=dense.as_strips(rotation)), (own, other), min(threads, 2)))
    refit_rows, every = refit_kernel(width), np.arange(len(own)) if chosen is None else chosen

    def refit(first: int) -> None:
        some, space = every[first::threads].copy(), aligned_zeros(6, width, dtype=np.float32)
        refit_rows(rows, some, other, np.abs(spectrum), params.alpha0, reg, space, own)

    list(in_threads(refit, range(threads), threads))


def fit_ials(fitting: Fitting) -> FactorModel:
    x, params = positives(fitting), fitting.params
    shape, by_user, by_item = (x.n_items, params.n_factors), x.by_user.astype(np.float32), x.by_item.astype(np.float32)
    of_items = padded(fitting.random().normal(0, _START / np.sqrt(params.n_factors), shape), np.float32)
    of_users = aligned_zeros(x.n_users, of_items.shape[1], dtype=np.float32)
    reg = params.reg or usual_reg(x.n_users, x.n_items, len(x.by_user.others))
    for _ in range(params.n_epochs):
        _refit(fitting, reg, by_user, of_users, of_items)
        _refit(fitting, reg, by_item, of_items, of_users)
    if (known := profiles(fitting, x)) is not x.by_user:
        n_trained = np.pad(np.diff(x.by_user.starts), (0, known.n_rows - x.n_users))
        of_users = padded(np.pad(of_users, ((0, known.n_rows - x.n_users), (0, 0))), np.float32)
        known, with_history = known.astype(np.float32), np.flatnonzero(np.diff(known.starts) > n_trained)
        for _ in range(_ROUNDS_FOR_HISTORY):
            _refit(fitting, reg, known, of_users, of_items, with_history)
    return without_biases(padded(of_users), padded(of_items), fitting.threads)
