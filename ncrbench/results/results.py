"""Results by cell, whether they come from a run, from several, or from another tool."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.metrics.catalogue import metric_named
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.tallies import Tallies
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.store.record import AlgorithmFacts, DatasetFacts, GroupValues, RatingFacts, Record
from ncrbench.trials import Cell, Details

Factor = Literal["rating", "algorithm"]
FACTORS: tuple[Factor, ...] = ("rating", "algorithm")


@dataclass
class Series:
    """One cell's folds."""

    values: dict[str, dict[int, float | None]] = field(default_factory=dict)  # by metric, then fold
    reasons: dict[str, str] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)  # by fold
    details: dict[int, Details] = field(default_factory=dict)
    by_seed: dict[str, dict[int, list[float]]] = field(default_factory=dict)  # as `values`, if it has several seeds
    groups: dict[tuple[str, str], dict[int, GroupValues]] = field(default_factory=dict)  # by `by` and metric, then fold
    read_pooled: Callable[[], Tallies] = dict

    @cached_property
    def pooled(self) -> Tallies:
        """Summed over the folds, for every user of the dataset. Empty without the run's private files.

        The tallies within groups have names such as `users/squared/0`, which ends in the group's number.
        """
        return self.read_pooled()

    def defined(self, metric: str) -> dict[int, float]:
        return {fold: value for fold, value in self.values.get(metric, {}).items() if value is not None}


@dataclass
class Results:
    """Read-only once made."""

    name: str
    cells: dict[Cell, Series]
    metrics: list[str]
    baseline: dict[Factor, str]
    ratings: dict[str, RatingFacts]
    algorithms: dict[str, AlgorithmFacts]
    datasets: dict[str, DatasetFacts] = field(default_factory=dict)  # empty for a bare table
    test_to_train: dict[str, float] = field(default_factory=dict)  # the ratio of a fold's sizes, where it is known
    records: list[Record] = field(default_factory=list)
    foreign_metrics: dict[str, Metric] = field(default_factory=dict)
    average: str = "ratings"
    are_samples: bool = False  # of one dataset, as a table may say

    def __post_init__(self) -> None:
        self._levels = {name: list(dict.fromkeys(getattr(cell, name) for cell in self.cells)) for name in Cell._fields}
        self._metrics = {name: self.foreign_metrics.get(name) or metric_named(name) for name in self.metrics}
        folds: dict[tuple[str, str, str], set[int]] = {}
        defined = {(cell, name): series.defined(name) for cell, series in self.cells.items() for name in series.values}
        for (cell, name), values in defined.items():
            folds.setdefault((cell.dataset, cell.protocol, name), set()).update(values)
        self._complete = {
            (cell, name): np.array([values[fold] for fold in sorted(values)])
            for (cell, name), values in defined.items()
            if values and len(values) == len(folds[cell.dataset, cell.protocol, name])
        }
        self._means = {key: float(values.sum() / len(values)) for key, values in self._complete.items()}
        self._rankings: dict[tuple[str, str, str], list[Cell]] = {}

    def metric(self, name: str) -> Metric:
        return self._metrics.get(name) or metric_named(name)

    def levels(self, factor: str) -> list[str]:
        return self._levels[factor]

    def role(self, algorithm: str) -> Role:
        return self.algorithms[algorithm].role

    def with_role(self, role: Role, metric: str | None = None) -> list[str]:
        """The algorithms that have it, and that give a metric."""
        labels = [label for label in self.levels("algorithm") if self.role(label) is role]
        return [
            label for label in labels if not metric or self.metric(metric).kind.needs in self.algorithms[label].gives
        ]

    def contenders(self, factor: str, metric: str | None = None) -> list[str]:
        """The levels that are ranked and tested."""
        return self.with_role(Role.CONTENDER, metric) if factor == "algorithm" else self.levels(factor)

    @property
    def main_factor(self) -> Factor:
        """What is compared first: rating methods if there are several, else algorithms."""
        return "rating" if len(self.levels("rating")) > 1 else "algorithm"

    def baseline_level(self, factor: Factor, metric: str) -> str:
        """An algorithm that lacks the metric gives way to the first that has it."""
        chosen = self.baseline[factor]
        if factor == "rating" or (chosen in self.algorithms and chosen in self.with_role(self.role(chosen), metric)):
            return chosen
        return next(iter(self.contenders(factor, metric)), chosen)

    def baseline_of(self, cell: Cell, metric: str) -> Cell:
        """The same algorithm with the baseline rating method; for one that has it already, the baseline algorithm."""
        if cell.rating != self.baseline["rating"]:
            return cell._replace(rating=self.baseline["rating"])
        return cell._replace(algorithm=self.baseline_level("algorithm", metric))

    def is_repeat(self, cell: Cell) -> bool:
        """Whether it only repeats the baseline rating method's cell, as no rating method changes its algorithm."""
        original = cell._replace(rating=self.baseline["rating"])
        return not self.algorithms[cell.algorithm].uses_ratings and cell != original and original in self.cells

    def has(self, cell: Cell, metric: str) -> bool:
        """Whether the cell was to have the metric, even if its trials failed."""
        if not (series := self.cells.get(cell)):
            return False
        kind = self.metric(metric).kind
        was_due = kind.needs in self.algorithms[cell.algorithm].gives and PROTOCOLS[cell.protocol].has(kind)
        return metric in series.values or (not series.values and was_due)

    def models(self, dataset: str, protocol: str, metric: str) -> list[Cell]:
        """The contenders with each rating method, each model once."""
        cells = (
            Cell(dataset, protocol, rating, algorithm)
            for algorithm in self.contenders("algorithm")
            for rating in self.levels("rating")
        )
        return [cell for cell in cells if self.has(cell, metric) and not self.is_repeat(cell)]

    def ranking(self, dataset: str, protocol: str, metric: str) -> list[Cell]:
        """The models that have every fold, from the best. To pick among a sweep's rows would be tuning on test data."""
        if (place := (dataset, protocol, metric)) not in self._rankings:
            complete = [
                cell for cell in self.models(*place) if (cell, metric) in self._means and not self.is_swept(cell)
            ]
            direction = self.metric(metric).direction
            self._rankings[place] = sorted(complete, key=lambda cell: -direction * self._means[cell, metric])
        return self._rankings[place]

    def is_swept(self, cell: Cell) -> bool:
        algorithm = self.algorithms[cell.algorithm]
        return bool(algorithm.sweep or (algorithm.uses_ratings and self.ratings[cell.rating].sweep))

    def model_name(self, cell: Cell) -> str:
        has_rating = self.main_factor == "rating" and self.algorithms[cell.algorithm].uses_ratings
        return f"{cell.algorithm} / {cell.rating}" if has_rating else cell.algorithm

    def is_tuned(self, cell: Cell) -> bool | None:
        """None where that is not known, or means nothing."""
        facts = self.algorithms[cell.algorithm]
        if facts.role is not Role.CONTENDER or facts.is_tuned is None:
            return None
        return facts.is_tuned or bool(facts.uses_ratings and self.ratings[cell.rating].choices)

    def folds(self, cell: Cell, metric: str) -> Floats | None:
        """A cell's values by fold; None unless it has every fold that any cell beside it has."""
        return self._complete.get((cell, metric))

    def mean(self, cell: Cell, metric: str) -> float | None:
        return self._means.get((cell, metric))

    def group_mean(self, cell: Cell, metric: str, by: str, group: str) -> float | None:
        """Over the folds in which the group has a value."""
        at = self.datasets[cell.dataset].groups[by].index(group)
        folds = self.cells[cell].groups.get((by, metric), {}).values() if (cell, metric) in self._means else ()
        values = [value for one in folds if (value := one.values[at]) is not None]
        return sum(values) / len(values) if values else None

    def fold_details(self, dataset: str) -> list[Details]:
        """For each of a dataset's folds, those of some trial, for the facts on which all agree."""
        found: dict[int, Details] = {}
        for cell, series in self.cells.items():
            if cell.dataset == dataset:
                found |= {fold: one for fold, one in series.details.items() if fold not in found or one.n_ranked}
        return list(found.values())

    def origin(self, dataset: str) -> str:
        """What it is a sample of; or itself."""
        facts = self.datasets.get(dataset)
        return facts.sample_of.name if facts and facts.sample_of else self.name if self.are_samples else dataset

    def rows(self) -> Iterator[tuple[str, str, str, str, int, str, float | None]]:
        """The rows of `results.csv`."""
        for cell, series in self.cells.items():
            for fold in sorted({fold for values in series.values.values() for fold in values}):
                for metric, values in series.values.items():
                    if fold in values:
                        yield *cell, fold, metric, values[fold]

    def seed_rows(self) -> Iterator[tuple[Any, ...]]:
        """The rows of `seeds.csv`. A model that was fitted once has seed 0 alone."""
        for *place, fold, metric, value in self.rows():
            values = self.cells[Cell(*place)].by_seed.get(metric, {}).get(fold, [value])
            yield from ((*place, fold, metric, one, seed) for seed, one in enumerate(values))

    def group_rows(self) -> Iterator[tuple[Any, ...]]:
        """The rows of `groups.csv`. A group has none in a fold that tests none of its users."""
        for cell, series in self.cells.items():
            for (by, metric), folds in series.groups.items():
                names = self.datasets[cell.dataset].groups[by]
                for fold, (values, sizes) in folds.items():
                    for at, value in enumerate(values):
                        if value is not None:
                            yield *cell, fold, metric, value, by, names[at], sizes[at] if sizes else None
