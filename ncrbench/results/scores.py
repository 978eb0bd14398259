"""Score a stored trial, as a whole and within each group of users and of items, from what it and its fold stored.

A user within a group is a *member*, numbered group × n_users + user. Tallies then have an entry for each member.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.common.errors import Undefined
from ncrbench.common.threads import Memo
from ncrbench.metrics.groups import GROUPED, Grouping
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.scoring import follow_from_lists, lists_of, tallies_of, tally_lists, value_of
from ncrbench.metrics.tallies import Tallies, packed, pool, terms
from ncrbench.protocols import PROTOCOLS
from ncrbench.store.folder import Damaged, RunFolder
from ncrbench.store.record import DatasetFacts, GroupValues, Place, TrialFacts
from ncrbench.trials import Outcome, Truth

T = TypeVar("T")


class _Part(NamedTuple):
    """Some metrics' tallies for one seed."""

    by: str
    members: Ints
    tallies: Tallies
    metrics: list[Metric]


class _CellSums(NamedTuple):
    """What the tests need of a cell's trials."""

    of_users: Tallies
    of_members: Tallies
    by_seed: Tallies  # each group's value under each seed, which is read only if there is one fold


def tested_in_groups(metrics: list[Metric]) -> list[Metric]:
    """The first of each kind that has a direction, and a value for each user."""
    first = {metric.kind: metric for metric in reversed(metrics) if metric.direction and metric.parts}
    return [metric for metric in metrics if metric in first.values()]


@dataclass(frozen=True)
class _GroupScorer:
    """For one dataset."""

    users: Grouping
    items: Grouping
    average: str
    _memo: Memo = field(default_factory=Memo)

    def _user_members(self, truth: Truth) -> tuple[Ints, Ints | slice]:
        """The members, and their positions among the test users. Most often each user is in one group."""
        positions, groups = np.nonzero(self.users.members(truth.activity)[:, truth.users].T)
        members = groups * len(truth.activity) + truth.users[positions]
        return members, slice(None) if np.array_equal(positions, np.arange(len(truth.users))) else positions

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
            lists = replace(lists_of(outcome, truth).take(rows), n_relevant=n_relevant)
            at = np.nonzero(lists.hits)
            lists.hits[at] = in_group[groups[at[0]], lists.items[at]]
            found = {name: one for metric in of_lists for name, one in tally_lists(metric, lists).items()}
            yield _Part("items", groups * len(truth.activity) + truth.users[truth.ranked[rows]], found, of_lists)

    def score(
        self,
        trial: TrialFacts,
        truth: Truth,
        seeds: list[tuple[Outcome, Tallies]],
        metrics: list[Metric],
        to: _CellSums,
    ) -> None:
        """Fill in the trial's `groups`, and add what the tests need `to` its cell's sums."""
        n_users = len(truth.activity)
        tested = tested_in_groups(metrics) if PROTOCOLS[trial.protocol].gives_verdicts else []
        metrics = [metric for metric in metrics if metric.parts and trial.values[metric.name] is not None]
        found: dict[tuple[str, str], list[tuple[Floats, Ints]]] = {}
        for outcome, tallies in seeds:
            for part in self._parts(trial.fold, truth, outcome, tallies, metrics):
                n_groups, groups, own = len(getattr(self, part.by).names), part.members // n_users, Tallies()
                for metric in part.metrics:
                    if summed := terms(metric, part.tallies, self.average):
                        found.setdefault((part.by, metric.name), []).append(summed.by_group(groups, n_groups))
                        if metric in tested:
                            own |= {f"{part.by}/{name}": part.tallies[name] for name in metric.parts or ()}
                pool(to.of_members, own, part.members, n_groups * n_users, len(seeds))
        for (by, name), of_seeds in found.items():
            values = to.by_seed[f"{by}/{name}/by seed"] = np.array([values for values, _ in of_seeds])
            means = [None if math.isnan(mean) else mean for mean in (values.sum(axis=0) / len(seeds)).tolist()]
            trial.groups.setdefault(by, {})[name] = GroupValues(means, of_seeds[0][1].tolist())


@dataclass(frozen=True)
class Scorer:
    folder: RunFolder
    datasets: dict[str, DatasetFacts]
    average: str
    _memo: Memo = field(default_factory=Memo)

    def _stored(self, key: str, load: Callable[[str], T | None], what: str) -> T:
        if (found := self._memo.get(key, lambda: load(key))) is None:
            raise Damaged(self.folder.path, what)
        return found

    def _group_scorer(self, dataset: str) -> _GroupScorer:
        load, keys = self.folder.trials.load_grouping, self.datasets[dataset].group_keys
        users, items = (self._stored(keys[by], load, f"the groups of {dataset}") for by in GROUPED)
        return self._memo.get(("groups", dataset), lambda: _GroupScorer(users, items, self.average))

    def score_cell(self, trials: list[tuple[Place, list[Metric]]]) -> tuple[list[TrialFacts], Tallies]:
        """Each of a cell's trials by its metrics, and the users' tallies as `Series.pooled` has them."""
        cell = trials[0][0].cell
        # An algorithm that reads no ratings has the same trials under every rating method.
        same = cell.dataset, cell.protocol, *(place.key for place, _ in trials)
        facts, pooled = self._memo.get(same, lambda: self._score_cell(trials))
        return [replace(one, rating=cell.rating, algorithm=cell.algorithm) for one in facts], pooled

    def _score_cell(self, trials: list[tuple[Place, list[Metric]]]) -> tuple[list[TrialFacts], Tallies]:
        sums = _CellSums({}, {}, {})
        facts = [self._score(place, metrics, sums) for place, metrics in trials]
        pooled = {name: packed(summed) for name, summed in sums.of_users.items()} | sums.by_seed
        for name, summed in sums.of_members.items():
            of_groups = summed.reshape(-1, self.datasets[facts[0].dataset].n_user_ids)
            pooled |= {f"{name}/{group}": packed(one) for group, one in enumerate(of_groups)}
        return facts, pooled

    def _score(self, place: Place, metrics: list[Metric], to: _CellSums) -> TrialFacts:
        """A trial's value is the mean over its seeds. Its users' tallies are added `to` those of its cell."""
        if not (outcomes := self.folder.trials.load(place.key)):
            raise damaged_trial(self.folder, place)
        key = self.datasets[place.dataset].fold_keys[place.fold]
        truth = self._stored(key, self.folder.trials.load_truth, f"the stored fold {place.fold} of {place.dataset}")
        seeds = [(outcome, tallies_of(outcome, metrics, truth)) for outcome in outcomes]
        facts = TrialFacts(*place.cell, place.fold, place.key, details=outcomes[0].details)
        for metric in metrics:
            try:
                values = [value_of(*of_seed, metric, self.average) for of_seed in seeds]
            except Undefined as reason:
                facts.values[metric.name], facts.reasons[metric.name] = None, str(reason)
                continue
            facts.values[metric.name] = fmean(values)
            if len(values) > 1:
                facts.by_seed[metric.name] = values
        for _, tallies in seeds:
            pool(to.of_users, tallies, truth.users, len(truth.activity), len(seeds))
        self._group_scorer(place.dataset).score(facts, truth, seeds, metrics, to)
        return facts


def damaged_trial(folder: RunFolder, place: Place) -> Damaged:
    return Damaged(folder.path, f"the stored trial {place.key} ({', '.join(place.cell)}, fold {place.fold})")
