"""Score a run's stored trials, and test their differences. Nothing is fitted here."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ncrbench.evaluate.truth import truth_of
from ncrbench.metrics.groups import ByCount
from ncrbench.metrics.tallies import Tallies
from ncrbench.protocols import PROTOCOLS
from ncrbench.results.group_scores import CellGroups, GroupScorer
from ncrbench.results.opening import open_run
from ncrbench.results.results import Results
from ncrbench.results.scores import Scorer
from ncrbench.stats.comparisons import compare
from ncrbench.stats.groups import compare_in_groups, tested_in_groups
from ncrbench.store.folder import RunFolder
from ncrbench.store.record import Record
from ncrbench.study.running import Plan
from ncrbench.study.user_metrics import add_user_metrics
from ncrbench.trials import Cell


def _store_truths(plan: Plan, folder: RunFolder, record: Record) -> None:
    store = folder.trials
    for name, folds in plan.prepared.folds.items():
        store.save_user_ids(folds.dataset.digest, folds.dataset.ratings.user_ids)
        for number, key in enumerate(record.datasets[name].fold_keys):
            if store.load_truth(key) is None:
                store.save_truth(key, truth_of(folds[number], folds.dataset, plan.setup.rules))


def _group_scorer(plan: Plan, scorer: Scorer, dataset: str) -> GroupScorer:
    """By default the users' edges are the quartiles of the test users of all folds."""
    if not (users := plan.prepared.user_groups.get(dataset)):
        truths = (scorer.truth(dataset, number) for number in range(len(plan.prepared.folds[dataset])))
        users = ByCount.quarters(np.concatenate([truth.activity[truth.users] for truth in truths]))
    return GroupScorer(users, plan.prepared.item_groups[dataset], scorer.average)


def _scored_anew(plan: Plan, folder: RunFolder, record: Record) -> tuple[Record, Results]:
    scorer, failed = Scorer(folder, record.datasets, record.config.average), {one.key for one in record.failures}
    in_groups = {name: _group_scorer(plan, scorer, name) for name in record.datasets}
    tested, trials = tested_in_groups(plan.setup.metrics), []
    pooled, pooled_in_groups = defaultdict[Cell, Tallies](dict), defaultdict[Cell, CellGroups](CellGroups)
    for trial, facts in zip(plan.trials, record.trials, strict=True):
        if trial.key not in failed:
            metrics, cell = plan.setup.metrics_of(trial), trial.cell
            scored = scorer.score(facts, metrics)
            scored.add_to(pooled[cell])
            gets_verdicts = PROTOCOLS[cell.protocol].gives_verdicts
            in_groups[cell.dataset].score(scored, metrics, tested if gets_verdicts else [], pooled_in_groups[cell])
            facts = scored.facts
        trials.append(facts)
    datasets = {
        name: replace(facts, groups={"users": in_groups[name].users.names, "items": in_groups[name].items.names})
        for name, facts in record.datasets.items()
    }
    record = record.model_copy(update={"trials": trials, "datasets": datasets})
    results = open_run(folder, record, pooled)
    results.group_comparisons = compare_in_groups(results, pooled_in_groups)
    tests = {"comparisons": compare(results), "group_comparisons": results.group_comparisons}
    return record.model_copy(update=tests), results


def score(plan: Plan, folder: RunFolder, record: Record, earlier: Record | None) -> tuple[Record, Results]:
    """Give the record its values and its comparisons: the `earlier` record's, if nothing has changed since."""
    _store_truths(plan, folder, record)
    add_user_metrics(plan, folder.trials)
    if plan.jobs or record.user_metrics or not earlier or earlier.scored != record.scored or earlier.failures:
        return _scored_anew(plan, folder, record)
    datasets = {name: replace(facts, groups=earlier.datasets[name].groups) for name, facts in record.datasets.items()}
    same = {name: getattr(earlier, name) for name in ("trials", "comparisons", "group_comparisons")}
    record = record.model_copy(update=same | {"datasets": datasets})
    return record, open_run(folder, record)
