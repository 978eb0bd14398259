"""What a worker is asked to do. Importing this does not load numba."""

from dataclasses import dataclass
from typing import NamedTuple

from ncrbench.common.errors import Failure
from ncrbench.config.study import Rules
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.rows import AlgorithmRow, Pairing, Recipe, sharing
from ncrbench.metrics.catalogue import list_length, need_pairs
from ncrbench.models.algorithm import Shape
from ncrbench.protocols import PROTOCOLS
from ncrbench.trials import Outcome, Trial

Finished = list[tuple[Trial, Outcome | Failure]]
_FOR_ANSWERS, _FOR_MODELS, _FOR_RATINGS = 150e6, 400e6, 600e6  # bytes, in one shared fit
BYTES_A_RATING_METHOD = 40  # for each rating


@dataclass(frozen=True)
class Setup:
    """All that a run's jobs have in common."""

    rules: Rules
    metrics: list[str]
    save_predictions: bool = False

    def metrics_of(self, row: AlgorithmRow, trial: Trial) -> list[str]:
        return row.metrics(self.metrics, PROTOCOLS[trial.cell.protocol])

    def saves_predictions_of(self, row: AlgorithmRow) -> bool:
        return self.save_predictions and row.algorithm.gives_ratings

    def answer_bytes(self, dataset: Dataset, metrics: list[str], with_pairs: bool = True) -> float:
        """What one variant's predictions and lists take, at most."""
        ranked, n_users = self.rules.top_n.users, dataset.ratings.n_users
        n_ranked = n_users if ranked == "all" else min(ranked, n_users)
        of_pairs = 12 * len(dataset.whole) if with_pairs or need_pairs(metrics) else 0
        return of_pairs + n_ranked * (40 * list_length(metrics) + 200)

    def candidate_bytes(self, dataset: Dataset, pairing: Pairing) -> float:
        """The same for a tuning candidate, which is asked for one metric and nothing else."""
        return self.answer_bytes(dataset, [pairing.tuning_metric(self.metrics)], with_pairs=False)

    def sharing(self, recipes: list[Recipe], dataset: Dataset, answer_bytes: float) -> list[list[int]]:
        """The groups that share a fit, each small enough to bound its memory."""
        of_answer, shape = min(answer_bytes / _FOR_ANSWERS, 1 / 4), shape_of(dataset)
        loads = [of_answer + one.algorithm.memory(one.params, shape).own / _FOR_MODELS for one in recipes]
        return sharing(recipes, loads, most_ratings(dataset))


def shape_of(dataset: Dataset) -> Shape:
    return Shape(dataset.whole.n_users, dataset.whole.n_items, len(dataset.whole))


def most_ratings(dataset: Dataset) -> int:
    """How many rating methods' values may be held at a time."""
    return min(max(int(_FOR_RATINGS / (BYTES_A_RATING_METHOD * len(dataset.whole))), 1), 16)


class Task(NamedTuple):
    """One model, and the trials that it answers: one for each protocol that trains it alike."""

    pairing: Pairing
    trials: list[Trial]


@dataclass(frozen=True)
class Job:
    """One fold and one fit. Several tasks are variants that share it."""

    dataset: str
    fold: int
    tasks: list[Task]

    @property
    def lead(self) -> Pairing:
        return self.tasks[0].pairing

    @property
    def trials(self) -> list[Trial]:
        return [trial for task in self.tasks for trial in task.trials]

    def failed(self, failure: Failure | str) -> Finished:
        failure = Failure(failure, failure) if isinstance(failure, str) else failure
        return [(trial, failure) for trial in self.trials]
