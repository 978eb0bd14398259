"""Surprise's own `cross_validate` on 100K, five folds on one core: with its classes, and with ours."""

from functools import partial

import numpy as np

import ncrbench
from benchmarks import inputs, measuring
from ncrbench.common.surprise_import import surprise

_MODELS = {
    "SVD": {"random_state": 0},
    "KNNWithMeans": {"verbose": False},
    "NMF": {"random_state": 0},
    "SlopeOne": {},
    "CoClustering": {"random_state": 0},
    "BaselineOnly": {"verbose": False},
}


def main():
    data = surprise.Dataset.load_from_df(inputs.table("100K"), surprise.Reader(rating_scale=(1, 5)))
    folds = surprise.model_selection.KFold(5, random_state=0)
    splitting = measuring.quickest(lambda: sum(1 for _ in folds.split(data)))
    trainset, testset = next(folds.split(data))
    measuring.heading("Class", "Surprise's, s", "Ours, s", "Times faster", "Largest difference")
    for name, params in _MODELS.items():
        algos = [getattr(home, name)(**params) for home in (surprise, ncrbench)]
        estimates = np.array([[one.est for one in algo.fit(trainset).test(testset)] for algo in algos])
        works = (partial(surprise.model_selection.cross_validate, algo, data, cv=folds) for algo in algos)
        theirs, ours = measuring.in_turns(*(partial(measuring.quickest, work, 1) for work in works))
        measuring.row(name, theirs, ours, theirs / ours, f"{np.ptp(estimates, axis=0).max():.0e}")
    print(f"\nSurprise's own splitting takes {splitting:.2f} s of each.")
