"""Score the stored trials of a cell. Each metric is a function of what they, and their folds, stored."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import TypeVar

from ncrbench.common.errors import Undefined
from ncrbench.common.threads import Memo
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.scoring import tallies_of, value_of
from ncrbench.metrics.tallies import Tallies, pool
from ncrbench.results.group_scores import GroupScorer
from ncrbench.store.folder import Damaged, RunFolder
from ncrbench.store.record import DatasetFacts, Place, TrialFacts

T = TypeVar("T")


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

    def _group_scorer(self, dataset: str) -> GroupScorer:
        load, keys = self.folder.trials.load_grouping, self.datasets[dataset].group_keys
        users, items = (self._stored(keys[by], load, f"the groups of {dataset}") for by in ("users", "items"))
        return self._memo.get(("groups", dataset), lambda: GroupScorer(users, items, self.average))

    def score(self, place: Place, metrics: list[Metric], pooled: Tallies) -> TrialFacts:
        """A trial's value is the mean over its seeds. Its users' tallies are added to its cell's `pooled` ones."""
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
            pool(pooled, tallies, truth.users, len(truth.activity), len(seeds))
        self._group_scorer(place.dataset).score(facts, truth, seeds, metrics, pooled)
        return facts


def damaged_trial(folder: RunFolder, place: Place) -> Damaged:
    return Damaged(folder.path, f"the stored trial {place.key} ({', '.join(place.cell)}, fold {place.fold})")
