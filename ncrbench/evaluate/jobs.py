"""What a worker is asked to do. Importing this does not load numba."""

from dataclasses import dataclass

from ncrbench.config.methods import LIST_ROWS, AlgorithmSpec, RatingSpec
from ncrbench.config.metrics import metric_named
from ncrbench.config.study import Study
from ncrbench.models.catalogue import Catalogue, Recipe
from ncrbench.trials import Outcome, Trial

Finished = list[tuple[Trial, Outcome]]


@dataclass(frozen=True)
class Setup:
    """All that a run's jobs have in common."""

    study: Study
    catalogue: Catalogue
    save_predictions: bool = False

    def saves_predictions_of(self, row: "Row") -> bool:
        return self.save_predictions and not row.is_list


@dataclass(frozen=True)
class Row:
    """A row of the tables: an algorithm, one of its diagnostics, or a reference."""

    label: str
    spec: AlgorithmSpec | None = None
    diagnostic: str | None = None

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.spec.name, self.spec.params) if self.spec else Recipe(self.label, {})

    @property
    def is_list(self) -> bool:
        """Whether it only orders items, whatever the rating method, and estimates no rating."""
        return self.label in LIST_ROWS

    def metrics(self, study: Study) -> list[str]:
        if self.spec and not self.diagnostic:
            return study.metrics
        families = ("list", "test-list") if self.is_list else ("error", "order")
        return [
            name for name in study.metrics if metric_named(name).family in families + ("coverage",) * bool(self.spec)
        ]


@dataclass(frozen=True)
class Job:
    """One fold, one fitted rating method and one fit of a model, with every trial that they answer."""

    dataset: str
    fold: int
    rating: RatingSpec
    fitted_on_all: bool
    rows: list[tuple[Row, list[Trial]]]

    @property
    def lead(self) -> Row:
        """The row that says what kind of fit this is. Any others share it."""
        return self.rows[0][0]

    @property
    def trials(self) -> list[Trial]:
        return [trial for _, trials in self.rows for trial in trials]

    def needs_own_process(self, catalogue: Catalogue) -> bool:
        """Other people's code holds the GIL, uses global state, and may crash."""
        return self.rating.is_plugin or not catalogue.is_ours(self.lead.recipe.name)

    def failed(self, error: str) -> Finished:
        return [(trial, Outcome(error=error)) for trial in self.trials]
