"""Estimate the memory of scoring and testing, which hold every cell's tallies of every user."""

from collections import Counter

from ncrbench.evaluate.jobs import Setup, Trial
from ncrbench.metrics.catalogue import with_all_errors
from ncrbench.metrics.groups import ByCount, Grouping
from ncrbench.protocols import PROTOCOLS
from ncrbench.results.scores import tested_in_groups
from ncrbench.splitters.folds import Folds

_QUARTERS = ByCount.at([1, 2, 3, 4])  # as many groups as the default has at most
_WORKING_TALLIES = 16  # of the tests that are under way


def _tallies_bytes(n_tallies: int, n_users: int, n_entries: float) -> float:
    """Of some tallies that have `n_entries` other than 0 between them, as `packed` keeps them."""
    return min(8 * n_tallies * n_users, 12 * n_entries)


def scoring_need(setup: Setup, trials: list[Trial], folds: Folds, users: Grouping | None) -> float:
    """For one dataset. `users` is None where the folds are to decide the groups."""
    dataset, users, items = folds.dataset, users or _QUARTERS, setup.item_groups[folds.dataset.name]
    (of_users, of_items), n_users = dataset.counts, dataset.ratings.n_users
    n_ratings = folds.largest.test * len(folds)
    n_tested = min(n_ratings, n_users)
    # A user's number of training ratings differs between folds, and their group may differ with it.
    in_user_groups = n_tested * users.members(of_users).sum(axis=0).mean() * min(len(folds), 2)
    in_item_groups = min(n_tested * len(items.names), n_ratings * items.members(of_items).sum(axis=0).mean())
    of_grouped = _tallies_bytes(len(users.names), n_users, in_user_groups)
    of_grouped += _tallies_bytes(len(items.names), n_users, in_item_groups)
    cells = [trial for trial in trials if trial.cell.dataset == dataset.name and trial.fold == 0]
    held, most_grouped = 0.0, 0
    for trial in cells:
        metrics = setup.metrics_of(trial)
        parts = {part for metric in with_all_errors(metrics) for part in metric.parts or ()}
        n_grouped = 2 * len(tested_in_groups(metrics)) * PROTOCOLS[trial.cell.protocol].gives_verdicts
        held += len(parts) * _tallies_bytes(1, n_users, n_tested) + n_grouped * of_grouped
        most_grouped = max(most_grouped, n_grouped)
    n_compared = max(Counter(trial.cell.protocol for trial in cells).values(), default=0)
    n_unpacked = max(most_grouped * (len(users.names) + len(items.names)), n_compared)  # in scoring, and in testing
    return held + 8 * n_users * (n_unpacked + _WORKING_TALLIES)
