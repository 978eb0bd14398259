"""Friedman's and Wilcoxon's tests: over the users of a dataset, and across datasets. They give no verdict."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.metrics.tallies import by_user
from ncrbench.protocols import PROTOCOLS
from ncrbench.results.results import Factor, Results
from ncrbench.stats import significance
from ncrbench.stats.significance import LEVEL, noted
from ncrbench.store.comparisons import Comparison, Result
from ncrbench.trials import Cell

ACROSS, PAPER_BLOCKS = "all", "paper-blocks"
FRIEDMAN, WILCOXON, MEAN_RANK = "friedman", "wilcoxon", "mean-rank"


@dataclass(frozen=True)
class RankTests:
    """Those of one protocol, metric and factor."""

    results: Results
    protocol: str
    metric: str
    factor: Factor

    def _cell(self, dataset: str, level: str, other: str) -> Cell:
        return Cell(dataset, self.protocol, *((level, other) if self.factor == "rating" else (other, level)))

    @property
    def _others(self) -> list[str]:
        if self.factor == "algorithm":
            return [self.results.baseline["rating"]]
        models = self.results.contenders("algorithm", self.metric)
        return [label for label in models if self.results.algorithms[label].uses_ratings]

    def _row(self, scope: str, test: str, result: Result, a: str = "", b: str = "") -> Comparison:
        return Comparison(self.protocol, self.metric, self.factor, scope, test, a, b, result)

    def _friedman(self, table: Floats, labels: list[str], all_labels: list[str]) -> Result:
        result = significance.friedman(-self.results.metric(self.metric).direction * table, labels)
        lacking = [label for label in all_labels if label not in labels]
        return noted(result, f"leaves out {', '.join(lacking)}, for lack of some results") if lacking else result

    def all(self) -> Iterator[Comparison]:
        for dataset, other in product(self.results.levels("dataset"), self._others):
            yield from self._within(dataset, other)
        yield from self._across()

    def _within(self, dataset: str, other: str) -> Iterator[Comparison]:
        results, scope = self.results, f"{dataset}/{other}"
        cells = {level: self._cell(dataset, level, other) for level in results.contenders(self.factor)}
        cells = {level: cell for level, cell in cells.items() if results.has(cell, self.metric)}
        if len(cells) < 2:
            return
        complete = [level for level, cell in cells.items() if results.folds(cell, self.metric) is not None]
        values = {level: by_user(results.metric(self.metric), results.cells[cells[level]].pooled) for level in complete}
        users = {level: found for level, found in values.items() if found is not None}
        if len(users) < 2:
            cause = "fewer than two have every fold" if len(complete) < 2 else "there are no values for each user"
            yield self._row(scope, FRIEDMAN, Result(0, note=cause))
            return
        table = np.array(list(users.values()))
        table = table[:, np.isfinite(table).all(axis=0)]
        yield self._row(scope, FRIEDMAN, self._friedman(table.T, list(users), list(cells)))
        pairs = combinations(zip(users, np.ascontiguousarray(table), strict=True), 2)
        yield from _corrected(
            [self._row(scope, WILCOXON, significance.wilcoxon(of_a, of_b), a, b) for (b, of_b), (a, of_a) in pairs]
        )

    def _means(self, levels: list[str]) -> Floats:
        """Datasets × levels of the other factor × these levels, NaN where a cell is incomplete."""
        datasets, others = self.results.levels("dataset"), self._others
        cells = (self._cell(dataset, level, other) for dataset, other, level in product(datasets, others, levels))
        means = np.array([self.results.mean(cell, self.metric) for cell in cells], dtype=float)
        return means.reshape(len(datasets), len(others), len(levels))

    def _across(self) -> Iterator[Comparison]:
        levels = self.results.contenders(self.factor)
        present = np.isfinite(self._means(levels))
        run = {level: present[..., at] for at, level in enumerate(levels) if present[..., at].any()}
        whole = [level for level, cells in run.items() if (cells == present.any(axis=2)).all()]
        if len(run) < 2:
            return
        if len(self.results.levels("dataset")) == 1:
            yield self._row(ACROSS, FRIEDMAN, Result(1, note="a test across datasets needs at least two of them"))
        else:
            result = self._friedman(_dataset_blocks(self._means(whole)), whole, list(run))
            yield self._row(ACROSS, FRIEDMAN, result)
            for level, rank in result.mean_ranks.items() if len(whole) > 1 else ():
                yield self._row(ACROSS, MEAN_RANK, Result(result.n, estimate=rank), level)
            yield from _corrected([self._across_pair(a, b) for b, a in combinations(run, 2)])
        if self.factor == "rating" and PROTOCOLS[self.protocol].fits_on_all and len(whole) > 1:
            yield self._row(PAPER_BLOCKS, FRIEDMAN, paper_friedman(self._means(whole)))

    def _across_pair(self, a: str, b: str) -> Comparison:
        has_units = self.results.metric(self.metric).kind.has_units
        return self._row(ACROSS, WILCOXON, wilcoxon_across(_dataset_blocks(self._means([a, b])), has_units), a, b)


def wilcoxon_across(blocks: Floats, has_units: bool) -> Result:
    """Errors enter as logarithms, because datasets differ in scale."""
    if not len(blocks):
        return Result(0, note="the two have no complete dataset in common")
    return significance.wilcoxon(*(np.log(np.maximum(blocks, 1e-300)) if has_units else blocks).T)


def paper_friedman(means: Floats) -> Result:
    table = means.reshape(-1, means.shape[-1])
    result = significance.friedman(table[np.isfinite(table).all(axis=1)])
    return noted(result, "its blocks are not independent, so it supports no verdict")


def _dataset_blocks(means: Floats) -> Floats:
    """A block for each dataset: the mean over the cells that all the levels have."""
    shared = np.asarray(np.isfinite(means).all(axis=2))
    blocks = [block[kept].mean(axis=0) for block, kept in zip(means, shared, strict=True) if kept.any() and block.size]
    return np.array(blocks).reshape(len(blocks), means.shape[2])


def _corrected(rows: list[Comparison]) -> Iterator[Comparison]:
    corrected = significance.holm(np.array([row.result.p for row in rows], dtype=float))
    n_tested = np.count_nonzero(np.isfinite(corrected))
    for row, p in zip(rows, corrected.tolist(), strict=True):
        least = 2 * 0.5**row.result.n
        if np.isfinite(p) and least <= LEVEL < n_tested * least:
            note = f"with {row.result.n} blocks and {n_tested} pairs, p cannot reach {LEVEL} once it is corrected"
            row = replace(row, result=noted(row.result, note))
        yield replace(row, p_holm=p if np.isfinite(p) else None)
