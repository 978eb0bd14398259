"""List a study's trials, give each its key, and pack those still to do into jobs."""

import hashlib
import json
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from itertools import product
from typing import Any, NamedTuple

from ncrbench.common.installation import source_digest
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.jobs import Job, Setup, Task
from ncrbench.evaluate.rows import AS_GIVEN, AlgorithmRow, Candidates, Pairing, RatingRow
from ncrbench.plugins.fingerprints import pickled
from ncrbench.protocols import PLAIN_PROTOCOL, PROTOCOLS, Protocol
from ncrbench.splitting import count_folds
from ncrbench.study.preparing import Prepared
from ncrbench.trials import Cell, Trial


class Planned(NamedTuple):
    trial: Trial
    pairing: Pairing


@cache
def code_fingerprint() -> str:
    versions = [version(package) for package in ("scikit-surprise", "numpy", "numba", "scipy")]
    return " ".join([source_digest("**/*.py"), *versions])


def _digest(*parts: Any) -> str:
    """A plug-in's parameter may be any object."""
    return hashlib.sha256(json.dumps(parts, default=lambda thing: pickled(thing)[1]).encode()).hexdigest()[:32]


def _of_candidates(candidates: Candidates) -> str:
    return _digest([(choice, params.keywords()) for choice, params in candidates])


def _applies(protocol: Protocol, rating: RatingRow, row: AlgorithmRow) -> bool:
    algorithm = row.algorithm
    if protocol.fits_on_all and rating.rating.keeps_scale:
        return False
    if not row.uses_ratings:  # its estimates, if it has any, are of the real ratings
        return not algorithm.gives_ratings or not (protocol.fits_on_all or protocol.needs_validation)
    return not rating.only_similarities or algorithm.traits.has_neighbours or algorithm.is_reference


def _pairings(prepared: Prepared) -> Iterator[tuple[str, RatingRow, Pairing]]:
    study = prepared.study
    for name, rating, row in product(study.protocols, prepared.ratings, prepared.algorithms):
        protocol = PROTOCOLS[name]
        if _applies(protocol, rating, row) and row.metrics(study.metrics, protocol):
            on_all = protocol.fits_on_all and rating.rating.make is not None
            yield name, rating, Pairing(row, rating, on_all) if row.uses_ratings else Pairing(row, AS_GIVEN)


def list_trials(prepared: Prepared) -> list[Planned]:
    """In the order of `results.csv`. No key depends on the metrics: a stored trial may have more than are asked."""
    study, planned = prepared.study, []
    shared = _digest(code_fingerprint(), study.rules.model_dump(mode="json"))
    rows: list[AlgorithmRow | RatingRow] = [*prepared.algorithms, *prepared.ratings, AS_GIVEN]
    of_rows = {row: _of_candidates(row.candidates) for row in rows}
    pairings = list(_pairings(prepared))
    for name, dataset in prepared.datasets.items():
        for protocol, rating, pairing in pairings:
            row, used, algorithm = pairing.row, pairing.rating, pairing.row.algorithm
            search = pairing.tunings and (
                pairing.tuning_metric(study.metrics),
                [one.model_dump() for one in pairing.tunings],
            )
            of_pairing = _digest(
                (shared, name, dataset.digest, dataset.times_digest, search),
                (row.label, row.name, of_rows[row], row.on_surprise, algorithm.package and version(algorithm.package)),
                (
                    used.label,
                    used.name,
                    of_rows[used],
                    used.only_similarities,
                    used.rating.isolation and used.rating.isolation.fingerprint,
                ),
                protocol if row.uses_ratings else PLAIN_PROTOCOL,
            )
            for fold in range(count_folds(dataset, study.split)):
                key = _digest(
                    of_pairing,
                    fold,
                    algorithm.isolation and algorithm.isolation.fingerprint,
                    algorithm.file_digest and algorithm.file_digest(name, fold),
                )
                planned.append(Planned(Trial(Cell(name, protocol, rating.label, row.label), fold, key), pairing))
    return planned


def _may_share(pairing: Pairing) -> bool:
    return not pairing.tunings and not (pairing.row.algorithm.sharing and pairing.row.algorithm.sharing.only_in_tuning)


def plan_jobs(setup: Setup, missing: list[Planned], datasets: dict[str, Dataset]) -> list[Job]:
    """One fit answers as many trials as it can. Jobs come fold by fold, so that they share the fold's pattern."""
    folds: dict[tuple[str, int], dict[Pairing, list[Trial]]] = {}
    for trial, pairing in missing:
        folds.setdefault((trial.cell.dataset, trial.fold), {}).setdefault(pairing, []).append(trial)
    jobs = []
    for (name, fold), trials_of in folds.items():
        tasks = [Task(*pair) for pair in trials_of.items()]
        may_share = [task for task in tasks if _may_share(task.pairing) and not setup.rules.split.leaves_out]
        of_answer = setup.answer_bytes(datasets[name], setup.metrics)
        groups = setup.sharing([task.pairing.recipe() for task in may_share], datasets[name], of_answer)
        led_by = {may_share[group[0]].pairing: [may_share[position] for position in group] for group in groups}
        shared = {task.pairing for task in may_share}
        jobs += [
            Job(name, fold, led_by.get(task.pairing, [task]))
            for task in tasks
            if task.pairing in led_by or task.pairing not in shared
        ]
    return jobs
