"""Our own models as Surprise algorithms, for `cross_validate`, `GridSearchCV` and the rest of Surprise."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ncrbench.common.arrays import texts
from ncrbench.common.errors import InputError
from ncrbench.config import parameters
from ncrbench.config.loading import Origin
from ncrbench.data.ratings import Ratings, release_times
from ncrbench.models.base import Model
from ncrbench.models.bayesian_fm import fit_bayesian_fm
from ncrbench.models.foundation import surprise
from ncrbench.models.personalized import Personalized
from ncrbench.models.trainset import Layout, Trainset


class _OwnAlgorithm(surprise.AlgoBase):
    def __init__(self, name: str, params: dict[str, Any]) -> None:
        super().__init__()
        self.params = Origin(name).validate(parameters.ALGORITHMS[name], params).model_dump(exclude_none=True)
        self.timestamps: Mapping[tuple[Any, Any], float] | None = None
        self.release_years: Mapping[Any, int] = {}

    def _fit(self, train: Trainset) -> Model:
        raise NotImplementedError

    def fit(self, trainset: Any) -> "_OwnAlgorithm":
        super().fit(trainset)
        # Item by item, because the order of an item's raters settles ties between neighbours.
        rows = np.array([(user, item, value) for item in trainset.all_items() for user, value in trainset.ir[item]])
        users, items = rows[:, 0].astype(np.int32), rows[:, 1].astype(np.int32)
        user_ids = texts(map(trainset.to_raw_uid, trainset.all_users()))
        item_ids = texts(map(trainset.to_raw_iid, trainset.all_items()))
        times = None
        if self.timestamps is not None:
            times = np.array(
                [self.timestamps[pair] for pair in zip(user_ids[users], item_ids[items], strict=True)], float
            )
        ratings = Ratings(users, items, rows[:, 2].copy(), user_ids, item_ids, times)
        if len(np.unique(ratings.pair_keys())) < len(ratings):
            raise InputError("the trainset has a user and item more than once. Keep one rating of each pair.")
        layout = Layout(ratings, release_times(item_ids, self.release_years))
        self._model = self._fit(Trainset(layout, ratings.values, trainset.rating_scale))
        self._ready: dict[tuple[Any, Any], float] = {}
        return self

    def _score(self, pairs: list[tuple[int, int]]) -> list[float]:
        return self._model.predict(*np.array(pairs, dtype=np.int64).reshape(-1, 2).T)[0].scores.tolist()

    def estimate(self, u: int | str, i: int | str) -> float:
        # Surprise passes a string for a user or item that it does not know.
        pair = -1 if isinstance(u, str) else u, -1 if isinstance(i, str) else i
        return self._ready[pair] if pair in self._ready else self._score([pair])[0]

    def test(self, testset: Any, verbose: bool = False) -> list[Any]:
        """As in Surprise, but all the estimates are computed in one pass."""
        testset, ratings = list(testset), self.trainset
        pairs = [
            (ratings._raw2inner_id_users.get(user, -1), ratings._raw2inner_id_items.get(item, -1))
            for user, item, _ in testset
        ]
        self._ready = dict(zip(pairs, self._score(pairs), strict=True))
        return super().test(testset, verbose)


class PersonalizedKNN(_OwnAlgorithm):
    """PS-CF, with the parameters that it has in a config.

    Surprise's trainsets have no times, so `timing` needs `timestamps`: seconds since 1970 by raw
    (user, item). `release_years`, by raw item, is optional.
    """

    def __init__(
        self,
        timestamps: Mapping[tuple[Any, Any], float] | None = None,
        release_years: Mapping[Any, int] | None = None,
        **params: Any,
    ) -> None:
        super().__init__("PersonalizedKNN", params)
        self.timestamps, self.release_years = timestamps, release_years or {}
        if timestamps is None and parameters.PersonalizedKNN(**self.params).needs_times:
            raise InputError("PersonalizedKNN: timing needs `timestamps`, by raw (user, item). Pass them.")

    def _fit(self, train: Trainset) -> Model:
        return Personalized(train, self.params)

    def estimate(self, u: int | str, i: int | str) -> float:
        if isinstance(u, str) or (isinstance(i, str) and self.params["unknown_items"] == "global-mean"):
            raise surprise.PredictionImpossible("The user or the item is unknown.")
        return super().estimate(u, i)


class BayesianFM(_OwnAlgorithm):
    """A Bayesian factorisation machine, with the parameters that it has in a config. Needs the `fm` extra."""

    def __init__(self, **params: Any) -> None:
        super().__init__("BayesianFM", params)

    def _fit(self, train: Trainset) -> Model:
        return fit_bayesian_fm(train, self.params)
