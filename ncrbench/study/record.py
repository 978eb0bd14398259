"""What `run.json` says of a run. With the stored trials, it is all that a report needs."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.jobs import Setup
from ncrbench.evaluate.target import Target
from ncrbench.splits import count_folds
from ncrbench.stats.results import Cell, Results
from ncrbench.trials import Trial

_PACKAGES = ("ncrbench", "scikit-surprise", "numpy", "numba", "scipy")


def _box(values: Floats) -> dict[str, float]:
    """The figures of a box plot, with whiskers to the last values within 1.5 IQR."""
    ordered = np.sort(values)
    q1, median, q3 = np.interp(np.array([0.25, 0.5, 0.75]) * (len(ordered) - 1), np.arange(len(ordered)), ordered)
    low = ordered[np.searchsorted(ordered, q1 - 1.5 * (q3 - q1))]
    high = ordered[np.searchsorted(ordered, q3 + 1.5 * (q3 - q1), side="right") - 1]
    figures = {"min": ordered[0], "low": low, "q1": q1, "median": median, "q3": q3, "high": high, "max": ordered[-1]}
    return {name: float(value) for name, value in figures.items()}


def summarise(setup: Setup, dataset: Dataset) -> dict[str, Any]:
    quantiles = {}
    for spec in setup.study.ratings:
        # A plug-in's code runs only in workers, where a crash costs no more than its own trials.
        if spec.name != "raw" and spec.use == "target" and not spec.is_plugin:
            quantiles[spec.label] = _box(Target(spec, {}, dataset.ratings, dataset.scale).values(dataset.ratings))
    about: dict[str, Any] = {"notes": [note.text for note in dataset.notes]}
    if dataset.credit:
        about |= asdict(dataset.credit)
    if dataset.sample_of:
        about |= {"sample_of": dataset.sample_of.name, "full": asdict(dataset.sample_of.profile)}
    return about | {
        "digest": dataset.digest,
        "times_digest": dataset.times_digest,
        "profile": asdict(dataset.ratings.profile()),
        "scale": dataset.scale,
        "relevant": dataset.relevant if np.isfinite(dataset.relevant) else "any",
        "folds": count_folds(dataset, setup.study.split),
        "given_split": bool(dataset.given),
        "quantiles": quantiles,
    }


def build_record(
    setup: Setup, datasets: dict[str, Dataset], trials: list[Trial], errors: dict[str, str]
) -> dict[str, Any]:
    study = setup.study
    versions = {"python": platform.python_version()} | {package: version(package) for package in _PACKAGES}
    if any(spec.name == "BayesianFM" for spec in study.algorithms):
        versions["myfm"] = version("myfm")
    return {
        "config": study.model_dump(mode="json", exclude_none=True),
        "engine": setup.catalogue.engine,
        "baseline": {"rating": study.baseline_rating, "algorithm": study.baseline_algorithm},
        "diagnostics": study.diagnostic_labels,
        "versions": versions,
        "datasets": {name: summarise(setup, dataset) for name, dataset in datasets.items()},
        "failures": [trial._asdict() | {"error": errors[trial.key]} for trial in trials if trial.key in errors],
        "trials": [trial._asdict() for trial in trials],
    }


def with_outcomes(record: dict[str, Any], results: Results) -> dict[str, Any]:
    """Add to each trial how long it took, and the parameters that tuning chose."""

    def added(trial: dict[str, Any]) -> dict[str, Any]:
        details = results.cells[Cell(*(trial[name] for name in Cell._fields))].details.get(trial["fold"], {})
        return trial | {key: details[key] for key in ("seconds", "chosen") if key in details}

    return record | {"trials": list(map(added, record["trials"]))}
