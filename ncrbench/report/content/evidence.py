"""Results with their tests, and the one rule by which several verdicts are summed up."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

from ncrbench.protocols import PROTOCOLS
from ncrbench.report.numbers import change
from ncrbench.results.results import Factor, Results
from ncrbench.stats.verdicts import BEST, UNEVEN_TUNING
from ncrbench.store.comparisons import Comparison, Verdict
from ncrbench.trials import Cell

MIXED = "mixed"
MARKS = {Verdict.BETTER: "*", Verdict.WORSE: "†"}


@dataclass(frozen=True)
class Standing:
    """How a method stands to the baseline, over some comparisons. Errors of different datasets are never pooled."""

    counts: Counter[Verdict]
    by_dataset: dict[str, float]  # the mean of each one's relative changes
    median: float | None  # of the cells' changes
    equal_within: float | None  # the widest bound
    is_unevenly_tuned: bool

    @property
    def word(self) -> str:
        if self.counts[Verdict.BETTER] and self.counts[Verdict.WORSE]:
            return MIXED
        return next(verdict for verdict in Verdict if self.counts[verdict] or verdict is Verdict.NOT_TESTED)


@dataclass(frozen=True)
class Evidence:
    results: Results
    comparisons: list[Comparison]

    @cached_property
    def _families(self) -> dict[tuple[str, str, str], list[Comparison]]:
        families = defaultdict(list)
        for row in self.comparisons:
            if row.cells:
                families[row.protocol, row.metric, row.factor].append(row)
        return families

    @cached_property
    def _by_cells(self) -> dict[tuple[str, tuple[Cell, Cell]], Comparison]:
        return {(row.metric, row.cells): row for row in self.comparisons if row.cells and row.factor != BEST}

    def family(self, protocol: str, metric: str, factor: str) -> list[Comparison]:
        """The tests of differences."""
        return self._families.get((protocol, metric, factor), [])

    def test_of(self, metric: str, a: Cell, b: Cell) -> Comparison | None:
        return self._by_cells.get((metric, (a, b)))

    @cached_property
    def lead_metrics(self) -> list[str]:
        """The first metric of each kind that leads."""
        first = {
            self.results.metric(name).kind: name
            for name in reversed(self.results.metrics)
            if self.results.metric(name).direction
        }
        names = [
            name
            for name in self.results.metrics
            if name in first.values() and self.results.contenders("algorithm", name)
        ]
        return [name for name in names if self.results.metric(name).kind.leads] or names

    def protocols_with(self, metric: str) -> list[str]:
        """Those that were run and have the metric, from the fairest to a rating method."""
        run = [
            name for name in self.results.levels("protocol") if PROTOCOLS[name].has(self.results.metric(metric).kind)
        ]
        return sorted(run, key=lambda name: -PROTOCOLS[name].fairness)

    def lead_protocol(self, metric: str) -> str:
        """The one under which all models stand side by side. Algorithms alone need no second fit to be fair."""
        results, protocols = self.results, self.protocols_with(metric) or self.results.levels("protocol")

        def suits(name: str) -> bool:
            if not PROTOCOLS[name].needs_validation:
                return PROTOCOLS[name].gives_verdicts
            run = {cell.algorithm for cell in results.cells if cell.protocol == name}
            return results.main_factor == "rating" and run >= set(results.contenders("algorithm", metric))

        return next(filter(suits, protocols), protocols[0])

    def title(self, metric: str, protocol: str | None = None) -> str:
        """A metric's, which says if it was calibrated."""
        protocol, title = protocol or self.lead_protocol(metric), self.results.metric(metric).title
        return f"{protocol} {title}" if PROTOCOLS[protocol].needs_validation else title

    def change_of(self, row: Comparison) -> float | None:
        assert row.cells is not None
        return change(self.results.metric(row.metric), *(self.results.mean(cell, row.metric) for cell in row.cells))

    def standing(self, rows: list[Comparison]) -> Standing:
        changes = defaultdict(list)
        for row in rows:
            if row.cells and (amount := self.change_of(row)) is not None:
                changes[row.cells[0].dataset].append(amount)
        bounds = [row.equal_within for row in rows if row.verdict is Verdict.INCONCLUSIVE]
        return Standing(
            Counter(row.verdict for row in rows if row.verdict),
            {dataset: fmean(amounts) for dataset, amounts in changes.items()},
            median(amount for amounts in changes.values() for amount in amounts) if changes else None,
            None if None in bounds else max(filter(None, bounds), default=0.0),
            any(UNEVEN_TUNING in row.result.note for row in rows),
        )

    def subjects(self, protocol: str, metric: str, factor: Factor) -> dict[str, list[Comparison]]:
        """Each method's comparisons with the baseline. Only a family's published methods share a subject."""
        results, rows = self.results, self.family(protocol, metric, factor)
        if factor == "algorithm":
            rows = [row for row in rows if row.cells and row.cells[0].rating == results.baseline["rating"]]
        labels = dict.fromkeys(row.a for row in rows)
        families = {label: results.ratings[label].family if factor == "rating" else "" for label in labels}
        sizes, subjects = Counter(families.values()), defaultdict(list)
        for row in rows:
            family = families[row.a]
            subjects[family if family and sizes[family] > 1 and family not in labels else row.a].append(row)
        return subjects
