"""Surprise's own classes, fitted and tested by our kernels. Their constructors and `estimate` are Surprise's."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from ncrbench.as_surprise.base import FITTING, FastAlgorithm, from_surprise, keywords_of
from ncrbench.common.arrays import Floats
from ncrbench.common.surprise_import import surprise
from ncrbench.config.loading import Origin
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.models.factors.model import FactorModel
from ncrbench.models.knn import model as knn
from ncrbench.models.model import Fitting, Model, Pairs, Prediction
from ncrbench.models.trainset import THOUSAND, Trainset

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


class _Stock(FastAlgorithm):
    _needs_item_order = False

    def _keep(self, model: Any, fitting: Fitting) -> None:
        """Set the attributes that Surprise documents, and that its `estimate` reads."""
        raise NotImplementedError

    def _start(self, trainset: Any) -> None:
        surprise.AlgoBase.fit(self, trainset)

    def fit(self, trainset: Any) -> Self:
        name = next(cls.__name__ for cls in type(self).__mro__ if cls.__module__ == __name__)
        declared, self._model = ALGORITHMS[name], None
        train = from_surprise(trainset, self._needs_item_order) if self._inherits(FITTING) else None
        if train is None:
            return super().fit(trainset)
        keywords = keywords_of(self, declared.params)
        generator = surprise.utils.get_rng(keywords.pop("random_state", None))
        fitting = Fitting(train, [Origin(name).validate(declared.params, keywords)], generator=generator)
        self._start(trainset)
        self._model = declared.fit(fitting)
        self._keep(self._model, fitting)
        return self


class _Factors(_Stock):
    _impossible = "User and item are unknown."

    def _keep(self, model: Any, fitting: Fitting) -> None:
        self.bu, self.bi = model.user_biases, model.item_biases
        self.pu, self.qi = (
            np.ascontiguousarray(one[:, : self.n_factors]) for one in (model.user_factors, model.item_factors)
        )
        self._model = None

    def _current_model(self) -> Model | None:
        """Made of the attributes, which a script may have changed since the fit."""
        bu, bi, pu, qi = (np.ascontiguousarray(one, dtype=np.float64) for one in (self.bu, self.bi, self.pu, self.qi))
        return FactorModel(float(self.trainset.global_mean), bu, bi, pu, qi, self.biased)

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

    def _keep(self, model: Any, fitting: Fitting) -> None:
        self.bu, self.bi = model.user_biases, model.item_biases
        self.pu, self.qi, self.yj = (one[:, : self.n_factors] for one in (model.p, model.item_factors, model.y))


class BaselineOnly(_AlwaysAnswers, surprise.BaselineOnly):
    """Surprise's BaselineOnly, on the fast engine."""

    def _keep(self, model: Any, fitting: Fitting) -> None:
        self.bu, self.bi = model.user_biases, model.item_biases


class NormalPredictor(_AlwaysAnswers, surprise.NormalPredictor):
    """Surprise's NormalPredictor, on the fast engine."""

    def _keep(self, model: Any, fitting: Fitting) -> None:
        self.sigma = model.sigma

    def _current_model(self) -> Any:
        if self._model:  # it draws from the global generator, also after it has been unpickled
            self._model.random = surprise.utils.get_rng(None)  # type: ignore[attr-defined]
        return self._model


class CoClustering(_AlwaysAnswers, surprise.CoClustering):
    """Surprise's CoClustering, on the fast engine. It keeps the fractions of ratings."""

    def _keep(self, model: Any, fitting: Fitting) -> None:
        users, items = model.users, model.items
        self.cltr_u, self.cltr_i, self.avg_cocltr = users.of, items.of, model.co_means / THOUSAND
        self.user_mean, self.avg_cltr_u = users.own_means / THOUSAND, users.means / THOUSAND
        self.item_mean, self.avg_cltr_i = items.own_means / THOUSAND, items.means / THOUSAND


class SlopeOne(_Stock, surprise.SlopeOne):
    """Surprise's SlopeOne, on the fast engine. It keeps the fractions of ratings."""

    def _keep(self, model: Any, fitting: Fitting) -> None:
        self.user_mean, self._train = fitting.train.means("user"), fitting.train
        for name in ("_matrices", "freq", "dev"):
            self.__dict__.pop(name, None)

    @cached_property
    def _matrices(self) -> tuple[Any, Floats]:
        """Only `estimate`, or a script that reads them, needs the items × items matrices."""
        import scipy.sparse

        train: Trainset = self._train.in_thousandths()
        places = train.index.ratings.users, train.index.ratings.items
        rated, values = (scipy.sparse.csr_array((one, places)) for one in (np.ones(len(train.values)), train.values))
        counts, sums = (rated.T @ rated).toarray(), (values.T @ rated).toarray()
        return counts.astype(np.intp), (sums - sums.T) / np.maximum(counts, 1) / THOUSAND

    @cached_property
    def freq(self) -> Any:
        return self._matrices[0]

    @cached_property
    def dev(self) -> Floats:
        return self._matrices[1]


class _KNN(_Stock):
    _needs_item_order = True
    _sim: Floats | None = None

    def _start(self, trainset: Any) -> None:
        surprise.prediction_algorithms.knns.SymmetricAlgo.fit(self, trainset)

    def _keep(self, model: Any, fitting: Fitting) -> None:
        self._sim, (centring,) = None, model.centrings
        self.means, self.sigmas = centring.of_x, centring.spread
        if centring.has_biases:
            self.bx, self.by = centring.of_x - model.mean, centring.of_y
            self.bu, self.bi = self.switch(self.bx, self.by)

    @property
    def sim(self) -> Floats:
        """The whole matrix, which `test` does without. It is made when it is first read."""
        if self._sim is None:
            assert isinstance(self._model, knn.KNN)
            self._sim = self._model.similarities.rows(np.arange(self.n_x))
        return self._sim

    @sim.setter
    def sim(self, matrix: Floats) -> None:
        self._sim = matrix

    def _current_model(self) -> Model | None:
        """Once a script holds the matrix it may change it, so estimates then go through it."""
        return self._model if self._sim is None else None

    def get_neighbors(self, iid: int, k: int) -> list[int]:
        if not isinstance(model := self._current_model(), knn.KNN):
            return super().get_neighbors(iid, k)
        nearest = np.argsort(-model.similarities.rows(np.array([iid]))[0], kind="stable")
        return nearest[nearest != iid][:k].tolist()

    def _details(self, pairs: Pairs, found: Prediction) -> list[dict[str, Any]]:
        assert found.n_neighbours is not None
        details: list[dict[str, Any]] = [{"actual_k": n, "was_impossible": False} for n in found.n_neighbours.tolist()]
        for at in np.flatnonzero(~pairs.known).tolist():
            details[at] = self._of_unknown()
        return details

    def _of_unknown(self) -> dict[str, Any]:
        return {"was_impossible": True, "reason": self._impossible}


class KNNBasic(_KNN, surprise.KNNBasic):
    """Surprise's KNNBasic, on the fast engine."""

    def _details(self, pairs: Pairs, found: Prediction) -> list[dict[str, Any]]:
        details = super()._details(pairs, found)
        for at in np.flatnonzero(found.fallback & pairs.known).tolist():
            details[at] = {"was_impossible": True, "reason": "Not enough neighbors."}
        return details


class KNNWithMeans(_KNN, surprise.KNNWithMeans):
    """Surprise's KNNWithMeans, on the fast engine."""


class KNNWithZScore(_KNN, surprise.KNNWithZScore):
    """Surprise's KNNWithZScore, on the fast engine."""


class KNNBaseline(_KNN, surprise.KNNBaseline):
    """Surprise's KNNBaseline, on the fast engine."""

    def _of_unknown(self) -> dict[str, Any]:
        return {"was_impossible": False}
