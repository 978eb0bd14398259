"""Score the stored trials of a cell. Each metric is a function of what they, and their folds, stored."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Ints
from ncrbench.common.errors import Undefined
from ncrbench.common.memo import Memo
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.scoring import tallies_of, value_of
from ncrbench.metrics.tallies import Tallies
from ncrbench.store.folder import Damaged, RunFolder
from ncrbench.store.record import DatasetFacts, Place, TrialFacts
from ncrbench.trials import Outcome, Truth


def pool(pooled: Tallies, tallies: Tallies, users: Ints, n_users: int, n_seeds: int = 1) -> None:
    """Add one seed's tallies of a fold to the sums over all folds, which have an entry for each of `n_users`."""
    users = users.astype(np.intp)
    for name, tally in tallies.items():
        if tally.ndim:
            if name not in pooled:
                pooled[name] = np.zeros(n_users)
            pooled[name][users] += tally / n_seeds if n_seeds > 1 else tally


class Scored(NamedTuple):
    """One trial, with an outcome and tallies for each of its seeds."""

    facts: TrialFacts
    truth: Truth
    outcomes: list[Outcome]
    tallies: list[Tallies]

    def add_to(self, pooled: Tallies) -> None:
        for tallies in self.tallies:
            pool(pooled, tallies, self.truth.users, len(self.truth.activity), len(self.tallies))


@dataclass(frozen=True)
class Scorer:
    folder: RunFolder
    datasets: dict[str, DatasetFacts]
    average: str
    _truths: Memo = field(default_factory=Memo)

    def truth(self, dataset: str, fold: int) -> Truth:
        key = self.datasets[dataset].fold_keys[fold]
        if (truth := self._truths.get(key, lambda: self.folder.trials.load_truth(key))) is None:
            raise Damaged(self.folder.path, f"the stored fold {fold} of {dataset}")
        return truth

    def score(self, place: Place, metrics: list[Metric]) -> Scored:
        """A trial's value is the mean over its seeds."""
        if not (outcomes := self.folder.trials.load(place.key)):
            raise damaged_trial(self.folder, place)
        truth = self.truth(place.dataset, place.fold)
        tallies = [tallies_of(outcome, metrics, truth) for outcome in outcomes]
        facts = TrialFacts(*place.cell, place.fold, place.key, details=outcomes[0].details)
        for metric in metrics:
            try:
                values = [value_of(*of_seed, metric, self.average) for of_seed in zip(outcomes, tallies, strict=True)]
            except Undefined as reason:
                facts.values[metric.name], facts.reasons[metric.name] = None, str(reason)
                continue
            facts.values[metric.name] = fmean(values)
            if len(values) > 1:
                facts.by_seed[metric.name] = values
        return Scored(facts, truth, outcomes, tallies)


def damaged_trial(folder: RunFolder, place: Place) -> Damaged:
    return Damaged(folder.path, f"the stored trial {place.key} ({', '.join(place.cell)}, fold {place.fold})")
