"""Score the stored trials of a cell. Each metric is a function of what they, and their folds, stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ncrbench.common.arrays import Ints
from ncrbench.common.errors import Undefined
from ncrbench.common.memo import Memo
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.scoring import tallies_of, value_of
from ncrbench.metrics.tallies import Tallies
from ncrbench.store.folder import Damaged, RunFolder
from ncrbench.store.record import DatasetFacts, Place, TrialFacts
from ncrbench.trials import Truth


def pool(pooled: Tallies, tallies: Tallies, users: Ints, n_users: int) -> None:
    """Add a fold's tallies to the sums over all folds, which have an entry for every user of the dataset."""
    users = users.astype(np.intp)
    for name, tally in tallies.items():
        if tally.shape == users.shape:
            if name not in pooled:
                pooled[name] = np.zeros(n_users)
            pooled[name][users] += tally


@dataclass(frozen=True)
class Scorer:
    folder: RunFolder
    datasets: dict[str, DatasetFacts]
    average: str
    _truths: Memo = field(default_factory=Memo)

    def _truth(self, place: Place) -> Truth:
        key = self.datasets[place.dataset].fold_keys[place.fold]
        if (truth := self._truths.get(key, lambda: self.folder.trials.load_truth(key))) is None:
            raise Damaged(self.folder.path, f"the stored fold {place.fold} of {place.dataset}")
        return truth

    def score(self, places: Sequence[Place], metrics: dict[str, Metric]) -> tuple[list[TrialFacts], Tallies]:
        """Each trial with its values, and each user's tallies summed over the trials."""
        scored, pooled = [], Tallies()
        for place in places:
            if (outcome := self.folder.trials.load(place.key)) is None:
                raise damaged_trial(self.folder, place)
            tallies = tallies_of(outcome, metrics.values(), partial(self._truth, place))
            scored.append(trial := TrialFacts(*place.cell, place.fold, place.key, details=outcome.details))
            for name, metric in metrics.items():
                try:
                    trial.values[name] = value_of(outcome, metric, tallies, self.average)
                except Undefined as reason:
                    trial.values[name], trial.reasons[name] = None, str(reason)
            pool(pooled, tallies, outcome.users, self.datasets[place.dataset].n_user_ids)
        return scored, pooled


def damaged_trial(folder: RunFolder, place: Place) -> Damaged:
    return Damaged(folder.path, f"the stored trial {place.key} ({', '.join(place.cell)}, fold {place.fold})")
