"""PureSVD and the graph filters. They score `LANES` users at a time, and form no items × items matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.models.model import Fitting, LaneModel
from ncrbench.models.positives import Positives, positives, profiles, row_sums
from ncrbench.models.spectral import kernels, spec
from ncrbench.models.spectral.singular_vectors import singular_vectors
from ncrbench.native import dense
from ncrbench.native.simd import LANES, aligned_empty, aligned_zeros
from ncrbench.native.sparse import Rows, multiply_lanes, times_dense, times_lanes


class Projection(LaneModel):
    """Scores are X·D^−½·V·Vᵀ·D^½, where V has the singular vectors of `matrix`, and D has `degrees` on its diagonal."""

    precision: Any = np.float64

    def __init__(self, fitting: Fitting, profiles: Rows, matrix: Positives, degrees: Floats) -> None:
        self.variants, self.profiles, self.degrees = fitting.variants, profiles, degrees
        self.n_items, self.n_variants = matrix.n_items, len(fitting.variants)
        self.threads = fitting.threads
        singular = singular_vectors(matrix, max(params.n_factors for params in self.variants), self.threads)
        self.sizes = [singular.n_within(params.n_factors) for params in self.variants]
        self.item_factors = singular.vectors
        self.item_factors *= np.sqrt(degrees)[:, None]

    def score_lanes(self, users: Ints) -> Iterator[Floats]:
        """A variant with more factors than the last goes on from the last's sums."""
        own = self.profiles.take(users)
        factors = times_dense(own._replace(values=own.values / self.degrees[own.others]), self.item_factors)
        lanes, dots, n_summed = dense.as_strips(factors.T), aligned_empty(self.n_items, LANES), 0
        for size in self.sizes:
            terms = range(n_summed if n_summed <= size else 0, size)
            dense.multiply(self.item_factors, lanes, dots, adds=terms.start > 0, terms=terms)
            kernels.round_dots(dots, scores := aligned_empty(self.n_items, LANES, dtype=self.precision))
            n_summed = size
            yield scores


def _divided(rows: Rows, of_rows: Floats, of_others: Floats) -> Rows:
    return rows._replace(values=rows.values / (np.repeat(of_rows, np.diff(rows.starts)) * of_others[rows.others]))


class GraphFilter(Projection):
    """BSPM, of which GF-CF is a special case. With Z = D_u^−½·X·D_i^−½, multiplying by P is by Z and then by Zᵀ."""

    precision = np.float32  # of the products with P, which wait for memory. Their bits are the same on every processor

    def __init__(self, fitting: Fitting) -> None:
        x = positives(fitting)
        of_users, of_items = (np.where(sums > 0, sums, 1.0) for sums in map(row_sums, x))
        roots = np.sqrt(of_users), np.sqrt(of_items)
        z = Positives(_divided(x.by_user, *roots), _divided(x.by_item, *reversed(roots)))
        super().__init__(fitting, profiles(fitting, x), z, of_items)
        self.z = Positives(*(rows.astype(self.precision) for rows in z))
        visits_a_user = np.square(np.diff(x.by_item.starts), dtype=float).sum() / x.n_users
        self.is_dense = LANES * visits_a_user > 2 * len(x.by_item.others)

    def _times_profiles(self, users: Ints) -> Floats:
        """Z times the users' rows (n_users, LANES). On dense data one pass over Z is quicker than one for each user."""
        if self.is_dense:
            own, lanes = self.profiles.take(users), aligned_zeros(self.n_items, LANES, dtype=self.precision)
            lanes[own.others, own.owners()] = own.values
            return times_lanes(self.z.by_user, lanes)
        product = aligned_zeros(self.z.n_users, LANES, dtype=self.precision)
        kernels.multiply_profiles(self.z.by_item, self.profiles, users, product)
        return product

    def score_lanes(self, users: Ints) -> Iterator[Floats]:
        halfway = self._times_profiles(users)
        for params, projected in zip(self.variants, super().score_lanes(users), strict=True):
            multiply_lanes(self.z.by_item, halfway, (1.0, 0.0, params.weight), projected, projected)
            scores = self._sharpened(projected, params)
            if params.blend:
                multiply_lanes(self.z.by_item, halfway, (params.blend, 0.0, 1 - params.blend), scores, scores)
            yield scores

    def _sharpened(self, blurred: Floats, params: spec.BSPM) -> Floats:
        """blurred·Σ (−sharpening·P)^k / k!, by Horner's rule."""
        scores, sharpened = blurred, aligned_empty(*blurred.shape, dtype=self.precision)
        for k in range(params.order, 0, -1):
            halfway = times_lanes(self.z.by_user, scores)
            multiply_lanes(self.z.by_item, halfway, (-params.sharpening / k, 1.0, 0.0), blurred, sharpened)
            scores = sharpened
        return scores


def fit_pure_svd(fitting: Fitting) -> Projection:
    x = positives(fitting)
    return Projection(fitting, profiles(fitting, x), x, np.ones(x.n_items))
