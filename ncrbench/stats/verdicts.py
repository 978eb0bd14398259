"""Test differences between models, family by family, and give each its one word."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product

import numpy as np

from ncrbench.common.errors import Undefined
from ncrbench.metrics.tallies import terms
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.results.results import Factor, Results
from ncrbench.stats import significance
from ncrbench.stats.significance import FEWEST_USERS, LEVEL, Estimate, noted
from ncrbench.store.comparisons import Comparison, Result, Verdict
from ncrbench.trials import Cell

OVER_FOLDS, OVER_USERS = "corrected-t", "t-over-users"
BEST, SWEEP, INTERVAL = "best", "sweep", "interval"
LARGEST_RATIO = 1e4  # beyond it the baseline is as good as 0, and a percentage says nothing
UNEVEN_TUNING = "only one of the two was tuned"


def _estimate(results: Results, metric: str, in_groups: bool, cell: Cell) -> Estimate:
    if (values := results.folds(cell, metric)) is None:
        raise Undefined("one of the two lacks folds, because trials failed or the metric is undefined")
    series, mean = results.cells[cell], float(values.mean())
    summed = terms(results.metric(metric), series.pooled, results.average)
    users = significance.over_users(summed) if summed and summed.denominators.any() else None
    if users and users.n < FEWEST_USERS and in_groups:
        raise Undefined(f"the group has under {FEWEST_USERS} users")
    if len(values) > 1:
        if cell.dataset not in results.test_to_train:
            raise Undefined("it is not known how the folds were made")
        folds = significance.over_folds(values, results.test_to_train[cell.dataset])
        return Estimate(mean, folds, users if users and users.n >= FEWEST_USERS else None)
    if not users:
        raise Undefined("there is one fold, and there are no values for each user")
    if users.n < FEWEST_USERS:
        raise Undefined(f"a test on one fold needs {FEWEST_USERS} users")
    of_seeds = next(iter(series.by_seed.get(metric, {}).values()), None)
    return Estimate(mean, users=users, seeds=significance.over_seeds(np.array(of_seeds)) if of_seeds else None)


class Verdicts:
    """Those of one protocol and metric. Each method gives one family, over all datasets."""

    def __init__(self, results: Results, protocol: str, metric: str, in_groups: bool = False) -> None:
        self.results, self.protocol, self.metric = results, protocol, metric
        # An estimate holds a number for each user, and a group's are needed only while that group is tested.
        n_kept = len(results.levels("rating")) * len(results.levels("algorithm")) if in_groups else None
        self._estimate = lru_cache(n_kept)(partial(_estimate, results, metric, in_groups))

    def _models(self) -> list[Cell]:
        datasets = self.results.levels("dataset")
        return [cell for dataset in datasets for cell in self.results.models(dataset, self.protocol, self.metric)]

    def _test(self, factor: str, scope: str, names: tuple[str, str], a: Cell, b: Cell) -> Comparison:
        results = self.results
        n_folds = len(results.cells[b].defined(self.metric)) or len(results.cells[b].values.get(self.metric, ()))
        try:
            result = significance.difference(self._estimate(a), self._estimate(b))
        except Undefined as reason:
            of_a, of_b = results.mean(a, self.metric), results.mean(b, self.metric)
            result = Result(n_folds, estimate=None if of_a is None or of_b is None else of_a - of_b, note=str(reason))
        if {results.is_tuned(a), results.is_tuned(b)} == {True, False}:
            result = noted(result, UNEVEN_TUNING)
        test = OVER_USERS if n_folds == 1 else OVER_FOLDS
        return Comparison(self.protocol, self.metric, factor, scope, test, *names, result, cells=(a, b))

    def _decided(self, row: Comparison, p_holm: float) -> Comparison:
        cells = row.cells
        assert cells is not None
        row = replace(row, p_holm=None if np.isnan(p_holm) else float(p_holm))
        if row.factor == "rating" and not PROTOCOLS[self.protocol].gives_verdicts:
            return row
        if row.p_holm is None or row.result.estimate is None or row.result.largest is None:
            return replace(row, verdict=Verdict.NOT_TESTED)
        if row.p_holm < LEVEL:
            is_better = row.result.estimate * self.results.metric(self.metric).direction > 0
            return replace(row, verdict=Verdict.BETTER if is_better else Verdict.WORSE)
        baseline, bound = abs(self.results.mean(cells[1], self.metric) or 0), None
        if row.result.largest < LARGEST_RATIO * baseline:
            bound = 100 * row.result.largest / baseline
        return replace(row, verdict=Verdict.INCONCLUSIVE, equal_within=bound)

    def _family(self, rows: list[Comparison]) -> list[Comparison]:
        return list(map(self._decided, rows, significance.holm(np.array([row.result.p for row in rows], dtype=float))))

    def against_baseline(self, factor: Factor) -> list[Comparison]:
        """Rating methods for each algorithm, or algorithms under each rating method."""
        results, baseline, rows = self.results, self.results.baseline_level(factor, self.metric), []
        others = results.contenders("algorithm") if factor == "rating" else results.levels("rating")
        for dataset, other, level in product(results.levels("dataset"), others, results.contenders(factor)):
            a = Cell(dataset, self.protocol, *((level, other) if factor == "rating" else (other, level)))
            b = a._replace(**{factor: baseline})
            if a == b or not (results.has(a, self.metric) and results.has(b, self.metric)):
                continue
            if not (results.is_repeat(a) and (factor == "rating" or results.is_repeat(b))):
                rows.append(self._test(factor, f"{dataset}/{other}", (level, baseline), a, b))
        return self._family(rows)

    def against_role(self, role: Role) -> list[Comparison]:
        """Every model against the reference row, or against chance."""
        results, rows = self.results, []
        for a, reference in product(self._models(), results.with_role(role, self.metric)):
            if results.has(b := a._replace(algorithm=reference), self.metric):
                rows.append(self._test(role.value, f"{a.dataset}/{a.rating}", (a.algorithm, reference), a, b))
        return self._family(rows)

    def against_own_baselines(self, factor: str) -> list[Comparison]:
        """Every model against its baseline, as in the main table."""
        results, rows = self.results, []
        for a in self._models():
            if (b := results.baseline_of(a, self.metric)) != a and results.has(b, self.metric):
                rows.append(self._test(factor, a.dataset, (results.model_name(a), results.model_name(b)), a, b))
        return self._family(rows)

    def of_the_best(self) -> list[Comparison]:
        """The best against the runner-up. The data chose the two, so every pair of models counts in the family."""
        results, rows, places, ps = self.results, [], [], [np.empty(0)]
        for dataset in results.levels("dataset"):
            ranking = results.ranking(dataset, self.protocol, self.metric)
            if len(ranking) < 2:
                continue
            names = results.model_name(ranking[0]), results.model_name(ranking[1])
            rows.append(self._test(BEST, dataset, names, *ranking[:2]))
            places.append(sum(map(len, ps)))
            ps.append(self._p_of_all_pairs(ranking))
        return list(map(self._decided, rows, significance.holm(np.concatenate(ps))[places]))

    def of_sweeps(self) -> Iterator[Comparison]:
        """The value of each row of a sweep, with its 95% interval. Nothing is tested."""
        for cell in filter(self.results.is_swept, self._models()):
            with suppress(Undefined):
                result, name = significance.interval(self._estimate(cell)), self.results.model_name(cell)
                yield Comparison(
                    self.protocol, self.metric, SWEEP, cell.dataset, INTERVAL, name, "", result, cells=(cell, cell)
                )

    def _p_of_all_pairs(self, ranking: list[Cell]) -> np.ndarray:
        """That of the first two comes first. A pair that cannot be tested still counts."""
        testable = {}
        for cell in ranking:
            with suppress(Undefined):
                testable[cell] = self._estimate(cell)
        if not (ranking[0] in testable and ranking[1] in testable):
            return np.full(1, np.nan)
        ps = significance.p_of_all_pairs(list(testable.values()))
        return np.append(ps, np.ones(math.comb(len(ranking), 2) - len(ps)))
