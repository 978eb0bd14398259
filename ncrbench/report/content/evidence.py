"""Results with their tests, and the one rule by which several verdicts are summed up."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any, NamedTuple

from ncrbench.protocols import PROTOCOLS
from ncrbench.report.numbers import change
from ncrbench.results.results import Factor, Results
from ncrbench.stats.verdicts import BEST
from ncrbench.store.comparisons import Comparison, Verdict
from ncrbench.trials import Cell

MIXED = "mixed"
MARKS = {Verdict.BETTER: "*", Verdict.WORSE: "†"}


def mark_of(test: Comparison | None) -> str:
    return MARKS.get(test.verdict, "") if test and test.verdict else ""


def entries(results: Results, key: str) -> dict[str, dict[str, Any]]:
    """The config's `datasets`, `ratings` or `algorithms`, by label; none for results from a table."""
    listing = (entry for record in results.records for entry in getattr(record.config, key, []))
    return {entry.get("label") or entry["name"]: entry for entry in listing}


def grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """The names that share each text, from pairs of text and name."""
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for text, name in pairs:
        groups[text][name] = None
    return {text: list(names) for text, names in groups.items()}


class Standing(NamedTuple):
    """How a method compares with the baseline, over some comparisons."""

    word: str  # a verdict, or MIXED
    median: float | None  # of the changes, in percent or points


@dataclass(frozen=True)
class Evidence:
    """What every part of a report is made from."""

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
        whole = (row for row in self.comparisons if row.factor != BEST and not row.group)
        return {(row.metric, row.cells): row for row in whole if row.cells}

    def family(self, protocol: str, metric: str, factor: str) -> list[Comparison]:
        """The tests of differences that Holm's correction takes together."""
        return self._families.get((protocol, metric, factor), [])

    def test_of(self, metric: str, a: Cell, b: Cell) -> Comparison | None:
        return self._by_cells.get((metric, (a, b)))

    @cached_property
    def lead_metrics(self) -> list[str]:
        """Those that the findings speak of: the first metric of each kind, such as the first error."""
        metrics = {name: self.results.metric(name) for name in self.results.metrics}
        first = {metric.kind: name for name, metric in reversed(metrics.items()) if metric.direction}
        names = [name for name in metrics if name in first.values() and self.results.contenders("algorithm", name)]
        return [name for name in names if metrics[name].kind.leads] or names

    @cached_property
    def dataset_noun(self) -> str:
        """What the study's datasets are called. Samples share one scale, so they can be averaged."""
        datasets = self.results.levels("dataset")
        return "sample" if len(datasets) > 1 and len(set(map(self.results.origin, datasets))) == 1 else "dataset"

    def protocols_with(self, metric: str) -> list[str]:
        """The protocols that were run and have the metric, starting with the fairest to a rating method."""
        kind = self.results.metric(metric).kind
        run = [name for name in self.results.levels("protocol") if PROTOCOLS[name].has(kind)]
        return sorted(run, key=lambda name: -PROTOCOLS[name].fairness)

    def verdict_protocols(self, metric: str) -> list[str]:
        return [name for name in self.protocols_with(metric) if PROTOCOLS[name].gives_verdicts]

    def lead_protocol(self, metric: str) -> str:
        """The protocol of the main table: calibrated if rating methods are compared, and else held-out."""
        results, protocols = self.results, self.protocols_with(metric) or self.results.levels("protocol")

        def suits(name: str) -> bool:
            if not PROTOCOLS[name].needs_validation:
                return PROTOCOLS[name].gives_verdicts
            run = {cell.algorithm for cell in results.cells if cell.protocol == name}
            return results.main_factor == "rating" and run >= set(results.contenders("algorithm", metric))

        return next(filter(suits, protocols), protocols[0])

    def title(self, metric: str, protocol: str | None = None) -> str:
        """A metric's title, such as RMSE or calibrated RMSE."""
        protocol, title = protocol or self.lead_protocol(metric), self.results.metric(metric).title
        return f"{protocol} {title}" if PROTOCOLS[protocol].needs_validation else title

    def held_fixed(self, factor: Factor) -> str:
        """Words for a comparison of algorithms in a study that also varies the rating method."""
        return "" if factor == self.results.main_factor else f", with {self.results.baseline['rating']} ratings"

    def means_of(self, row: Comparison) -> list[float | None]:
        """The values of the two models of a comparison, within its group if it has one."""
        if row.group:
            return [self.results.group_mean(cell, row.metric, row.factor, row.group) for cell in row.cells or ()]
        return [self.results.mean(cell, row.metric) for cell in row.cells or ()]

    def change_of(self, row: Comparison) -> float | None:
        """From the second model of a comparison to the first, in percent or points."""
        return change(self.results.metric(row.metric), *self.means_of(row))

    def standing(self, rows: list[Comparison]) -> Standing:
        changes = [amount for amount in map(self.change_of, rows) if amount is not None]
        verdicts = {row.verdict for row in rows}
        word = MIXED if verdicts >= set(MARKS) else next(filter(verdicts.__contains__, Verdict), Verdict.NOT_TESTED)
        return Standing(word, median(changes) if changes else None)

    def subjects(self, protocol: str, metric: str, factor: Factor) -> dict[str, list[Comparison]]:
        """Each method's comparisons with the baseline. The published NCR methods are taken together."""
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
