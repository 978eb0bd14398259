"""How often a test, or a report's headline, finds a difference between methods that are equally good.

In the simulation a method is a least-squares model of the ratings on ten features of its own, fitted again in
each fold, so folds overlap as they really do. Within one dataset all methods' features are equally informative.
For the tests across datasets, each dataset favours some methods at random, for all four algorithms alike.
"""

from collections import defaultdict
from itertools import product

import numpy as np

from benchmarks import measuring
from ncrbench.models.algorithm import EVERYTHING, Role
from ncrbench.report.content.evidence import Evidence
from ncrbench.report.content.findings import findings
from ncrbench.results.results import Results, Series
from ncrbench.stats.comparisons import compare
from ncrbench.stats.rank_tests import ACROSS, PAPER_BLOCKS
from ncrbench.stats.significance import LEVEL
from ncrbench.stats.verdicts import Verdicts
from ncrbench.store.record import AlgorithmFacts, RatingFacts
from ncrbench.trials import Cell

_METHODS = ["original", "a", "b", "c", "d"]
_USERS, _RATINGS, _FEATURES, _FOLDS = 100, 1000, 10, 10
_SCOPES = {ACROSS: "across 8 datasets", PAPER_BLOCKS: "dataset × algorithm blocks"}


def _dataset(random, name, protocol="held-out", algorithms=4, n_tested=_FOLDS, strengths=None):
    users, features = random.integers(_USERS, size=_RATINGS), random.normal(size=(len(_METHODS), _RATINGS, _FEATURES))
    strengths = np.full(len(_METHODS), 0.1) if strengths is None else strengths
    ratings = strengths @ features.sum(axis=2) + random.normal(0, 0.5, _USERS)[users] + random.normal(size=_RATINGS)
    folds, cells = np.array_split(np.arange(_RATINGS), _FOLDS)[:n_tested], {}
    for (method, own), algorithm in product(zip(_METHODS, features, strict=True), range(algorithms)):
        own = own + 0.3 * random.normal(size=own.shape)  # each algorithm sees the features through noise of its own
        values, pooled, gram, moments = {}, defaultdict(float), own.T @ own, own.T @ ratings
        for fold, test in enumerate(folds):
            weights = np.linalg.solve(gram - own[test].T @ own[test], moments - own[test].T @ ratings[test])
            squared = (own[test] @ weights - ratings[test]) ** 2
            values[fold] = float(np.sqrt(squared.mean()))
            pooled["squared"] += np.bincount(users[test], squared, _USERS)
            pooled["ratings"] += np.bincount(users[test], minlength=_USERS)
        cells[Cell(name, protocol, method, str(algorithm))] = Series({"rmse": values}, read_pooled=pooled.copy)
    return cells


def _results(cells):
    return Results(
        "simulation",
        cells,
        ["rmse"],
        {"rating": "original", "algorithm": "0"},
        {name: RatingFacts(name=name) for name in _METHODS},
        {one.algorithm: AlgorithmFacts(name="", role=Role.CONTENDER, gives=sorted(EVERYTHING)) for one in cells},
        test_to_train={cell.dataset: 1 / (_FOLDS - 1) for cell in cells},
    )


def rates(n_studies):
    """A test of pairs is judged on one pair, before Holm's correction."""
    random, rejected = np.random.default_rng(0), defaultdict(list)
    for _ in range(n_studies):
        folded, single = (_dataset(random, "one", algorithms=1, n_tested=n_tested) for n_tested in (_FOLDS, 1))
        several = {
            cell: Series({"rmse": {0: float(np.mean(list(series.values["rmse"].values())))}})
            for name in "12345678"
            for cell, series in _dataset(random, name, "paper", 4, 3, 0.1 * random.lognormal(0, 0.3, 5)).items()
        }
        for cells, tests in (
            (folded, ("corrected-t", "friedman", "wilcoxon")),
            (single, ("t-over-users",)),
            (several, ("friedman", "wilcoxon")),
        ):
            for test in compare(_results(cells)):
                is_judged = test.factor == "rating" and (test.a, test.b) in (("", ""), ("a", "original"))
                if is_judged and test.test in tests and test.result.p is not None:
                    rejected[f"{test.test}, {_SCOPES.get(test.scope, 'within a dataset')}"].append(
                        test.result.p < LEVEL
                    )
    return {name: float(np.mean(found)) for name, found in rejected.items()}


def headlines(n_studies, n_datasets, strength=0.1, n_tested=_FOLDS):
    """Each study's first finding, and the change in RMSE of method a, whose features have this `strength`."""
    random, strengths = np.random.default_rng(1), np.array([0.1, strength, 0.1, 0.1, 0.1])
    for _ in range(n_studies):
        datasets = (_dataset(random, str(name), n_tested=n_tested, strengths=strengths) for name in range(n_datasets))
        results = _results({cell: series for cells in datasets for cell, series in cells.items()})
        evidence = Evidence(results, Verdicts(results, "held-out", "rmse").against_baseline("rating"))
        yield findings(evidence)[0], evidence.standing(evidence.subjects("held-out", "rmse", "rating")["a"])


def false_headlines(n_studies, n_datasets, n_tested=_FOLDS):
    lines = [line for line, _ in headlines(n_studies, n_datasets, n_tested=n_tested)]
    return float(np.mean([any(word in line for word in ("better", "worse", "mixed")) for line in lines]))


def main():
    measuring.heading("Test", "False positives in 2,000 studies")
    for name, rate in rates(2000).items():
        measuring.row(name, f"{rate:.1%}")
    measuring.heading("Headlines that name a difference, in 2,000 studies", "16 comparisons", "80 comparisons")
    for title, n_tested in (("Ten folds", _FOLDS), ("One fold", 1)):
        measuring.row(title, *(f"{false_headlines(2000, n_datasets, n_tested):.1%}" for n_datasets in (1, 5)))
    measuring.heading("Power: one method's change in RMSE", "Named better, of 16 comparisons", "Of 80")
    for strength in (0.15, 0.2, 0.25, 0.3):
        found = [[standing for _, standing in headlines(300, n_datasets, strength)] for n_datasets in (1, 5)]
        shares = (f"{np.mean([one.word == 'better' for one in standings]):.0%}" for standings in found)
        measuring.row(f"{np.mean([one.median for one in found[1]]):+.1f}%", *shares)
