"""Any Surprise class, its own or a user's, behind the `Model` interface."""

import copy
import random
from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints, Texts
from ncrbench.kernels.sparse import group_rows
from ncrbench.models.base import Model, Prediction
from ncrbench.models.factors import FactorModel
from ncrbench.models.foundation import surprise
from ncrbench.models.trainset import Side, Trainset

# These two cut the fraction off a rating, so ratings go in as thousandths.
_TRUNCATING = (surprise.SlopeOne, surprise.CoClustering)
_THOUSANDTHS = 1000


def to_surprise(train: Trainset, factor: int = 1) -> Any:
    values = train.values if factor == 1 else np.rint(train.values * factor)

    def lists(side: Side) -> defaultdict[int, list[tuple[int, float]]]:
        starts, others, grouped = train.layout.by(side).of(values)
        entries = list(zip(others.tolist(), grouped.tolist(), strict=True))
        return defaultdict(list, {x: entries[start:stop] for x, (start, stop) in enumerate(pairwise(starts.tolist()))})

    ratings = train.layout.ratings
    return surprise.Trainset(
        lists("user"),
        lists("item"),
        ratings.n_users,
        ratings.n_items,
        len(ratings),
        (train.scale[0] * factor, train.scale[1] * factor),
        {name: number for number, name in enumerate(ratings.user_ids)},
        {name: number for number, name in enumerate(ratings.item_ids)},
    )


class Stock(Model):
    """Uses the global random state, as NormalPredictor does, so only one may run in a process at a time."""

    def __init__(self, train: Trainset, cls: type, params: dict[str, Any], seed: int, vectorise: bool) -> None:
        self.train, self.n_items, self.vectorise = train, train.layout.size("item"), vectorise
        self.factor = _THOUSANDTHS if cls in _TRUNCATING else 1
        if cls is surprise.NormalPredictor:
            params = {}
        np.random.seed(seed)
        random.seed(seed)
        self.algo = cls(**copy.deepcopy(params))  # Surprise changes the options that it is given
        self.algo.fit(to_surprise(train, self.factor))
        if train.similarity_values is not None:
            self.algo.sim = cls(**copy.deepcopy(params)).fit(to_surprise(train.for_similarities())).sim

    def predict(self, users: Ints, items: Ints) -> list[Prediction]:
        ratings = self.train.layout.ratings
        ids = np.where(users < 0, "", ratings.user_ids[users]), np.where(items < 0, "", ratings.item_ids[items])
        return self.predict_ids(users, items, *ids)

    def predict_ids(self, users: Ints, items: Ints, user_ids: Texts, item_ids: Texts) -> list[Prediction]:
        scores, fallback = np.empty(len(users)), (users < 0) | (items < 0)
        left = np.ones(len(users), dtype=bool)
        if type(self.algo) is surprise.SlopeOne:  # it does not say when it fell back, and is slow on a busy user
            known = np.flatnonzero(~fallback)
            starts, order = group_rows(users[known], self.train.layout.size("user"))
            for user in np.flatnonzero(np.diff(starts)):
                rows = known[order[starts[user] : starts[user + 1]]]
                scores[rows], fallback[rows] = self._slope_one(user, items[rows])
            left[known] = not self.vectorise
        least = max(getattr(self.algo, "min_k", 1), 1)
        for at in np.flatnonzero(left).tolist():
            predicted = self.algo.predict(user_ids[at], item_ids[at], clip=False)
            scores[at] = predicted.est
            if predicted.details.get("was_impossible") or predicted.details.get("actual_k", least) < least:
                fallback[at] = True
        return [Prediction(scores / self.factor, fallback)]

    def score_users(self, users: Ints) -> list[Floats]:
        """Surprise takes microseconds a pair, so the fast engine scores catalogues from the fitted arrays."""
        algo, cls = self.algo, type(self.algo) if self.vectorise else None
        if cls is surprise.NMF:
            return FactorModel(self.train.mean, algo.bu, algo.bi, algo.pu, algo.qi, algo.biased).score_users(users)
        if cls is surprise.NormalPredictor:
            return [np.random.normal(algo.trainset.global_mean, algo.sigma, (len(users), self.n_items))]
        if cls is surprise.CoClustering:
            of_users, of_items = np.asarray(algo.cltr_u)[users, None], np.asarray(algo.cltr_i)
            scores = np.asarray(algo.avg_cocltr)[of_users, of_items] + np.asarray(algo.user_mean)[users, None]
            scores = (
                scores - np.asarray(algo.avg_cltr_u)[of_users] + algo.item_mean - np.asarray(algo.avg_cltr_i)[of_items]
            )
            return [scores / self.factor]
        if cls is surprise.SlopeOne:
            return [np.array([self._slope_one(user)[0] for user in users]) / self.factor]
        return super().score_users(users)

    def _slope_one(self, user: Any, items: Ints | None = None) -> tuple[Floats, Flags]:
        """A user's scores for some items, or for all, and where no rated item is linked to one."""
        starts, others, _ = self.train.layout.by("user")
        rated = others[starts[user] : starts[user + 1]]
        cells = rated if items is None else np.ix_(rated, items)
        linked = self.algo.freq[cells] > 0  # symmetric, and dev[i, j] = -dev[j, i]
        deviations, n_linked = -self.algo.dev[cells].sum(axis=0, where=linked), linked.sum(axis=0)
        return self.algo.user_mean[user] + deviations / np.maximum(n_linked, 1), n_linked == 0
