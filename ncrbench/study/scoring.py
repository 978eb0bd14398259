"""Score a run's stored trials, and test their differences. Nothing is fitted here."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ncrbench.evaluate.truth import truth_of
from ncrbench.metrics.groups import ByCount
from ncrbench.metrics.tallies import Tallies
from ncrbench.results.opening import open_run
from ncrbench.results.results import Results
from ncrbench.results.scores import Scorer
from ncrbench.stats.comparisons import compare
from ncrbench.store.folder import RunFolder
from ncrbench.store.record import DatasetFacts, Record
from ncrbench.store.trials import TrialStore
from ncrbench.study.running import Plan
from ncrbench.study.user_metrics import add_user_metrics
from ncrbench.trials import Cell


def _store_folds(plan: Plan, store: TrialStore, name: str, facts: DatasetFacts) -> DatasetFacts:
    """Store what a dataset's trials are scored against. By default the users' groups are the quarters of all folds."""
    folds, activities = plan.prepared.folds[name], []
    store.save_user_ids(folds.dataset.digest, folds.dataset.ratings.user_ids)
    for number, key in enumerate(facts.fold_keys):
        if (truth := store.load_truth(key)) is None:
            store.save_truth(key, truth := truth_of(folds[number], folds.dataset, plan.setup.rules))
        activities.append(truth.activity[truth.users])
    users = plan.prepared.user_groups.get(name) or ByCount.quarters(np.concatenate(activities))
    groupings = {"users": users, "items": plan.prepared.item_groups[name]}
    for grouping in groupings.values():
        store.save_grouping(grouping)
    names, keys = ({by: getattr(one, part) for by, one in groupings.items()} for part in ("names", "digest"))
    return replace(facts, groups=names, group_keys=keys)


def score(plan: Plan, folder: RunFolder, record: Record, earlier: Record | None) -> tuple[Record, Results]:
    """Give the record its values and its comparisons: the `earlier` record's, if nothing has changed since."""
    datasets = {name: _store_folds(plan, folder.trials, name, facts) for name, facts in record.datasets.items()}
    record = record.model_copy(update={"datasets": datasets})
    add_user_metrics(plan, folder.trials)
    if earlier and earlier.scored == record.scored and not (plan.jobs or record.user_metrics or earlier.failures):
        record = record.model_copy(update={"trials": earlier.trials, "comparisons": earlier.comparisons})
        return record, open_run(folder, record)
    scorer, pooled = Scorer(folder, datasets, record.config.average), defaultdict[Cell, Tallies](dict)
    failed = {one.key for one in record.failures}
    trials = [
        facts if trial.key in failed else scorer.score(facts, plan.setup.metrics_of(trial), pooled[trial.cell])
        for trial, facts in zip(plan.trials, record.trials, strict=True)
    ]
    record = record.model_copy(update={"trials": trials})
    results = open_run(folder, record, pooled)
    return record.model_copy(update={"comparisons": compare(results)}), results
