"""Which tests a set of results gets: the rows of `stats.csv`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.stats import significance
from ncrbench.stats.results import FACTORS, Cell, Results
from ncrbench.stats.significance import Result
from ncrbench.tallies import by_user, terms

ACROSS, PAPER_BLOCKS = "all", "paper-blocks"
_INCOMPLETE = "it lacks folds that the others have, because trials failed or the metric is undefined"


@dataclass(frozen=True)
class Comparison:
    """`a` against `b`; a difference is a − b. In a verdict, `b` is the baseline."""

    protocol: str
    metric: str
    factor: str
    scope: str
    test: str
    a: str
    b: str
    result: Result
    p_holm: float | None = None
    cells: tuple[Cell, Cell] | None = None  # of a and b, for the tests that give a verdict


def verdict(result: Result, direction: int) -> str:
    if result.ci_low is None or result.ci_high is None or result.ci_low <= 0 <= result.ci_high:
        return "inconclusive"
    return "better" if (result.ci_low > 0) == (direction > 0) else "worse"


def difference(results: Results, a: Cell, b: Cell, metric: str) -> tuple[str, Result]:
    """The test that a verdict rests on, and its result: over the folds or, with one fold, over the users."""
    of_a, of_b = results.folds(a, metric), results.folds(b, metric)
    if of_a is None or of_b is None:
        return "corrected-t", Result(0, note=f"not tested: one of the two {_INCOMPLETE.removeprefix('it ')}")
    if len(of_a) > 1:
        sizes = [(one["n_test"], one["n_train"]) for one in results.cells[b].details.values()]
        ratio = float(np.divide(*np.sum(sizes, axis=0))) if sizes else 1 / (len(of_a) - 1)
        return "corrected-t", significance.corrected_t(of_a, of_b, ratio)
    by_users = [terms(results.metric(metric), results.cells[cell].pooled, results.average) for cell in (a, b)]
    if by_users[0] is None or by_users[1] is None:
        return "bootstrap", Result(
            1, estimate=float(of_a[0] - of_b[0]), note="one fold, and no per-user values to resample"
        )
    return "bootstrap", significance.bootstrap(by_users[0], by_users[1], results.seed)


@dataclass(frozen=True)
class _Family:
    """The comparisons of one protocol, metric and factor."""

    results: Results
    protocol: str
    metric: str
    factor: str

    def cell(self, dataset: str, level: str, other: str) -> Cell:
        return Cell(dataset, self.protocol, *((level, other) if self.factor == "rating" else (other, level)))

    @property
    def others(self) -> list[str]:
        return self.results.contenders("algorithm") if self.factor == "rating" else [self.results.baseline["rating"]]

    def row(self, scope: str, test: str, result: Result, a: str = "", b: str = "") -> Comparison:
        return Comparison(self.protocol, self.metric, self.factor, scope, test, a, b, result)

    def within(self, dataset: str, other: str) -> Iterator[Comparison]:
        results, scope, baseline = self.results, f"{dataset}/{other}", self.results.baseline[self.factor]
        cells = {level: self.cell(dataset, level, other) for level in results.contenders(self.factor)}
        cells = {level: cell for level, cell in cells.items() if cell in results.cells}
        if len(cells) < 2:
            return
        if baseline in cells:
            rows = []
            for level, cell in cells.items():
                if level != baseline:
                    test, result = difference(results, cell, cells[baseline], self.metric)
                    rows.append(replace(self.row(scope, test, result, level, baseline), cells=(cell, cells[baseline])))
            yield from _corrected(rows)
        complete = [level for level, cell in cells.items() if results.folds(cell, self.metric) is not None]
        values = {level: by_user(results.metric(self.metric), results.cells[cells[level]].pooled) for level in complete}
        users = {level: found for level, found in values.items() if found is not None}
        if len(users) < 2:
            cause = "fewer than two have every fold" if len(complete) < 2 else "there are no per-user values"
            yield self.row(scope, "friedman", Result(0, note=f"not tested: {cause}"))
            return
        table = np.column_stack(list(users.values()))
        table = table[np.isfinite(table).all(axis=1)]
        yield self.row(
            scope, "friedman", _without(significance.friedman(table), [one for one in cells if one not in users])
        )
        yield from _corrected([
            self.row(scope, "wilcoxon", significance.wilcoxon(a_values, b_values), a, b)
            for (b, b_values), (a, a_values) in combinations(zip(users, table.T.copy(), strict=True), 2)
        ])  # fmt: skip

    def means(self, levels: list[str]) -> Floats:
        """Datasets × levels of the other factor × these levels, NaN where a cell is incomplete."""
        datasets = self.results.levels("dataset")
        cells = product(datasets, self.others, levels)
        means = [self.results.mean(self.cell(dataset, level, other), self.metric) for dataset, other, level in cells]
        return np.array(means, dtype=float).reshape(len(datasets), len(self.others), len(levels))

    def comparable(self) -> tuple[list[str], list[str]]:
        """The levels that were run at all under this protocol, and those of them that have every cell."""
        levels = self.results.contenders(self.factor)
        present = np.isfinite(self.means(levels))
        run = [level for at, level in enumerate(levels) if present[..., at].any()]
        return run, [
            level
            for at, level in enumerate(levels)
            if present[..., at].any() and (present[..., at] == present.any(axis=2)).all()
        ]

    def across(self) -> Iterator[Comparison]:
        run, whole = self.comparable()
        if len(run) < 2:
            return
        metric = self.results.metric(self.metric)
        if len(self.results.levels("dataset")) == 1:
            yield self.row(ACROSS, "friedman", Result(1, note="a test across datasets needs at least two of them"))
        else:
            table = _dataset_blocks(self.means(whole))
            yield self.row(
                ACROSS, "friedman", _without(significance.friedman(table), [one for one in run if one not in whole])
            )
            if table.size and len(whole) > 1:
                for level, rank in zip(whole, significance.ranks(-metric.direction * table).mean(axis=0), strict=True):
                    yield self.row(ACROSS, "mean-rank", Result(len(table), estimate=float(rank)), level)
            yield from _corrected([self._across_pair(a, b) for b, a in combinations(run, 2)])
        if self.factor == "rating" and self.protocol == "paper" and len(whole) > 1:
            yield self.row(PAPER_BLOCKS, "friedman", paper_friedman(self.means(whole)))

    def _across_pair(self, a: str, b: str) -> Comparison:
        is_error = self.results.metric(self.metric).family == "error"
        return self.row(ACROSS, "wilcoxon", wilcoxon_across(_dataset_blocks(self.means([a, b])), is_error), a, b)


def wilcoxon_across(blocks: Floats, is_error: bool) -> Result:
    """Errors enter as logarithms, because datasets differ in scale."""
    if not len(blocks):
        return Result(0, note="not tested: the two have no complete dataset in common")
    return significance.wilcoxon(*(np.log(np.maximum(blocks, 1e-300)) if is_error else blocks).T)


def paper_friedman(means: Floats) -> Result:
    table = means.reshape(-1, means.shape[-1])
    result = significance.friedman(table[np.isfinite(table).all(axis=1)])
    return _noted(result, "its blocks are not independent, so it supports no verdict")


def _dataset_blocks(means: Floats) -> Floats:
    """A block for each dataset: the mean over the cells that all the levels have."""
    shared = np.asarray(np.isfinite(means).all(axis=2))
    blocks = [block[kept].mean(axis=0) for block, kept in zip(means, shared, strict=True) if kept.any()]
    return np.array(blocks).reshape(len(blocks), means.shape[2])


def _noted(result: Result, note: str) -> Result:
    return replace(result, note="; ".join(filter(None, [result.note, note])))


def _without(result: Result, levels: list[str]) -> Result:
    return _noted(result, f"leaves out {', '.join(levels)}, for lack of some results") if levels else result


def _corrected(rows: list[Comparison]) -> list[Comparison]:
    corrected = significance.holm([row.result.p for row in rows])
    n_tested = sum(p is not None for p in corrected)

    def with_holm(row: Comparison, p: float | None) -> Comparison:
        least = 2 * 0.5**row.result.n
        if row.test == "wilcoxon" and p is not None and least <= significance.LEVEL < n_tested * least:
            note = (
                f"with {row.result.n} blocks and {n_tested} pairs, p cannot reach "
                f"{significance.LEVEL} once it is corrected"
            )
            row = replace(row, result=_noted(row.result, note))
        return replace(row, p_holm=p)

    return list(map(with_holm, rows, corrected))


def compare(results: Results) -> list[Comparison]:
    rows: list[Comparison] = []
    for protocol, metric, factor in product(results.levels("protocol"), results.metrics, FACTORS):
        if results.metric(metric).direction:
            family = _Family(results, protocol, metric, factor)
            for dataset, other in product(results.levels("dataset"), family.others):
                rows += family.within(dataset, other)
            rows += family.across()
    caveat = "a reproduction, not evidence: under this protocol each rating method has its own target"
    return [
        replace(row, result=_noted(row.result, caveat)) if (row.protocol, row.factor) == ("paper", "rating") else row
        for row in rows
    ]
