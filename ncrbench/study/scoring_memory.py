"""Estimate the memory of scoring and testing, which hold every cell's tallies of every user."""

from collections import Counter

import numpy as np

from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.jobs import Setup, Trial
from ncrbench.metrics.catalogue import with_all_errors
from ncrbench.metrics.groups import ByCount, Grouping
from ncrbench.metrics.metric import ERROR, Metric
from ncrbench.protocols import PROTOCOLS
from ncrbench.results.scores import tested_in_groups
from ncrbench.splitters.folds import Folds

_QUARTERS = ByCount.at([1, 2, 3, 4])  # as many groups as the default has at most
_RANKING_TALLIES = 8  # that a rank test works with, for each model
_MEMBER = 24  # bytes in an outcome, for a user within a group of items
_PREDICTION = 55  # it takes 33, and the allocator may hold back the fit's copy
_PANDAS, _FOR_USER_METRICS = 70e6, 80  # the second is for each rating: its fold, and its row in a DataFrame


def _tallies_bytes(n_tallies: int, n_users: int, n_entries: float) -> float:
    """Of some tallies that have `n_entries` other than 0 between them, as `packed` keeps them."""
    return min(8 * n_tallies * n_users, 12 * n_entries)


def _groups_of_an_item(setup: Setup, dataset: Dataset) -> float:
    return float(setup.item_groups[dataset.name].members(dataset.counts[1]).sum(axis=0).mean())


def of_further_seeds(setup: Setup, trial: Trial, folds: Folds) -> float:
    """The outcomes of a trial's seeds after the first. All are in memory when the trial is stored, and when scored."""
    n_further = setup.rules.n_seeds(len(folds)) - 1
    if not (n_further and trial.recipe.algorithm.is_seeded):
        return 0.0
    dataset, n_tested, metrics = folds.dataset, folds.largest.test, with_all_errors(setup.metrics_of(trial))
    n_users, n_groups = min(n_tested, dataset.ratings.n_users), len(setup.item_groups[dataset.name].names)
    size = 8.0 * n_users * len({part for metric in metrics for part in metric.parts or ()})
    of_listed_item = np.min_scalar_type(dataset.ratings.n_items).itemsize + 1
    size += of_listed_item * setup.n_places(metrics, folds.largest.rankable)
    if any(metric.kind == ERROR for metric in metrics):
        size += _MEMBER * min(n_users * n_groups, n_tested * _groups_of_an_item(setup, dataset))
    if setup.has_user_metrics:
        size += _PREDICTION * setup.n_saved_rows(trial.recipe, folds.largest)
    return n_further * size


def scoring_need(setup: Setup, trials: list[Trial], folds: Folds, users: Grouping | None) -> float:
    """For one dataset. `users` is None where the folds are to decide the groups."""
    dataset, users, items = folds.dataset, users or _QUARTERS, setup.item_groups[folds.dataset.name]
    (of_users, _), n_users = dataset.counts, dataset.ratings.n_users
    n_ratings = folds.largest.test * len(folds)
    n_ranked = setup.most_ranked(folds.largest.rankable) * len(folds)
    # A user's number of training ratings differs between folds, and their group may differ with it.
    groups_of_a_user = users.members(of_users).sum(axis=0).mean() * min(len(folds), 2)
    in_item_groups = n_ratings * _groups_of_an_item(setup, dataset)

    def n_tested(metric: Metric) -> int:
        return min(n_ranked if metric.needs_lists else n_ratings, n_users)

    def of_groups(n: int) -> float:
        size = _tallies_bytes(len(users.names), n_users, n * groups_of_a_user)
        return size + _tallies_bytes(len(items.names), n_users, min(n * len(items.names), in_item_groups))

    cells = [trial for trial in trials if trial.cell.dataset == dataset.name and trial.fold == 0]
    held, most_grouped = 0.0, 0
    for trial in {trial.key: trial for trial in cells}.values():  # cells with the same trials share their tallies
        metrics = setup.metrics_of(trial)
        parts = {part: n_tested(metric) for metric in with_all_errors(metrics) for part in metric.parts or ()}
        grouped = tested_in_groups(metrics) if PROTOCOLS[trial.cell.protocol].gives_verdicts else []
        held += sum(_tallies_bytes(1, n_users, n) for n in parts.values())
        held += 2 * sum(of_groups(n_tested(metric)) for metric in grouped)  # a numerator and a denominator
        most_grouped = max(most_grouped, 2 * len(grouped))
    n_compared = max(Counter(trial.cell.protocol for trial in cells).values(), default=0)
    n_levels = max(len({trial.cell.rating for trial in cells}), len({trial.cell.algorithm for trial in cells}))
    in_scoring = most_grouped * (len(users.names) + len(items.names))
    in_testing = n_compared + _RANKING_TALLIES * n_levels
    of_seeds = max((of_further_seeds(setup, trial, folds) for trial in cells), default=0.0)
    need = held + max(8 * n_users * in_scoring + of_seeds, 8 * n_users * in_testing)
    if setup.has_user_metrics:  # they are computed first
        return max(need, _PANDAS + _FOR_USER_METRICS * len(dataset.whole) + of_seeds)
    return need
