"""Score a run's stored trials, and test their differences. Nothing is fitted here."""

from itertools import groupby

from ncrbench.evaluate.truth import truth_of
from ncrbench.metrics.catalogue import metric_named
from ncrbench.results.opening import open_run
from ncrbench.results.results import Results
from ncrbench.results.scores import Scorer
from ncrbench.stats.comparisons import compare
from ncrbench.store.folder import RunFolder
from ncrbench.store.record import Record, TrialFacts
from ncrbench.study.running import Plan
from ncrbench.trials import Cell


def _store_truths(plan: Plan, folder: RunFolder, record: Record) -> None:
    store = folder.trials
    for name, folds in plan.prepared.folds.items():
        store.save_user_ids(folds.dataset.digest, folds.dataset.ratings.user_ids)
        for number, key in enumerate(record.datasets[name].fold_keys):
            if store.load_truth(key) is None:
                store.save_truth(key, truth_of(folds[number], folds.dataset, plan.setup.rules))


def score(plan: Plan, folder: RunFolder, record: Record, earlier: Record | None) -> tuple[Record, Results]:
    """Give the record its values and its comparisons: the `earlier` record's, if nothing has changed since."""
    _store_truths(plan, folder, record)
    if earlier and earlier.scored == record.scored and not plan.jobs and not earlier.failures:
        record = record.model_copy(update={"trials": earlier.trials, "comparisons": earlier.comparisons})
        return record, open_run(folder, record)

    scorer, failed = Scorer(folder, record.datasets, record.config.average), {one.key for one in record.failures}
    metrics = {trial.cell: plan.setup.metrics_of(trial) for trial in plan.trials if trial.fold == 0}
    scored, pooled = dict[tuple[Cell, str], TrialFacts](), {}
    for cell, places in groupby((one for one in record.trials if one.key not in failed), lambda one: one.cell):
        trials, pooled[cell] = scorer.score(list(places), {name: metric_named(name) for name in metrics[cell]})
        scored |= {(cell, trial.key): trial for trial in trials}
    record = record.model_copy(update={"trials": [scored.get((one.cell, one.key), one) for one in record.trials]})
    results = open_run(folder, record, pooled)
    return record.model_copy(update={"comparisons": compare(results)}), results
