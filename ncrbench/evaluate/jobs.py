"""What a worker is asked to do. Importing this does not load numba."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from ncrbench.common.errors import Failure
from ncrbench.config.study import Rules
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.recipes import Recipe
from ncrbench.metrics.groups import Grouping
from ncrbench.metrics.metric import ERROR, Metric, list_length, need_pairs
from ncrbench.models.algorithm import LISTED_AT_ONCE, Shape
from ncrbench.protocols import PROTOCOLS
from ncrbench.splitters.folds import PartSizes
from ncrbench.trials import Cell, Outcome

Finished = dict[str, list[Outcome] | Failure]
"""By the trials' keys, with an outcome for each seed."""

_FOR_ANSWERS, _FOR_MODELS = 150e6, 400e6  # bytes, in one shared fit
_MOST_KEPT_VALUES = 15_000_000
_FEWEST_SAVED = 6  # fits; with fewer, screening does not make up for fitting the best candidates again


class Trial(NamedTuple):
    cell: Cell
    fold: int
    key: str  # the hash of its `TrialSpec`; trials that must agree share one
    recipe: Recipe


@dataclass(frozen=True)
class Job:
    """The trials that one fit answers, on one fold."""

    dataset: str
    fold: int
    trials: dict[Recipe, list[Trial]]  # several recipes are variants of the fit; each has a trial for a protocol

    @property
    def lead(self) -> Recipe:
        return next(iter(self.trials))

    def needs_validation(self, recipe: Recipe) -> bool:
        return any(PROTOCOLS[trial.cell.protocol].needs_validation for trial in self.trials[recipe])

    def failed(self, failure: Failure | str) -> Finished:
        failure = Failure(failure, failure) if isinstance(failure, str) else failure
        return {trial.key: failure for trials in self.trials.values() for trial in trials}


@dataclass(frozen=True)
class Setup:
    """All that a run's jobs have in common."""

    rules: Rules
    metrics: list[Metric]
    save_predictions: bool = False
    item_groups: dict[str, Grouping] = field(default_factory=dict)  # by dataset

    def metrics_of(self, trial: Trial) -> list[Metric]:
        return trial.recipe.algorithm.metrics(self.metrics, PROTOCOLS[trial.cell.protocol])

    def metrics_of_job(self, job: Job) -> list[Metric]:
        trials = (trial for trials in job.trials.values() for trial in trials)
        return list({metric for trial in trials for metric in self.metrics_of(trial)})

    def saves_predictions_of(self, recipe: Recipe) -> bool:
        """A model's estimates, or a ranker's lists. The reference lists are not worth keeping."""
        declared = recipe.algorithm.declared
        if declared.gives_ratings:  # a user's metric of the estimates is computed from these
            return self.save_predictions or any(metric.plugin and not metric.needs_lists for metric in self.metrics)
        return self.save_predictions and list_length(self.metrics) > 0 and not declared.is_reference

    @property
    def has_user_metrics(self) -> bool:
        """If so, every seed's predictions are saved, and not only the first's."""
        return any(metric.plugin for metric in self.metrics)

    def n_saved_rows(self, recipe: Recipe, sizes: PartSizes) -> int:
        if not self.saves_predictions_of(recipe):
            return 0
        return sizes.test if recipe.algorithm.declared.gives_ratings else self.n_places(self.metrics, sizes.rankable)

    def n_places(self, metrics: list[Metric], n_rankable: int) -> int:
        """In one variant's lists."""
        return self.most_ranked(n_rankable) * list_length(metrics)

    def most_ranked(self, n_rankable: int) -> int:
        return min(self.rules.top_n.limit or n_rankable, n_rankable)

    def answer_bytes(self, metrics: list[Metric], n_tested: int, n_users: int, with_pairs: bool = True) -> float:
        """What one variant's predictions and lists take, at most. Without `with_pairs`, the metrics decide."""
        of_pairs = 24 * n_tested if with_pairs or need_pairs(metrics) else 0
        n_ranked = self.most_ranked(min(n_tested, n_users))
        n_places = n_ranked * list_length(metrics)
        return of_pairs + 300 * n_ranked + min(40 * n_places, 16 * n_places + 40 * LISTED_AT_ONCE)


def shared_fits(recipes: list[Recipe], dataset: Dataset, answer_bytes: float) -> list[list[Recipe]]:
    """Group the recipes that one fit can serve, in groups small enough to bound its memory."""
    of_answer, shape = min(answer_bytes / _FOR_ANSWERS, 1 / 4), shape_of(dataset)
    groups: dict[Hashable, list[list[Recipe]]] = {}
    loads: dict[Hashable, float] = {}
    for recipe in recipes:
        declared, params = recipe.algorithm.declared, recipe.algorithm.params
        key: Hashable = recipe
        if declared.sharing and not recipe.isolations:
            key = declared.fit, declared.sharing.key(params), recipe.rating_key
        load = of_answer + declared.memory(params, shape).own / _FOR_MODELS
        if key not in groups or loads[key] + load > 1:
            groups.setdefault(key, []).append([])
            loads[key] = 0
        groups[key][-1].append(recipe)
        loads[key] += load
    return [group for alike in groups.values() for group in alike]


def screening_fits(candidates: list[Recipe], metric: Metric) -> list[list[Recipe]]:
    """Group a search's candidates for rough fits, each group from its largest. Empty if they are not screened."""
    screening = candidates[0].algorithm.declared.screening
    if not screening or metric.kind != ERROR:
        return []
    by_key: dict[Hashable, list[list[Recipe]]] = {}
    for one in sorted(candidates, key=lambda one: screening.size(one.algorithm.params), reverse=True):
        alike = by_key.setdefault((screening.key(one.algorithm.params), one.rating_key), [])
        if alike and screening.has_room([member.algorithm.params for member in alike[-1]], one.algorithm.params):
            alike[-1].append(one)
        else:
            alike.append([one])
    groups = [group for alike in by_key.values() for group in alike]
    return groups if len(candidates) - len(groups) >= _FEWEST_SAVED else []


def shape_of(dataset: Dataset) -> Shape:
    whole = dataset.whole
    return Shape(whole.n_users, whole.n_items, len(whole), dataset.scale, lambda: dataset.counts)


def n_kept_values(dataset: Dataset) -> int:
    """For how many rating methods a fold keeps the training values between fits."""
    return min(max(_MOST_KEPT_VALUES // len(dataset.whole), 2), 16)
