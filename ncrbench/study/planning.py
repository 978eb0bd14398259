"""List a study's trials, give each its key, and pack those still to do into jobs."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from ncrbench.common.installation import PACKAGE, source_digest
from ncrbench.config.methods import REFERENCE_ROWS, Method, RatingSpec
from ncrbench.config.study import Study
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.jobs import Job, Row, Setup
from ncrbench.splits import count_folds
from ncrbench.trials import Trial


@cache
def code_fingerprint() -> str:
    versions = [version(package) for package in ("scikit-surprise", "numpy", "numba")]
    return " ".join([source_digest(PACKAGE), *versions])


def rows_of(study: Study) -> list[Row]:
    rows = [Row(spec.label, spec) for spec in study.algorithms]
    rows += [
        Row(study.diagnostic_label(spec, name), spec, name) for spec in study.algorithms for name in spec.diagnostics
    ]
    return [row for row in rows + [Row(name) for name in REFERENCE_ROWS] if row.metrics(study)]


def _applies(protocol: str, rating: RatingSpec, row: Row) -> bool:
    if rating.name == "raw":
        return protocol == "held-out"
    return rating.use == "target" or row.spec is None or row.spec.has_neighbours


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def list_trials(setup: Setup, datasets: dict[str, Dataset]) -> list[Trial]:
    """In the order of `results.csv`."""
    study, plugins = setup.study, setup.catalogue.plugins
    common = study.model_dump(include={"seed", "split", "rescale", "metrics", "average", "top_n"})
    shared = _digest(code_fingerprint(), setup.catalogue.engine, common)

    def fingerprint(spec: Method | None) -> str:
        if spec is None:
            return ""
        outside = plugins[spec.name].digest if spec.is_plugin else version("myfm") if spec.name == "BayesianFM" else ""
        return _digest(spec.model_dump(exclude={"diagnostics"}), outside)

    rows = [(row, fingerprint(row.spec)) for row in rows_of(study)]
    trials = []
    for name, dataset in datasets.items():
        for protocol in study.protocols:
            for rating in study.ratings:
                of_rating = fingerprint(rating)
                for row, of_row in rows:
                    for fold in range(count_folds(dataset, study.split) * _applies(protocol, rating, row)):
                        place = name, protocol, rating.label, row.label, fold
                        trials.append(
                            Trial(
                                *place, _digest(shared, dataset.digest, dataset.times_digest, of_rating, of_row, place)
                            )
                        )
    return trials


def plan_jobs(setup: Setup, trials: list[Trial], is_done: Callable[[Trial, Row], bool]) -> list[Job]:
    """One fit answers as many trials as it can: both protocols of `original`, and KNNs with one similarity."""
    study = setup.study
    rows = {row.label: row for row in rows_of(study)}
    ratings = {spec.label: spec for spec in study.ratings}
    plain = RatingSpec.model_validate("original")
    untuned = [row for row in rows.values() if row.spec and not row.spec.tune and not row.diagnostic]
    groups = {label: label for label in rows}
    if study.split.kind != "all-but-one":
        for group in setup.catalogue.sharing([row.recipe for row in untuned]):
            groups |= {untuned[position].label: untuned[group[0]].label for position in group}

    folds: dict[tuple[str, int], dict[tuple[str | None, bool, str], dict[str, list[Trial]]]] = {}
    for trial in trials:
        row = rows[trial.algorithm]
        if not is_done(trial, row):
            label = None if row.is_list else trial.rating
            fitted_on_all = not row.is_list and trial.protocol == "paper" and ratings[trial.rating].is_fitted
            fits = folds.setdefault((trial.dataset, trial.fold), {})
            fits.setdefault((label, fitted_on_all, groups[row.label]), {}).setdefault(row.label, []).append(trial)
    return [
        Job(
            dataset,
            fold,
            ratings[label] if label else plain,
            fitted_on_all,
            [(rows[key], found) for key, found in fit.items()],
        )
        for (dataset, fold), fits in folds.items()
        for (label, fitted_on_all, _), fit in fits.items()
    ]
