"""Make a run's record."""

import json
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.common.errors import Failure
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.rows import AlgorithmRow, RatingRow
from ncrbench.rating_methods.target import Target
from ncrbench.splitting import count_folds
from ncrbench.store import FORMAT
from ncrbench.store.record import (
    AlgorithmFacts,
    Box,
    Config,
    DatasetFacts,
    FailedTrial,
    RatingFacts,
    Record,
    Timings,
    TrialFacts,
)
from ncrbench.study.planning import Planned, code_fingerprint
from ncrbench.study.preparing import Prepared
from ncrbench.study.running import Plan, Summary

_PACKAGES = ("ncrbench", "scikit-surprise", "numpy", "numba", "scipy")


def _as_json(value: Any) -> Any:
    """A plug-in's parameter may be any object."""
    return json.loads(json.dumps(value, default=repr))


def _box(values: Floats) -> Box:
    ordered = np.sort(values)
    places = np.array([0.25, 0.5, 0.75]) * (len(ordered) - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    q1, median, q3 = below + (places % 1) * (above - below)
    low = ordered[np.searchsorted(ordered, q1 - 1.5 * (q3 - q1))]
    high = ordered[np.searchsorted(ordered, q3 + 1.5 * (q3 - q1), side="right") - 1]
    return Box(*map(float, (ordered[0], low, q1, median, q3, high, ordered[-1])))


def _dataset_facts(prepared: Prepared, dataset: Dataset) -> DatasetFacts:
    whole, split, boxes = dataset.whole, prepared.study.split, {}
    for row in () if dataset.are_interactions else prepared.ratings:
        # A plug-in's code runs only in workers, where a crash costs no more than its own trials.
        if not (row.rating.keeps_scale or row.only_similarities or row.rating.isolation or row.tuning):
            boxes[row.label] = _box(Target(row.treatment(), whole, dataset.scale, rescale=True).values(whole))
    given = "a given split" if len(dataset.given) == 1 else f"{len(dataset.given)} given splits"
    return DatasetFacts(
        digest=dataset.digest,
        times_digest=dataset.times_digest,
        profile=whole.profile(),
        n_user_ids=dataset.ratings.n_users,
        scale=dataset.scale,
        relevant=dataset.relevant if np.isfinite(dataset.relevant) else "any",
        folds=count_folds(dataset, split),
        given_split=bool(dataset.given),
        split=given if dataset.given else split.in_words,
        quantiles=boxes,
        notes=[note.text for note in dataset.notes],
        are_interactions=dataset.are_interactions,
        is_logarithm=dataset.is_logarithm,
        credit=dataset.credit,
        sample_of=dataset.sample_of,
    )


def _choices(row: RatingRow | AlgorithmRow) -> Any:
    return _as_json([choice for choice, _ in row.candidates]) if row.tuning else []


def _rating_facts(row: RatingRow) -> RatingFacts:
    rating, params = row.rating, row.candidates[0][1]
    is_published = bool(rating.family) and not (row.tuning or row.only_similarities) and params == rating.params()
    return RatingFacts(
        name=row.name,
        params=_as_json(params.keywords()),
        changes_ratings=rating.make is not None,
        only_similarities=row.only_similarities,
        family=rating.family if is_published else "",
        choices=_choices(row),
        latex=row.latex,
        citation=rating.citation,
    )


def _algorithm_facts(row: AlgorithmRow) -> AlgorithmFacts:
    algorithm = row.algorithm
    positives = dict.fromkeys(params.positives for _, params in row.candidates)
    return AlgorithmFacts(
        name=row.name,
        params=_as_json(row.candidates[0][1].keywords()),
        role=algorithm.role,
        gives=sorted(algorithm.gives),
        uses_ratings=row.uses_ratings,
        is_tuned=bool(row.tuning) if algorithm.is_trained_here else None,
        choices=_choices(row),
        positives=" or ".join(positives),
        has_settings=algorithm.traits.has_settings,
        on_surprise=row.on_surprise,
        latex=row.latex,
        citation=algorithm.citation,
    )


def _trial_facts(plan: Plan, planned: Planned, found: Summary | Failure) -> TrialFacts:
    trial = planned.trial
    if isinstance(found, Failure):
        return TrialFacts(*trial.cell, trial.fold, trial.key)
    names, details = plan.setup.metrics_of(planned.pairing.row, trial), found.details
    return TrialFacts(
        *trial.cell,
        trial.fold,
        trial.key,
        seconds=round(sum(vars(details.times).values()), 4) if details.times else None,
        chosen=_as_json(details.search.chosen) if details.search else None,
        values={name: found.values[name] for name in names},
        reasons={name: found.reasons[name] for name in names if name in found.reasons},
        details=details,
    )


def build_record(plan: Plan, found: dict[str, Summary | Failure], seconds: float) -> Record:
    prepared, study = plan.prepared, plan.prepared.study
    packages = [*_PACKAGES, *(row.algorithm.package for row in prepared.algorithms if row.algorithm.package)]
    finished = datetime.now(UTC).isoformat(timespec="seconds")
    config = study.model_dump(mode="json", exclude_none=True, by_alias=True, fallback=repr)
    return Record(
        format=FORMAT,
        timings=Timings(finished, round(seconds, 2), plan.n_missing),
        config=Config.model_validate(config),
        engine=prepared.engine,
        versions={"python": platform.python_version()} | {package: version(package) for package in packages},
        code=code_fingerprint(),
        baseline={"rating": study.baseline_rating, "algorithm": study.baseline_algorithm},
        datasets={name: _dataset_facts(prepared, dataset) for name, dataset in prepared.datasets.items()},
        ratings={row.label: _rating_facts(row) for row in prepared.ratings},
        algorithms={row.label: _algorithm_facts(row) for row in prepared.algorithms},
        failures=[
            FailedTrial(*trial.cell, trial.fold, trial.key, failure.shareable)
            for trial, _ in plan.trials
            if isinstance(failure := found[trial.key], Failure)
        ],
        trials=[_trial_facts(plan, planned, found[planned.trial.key]) for planned in plan.trials],
    )
