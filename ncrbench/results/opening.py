"""Open a run's record as results."""

from functools import partial
from pathlib import Path

import numpy as np

from ncrbench.metrics.catalogue import metric_named
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.tallies import Tallies, pool
from ncrbench.results.results import Results, Series
from ncrbench.results.scores import Scorer, damaged_trial
from ncrbench.splitters.catalogue import split_from
from ncrbench.store.folder import Damaged, RunFolder
from ncrbench.store.record import Record, TrialFacts
from ncrbench.trials import Cell

UserIds = dict[str, list[str]]  # by dataset


def _pooled(scorer: Scorer, trials: list[TrialFacts], metrics: dict[str, Metric]) -> Tallies:
    folder, facts, pooled = scorer.folder, scorer.datasets[trials[0].dataset], Tallies()
    if facts.fold_keys:
        return scorer.score_cell([(trial, [metrics[name] for name in trial.values]) for trial in trials])[1]
    for trial in trials:
        if stored := folder.trials.read(f"{trial.key}.trial"):  # before format 3, it had every metric's tallies
            tallies = {name: array for name, array in stored[1].items() if not name.startswith("lists.")}
            pool(pooled, tallies, tallies.pop("user"), facts.n_user_ids)
        else:
            raise damaged_trial(folder, trial)
    return pooled


def _size_ratios(record: Record) -> dict[str, float]:
    """Each dataset's held-out ratings to its training ratings: as counted, or else as the split has them."""
    sizes: dict[str, dict[int, tuple[int, int]]] = {}
    for trial in record.trials:
        if trial.details:
            counted = trial.details.sizes
            sizes.setdefault(trial.dataset, {})[trial.fold] = counted.test + counted.history, counted.train
    if not sizes:  # a folder of format 1, shared without its trials
        entries = {name: facts.split_entry for name, facts in record.datasets.items() if facts.split_entry}
        return {name: ratio for name, entry in entries.items() if (ratio := split_from(entry).test_to_train)}
    return {name: float(np.divide(*np.sum(list(folds.values()), axis=0))) for name, folds in sizes.items()}


def open_run(folder: RunFolder, record: Record, pooled: dict[Cell, Tallies] | None = None) -> Results:
    """`pooled` has the users' tallies of the cells that were just scored. The others are read when they are needed."""
    own = {name: facts.as_metric(name) for name, facts in record.user_metrics.items()}
    metrics = {name: own.get(name) or metric_named(name) for name in record.config.metrics}
    scorer = Scorer(folder, record.datasets, record.config.average)
    errors, has_trials = {failure.key: failure.error for failure in record.failures}, folder.trials.path.is_dir()
    cells: dict[Cell, Series] = {}
    finished: dict[Cell, list[TrialFacts]] = {}
    for trial in record.trials:
        series = cells.setdefault(trial.cell, Series())
        if trial.key in errors:
            series.errors[trial.fold] = errors[trial.key]
            continue
        finished.setdefault(trial.cell, []).append(trial)
        for metric, value in trial.values.items():
            series.values.setdefault(metric, {})[trial.fold] = value
        for metric, of_seeds in trial.by_seed.items():
            series.by_seed.setdefault(metric, {})[trial.fold] = of_seeds
        for by, of_metrics in trial.groups.items():
            for metric, of_groups in of_metrics.items():
                series.groups.setdefault((by, metric), {})[trial.fold] = of_groups
        series.reasons |= trial.reasons
        if trial.details:
            series.details[trial.fold] = trial.details
    for cell, trials in finished.items() if has_trials else ():
        cells[cell].read_pooled = pooled[cell].copy if pooled else partial(_pooled, scorer, trials, metrics)
    config, facts = record.config, (record.ratings, record.algorithms, record.datasets)
    return Results(
        config.name,
        cells,
        config.metrics,
        record.baseline,
        *facts,
        _size_ratios(record),
        [record],
        foreign_metrics=own,
        average=config.average,
    )


def open_folder(path: Path) -> tuple[Results, UserIds]:
    """A finished run, with its users' ids. There are none if the folder was shared without its private files."""
    folder, user_ids = RunFolder(path), UserIds()
    record = folder.read_record()
    for name, facts in record.datasets.items() if folder.trials.path.is_dir() else ():
        if (ids := folder.trials.load_user_ids(facts.digest)) is None:
            raise Damaged(path, "a list of users")
        user_ids[name] = ids
    return open_run(folder, record), user_ids
