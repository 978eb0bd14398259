"""Results by cell, whether they come from a run, from several, or from another tool."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.config.methods import REFERENCE_ROWS
from ncrbench.config.metrics import Metric, metric_named
from ncrbench.tallies import Tallies

FACTORS = ("rating", "algorithm")


class Cell(NamedTuple):
    dataset: str
    protocol: str
    rating: str
    algorithm: str


@dataclass
class Series:
    """One cell's folds."""

    values: dict[str, dict[int, float | None]] = field(default_factory=dict)  # by metric, then fold
    reasons: dict[str, str] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)  # by fold
    details: dict[int, dict[str, Any]] = field(default_factory=dict)
    pooled: Tallies = field(default_factory=dict)  # summed over the folds, for every user of the dataset

    def defined(self, metric: str) -> dict[int, float]:
        return {fold: value for fold, value in self.values.get(metric, {}).items() if value is not None}


@dataclass
class Results:
    """Read-only once made."""

    name: str
    cells: dict[Cell, Series]
    baseline: dict[str, str]
    datasets: dict[str, dict[str, Any]] = field(default_factory=dict)  # summaries; empty for a bare table
    records: list[dict[str, Any]] = field(default_factory=list)  # each run's run.json
    diagnostics: list[str] = field(default_factory=list)
    foreign_metrics: dict[str, Metric] = field(default_factory=dict)
    seed: int = 42
    average: str = "ratings"

    def __post_init__(self) -> None:
        self._levels = {name: list(dict.fromkeys(getattr(cell, name) for cell in self.cells)) for name in Cell._fields}
        self.metrics = list(dict.fromkeys(metric for series in self.cells.values() for metric in series.values))
        self._folds: dict[tuple[str, str, str], set[int]] = {}
        for cell, series in self.cells.items():
            for metric in series.values:
                self._folds.setdefault((cell.dataset, cell.protocol, metric), set()).update(series.defined(metric))

    def metric(self, name: str) -> Metric:
        return self.foreign_metrics.get(name) or metric_named(name)

    def levels(self, factor: str) -> list[str]:
        return self._levels[factor]

    def is_reference(self, algorithm: str) -> bool:
        return algorithm in REFERENCE_ROWS or algorithm in self.diagnostics

    def contenders(self, factor: str) -> list[str]:
        """The levels that are ranked and tested: all but the reference rows."""
        return [level for level in self.levels(factor) if factor != "algorithm" or not self.is_reference(level)]

    def folds(self, cell: Cell, metric: str) -> Floats | None:
        """A cell's values by fold; None unless it has every fold that any cell beside it has."""
        found = self.cells[cell].defined(metric) if cell in self.cells else {}
        if not found or set(found) != self._folds[cell.dataset, cell.protocol, metric]:
            return None
        return np.array([found[fold] for fold in sorted(found)])

    def mean(self, cell: Cell, metric: str) -> float | None:
        values = self.folds(cell, metric)
        return None if values is None else float(values.sum() / len(values))

    def detail(self, dataset: str, name: str) -> list[Any]:
        """A fact about each of a dataset's folds, such as its size, on which all trials agree."""
        cells = (series for cell, series in self.cells.items() if cell.dataset == dataset)
        return list(
            {fold: one[name] for series in cells for fold, one in series.details.items() if name in one}.values()
        )

    def specs(self, key: str) -> dict[str, dict[str, Any]]:
        """The config's entries under `ratings` or `algorithms`, by label."""
        return {spec["label"]: spec for record in self.records for spec in record["config"][key]}

    def rows(self) -> Iterator[tuple[str, str, str, str, int, str, float | None]]:
        """The rows of `results.csv`."""
        for cell, series in self.cells.items():
            for fold in sorted({fold for values in series.values.values() for fold in values}):
                for metric, values in series.values.items():
                    if fold in values:
                        yield *cell, fold, metric, values[fold]
