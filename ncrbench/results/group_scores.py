"""Score a trial within each group of users and of items, from what it stored.

A user within a group is a *member*, numbered group × n_users + user. Tallies then have an entry for each member.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.common.memo import Memo
from ncrbench.metrics.groups import Grouping
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.scoring import follow_from_lists, lists_of, tally
from ncrbench.metrics.tallies import Tallies, terms
from ncrbench.results.scores import Scored, pool
from ncrbench.store.record import GroupValues
from ncrbench.trials import Outcome, Truth


class _Part(NamedTuple):
    """Some metrics' tallies for one seed."""

    by: str
    members: Ints
    tallies: Tallies
    metrics: list[Metric]


@dataclass
class CellGroups:
    """What the tests need of one cell, by `by` and the metric's name."""

    pooled: dict[tuple[str, str], Tallies] = field(default_factory=dict)  # with an entry for each possible member
    by_seed: dict[tuple[str, str], Floats] = field(default_factory=dict)  # (n_seeds, n_groups), of the last fold


@dataclass(frozen=True)
class GroupScorer:
    """For one dataset."""

    users: Grouping
    items: Grouping
    average: str
    _memo: Memo = field(default_factory=Memo)

    def _user_members(self, truth: Truth) -> tuple[Ints, Ints]:
        """The members, and their positions among the test users."""
        groups, positions = np.nonzero(self.users.members(truth.activity)[:, truth.users])
        return groups * len(truth.activity) + truth.users[positions], positions

    def _list_members(self, truth: Truth) -> tuple[Flags, Ints, Ints, Ints]:
        """Each group's items; and for each member with relevant items in the group: the group, the list, how many."""
        in_group = np.pad(self.items.members(truth.popularity[1:]), ((0, 0), (1, 0)))
        counts = np.add.reduceat(
            in_group[:, truth.relevant_items], truth.relevant_starts[:-1].astype(np.intp), 1, np.int64
        )
        groups, lists = np.nonzero(counts)
        return in_group, groups, lists, counts[groups, lists]

    def _parts(
        self, fold: int, truth: Truth, outcome: Outcome, tallies: Tallies, metrics: list[Metric]
    ) -> Iterator[_Part]:
        members, positions = self._memo.get(("users", fold), lambda: self._user_members(truth))
        yield _Part("users", members, {name: one[positions] for name, one in tallies.items() if one.ndim}, metrics)

        if of_errors := dict(outcome.by_item_group):
            yield _Part("items", of_errors.pop("user"), of_errors, metrics)

        if of_lists := follow_from_lists(outcome, metrics):
            in_group, groups, rows, n_relevant = self._memo.get(("items", fold), lambda: self._list_members(truth))
            lists = lists_of(outcome, truth)
            items, hits = lists.items[rows], lists.hits[rows]
            at = np.nonzero(hits)
            hits[at] = in_group[groups[at[0]], items[at]]
            lists = replace(lists, items=items, hits=hits, n_relevant=n_relevant)
            found = {name: one for metric in of_lists for name, one in tally(metric, lists).items()}
            yield _Part("items", groups * len(truth.activity) + truth.users[truth.ranked[rows]], found, of_lists)

    def score(self, trial: Scored, metrics: list[Metric], tested: list[Metric], cell: CellGroups) -> None:
        """Fill in the trial's `groups`. For the metrics that will be `tested`, add to `cell` too."""
        n_users, n_seeds = len(trial.truth.activity), len(trial.outcomes)
        metrics = [metric for metric in metrics if metric.parts and trial.facts.values[metric.name] is not None]
        found: dict[tuple[str, str], list[tuple[Floats, Ints]]] = {}
        for outcome, tallies in zip(trial.outcomes, trial.tallies, strict=True):
            for part in self._parts(trial.facts.fold, trial.truth, outcome, tallies, metrics):
                n_groups, groups = len(getattr(self, part.by).names), part.members // n_users
                for metric in part.metrics:
                    if (summed := terms(metric, part.tallies, self.average)) is None:
                        continue
                    found.setdefault((part.by, metric.name), []).append(summed.by_group(groups, n_groups))
                    if metric in tested:
                        own = {name: part.tallies[name] for name in metric.parts or ()}
                        pool(
                            cell.pooled.setdefault((part.by, metric.name), {}),
                            own,
                            part.members,
                            n_groups * n_users,
                            n_seeds,
                        )
        for (by, name), of_seeds in found.items():
            values = cell.by_seed[by, name] = np.array([values for values, _ in of_seeds])
            means = [None if np.isnan(mean) else mean for mean in (values.sum(axis=0) / n_seeds).tolist()]
            trial.facts.groups.setdefault(by, {})[name] = GroupValues(means, of_seeds[0][1].tolist())
