"""Fit, and the top 10 of every user, on one thread. A peer's own data structure is built before its clock starts."""

import logging
import warnings
from contextlib import redirect_stdout
from functools import partial
from io import StringIO

import numpy as np
import pandas as pd
import scipy.sparse

from benchmarks import inputs, measuring, peers
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.models.top_lists import ListRequest

_TOP = 10


def _matrix(ratings):
    return scipy.sparse.csr_matrix((np.ones(len(ratings), np.float32), (ratings.users, ratings.items)))


def ours(ratings, name, **params):
    def work():
        fitting = peers.fitting(ratings, name, params)
        rated, tie_ranks = fitting.train.index.by("user", ascending=True), np.arange(ratings.n_items)
        request = ListRequest(np.arange(ratings.n_users), _TOP, rated, tie_ranks)
        return ALGORITHMS[name].fit(fitting).top_lists(request)[0].items

    return work


def irspack(ratings, name, **params):
    import irspack
    from irspack.utils._util_cpp import retrieve_recommend_from_score_f32, retrieve_recommend_from_score_f64

    matrix = _matrix(ratings)

    def work():
        model, lists = getattr(irspack, name)(matrix, **params).learn(), []
        for first in range(0, ratings.n_users, 1024):
            scores = model.get_score_remove_seen_block(first, min(first + 1024, ratings.n_users))
            best = (
                retrieve_recommend_from_score_f32 if scores.dtype == np.float32 else retrieve_recommend_from_score_f64
            )
            lists += best(scores, [], _TOP, 1)
        return lambda: [[item for item, _ in one] for one in lists]

    return work


def implicit(ratings, module, name, **params):
    from importlib import import_module

    matrix, make = _matrix(ratings), getattr(import_module(f"implicit.{module}"), name)
    matrix = matrix.astype(np.float64) if module == "nearest_neighbours" else matrix

    def work():
        model = make(num_threads=1, **params)
        model.fit(matrix, show_progress=False)
        return model.recommend(np.arange(ratings.n_users), matrix, N=_TOP)[0]

    return work


def lenskit(ratings, module, name, **params):
    from importlib import import_module

    from lenskit import data, training

    dataset = data.from_interactions_df(pd.DataFrame({"user_id": ratings.users, "item_id": ratings.items}))
    queries = [data.RecQuery(user_id=user, history_items=dataset.user_row(user)) for user in range(ratings.n_users)]
    everything, matrix = data.ItemList.from_vocabulary(dataset.items), _matrix(ratings)

    def work():
        model = getattr(import_module(f"lenskit.{module}"), name)(**params)
        model.train(dataset, training.TrainingOptions())
        return [_best(model(query, everything).scores(), matrix, query.user_id) for query in queries]

    return work


def lenskit_slim(ratings, alpha, l1_ratio):
    l1, l2 = (alpha * ratings.n_users * share for share in (l1_ratio, 1 - l1_ratio))
    return lenskit(ratings, "knn", "SLIMScorer", l1_reg=l1, l2_reg=l2, max_nbrs=100)


def cornac(ratings, name, **params):
    from cornac import data, models

    dataset = data.Dataset.from_uir(list(zip(ratings.users, ratings.items, np.ones(len(ratings)), strict=True)))
    matrix = _matrix(ratings)  # Cornac also numbers by first appearance

    def work():
        model = getattr(models, name)(verbose=False, **params).fit(dataset)
        return [_best(np.ravel(model.score(user)), matrix, user) for user in range(ratings.n_users)]

    return work


def _best(scores, matrix, user):
    scores = np.nan_to_num(scores, nan=-np.inf)
    scores[matrix.indices[matrix.indptr[user] : matrix.indptr[user + 1]]] = -np.inf
    top = np.argpartition(scores, -_TOP)[-_TOP:]
    return top[np.argsort(-scores[top])]


_IALS = {"n_components": 64, "alpha0": 0.3, "reg": 0.007, "train_epochs": 12, "n_threads": 1}
_RACES = {
    "EASE": [
        partial(irspack, name="DenseSLIMRecommender", reg=250),
        partial(lenskit, module="knn", name="EASEScorer", regularization=250),
        partial(cornac, name="EASE", lamb=250, posB=False),
    ],
    "RP3beta": [partial(irspack, name="RP3betaRecommender", beta=0.5, top_k=100, normalize_weight=True, n_threads=1)],
    "ItemKNN": [
        partial(irspack, name="CosineKNNRecommender", top_k=100, normalize=True, n_threads=1),
        partial(implicit, module="nearest_neighbours", name="CosineRecommender", K=100),
        partial(lenskit, module="knn", name="ItemKNNScorer", max_nbrs=100, save_nbrs=100, feedback="implicit"),
    ],
    "iALS": [
        partial(irspack, name="IALSRecommender", **_IALS),
        partial(
            implicit,
            module="cpu.als",
            name="AlternatingLeastSquares",
            factors=64,
            regularization=30,
            alpha=4.0,
            iterations=12,
        ),
        partial(
            lenskit, module="als", name="ImplicitMFScorer", embedding_size=64, regularization=30, weight=3, epochs=12
        ),
    ],
    "UserKNN": [
        partial(irspack, name="CosineUserKNNRecommender", top_k=100, n_threads=1),
        partial(lenskit, module="knn", name="UserKNNScorer", max_nbrs=100, feedback="implicit"),
    ],
    "PureSVD": [partial(irspack, name="TruncatedSVDRecommender", n_components=32)],
    "SLIM": [
        partial(irspack, name="SLIMRecommender", alpha=0.02, l1_ratio=0.001, top_k=100, n_threads=1),
        partial(lenskit_slim, alpha=0.02, l1_ratio=0.001),
    ],
    "BPR": [
        partial(
            implicit,
            module="cpu.bpr",
            name="BayesianPersonalizedRanking",
            factors=64,
            learning_rate=0.05,
            iterations=100,
        ),
        partial(cornac, name="BPR", k=64, learning_rate=0.05, max_iter=100, use_bias=False, num_threads=1),
    ],
}


_ON_GOWALLA = ("UserKNN", "PureSVD", "SLIM", "BPR")
_SLOW_PEERS = ("EASE", "UserKNN", "SLIM")  # all but the first take minutes, so they run on one small dataset only


def _ndcg(lists, liked):
    discounts = 1 / np.log2(np.arange(_TOP) + 2)
    gains = (
        sum(discounts[at] for at, item in enumerate(lists[user]) if item in items) / discounts[: len(items)].sum()
        for user, items in liked.items()
    )
    return sum(gains) / len(liked)


def _split(name):
    if name == "Gowalla":
        return (inputs.lists(inputs.real(name) / f"{part}.txt.gz") for part in ("train", "test"))
    if name != "anelli-ml1m":
        return inputs.first_fold(inputs.table(name, log=True))
    files = (inputs.real(name) / f"0/{part}.tsv.gz" for part in ("train", "test"))
    return (pd.read_csv(path, sep="\t", usecols=range(3), names=["user", "item", "rating"]) for path in files)


def _race(name, models):
    train, test = _split(name)
    ratings, user_ids, item_ids = peers.numbered(train)
    test = test.assign(user=user_ids.get_indexer(test.user), item=item_ids.get_indexer(test["item"]))
    liked = test[test.user >= 0].groupby("user")["item"].agg(list).to_dict()
    for model in models:
        ours(ratings, model)()  # loads the kernels
        entrants = _RACES[model][:1] if model in _SLOW_PEERS and name != "100K" else _RACES[model]
        found = []
        for entrant in [partial(ours, name=model), *entrants]:
            with redirect_stdout(StringIO()), warnings.catch_warnings(action="ignore"):  # the peers' own remarks
                seconds, lists = measuring.timed(entrant(ratings))
            quality = _ndcg(lists() if callable(lists) else lists, liked)
            found.append((seconds, f"{seconds:.3g} ({quality:.3f})", entrant.func.__name__))
        (seconds, text, _), *others = found
        theirs = "; ".join(f"{who} {what}" for _, what, who in others)
        measuring.row(name, model, text, theirs, min(others)[0] / seconds)


def main(datasets=("100K", "anelli-ml1m", "Last.fm", "Gowalla"), models=tuple(_RACES)):
    logging.disable(logging.WARNING)
    measuring.heading("Data", "Model", "ncrbench, s (nDCG@10)", "Peers, s (nDCG@10)", "Times the fastest peer")
    for name in datasets:
        _race(name, [one for one in models if one in _ON_GOWALLA or name != "Gowalla"])
