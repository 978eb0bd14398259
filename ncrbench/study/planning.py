"""List a study's trials, give each its key, and pack those still to do into jobs."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import product
from typing import Any

from ncrbench.common.installation import source_digest
from ncrbench.config.resolved import ResolvedAlgorithm, ResolvedRating
from ncrbench.config.study import Study
from ncrbench.evaluate.jobs import Job, Setup, Trial, shared_fits
from ncrbench.evaluate.recipes import Recipe
from ncrbench.plugins.fingerprints import pickled
from ncrbench.protocols import PLAIN_PROTOCOL, PROTOCOLS
from ncrbench.splitters.folds import Folds
from ncrbench.study.preparing import Prepared
from ncrbench.trials import Cell


@cache
def code_fingerprint() -> str:
    versions = [version(package) for package in ("scikit-surprise", "numpy", "numba", "scipy")]
    return " ".join([source_digest("**/*.py"), *versions])


def digest(*parts: Any) -> str:
    """A plug-in's parameter may be any object."""
    return hashlib.sha256(json.dumps(parts, default=lambda thing: pickled(thing)[1]).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class TrialSpec:
    """All that decides what a trial stores. No label is among it, and no metric but the one that tuning goes by."""

    fold: str  # the `fold_key`
    protocol: str
    rescale: bool
    algorithm: str  # each a hash of the code and of every candidate's parameters
    rating: str
    on_surprise: bool
    only_similarities: bool
    tuning: tuple[str, str, float] | None  # the metric, how it is averaged, and the share to validate on
    n_seeds: int
    file: str | None  # a hash of another tool's predictions

    @property
    def key(self) -> str:
        return digest(vars(self))


def fold_key(study: Study, folds: Folds, number: int) -> str:
    """A hash of all that decides a fold, and its truth."""
    dataset, split = folds.dataset, folds.split.model_dump(mode="json")
    return digest(
        code_fingerprint(), dataset.digest, dataset.times_digest, split, folds.seed, number, study.top_n.users
    )


def _identity(part: ResolvedAlgorithm | ResolvedRating, name: str) -> str:
    isolation = part.declared.isolation
    outside = isolation and (isolation.fingerprint, isolation.package and version(isolation.package))
    return digest(name, outside, [(choice, params.keywords()) for choice, params in part.candidates])


def scored_digest(prepared: Prepared, trials: list[Trial]) -> str:
    """A hash of all that decides a record's values, box plots and comparisons."""
    study, of_groups = prepared.study, (prepared.user_groups, prepared.item_groups)
    return digest(
        [trial[:3] for trial in trials],
        (study.metrics, study.average, study.baseline_rating, study.baseline_algorithm),
        [[(one.names, one.digest) for one in groupings.values()] for groupings in of_groups],
        [bool(row.sweep) for row in (*prepared.ratings, *prepared.algorithms)],
        [(row.label, _identity(row, row.name), row.only_similarities) for row in prepared.ratings],
    )


def list_trials(prepared: Prepared) -> Iterator[Trial]:
    """In the order of `results.csv`."""
    study, identity = prepared.study, cache(_identity)
    for name, folds in prepared.folds.items():
        fold_keys = [fold_key(study, folds, number) for number in range(len(folds))]
        for protocol, rating, algorithm in product(study.protocols, prepared.ratings, prepared.algorithms):
            declared, rules = algorithm.declared, PROTOCOLS[protocol]
            if not algorithm.has_trials(rating, prepared.metrics, rules):
                continue
            recipe, tuning = Recipe.of(algorithm, rating, rules.fits_on_all), None
            if recipe.tunings:
                tuning = recipe.tuning_metric(prepared.metrics).name, study.average, recipe.validation_share
            for number, fold in enumerate(fold_keys):
                spec = TrialSpec(
                    fold,
                    protocol if algorithm.uses_ratings else PLAIN_PROTOCOL,
                    study.rescale,
                    identity(algorithm, algorithm.name if declared.is_trained_here else ""),
                    identity(recipe.rating, recipe.rating.name),
                    algorithm.on_surprise,
                    recipe.rating.only_similarities,
                    tuning,
                    study.n_seeds(len(folds)) if algorithm.is_seeded else 1,
                    declared.file_digest(name, number) if declared.file_digest else None,
                )
                yield Trial(Cell(name, protocol, rating.label, algorithm.label), number, spec.key, recipe)


def _may_share(recipe: Recipe) -> bool:
    sharing = recipe.algorithm.declared.sharing
    return sharing is not None and not sharing.only_in_tuning and not recipe.tunings


def plan_jobs(setup: Setup, missing: list[Trial], folds: dict[str, Folds]) -> list[Job]:
    """One fit answers as many trials as it can. Jobs come fold by fold, so that they share the fold's index."""
    by_fold: dict[tuple[str, int], dict[Recipe, list[Trial]]] = {}
    for trial in missing:
        by_fold.setdefault((trial.cell.dataset, trial.fold), {}).setdefault(trial.recipe, []).append(trial)
    jobs = []
    for (name, number), trials_of in by_fold.items():
        dataset = folds[name].dataset
        may_share = [recipe for recipe in trials_of if _may_share(recipe) and not folds[name].split.leaves_out]
        sizes = folds[name].largest
        groups = shared_fits(may_share, dataset, setup.answer_bytes(setup.metrics, sizes.test, sizes.rankable))
        groups += [[recipe] for recipe in trials_of if recipe not in may_share]
        order = list(trials_of)
        groups.sort(key=lambda group: order.index(group[0]))
        jobs += [Job(name, number, {recipe: trials_of[recipe] for recipe in group}) for group in groups]
    return jobs
