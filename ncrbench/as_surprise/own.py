"""The models that Surprise lacks, with the parameters that they have in a config."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ncrbench.as_surprise.base import FastAlgorithm, from_surprise
from ncrbench.common.arrays import Floats
from ncrbench.common.errors import InputError
from ncrbench.common.surprise_import import surprise
from ncrbench.config.loading import Origin
from ncrbench.data.ratings import release_times
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.models.model import Fitting, Pairs, Prediction
from ncrbench.models.trainset import Trainset

__all__ = ["EASE", "BayesianFM", "ItemKNN", "PersonalizedKNN", "RP3beta", "iALS"]


class _Own(FastAlgorithm):
    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._name = next(cls.__name__ for cls in type(self).__mro__ if cls.__module__ == __name__)
        self.params: Any = Origin(self._name).validate(ALGORITHMS[self._name].params, params)

    def _completed(self, train: Trainset) -> Trainset:
        return train

    def fit(self, trainset: Any) -> Self:
        super().fit(trainset)
        if (train := from_surprise(trainset, ALGORITHMS[self._name].traits.has_neighbours)) is None:
            raise InputError("the trainset has a user and item more than once. Keep one rating of each pair.")
        self._model = ALGORITHMS[self._name].fit(Fitting(self._completed(train), [self.params]))
        return self

    def estimate(self, u: int | str, i: int | str) -> float:
        assert self._model is not None
        user, item = (-1 if isinstance(one, str) else one for one in (u, i))  # a string is an unknown one
        pairs = Pairs(np.array([user]), np.array([item]))
        (found,) = self._model.predict(pairs)
        if self._are_impossible(pairs, found)[0]:
            raise surprise.PredictionImpossible(self._impossible)
        return float(found.scores[0])

    def _are_impossible(self, pairs: Pairs, found: Prediction) -> Any:
        return np.zeros(len(pairs.users), bool)

    def score_items(self, u: int) -> Floats:
        """One inner user's scores for all items."""
        assert self._model is not None
        return self._model.score_users(np.array([u]))[0][0, : self.trainset.n_items]


class PersonalizedKNN(_Own):
    """PS-CF. Surprise's trainsets have no times, so `timing` needs `timestamps`: seconds since 1970 by raw
    (user, item). `release_years`, by raw item, is optional.
    """

    def __init__(
        self,
        timestamps: Mapping[tuple[Any, Any], float] | None = None,
        release_years: Mapping[Any, int] | None = None,
        **params: Any,
    ) -> None:
        super().__init__(**params)
        self.timestamps, self.release_years = timestamps, release_years or {}

    def _completed(self, train: Trainset) -> Trainset:
        index, ratings = train.index, train.index.ratings
        if self.timestamps is not None:
            pairs = zip(ratings.user_ids[ratings.users], ratings.item_ids[ratings.items], strict=True)
            index.ratings = replace(ratings, times=np.array([self.timestamps[pair] for pair in pairs], float))
            index.releases = release_times(ratings.item_ids, self.release_years)
        elif self.params.needs_times:
            raise InputError("PersonalizedKNN: timing needs `timestamps`, by raw (user, item). Pass them.")
        return train

    def _are_impossible(self, pairs: Pairs, found: Prediction) -> Any:
        return ~pairs.known if self.params.unknown_items == "global-mean" else pairs.users < 0


class BayesianFM(_Own):
    """A Bayesian factorisation machine. Needs the `fm` extra."""


class _Ranker(_Own):
    """Its estimates only order items. They are no ratings, so they are never clipped."""

    ranks_only = True

    def predict(self, uid: Any, iid: Any, r_ui: float | None = None, clip: bool = False, verbose: bool = False) -> Any:
        return super().predict(uid, iid, r_ui, False, verbose)

    def _clipped(self, scores: Floats) -> Floats:
        return scores


class EASE(_Ranker):
    """A linear item model in closed form."""


class RP3beta(_Ranker):
    """Random walks between items, with popular ones held back."""


class ItemKNN(_Ranker):
    """Cosine neighbours of the items that a user has."""


class iALS(_Ranker):
    """Matrix factorisation for implicit feedback."""
