"""Estimate the memory of scoring and testing, which hold every cell's tallies of every user."""

from collections import Counter

from ncrbench.evaluate.jobs import Setup, Trial
from ncrbench.metrics.catalogue import with_all_errors
from ncrbench.metrics.groups import ByCount, Grouping
from ncrbench.metrics.metric import Metric
from ncrbench.protocols import PROTOCOLS
from ncrbench.results.scores import tested_in_groups
from ncrbench.splitters.folds import Folds

_QUARTERS = ByCount.at([1, 2, 3, 4])  # as many groups as the default has at most
_RANKING_TALLIES = 8  # that a rank test works with, for each model


def _tallies_bytes(n_tallies: int, n_users: int, n_entries: float) -> float:
    """Of some tallies that have `n_entries` other than 0 between them, as `packed` keeps them."""
    return min(8 * n_tallies * n_users, 12 * n_entries)


def scoring_need(setup: Setup, trials: list[Trial], folds: Folds, users: Grouping | None) -> float:
    """For one dataset. `users` is None where the folds are to decide the groups."""
    dataset, users, items = folds.dataset, users or _QUARTERS, setup.item_groups[folds.dataset.name]
    (of_users, of_items), n_users = dataset.counts, dataset.ratings.n_users
    n_ratings = folds.largest.test * len(folds)
    n_ranked = setup.most_ranked(dataset, folds.largest.test) * len(folds)
    # A user's number of training ratings differs between folds, and their group may differ with it.
    groups_of_a_user = users.members(of_users).sum(axis=0).mean() * min(len(folds), 2)
    in_item_groups = n_ratings * items.members(of_items).sum(axis=0).mean()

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
    return held + 8 * n_users * max(in_scoring, in_testing)
