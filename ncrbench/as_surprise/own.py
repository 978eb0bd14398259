"""The models that Surprise lacks, with the parameters that they have in a config. Each gets its class here."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from typing import Any, Self

import numpy as np

from ncrbench.as_surprise.base import FastAlgorithm
from ncrbench.as_surprise.names import ALGORITHM_OF_CLASS
from ncrbench.as_surprise.trainsets import from_surprise
from ncrbench.common.arrays import Floats
from ncrbench.common.errors import InputError
from ncrbench.common.surprise_import import surprise
from ncrbench.config.loading import Origin
from ncrbench.data.ratings import release_times
from ncrbench.models.algorithm import Algorithm
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.models.model import Fitting, Model, Pairs, Prediction
from ncrbench.models.trainset import Trainset


class _Own(FastAlgorithm):
    """Surprise's trainsets have no times. A model that needs them takes `timestamps`, in seconds since 1970 by raw
    (user, item), and may take `release_years`, by raw item. One that needs only an order may take `timestamps`,
    and otherwise goes by the order of each user's ratings in the trainset.
    """

    _fitted_sizes = (0, 0)

    def __init__(
        self,
        timestamps: Mapping[tuple[Any, Any], float] | None = None,
        release_years: Mapping[Any, int] | None = None,
        **params: Any,
    ) -> None:
        super().__init__()
        if timestamps is not None and not hasattr(timestamps, "keys"):
            raise InputError(f"{self._built_in}: give each parameter by its name, and `timestamps` as a mapping.")
        self.params: Any = Origin(self._built_in).validate(ALGORITHMS[self._built_in].params, params)
        self.timestamps, self.release_years = timestamps, release_years or {}

    def _add_times(self, train: Trainset) -> None:
        index, ratings = train.index, train.index.ratings
        if self.timestamps is None:
            raise InputError(f"{self._built_in} needs `timestamps`, by raw (user, item). Pass them.")
        pairs = zip(ratings.user_ids[ratings.users], ratings.item_ids[ratings.items], strict=True)
        try:
            times = np.array([self.timestamps[pair] for pair in pairs], float)
        except KeyError as error:
            raise InputError(f"{self._built_in}: `timestamps` lacks {error}. Give each rating a time.") from None
        index.ratings, index.source = replace(ratings, times=times), replace(index.source, times=times)
        index.releases = release_times(ratings.item_ids, self.release_years)

    def fit(self, trainset: Any) -> Self:
        super().fit(trainset)
        declared, self._model = ALGORITHMS[self._built_in], None
        train = from_surprise(trainset, declared.traits.has_neighbours)
        if self.params.needs_times or (declared.traits.needs_order and self.timestamps is not None):
            self._add_times(train)
        self._model = declared.fit(Fitting(train, [self.params]))
        self._fitted_sizes = trainset.n_users, trainset.n_items
        return self

    def _sizes(self) -> tuple[int, int]:
        return self._fitted_sizes

    def _fitted(self) -> Model:
        if self._model is None:
            raise InputError(f"{self._built_in} is not fitted. Call `fit` first.")
        return self._model

    def estimate(self, u: int | str, i: int | str) -> float:
        """As in Surprise, whatever is not an inner id stands for an unknown user or item."""
        pairs = Pairs(np.array([_number(u, self._sizes()[0])]), np.array([_number(i, self._sizes()[1])]))
        (found,) = self._fitted().predict(pairs)
        if self._are_impossible(pairs, found)[0]:
            raise surprise.PredictionImpossible(self._impossible)
        return float(found.scores[0])

    def _are_impossible(self, pairs: Pairs, found: Prediction) -> Any:
        """Only a model with the parameter `unknown_items` ever gives up on a pair."""
        if not hasattr(self.params, "unknown_items"):
            return np.zeros(len(pairs.users), bool)
        return ~pairs.known if self.params.unknown_items == "global-mean" else pairs.users < 0

    def score_items(self, u: int) -> Floats:
        """One inner user's scores for all items."""
        model, (n_users, n_items) = self._fitted(), self._sizes()
        if (user := _number(u, n_users)) < 0:
            raise ValueError(f"{u!r} is not an inner user id: those run from 0 to {n_users - 1}.")
        return model.score_users(np.array([user]))[0][0, :n_items]


def _number(inner_id: Any, n: int) -> int:
    return int(inner_id) if isinstance(inner_id, Integral) and 0 <= int(inner_id) < n else -1


class _Ranker(_Own):
    """Its estimates only order items. They are no ratings, so they are never clipped."""

    ranks_only = True

    def predict(self, uid: Any, iid: Any, r_ui: float | None = None, clip: bool = False, verbose: bool = False) -> Any:
        return super().predict(uid, iid, r_ui, False, verbose)

    def _clipped(self, scores: Floats) -> Floats:
        return scores


def _class_for(class_name: str, declared: Algorithm) -> type:
    base = _Own if declared.gives_ratings else _Ranker
    folder = import_module(getattr(declared.fit, "package", None) or declared.fit.__module__)
    return type(class_name, (base,), {"__module__": __name__, "__doc__": f"{folder.__doc__}\n\n{base.__doc__}"})


for _class_name, _name in ALGORITHM_OF_CLASS.items():
    if ALGORITHMS[_name].stock is None:
        globals()[_class_name] = _class_for(_class_name, ALGORITHMS[_name])
