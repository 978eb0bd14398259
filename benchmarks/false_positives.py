"""How often each test finds a difference between methods that are equally good.

A method is a least-squares model of the ratings on ten features of its own, fitted again in each fold, so
folds overlap as they really do. Within one dataset all methods' features are equally informative. Across
datasets, each dataset favours some methods at random, for all four algorithms alike.
"""

from collections import defaultdict
from itertools import product

import numpy as np

from benchmarks import measuring
from ncrbench.stats.comparisons import ACROSS, PAPER_BLOCKS, compare
from ncrbench.stats.results import Cell, Results, Series
from ncrbench.stats.significance import LEVEL

_METHODS = ["original", "a", "b", "c", "d"]
_USERS, _RATINGS, _FEATURES, _FOLDS = 100, 1000, 10, 10


def _dataset(
    random: np.random.Generator, name: str, protocol: str, algorithms: int, favour: float, n_tested: int
) -> dict[Cell, Series]:
    users, features = random.integers(_USERS, size=_RATINGS), random.normal(size=(len(_METHODS), _RATINGS, _FEATURES))
    strengths = 0.1 * np.exp(favour * random.normal(size=len(_METHODS)))
    ratings = strengths @ features.sum(axis=2) + random.normal(0, 0.5, _USERS)[users] + random.normal(size=_RATINGS)
    folds, cells = np.array_split(np.arange(_RATINGS), _FOLDS)[:n_tested], {}
    for (method, own), algorithm in product(zip(_METHODS, features, strict=True), range(algorithms)):
        own = own + 0.3 * random.normal(size=own.shape)  # each algorithm sees the features through noise of its own
        series = cells[Cell(name, protocol, method, str(algorithm))] = Series({"rmse": {}}, pooled=defaultdict(float))
        for fold, test in enumerate(folds):
            train = np.delete(own, test, axis=0)
            weights = np.linalg.solve(train.T @ train, train.T @ np.delete(ratings, test))
            squared = (own[test] @ weights - ratings[test]) ** 2
            series.values["rmse"][fold] = float(np.sqrt(squared.mean()))
            series.details[fold] = {"n_test": len(test), "n_train": len(train)}
            series.pooled["squared"] += np.bincount(users[test], squared, _USERS)
            series.pooled["ratings"] += np.bincount(users[test], minlength=_USERS)
    return cells


def rates(n_studies: int) -> dict[str, float]:
    """A test of pairs is judged on one pair, before Holm's correction."""
    random, rejected = np.random.default_rng(0), defaultdict(list)
    baseline = {"rating": "original", "algorithm": "0"}
    for _ in range(n_studies):
        folded, single = (_dataset(random, "one", "held-out", 1, 0, n_tested) for n_tested in (_FOLDS, 1))
        several = {
            cell: Series({"rmse": {0: float(np.mean(list(series.values["rmse"].values())))}})
            for name in "12345678"
            for cell, series in _dataset(random, name, "paper", 4, 0.3, 3).items()
        }
        for cells, tests in (
            (folded, ("corrected-t", "friedman", "wilcoxon")),
            (single, ("bootstrap",)),
            (several, ("friedman", "wilcoxon")),
        ):
            for test in compare(Results("simulation", cells, baseline)):
                if (
                    test.factor == "rating"
                    and test.test in tests
                    and (test.a, test.b) in (("", ""), ("a", "original"))
                    and test.result.p is not None
                ):
                    scope = {ACROSS: "across 8 datasets", PAPER_BLOCKS: "dataset × algorithm blocks"}.get(
                        test.scope, "within a dataset"
                    )
                    rejected[f"{test.test}, {scope}"].append(test.result.p < LEVEL)
    return {name: float(np.mean(found)) for name, found in rejected.items()}


def main() -> None:
    measuring.heading("Test", "False positives in 2,000 studies")
    for name, rate in rates(2000).items():
        measuring.row(name, f"{rate:.1%}")
