"""PS-CF: user-based KNN with Pearson similarity and bias-from-mean, with settings chosen for each user."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats, Ints, place_in_group
from ncrbench.common.errors import TrialError
from ncrbench.config import parameters
from ncrbench.data.ratings import SECONDS_A_YEAR
from ncrbench.kernels import personal
from ncrbench.kernels.compiling import in_threads
from ncrbench.kernels.sparse import Rows, group_rows
from ncrbench.kernels.sweep import KEEP, SKIP, SUBTRACT, Search, new_space
from ncrbench.models.base import Block, Model, Prediction, or_zero
from ncrbench.models.knn import prepare_similarity
from ncrbench.models.seeded import id_hashes, pair_draws
from ncrbench.models.trainset import Layout, Trainset

_RULES = {"average": personal.AVERAGE, "global": personal.GLOBAL, "blend": personal.BLEND}
_PEARSON = {"name": "pearson", "user_based": True, "min_support": 1, "shrinkage": 0}
_SHARES = 32  # not the number of threads, so that errors are summed in one order on any machine
_OLDEST = 200.0  # years; keeps exp() finite on a mistaken date


def as_personalized(knn_params: dict[str, Any]) -> dict[str, Any]:
    """The parameters with which PS-CF equals a user-based Pearson KNNWithMeans."""
    return {
        "personalize": [],
        "size": knn_params["k"],
        "significance": max(knn_params["sim_options"]["min_support"], 1),
    }


def _ages(layout: Layout) -> Floats:
    """Years from each item's release, else its first rating, to each rating of it."""
    items, times = layout.ratings.items, layout.ratings.times
    if times is None:
        raise TrialError("timing needs timestamps, and these ratings have none")
    starts = np.full(layout.size("item"), np.inf)
    np.minimum.at(starts, items, times)
    if layout.releases is not None:
        starts = np.where(np.isnan(layout.releases), starts, layout.releases)
    return np.clip((times - starts[items]) / SECONDS_A_YEAR, 0, _OLDEST)


def _prepare(train: Trainset, params: parameters.PersonalizedKNN, n_neighbour_rows: int | None) -> Search:
    layout, by_item = train.layout, train.layout.by("item")
    sizes, significances, timings = (np.array(params.values(name), dtype=float) for name in parameters.SETTINGS)
    ages = _ages(layout)[by_item.rows] if timings.any() else np.zeros(len(train.values))
    counts = np.bincount(layout.codes("item")[:n_neighbour_rows], minlength=layout.size("item"))
    return Search(
        similarity=prepare_similarity(train, _PEARSON, {}, may_use_lanes=False),
        own=layout.by("user", ascending=True).of(train.values),
        raters=by_item.of(train.for_similarities().values),
        rater_ends=(by_item.starts[:-1] + counts).astype(np.uint32),
        deviations=train.values[by_item.rows] - train.means("user")[by_item.others],
        decays=np.exp(-timings[:, None] * ages),
        sizes=sizes,
        significances=significances,
        timings=timings,
        preference=np.arange(len(sizes) * len(significances) * len(timings), dtype=np.uint32)
        .reshape(-1, len(sizes))
        .T.flatten(),
        by_threshold=params.size_form == "threshold",
        by_weight=params.significance_form == "weight",
        low=float(train.scale[0]),
        high=float(train.scale[1]),
    )


def seeded_order(layout: Layout, seed: int) -> Ints:
    """The training rows, user by user. Taking one row away leaves the order of the others as it was."""
    ratings = layout.ratings
    hashes = id_hashes(ratings.user_ids, seed)[ratings.users], id_hashes(ratings.item_ids, seed)[ratings.items]
    shuffled = np.argsort(pair_draws(*hashes))
    return shuffled[group_rows(ratings.users[shuffled], ratings.n_users)[1]]


class Personalized(Model):
    def __init__(
        self,
        train: Trainset,
        params: dict[str, Any],
        threads: int = 1,
        leave_out: bool = False,
        n_neighbour_rows: int | None = None,
    ) -> None:
        """With `leave_out`, every pair asked for is a training rating, and is estimated without itself."""
        self.params = parameters.PersonalizedKNN.model_validate(params)
        self.train, self.threads, self.n_items = train, threads, train.layout.size("item")
        self.own_rating = SUBTRACT if leave_out else KEEP
        self.search = _prepare(train, self.params, n_neighbour_rows)
        self.chooser: personal.Chooser | None = None

    def _queries(self, users: Ints, items: Ints, truth: Floats) -> tuple[Rows, Ints]:
        """The pairs that have a known user and item, grouped by user, and where each came from."""
        known = (users >= 0) & (items >= 0)
        if self.own_rating == SUBTRACT:
            known &= (self.train.layout.by("user").counts[users] > 1) & (self.train.layout.by("item").counts[items] > 1)
        starts, order = group_rows(users[known], self.train.layout.size("user"))
        rows = np.flatnonzero(known)[order]
        return Rows(starts, items[rows].astype(np.uint32), truth[rows]), rows

    def _for_users(self, queries: Rows, work: Callable[[Ints], Any]) -> list[Any]:
        users = np.flatnonzero(np.diff(queries.starts))
        shares = [users[first::_SHARES].copy() for first in range(min(_SHARES, len(users)))]
        return list(in_threads(work, shares, self.threads))

    def _chooser(self, rule: int, queries: Rows, own_rating: int, validation: Ints) -> personal.Chooser:
        errors = np.zeros(len(self.search.preference))
        if len(errors) > 1:
            errors += sum(
                self._for_users(
                    queries,
                    lambda users: personal.sum_errors(self.search, users, queries, own_rating, new_space(self.search)),
                )
            )
        return personal.Chooser(rule, validation, errors, len(queries.values))

    def _search_settings(self) -> personal.Chooser:
        ratings, n_items = self.train.layout.ratings, self.params.validation_items
        rows = seeded_order(self.train.layout, self.params.random_state or 0)
        places = place_in_group(ratings.users[rows])
        validation = np.full((ratings.n_users, n_items + 1), -1, dtype=np.int32)
        listed = places <= n_items
        validation[ratings.users[rows[listed]], places[listed]] = ratings.items[rows[listed]]
        rows = rows[places < n_items]
        starts, _ = group_rows(ratings.users[rows], ratings.n_users)
        queries = Rows(starts, ratings.items[rows].astype(np.uint32), self.train.values[rows])
        return self._chooser(_RULES[self.params.choose], queries, SUBTRACT, validation)

    def _fallbacks(self, users: Ints, items: Ints) -> Floats:
        """The estimates for when the user or the item is unknown, or would be without the rating left out."""
        ratings, values = self.train.layout.ratings, self.train.values
        own, n_own = np.zeros(len(users)), int(self.own_rating == SUBTRACT)
        if n_own:
            keys = ratings.pair_keys()
            order = np.argsort(keys)
            own = values[order[np.searchsorted(keys, users.astype(np.int64) * self.n_items + items, sorter=order)]]
        scores = (values.sum() - own) / (len(values) - n_own)
        if self.params.unknown_items == "user-mean":
            counts = or_zero(self.train.layout.by("user").counts.astype(np.float64), users) - n_own
            np.divide(np.bincount(ratings.users, values)[users] - own, counts, out=scores, where=counts > 0)
        return scores

    def _estimate(self, chooser: personal.Chooser, users: Ints, items: Ints, truth: Floats) -> Prediction:
        queries, rows = self._queries(users, items, truth)
        found = np.empty(len(rows)), np.empty(len(rows), dtype=bool), np.empty((len(rows), 3))
        self._for_users(
            queries,
            lambda some: personal.estimate(
                self.search, chooser, some, queries, self.own_rating, new_space(self.search), *found
            ),
        )
        scores, fallback = self._fallbacks(users, items), np.ones(len(users), dtype=bool)
        settings = np.full((len(users), 3), np.nan)
        scores[rows], fallback[rows], settings[rows] = found[0], ~found[1], found[2]
        chosen: dict[str, Floats] = {
            name: settings[:, at] for at, name in enumerate(parameters.SETTINGS) if name in self.params.personalize
        }
        return Prediction(scores, fallback, chosen, self._size_curve(chooser))

    def _size_curve(self, chooser: personal.Chooser) -> dict[str, Any]:
        """RMSE at each size, if everyone had it, with the other settings at their best."""
        if len(self.search.sizes) == 1 or not chooser.n_common:
            return {}
        squared = chooser.common_errors.reshape(-1, len(self.search.sizes)).min(axis=0) / chooser.n_common
        measured_on = "test" if chooser.rule == personal.FIXED else "validation"
        return {
            "size_curve": {
                "sizes": self.search.sizes.tolist(),
                "errors": np.sqrt(squared).tolist(),
                "metric": "rmse",
                "on": measured_on,
            }
        }

    def _own_chooser(self) -> personal.Chooser:
        self.chooser = self.chooser or self._search_settings()
        return self.chooser

    def predict(self, users: Ints, items: Ints) -> list[Prediction]:
        return [self._estimate(self._own_chooser(), users, items, np.zeros(len(users)))]

    def score_all(self, users: Ints) -> Iterator[Block]:
        chooser, n, n_users = self._own_chooser(), self.n_items, self.train.layout.size("user")
        every_item, own = Rows(np.empty(0, np.uint32), np.arange(n, dtype=np.uint32), np.empty(n)), threading.local()

        def score(position: int) -> Block:
            if not hasattr(own, "space"):
                own.space, own.starts, own.unused = (
                    new_space(self.search),
                    np.zeros(n_users + 1, np.uint32),
                    (np.empty(n, bool), np.empty((n, 3))),
                )
            user, scores = users[position : position + 1].astype(np.int64), np.empty((1, n))
            own.starts[user], own.starts[user + 1] = 0, n
            personal.estimate(
                self.search,
                chooser,
                user,
                every_item._replace(starts=own.starts),
                KEEP,
                own.space,
                scores[0],
                *own.unused,
            )
            return Block([scores], position)

        return in_threads(score, range(len(users)), self.threads)

    def predict_knowing(self, rule: int, users: Ints, items: Ints, truth: Floats) -> Prediction:
        """Choose the settings with the test ratings in view."""
        unused = np.empty((0, 1), dtype=np.int32)
        if rule == personal.LOOK_AHEAD:
            return self._estimate(personal.Chooser(rule, unused, np.empty(0), 0), users, items, truth)
        queries, _ = self._queries(users, items, truth)
        return self._estimate(self._chooser(rule, queries, self.own_rating, unused), users, items, truth)


def diagnose(
    diagnostic: str,
    train: Trainset,
    params: dict[str, Any],
    pairs: tuple[Ints, Ints],
    truth: Floats,
    threads: int,
    leave_out: bool,
    n_neighbour_rows: int,
) -> Prediction:
    """A reference row that sees test ratings on purpose. For `similarities-once`, `train` must hold them too."""
    if diagnostic == "look-ahead":
        return Personalized(train, params, threads, leave_out).predict_knowing(personal.LOOK_AHEAD, *pairs, truth)
    size_alone = {key: value for key, value in params.items() if key != "size"} | {"personalize": ["size"]}
    model = Personalized(train, size_alone, threads, leave_out, n_neighbour_rows)
    if diagnostic == "similarities-once":
        model.own_rating = SKIP
    return model.predict_knowing(personal.FIXED, *pairs, truth)
