"""Make a run's record: describe the study, score its stored trials, and test their differences."""

import json
import platform
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.common.errors import Failure
from ncrbench.config.resolved import ResolvedAlgorithm, ResolvedRating
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.truth import truth_of
from ncrbench.metrics.groups import ByCount
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.tallies import Tallies
from ncrbench.metrics.user_metric import UserMetricFacts
from ncrbench.rating_methods.target import Target
from ncrbench.results.opening import open_run
from ncrbench.results.results import Results
from ncrbench.results.scores import Scorer
from ncrbench.splitters.folds import Folds
from ncrbench.stats.comparisons import compare
from ncrbench.store import FORMAT
from ncrbench.store.folder import RunFolder
from ncrbench.store.record import (
    AlgorithmFacts,
    Box,
    Config,
    DatasetFacts,
    FailedTrial,
    Place,
    RatingFacts,
    Record,
    Timings,
    TrialFacts,
)
from ncrbench.store.trials import TrialStore
from ncrbench.study.planning import fold_key
from ncrbench.study.preparing import Prepared
from ncrbench.study.running import Plan
from ncrbench.study.user_metrics import add_user_metrics
from ncrbench.trials import Cell

_PACKAGES = ("ncrbench", "scikit-surprise", "numpy", "numba", "scipy")
_version = cache(version)  # it parses a package's whole description


def _as_json(value: Any) -> Any:
    """A plug-in's parameter may be any object."""
    return json.loads(json.dumps(value, default=repr))


def _box(values: Floats) -> Box:
    ordered = np.sort(values)
    places = np.array([0.25, 0.5, 0.75]) * (len(ordered) - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    q1, median, q3 = map(float, below + (places % 1) * (above - below))
    reach = 1.5 * (q3 - q1) + 1e-9  # a rating can lie on the limit, and rounding must not make it an outlier
    inside = ordered[np.searchsorted(ordered, q1 - reach) : np.searchsorted(ordered, q3 + reach, side="right")]
    gaps = ordered - ordered.mean()
    variance = (gaps * gaps).mean()
    skewness = (gaps * gaps * gaps).mean() / (variance * np.sqrt(variance)) if ordered[0] < ordered[-1] else 0
    least, low, high, most = map(float, (ordered[0], inside[0], inside[-1], ordered[-1]))
    return Box(least, low, q1, median, q3, high, most, len(ordered) - len(inside), float(skewness))


def _boxes(prepared: Prepared, dataset: Dataset) -> dict[str, Box]:
    """Of each rating method's values."""
    whole, boxes = dataset.whole, {}
    for row in () if dataset.are_interactions else prepared.ratings:
        # A plug-in's code runs only in workers, where a crash costs no more than its own trials.
        if not (row.declared.keeps_scale or row.only_similarities or row.declared.isolation or row.tuning):
            boxes[row.label] = _box(Target(row, whole, dataset.scale, rescale=True).values(whole))
    return boxes


def _dataset_facts(prepared: Prepared, folds: Folds) -> DatasetFacts:
    """Without the box plots and the groups."""
    dataset = folds.dataset
    return DatasetFacts(
        digest=dataset.digest,
        times_digest=dataset.times_digest,
        profile=dataset.whole.profile(),
        n_user_ids=dataset.ratings.n_users,
        scale=dataset.scale,
        relevant=dataset.relevant if np.isfinite(dataset.relevant) else "any",
        folds=len(folds),
        split=folds.split.in_words,
        quantiles={},
        notes=[note.text for note in dataset.notes],
        are_interactions=dataset.are_interactions,
        is_logarithm=dataset.is_logarithm,
        credit=dataset.credit,
        sample_of=dataset.sample_of,
        split_entry={} if dataset.given else folds.split.model_dump(mode="json", exclude_none=True),
        split_remarks=folds.split.remarks(dataset, folds),
        fold_keys=[fold_key(prepared.study, folds, number) for number in range(len(folds))],
    )


def _shared_facts(row: ResolvedRating | ResolvedAlgorithm) -> dict[str, Any]:
    choices = [choice for choice, _ in row.candidates] if row.tuning else []
    facts = {"name": row.name, "params": row.params.keywords(), "choices": choices, "latex": row.latex}
    sweep = row.sweep and replace(row.sweep, value=_as_json(row.sweep.value))
    return _as_json(facts) | {"sweep": sweep, "citation": row.declared.citation}


def _rating_facts(row: ResolvedRating) -> RatingFacts:
    rating, params = row.declared, row.params
    is_published = bool(rating.family) and not (row.tuning or row.only_similarities) and params == rating.params()
    return RatingFacts(
        **_shared_facts(row),
        changes_ratings=rating.make is not None,
        only_similarities=row.only_similarities,
        family=rating.family if is_published else "",
    )


def _algorithm_facts(row: ResolvedAlgorithm) -> AlgorithmFacts:
    algorithm = row.declared
    positives = dict.fromkeys(params.positives for _, params in row.candidates)
    return AlgorithmFacts(
        **_shared_facts(row),
        role=algorithm.role,
        gives=sorted(algorithm.gives),
        uses_ratings=row.uses_ratings,
        is_tuned=bool(row.tuning) if algorithm.is_trained_here else None,
        positives=" or ".join(positives),
        has_settings=algorithm.traits.has_settings,
        on_surprise=row.on_surprise,
    )


def _unscored_record(plan: Plan, failures: dict[str, Failure], seconds: float) -> Record:
    prepared, study = plan.prepared, plan.prepared.study
    packages = [*_PACKAGES, *(row.declared.package for row in prepared.algorithms if row.declared.package)]
    finished = datetime.now(UTC).isoformat(timespec="seconds")
    config = study.model_dump(mode="json", exclude_none=True, by_alias=True, fallback=repr)
    baseline: Any = {"rating": study.baseline_rating, "algorithm": study.baseline_algorithm}
    config["metrics"] = [metric.name for metric in prepared.metrics]
    return Record(
        format=FORMAT,
        timings=Timings(finished, round(seconds, 2), plan.n_missing),
        config=Config.model_validate(config),
        engine=prepared.engine,
        versions={"python": platform.python_version()} | {package: _version(package) for package in packages},
        scored=plan.scored,
        user_metrics={
            one.name: UserMetricFacts(one.plugin, one.direction, one.needs_lists) for one in prepared.user_metrics
        },
        remarks=prepared.remarks,
        baseline=baseline,
        datasets={name: _dataset_facts(prepared, folds) for name, folds in prepared.folds.items()},
        ratings={row.label: _rating_facts(row) for row in prepared.ratings},
        algorithms={row.label: _algorithm_facts(row) for row in prepared.algorithms},
        failures=[
            FailedTrial(*trial.cell, trial.fold, trial.key, failures[trial.key].shareable)
            for trial in plan.trials
            if trial.key in failures
        ],
        trials=[TrialFacts(*trial.cell, trial.fold, trial.key) for trial in plan.trials],
    )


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


def _scored(
    plan: Plan, record: Record, scorer: Scorer, failures: dict[str, Failure]
) -> tuple[list[TrialFacts], dict[Cell, Tallies]]:
    """The record's trials with their values, and each cell's pooled tallies."""
    finished, pooled = defaultdict[Cell, list[tuple[Place, list[Metric]]]](list), {}
    for trial, facts in zip(plan.trials, record.trials, strict=True):
        if trial.key not in failures:
            finished[trial.cell].append((facts, plan.setup.metrics_of(trial)))
    scored: dict[tuple[Cell, int], TrialFacts] = {}
    for cell, of_cell in finished.items():
        found, pooled[cell] = scorer.score_cell(of_cell)
        scored |= {(cell, facts.fold): facts for facts in found}
    return [scored.get((facts.cell, facts.fold), facts) for facts in record.trials], pooled


def record_run(plan: Plan, folder: RunFolder, failures: dict[str, Failure], seconds: float) -> tuple[Record, Results]:
    record, earlier, datasets = _unscored_record(plan, failures, seconds), plan.reused, {}
    for name, folds in plan.prepared.folds.items():
        boxes = earlier.datasets[name].quantiles if earlier else _boxes(plan.prepared, folds.dataset)
        datasets[name] = _store_folds(plan, folder.trials, name, replace(record.datasets[name], quantiles=boxes))
    record = record.model_copy(update={"datasets": datasets})
    if earlier:
        record = record.model_copy(update={"trials": earlier.trials, "comparisons": earlier.comparisons})
        return record, open_run(folder, record)
    add_user_metrics(plan, folder.trials)
    trials, pooled = _scored(plan, record, Scorer(folder, datasets, record.config.average), failures)
    record = record.model_copy(update={"trials": trials})
    results = open_run(folder, record, pooled)
    return record.model_copy(update={"comparisons": compare(results)}), results
