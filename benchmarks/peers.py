"""One fold, fit and predict, on one thread. A peer's own data structure is built before its clock starts."""

from collections.abc import Callable, Container
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import inputs, measuring
from ncrbench.common.arrays import texts
from ncrbench.common.surprise_import import surprise
from ncrbench.data.ratings import Ratings
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.models.model import Fitting, Pairs
from ncrbench.models.trainset import RatingIndex, Trainset

Work = Callable[[], Any]
"""Fits, and returns the test ratings' scores."""


def numbered(train: pd.DataFrame) -> tuple[Ratings, pd.Index, pd.Index]:
    (users, user_ids), (items, item_ids) = pd.factorize(train.user), pd.factorize(train["item"])
    ratings = Ratings(users, items, train.rating.to_numpy(float, copy=True), texts(user_ids), texts(item_ids))
    return ratings, user_ids, item_ids


def fitting(ratings: Ratings, name: str, *all_params: dict[str, Any]) -> Fitting:
    """Nothing is grouped or sorted yet, so that is timed too."""
    train = Trainset(RatingIndex(ratings), ratings.values, (1, 5))
    return Fitting(train, [ALGORITHMS[name].params.checked(params) for params in all_params], 42)


def ours(train: pd.DataFrame, test: pd.DataFrame, name: str, **params: Any) -> Work:
    ratings, user_ids, item_ids = numbered(train)
    pairs = Pairs(user_ids.get_indexer(test.user), item_ids.get_indexer(test["item"]))
    return lambda: ALGORITHMS[name].fit(fitting(ratings, name, params)).predict(pairs)[0].scores


def rmse(scores: Any, truth: Any) -> float:
    return float(np.sqrt(np.mean((np.clip(np.ravel(scores), 1, 5) - truth) ** 2)))


def stock(train: pd.DataFrame, test: pd.DataFrame, name: str, **params: Any) -> Work:
    trainset = surprise.Dataset.load_from_df(train, surprise.Reader(rating_scale=(1, 5))).build_full_trainset()
    testset = list(test.itertuples(index=False, name=None))
    return lambda: [one.est for one in getattr(surprise, name)(**params).fit(trainset).test(testset)]


def cornac(train: pd.DataFrame, test: pd.DataFrame, name: str, **params: Any) -> Work:
    from cornac import data, models

    dataset = data.Dataset.from_uir(list(train.itertuples(index=False, name=None)), seed=42)
    pairs = [
        (dataset.uid_map.get(user, -1), dataset.iid_map.get(item, -1)) for user, item, _ in test.itertuples(index=False)
    ]

    def work() -> Any:
        model = getattr(models, name)(num_threads=1, verbose=False, **params).fit(dataset)
        return [model.rate(user, item) for user, item in pairs]

    return work


def lenskit(train: pd.DataFrame, test: pd.DataFrame, name: str, **params: Any) -> Work:
    from lenskit import basic, data, knn

    dataset = data.from_interactions_df(train.rename(columns={"user": "user_id", "item": "item_id"}))
    asked = [
        (
            rows,
            data.RecQuery(user_id=user, history_items=dataset.user_row(user)),
            data.ItemList(item_ids=test["item"].to_numpy()[rows]),
        )
        for user, rows in test.groupby("user").indices.items()
    ]

    def work() -> Any:
        model, scores = getattr(knn if "KNN" in name else basic, name)(**params), np.empty(len(test))
        model.train(dataset)
        for rows, query, items in asked:
            scores[rows] = model(query, items).scores()
        return np.nan_to_num(scores, nan=train.rating.mean())

    return work


def _races() -> dict[str, list[Any]]:
    """Ours first. The KNNs all take 40 neighbours by cosine, and centre the ratings."""
    races = {
        "SVD": [
            partial(ours, name="SVD"),
            partial(cornac, name="SVD", k=100, max_iter=20, learning_rate=0.005, lambda_reg=0.02, seed=42),
        ],
        "SVD++": [partial(ours, name="SVDpp"), partial(stock, name="SVDpp", random_state=42, cache_ratings=True)],
        "BaselineOnly": [
            partial(ours, name="BaselineOnly"),
            partial(stock, name="BaselineOnly", verbose=False),
            partial(cornac, name="BaselineOnly", max_iter=10, seed=42),
            partial(lenskit, name="BiasScorer", damping=10),
        ],
        "NMF": [
            partial(ours, name="NMF"),
            partial(stock, name="NMF", random_state=42),
            partial(cornac, name="NMF", k=15, max_iter=50, lambda_u=0.06, lambda_v=0.06, seed=42),
        ],
        "SlopeOne": [partial(ours, name="SlopeOne"), partial(stock, name="SlopeOne")],
        "CoClustering": [partial(ours, name="CoClustering"), partial(stock, name="CoClustering", random_state=42)],
    }
    for side in ("User", "Item"):
        races[f"{side} KNN"] = [
            partial(ours, name="KNNWithMeans", sim_options={"name": "cosine", "user_based": side == "User"}),
            partial(cornac, name=f"{side}KNN", k=40, similarity="cosine", mean_centered=True),
            partial(lenskit, name=f"{side}KNNScorer", max_nbrs=40),
        ]
    return races


def _time(work: Work, truth: Any) -> tuple[float, float]:
    seconds, scores = measuring.timed(work)
    return seconds, rmse(scores, truth)


def main(models: Container[str] | None = None) -> None:
    measuring.heading("Data", "Model", "ncrbench, s (RMSE)", "Peers, s (RMSE)", "Times the fastest peer")
    for name in ("100K", "1M"):
        train, test = inputs.first_fold(inputs.table(name))
        for model, entrants in _races().items():
            if models and model not in models:
                continue
            (seconds, own_error), *peers = (_time(entrant(train, test), test.rating) for entrant in entrants)
            names = [entrant.func.__name__.replace("stock", "surprise") for entrant in entrants[1:]]
            theirs = "; ".join(
                f"{who} {took:.3g} ({error:.3f})" for who, (took, error) in zip(names, peers, strict=True)
            )
            measuring.row(name, model, f"{seconds:.3g} ({own_error:.3f})", theirs, min(peers)[0] / seconds)
