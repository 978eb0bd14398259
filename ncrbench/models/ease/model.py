"""EASE: scores are X·B, with P = (XᵀX + Λ)⁻¹, B = -P / diag(P) by columns, and a zero diagonal.

Λ is diagonal: reg + dropout / (1 - dropout) · diag(XᵀX). The matrix that is inverted has the size of the smaller side.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats, Ints, stable_order
from ncrbench.common.errors import TrialError
from ncrbench.common.threads import in_threads
from ncrbench.models.ease import spec
from ncrbench.models.ease.inverse import invert
from ncrbench.models.ease.kernels.gram import add_lower_gram, add_quadratic_forms
from ncrbench.models.model import Fitting, LaneModel, Pairs, Prediction, RowModel
from ncrbench.models.positives import Positives, positives, profiles, row_sums
from ncrbench.models.top_lists import Block, in_whole_vectors
from ncrbench.native.simd import LANES, aligned_zeros
from ncrbench.native.sparse import Rows, multiply_pairs, times_dense, times_lanes


def _inverse(rows: Rows, columns: Rows, ridge: Floats | float, fitting: Fitting) -> Floats:
    """(rows·columns + diag(ridge))⁻¹, with its rows padded to whole vectors."""
    n = rows.n_rows
    precision = spec.precision(fitting.params.reg, n, columns.n_rows, float(rows.values.max()))
    gram = aligned_zeros(n, in_whole_vectors(n), dtype=precision)
    add_lower_gram(rows.astype(gram.dtype), columns.astype(gram.dtype), columns.starts.copy(), gram)
    np.fill_diagonal(gram, gram.diagonal() + ridge)
    try:
        invert(gram, fitting.work)
    except np.linalg.LinAlgError:
        raise TrialError("`reg` is too small for the inverse to be computed. Raise it") from None
    return gram


class _OverItems(RowModel):
    """For data with no more items than users: it keeps B."""

    def __init__(self, x: Positives, known: Rows, ridge: Floats, fitting: Fitting) -> None:
        self.weights = _inverse(x.by_item, x.by_user, ridge, fitting)
        self.known, self.n_items, self.threads = known, x.n_items, fitting.threads
        self.weights[:, : self.n_items] *= -1 / self.weights.diagonal()
        np.fill_diagonal(self.weights, 0.0)

    def predict(self, pairs: Pairs) -> list[Prediction]:
        known = np.flatnonzero(pairs.known)
        known, sums = known[stable_order(pairs.items[known])], np.zeros(len(known), self.weights.dtype)
        multiply_pairs(self.known, self.weights, pairs.users[known], pairs.items[known], sums)
        scores = np.full(len(pairs.users), self.unknown)
        scores[known] = sums
        return [Prediction(scores, ~pairs.known)]

    def score_users(self, users: Ints) -> list[Floats]:
        return [times_dense(self.known.take(users), self.weights).astype(np.float64)]

    def score_all(self, users: Ints) -> Iterator[Block]:
        rows = self.known.take(users)

        def score(first: int) -> Block:
            strip = aligned_zeros(self.n_items, LANES, dtype=self.weights.dtype)
            strip[:] = self.weights[:, first : first + LANES]
            return Block([times_lanes(rows, strip)], 0, first)

        return in_threads(score, range(0, self.n_items, LANES), self.threads)


class _OverUsers(LaneModel):
    """For data with fewer users than items: it keeps K = (X·Λ⁻¹·Xᵀ + I)⁻¹.

    Then X·P is K·X·Λ⁻¹, and a row of history h has h·P = (h - h·Λ⁻¹·Xᵀ·K·X)·Λ⁻¹.
    """

    def __init__(self, x: Positives, known: Rows, ridge: Floats, fitting: Fitting) -> None:
        n_raters = np.diff(x.by_item.starts)
        over_ridge = x.by_item._replace(values=x.by_item.values / np.repeat(ridge, n_raters))
        self.inverse = _inverse(x.by_user, over_ridge, 1.0, fitting)
        self.known, self.n_items, self.n_users, self.threads = known, x.n_items, x.n_users, fitting.threads
        forms = np.zeros(x.n_items)
        add_quadratic_forms(x.by_user, x.by_item, x.by_item.starts.copy(), self.inverse, forms)
        self.scales = 1 / (forms / ridge - 1)  # -1 / (diag(P)·Λ)
        self.scaled = x.by_item._replace(values=x.by_item.values * np.repeat(self.scales, n_raters))
        self.history: Any = None
        if known is not x.by_user:
            trained = x.by_user.as_scipy(x.n_items)
            trained.resize(known.n_rows, x.n_items)
            self.history, self.over_ridge = known.as_scipy(x.n_items) - trained, over_ridge.as_scipy(x.n_users)

    def score_lanes(self, users: Ints) -> Iterator[Floats]:
        of_users = self.inverse[np.minimum(users, self.n_users - 1)]
        if self.history is not None:
            history = self.history[users]
            of_users[users >= self.n_users] = 0.0
            overlaps = history @ self.over_ridge
            starts, others = overlaps.indptr.astype(np.uint32), overlaps.indices.astype(np.uint32)
            of_users -= times_dense(Rows(starts, others, overlaps.data), self.inverse)
        lanes = aligned_zeros(self.n_users, LANES, dtype=of_users.dtype)
        lanes[:, : len(users)] = of_users[:, : self.n_users].T
        scores, own = times_lanes(self.scaled, lanes), self.known.take(users)
        scores[own.others, own.owners()] += own.values
        if self.history is not None:
            at_lanes, items = history.tocoo().coords
            scores[items, at_lanes] += history.data * self.scales[items]
        yield scores


def fit_ease(fitting: Fitting) -> RowModel:
    x, params = positives(fitting), fitting.params
    ridge = params.reg + params.dropout / (1 - params.dropout) * row_sums(x.by_item, 2)
    form = _OverItems if x.n_items <= x.n_users else _OverUsers
    return form(x, profiles(fitting, x), ridge, fitting)
