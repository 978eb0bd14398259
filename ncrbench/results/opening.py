"""Open a run's record as results."""

from contextlib import suppress
from functools import partial

import numpy as np

from ncrbench.metrics.tallies import Tallies
from ncrbench.results.results import Results, Series
from ncrbench.splitters.catalogue import split_from
from ncrbench.store.folder import Damaged, RunFolder
from ncrbench.store.record import Record, TrialFacts
from ncrbench.trials import Cell


def _pooled(folder: RunFolder, trials: list[TrialFacts], n_users: int) -> Tallies:
    pooled: Tallies = {}
    for trial in trials:
        if (tallies := folder.trials.tallies(trial.key)) is None:
            raise Damaged(folder.path, f"the stored trial {trial.key} ({', '.join(trial.cell)}, fold {trial.fold})")
        users = tallies.pop("user").astype(np.intp)
        for name, tally in tallies.items():
            if name not in pooled:
                pooled[name] = np.zeros(n_users)
            pooled[name][users] += tally
    return pooled


def size_ratios(record: Record) -> dict[str, float]:
    """Each dataset's test ratings to its training ratings: as counted, or else as the split has them."""
    sizes: dict[str, dict[int, tuple[int, int]]] = {}
    for trial in record.trials:
        if trial.details:
            sizes.setdefault(trial.dataset, {})[trial.fold] = trial.details.sizes.test, trial.details.sizes.train
    ratios = {name: float(np.divide(*np.sum(list(folds.values()), axis=0))) for name, folds in sizes.items()}
    for name, facts in record.datasets.items():
        if name not in ratios and not facts.given_split:
            with suppress(ValueError):  # a split that this release does not know
                if ratio := split_from(record.config.split).test_to_train:
                    ratios[name] = ratio
    return ratios


def open_run(folder: RunFolder, record: Record) -> Results:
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
        series.reasons |= trial.reasons
        if trial.details:
            series.details[trial.fold] = trial.details
    for cell, trials in finished.items() if has_trials else ():
        cells[cell].read_pooled = partial(_pooled, folder, trials, record.datasets[cell.dataset].n_user_ids)
    config, facts = record.config, (record.ratings, record.algorithms, record.datasets)
    return Results(
        config.name,
        cells,
        config.metrics,
        record.baseline,
        *facts,
        size_ratios(record),
        [record],
        average=config.average,
    )


def user_ids(folder: RunFolder, record: Record) -> dict[str, list[str]]:
    """Empty if the folder was shared without its private files."""
    found = {}
    for name, facts in record.datasets.items() if folder.trials.path.is_dir() else ():
        if (ids := folder.trials.load_user_ids(facts.digest)) is None:
            raise Damaged(folder.path, "a list of users")
        found[name] = ids
    return found
