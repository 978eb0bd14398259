"""Surprise's own classes, fitted and tested by our kernels. Their constructors and `estimate` are Surprise's.

Wherever ours could differ, as after a script has changed an attribute, Surprise's code runs instead.
"""

import zlib
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from ncrbench.as_surprise.base import FastAlgorithm, keywords_of
from ncrbench.as_surprise.trainsets import check_inner_ids, from_surprise
from ncrbench.common.arrays import Floats
from ncrbench.common.errors import InputError
from ncrbench.common.surprise_import import surprise
from ncrbench.common.wording import unknown
from ncrbench.config.loading import in_plain_types
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.models.factors.model import FactorModel, fit_biases
from ncrbench.models.knn import model as knn
from ncrbench.models.model import Fitting, Model, Pairs, Prediction
from ncrbench.models.surprise_classes.spec import BslOptions, SimOptions

__all__ = [
    "NMF",
    "SVD",
    "BaselineOnly",
    "CoClustering",
    "KNNBaseline",
    "KNNBasic",
    "KNNWithMeans",
    "KNNWithZScore",
    "NormalPredictor",
    "SVDpp",
    "SlopeOne",
]

_FITTING = ("compute_similarities", "compute_baselines", "compute_averages", "sgd", "switch")
_BYTES_A_PAIR = 50_000  # that can be checked for changes while Surprise's code estimates one pair


def _state_of(value: Any) -> Any:
    """Something that is no longer equal once the value has changed, even in place."""
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value.shape, value.dtype.str, zlib.crc32(np.ascontiguousarray(value).data)
    if isinstance(value, dict):
        return {key: one.copy() if type(one) is list else one for key, one in value.items()}
    return type(value), value.copy() if type(value) is list else value


class _Stock(FastAlgorithm):
    _estimate_reads: tuple[str, ...] = ()  # the attributes that Surprise's `estimate` reads
    _matrices: tuple[str, ...] = ()  # those of them that `test` does without, and that are made when first read
    _estimate_reads_ur = False  # the trainset's ratings by user
    _fitted_state: dict[str, Any]

    def _keep(self, model: Any, fitting: Fitting) -> None:
        """Set the attributes that Surprise's `fit` sets. A script may change them, so the model must not read them."""
        raise NotImplementedError

    def _make_matrices(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name not in self._matrices or self._model is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        for one, matrix in zip(self._matrices, self._make_matrices(), strict=True):
            self.__dict__.setdefault(one, matrix)
            self._fitted_state = self._fitted_state | {one: _state_of(matrix)}
        return vars(self)[name]

    def _start(self, trainset: Any) -> None:
        surprise.AlgoBase.fit(self, trainset)

    def _fitting(self, trainset: Any) -> Fitting | None:
        """None if our kernels do not allow for this class, these parameters or this trainset."""
        if not self._inherits(_FITTING) or type(trainset) is not surprise.Trainset:
            return None
        declared = ALGORITHMS[self._built_in]
        keywords = keywords_of(self, declared.params)
        for key, options in (("sim_options", SimOptions), ("bsl_options", BslOptions)):
            if misspelt := [name for name in keywords.get(key, {}) if name not in options.model_fields]:
                raise InputError(f"{self._built_in}: in {key}, {unknown('key', misspelt[0], options.model_fields)}")
        generator = surprise.utils.get_rng(keywords.pop("random_state", None))
        try:
            params = declared.params.model_validate(in_plain_types(keywords))
            train = from_surprise(trainset, declared.traits.has_neighbours)
        except (ValidationError, InputError):
            return None
        is_in_order = all(number == user for number, user in enumerate(trainset.ur))  # Surprise's order of updates
        is_as_built = is_in_order and trainset.global_mean == train.mean
        return Fitting(train, [params], generator=generator) if is_as_built else None

    def fit(self, trainset: Any) -> Self:
        self._model = None
        for name in self._matrices:
            self.__dict__.pop(name, None)
        if (fitting := self._fitting(trainset)) is None:
            check_inner_ids(trainset)
            return super().fit(trainset)
        self._start(trainset)
        model = ALGORITHMS[self._built_in].fit(fitting)
        self._keep(model, fitting)
        self._keep_for_test(model)
        return self

    def _keep_for_test(self, model: Model) -> None:
        is_as_built = self._knows_just(self.trainset.n_users, self.trainset.n_items)
        self._fitted_state = self._state() if is_as_built else {}
        self._model = model

    def _knows_just(self, n_users: int, n_items: int) -> bool:
        """Merely reading `trainset.ur[u]` makes Surprise take u for a known user."""
        return self.trainset.ur.keys() == set(range(n_users)) and self.trainset.ir.keys() == set(range(n_items))

    def _state(self) -> dict[str, Any]:
        names = [*self._estimate_reads, *(name for name in self._matrices if name in vars(self))]
        trainset = self.trainset
        ratings = _state_of(trainset.ur) if self._estimate_reads_ur else None
        known = trainset, trainset.global_mean, list(trainset.ur), list(trainset.ir), ratings
        return {name: _state_of(getattr(self, name, None)) for name in names} | {"trainset": known}

    def _sizes(self) -> tuple[int, int]:
        return len(self.trainset.ur), len(self.trainset.ir)

    def _current_model(self, n_pairs: int) -> Model | None:
        n_bytes = sum(getattr(vars(self).get(name), "nbytes", 0) for name in self._matrices)
        if self._model is None or n_bytes > _BYTES_A_PAIR * n_pairs:
            return None
        return self._model if self._state() == self._fitted_state else None

    def _clipped(self, scores: Floats) -> Floats:
        low, high = self.trainset.rating_scale
        return np.fmax(low, np.fmin(high, scores))  # as in Surprise, NaN becomes the top rating


class _Factors(_Stock):
    _impossible = "User and item are unknown."

    def _keep(self, model: Any, fitting: Fitting) -> None:
        self.bu, self.bi = model.user_biases.copy(), model.item_biases.copy()
        self.pu, self.qi = (
            np.ascontiguousarray(one[:, : self.n_factors]) for one in (model.user_factors, model.item_factors)
        )

    def _keep_for_test(self, model: Model) -> None:
        """Nothing: making a model of the attributes is quicker than checking them for changes."""

    def _current_model(self, n_pairs: int) -> Model | None:
        arrays: list[Any] = [getattr(self, name, None) for name in ("bu", "bi", "pu", "qi")]
        if not all(type(one) is np.ndarray and one.dtype == np.float64 for one in arrays):
            return None
        (n_users, n_items), width = self._sizes(), arrays[2].shape[-1:]
        shapes = [(n_users,), (n_items,), (n_users, *width), (n_items, *width)]
        if [one.shape for one in arrays] != shapes or not n_users * n_items or not self._knows_just(n_users, n_items):
            return None
        bu, bi, pu, qi = (np.require(one, requirements=["C", "A", "W"]) for one in arrays)
        if not self.biased:
            bu, bi = np.zeros(n_users), np.zeros(n_items)
        return FactorModel(float(self.trainset.global_mean), bu, bi, pu, qi, bool(self.biased))

    def _are_impossible(self, pairs: Pairs, found: Prediction) -> Any:
        return ~pairs.known & (not self.biased)


class SVD(_Factors, surprise.SVD):
    """Surprise's SVD, on the fast engine."""


class NMF(_Factors, surprise.NMF):
    """Surprise's NMF, on the fast engine."""


class _AlwaysAnswers(_Stock):
    def _are_impossible(self, pairs: Pairs, found: Prediction) -> Any:
        return np.zeros(len(pairs.users), bool)


class SVDpp(_AlwaysAnswers, surprise.SVDpp):
    """Surprise's SVD++, on the fast engine."""

    _estimate_reads = ("bu", "bi", "pu", "qi", "yj")
    _estimate_reads_ur = True

    def _keep(self, model: Any, fitting: Fitting) -> None:
        self.bu, self.bi = model.user_biases.copy(), model.item_biases.copy()
        self.pu, self.qi, self.yj = (one[:, : self.n_factors].copy() for one in (model.p, model.item_factors, model.y))


class BaselineOnly(_AlwaysAnswers, surprise.BaselineOnly):
    """Surprise's BaselineOnly, on the fast engine."""

    _estimate_reads = ("bu", "bi")

    def _keep(self, model: Any, fitting: Fitting) -> None:
        self.bu, self.bi = model.user_biases.copy(), model.item_biases.copy()


class NormalPredictor(_AlwaysAnswers, surprise.NormalPredictor):
    """Surprise's NormalPredictor, on the fast engine."""

    _estimate_reads = ("sigma",)

    def _keep(self, model: Any, fitting: Fitting) -> None:
        self.sigma = model.sigma

    def _current_model(self, n_pairs: int) -> Model | None:
        if self._model:  # it draws from the global generator, also after it has been unpickled
            self._model.random = surprise.utils.get_rng(None)  # type: ignore[attr-defined]
        return super()._current_model(n_pairs)


class CoClustering(_AlwaysAnswers, surprise.CoClustering):
    """Surprise's CoClustering, on the fast engine. It keeps the fractions of ratings."""

    _estimate_reads = ("cltr_u", "cltr_i", "user_mean", "item_mean", "avg_cltr_u", "avg_cltr_i", "avg_cocltr")

    def _keep(self, model: Any, fitting: Fitting) -> None:
        users, items = model.users, model.items
        parts = model.parts_of_one
        self.cltr_u, self.cltr_i = users.of.astype(np.int64), items.of.astype(np.int64)
        self.avg_cocltr = model.co_means / parts
        self.user_mean, self.avg_cltr_u = users.own_means / parts, users.means / parts
        self.item_mean, self.avg_cltr_i = items.own_means / parts, items.means / parts


class SlopeOne(_Stock, surprise.SlopeOne):
    """Surprise's SlopeOne, on the fast engine. It keeps the fractions of ratings."""

    _estimate_reads, _matrices = ("user_mean",), ("freq", "dev")
    _estimate_reads_ur = True

    def _keep(self, model: Any, fitting: Fitting) -> None:
        self.user_mean, self._train = list(fitting.train.means("user")), fitting.train

    def _make_matrices(self) -> tuple[Any, ...]:
        import scipy.sparse

        train = self._train.in_whole_numbers()
        places = train.index.ratings.users, train.index.ratings.items
        rated, values = (scipy.sparse.csr_array((one, places)) for one in (np.ones(len(train.values)), train.values))
        counts, sums = (rated.T @ rated).toarray(order="C"), (values.T @ rated).toarray(order="C")
        with np.errstate(invalid="ignore"):  # as in Surprise, NaN for two items that no user shares
            return counts.astype(np.intp), (sums - sums.T) / counts / self._train.parts_of_one


class _KNN(_Stock):
    _needs_neighbours = False  # it has no mean to fall back on
    _of_unknown: Mapping[str, Any] = {"was_impossible": True, "reason": FastAlgorithm._impossible}
    _matrices = ("sim",)
    _estimate_reads = ("k", "min_k", "sim_options", "yr", "means", "sigmas", "bu", "bi", "bx", "by")

    def _start(self, trainset: Any) -> None:
        surprise.prediction_algorithms.knns.SymmetricAlgo.fit(self, trainset)

    def _keep(self, model: Any, fitting: Fitting) -> None:
        if model.centrings[0].has_biases or fitting.params.sim_options.name == "pearson_baseline":
            biases = fit_biases(fitting.train, fitting.params.bsl_options)
            self.bu, self.bi = biases.user_biases, biases.item_biases

    def _make_matrices(self) -> tuple[Any, ...]:
        assert isinstance(self._model, knn.KNN)
        return (self._model.similarities.rows(np.arange(self._model.n_x)),)

    def get_neighbors(self, iid: int, k: int) -> list[int]:
        """As in Surprise, but from one row of the similarities."""
        model = self._model
        if "sim" in vars(self) or not isinstance(model, knn.KNN):
            return super().get_neighbors(iid, k)
        n_x, _ = self.switch(self.trainset.n_users, self.trainset.n_items)
        if n_x != model.n_x or not isinstance(iid, int | np.integer) or not 0 <= iid < n_x:
            return super().get_neighbors(iid, k)
        nearest = np.argsort(-model.similarities.rows(np.array([iid]))[0], kind="stable")
        return nearest[nearest != iid][: max(k, 0)].tolist()

    def _details(self, pairs: Pairs, found: Prediction) -> list[dict[str, Any]]:
        assert found.n_neighbours is not None
        details: list[dict[str, Any]] = [{"actual_k": n, "was_impossible": False} for n in found.n_neighbours.tolist()]
        for at in np.flatnonzero(~pairs.known).tolist():
            details[at] = dict(self._of_unknown)
        for at in np.flatnonzero(found.fallback & pairs.known).tolist() if self._needs_neighbours else ():
            details[at] = {"was_impossible": True, "reason": "Not enough neighbors."}
        return details


class KNNBasic(_KNN, surprise.KNNBasic):
    """Surprise's KNNBasic, on the fast engine."""

    _needs_neighbours = True


class KNNWithMeans(_KNN, surprise.KNNWithMeans):
    """Surprise's KNNWithMeans, on the fast engine."""

    def _keep(self, model: Any, fitting: Fitting) -> None:
        super()._keep(model, fitting)
        self.means = model.centrings[0].of_x


class KNNWithZScore(_KNN, surprise.KNNWithZScore):
    """Surprise's KNNWithZScore, on the fast engine."""

    def _keep(self, model: Any, fitting: Fitting) -> None:
        super()._keep(model, fitting)
        self.means, self.sigmas = model.centrings[0].of_x, model.centrings[0].spread
        self.overall_sigma = fitting.train.values.std()


class KNNBaseline(_KNN, surprise.KNNBaseline):
    """Surprise's KNNBaseline, on the fast engine."""

    _of_unknown: Mapping[str, Any] = {"was_impossible": False}

    def _keep(self, model: Any, fitting: Fitting) -> None:
        super()._keep(model, fitting)
        self.bx, self.by = self.switch(self.bu, self.bi)
