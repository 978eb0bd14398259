"""Estimate what a run needs, and choose a number of workers that fits."""

from dataclasses import dataclass
from itertools import accumulate

from ncrbench.common.errors import InputError
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.jobs import BYTES_A_RATING_METHOD, Job, Setup, shape_of, shared_fits
from ncrbench.evaluate.recipes import Recipe
from ncrbench.models.algorithm import Need

GB = 1e9
_PROCESS = 300e6  # Python with its libraries loaded
_BLOCKS = 40e6  # of scores, on their way into lists
_DATASET, _FOLD = 24, 55  # bytes for each rating, measured


@dataclass(frozen=True)
class Budget:
    workers: int
    peak: float


def job_need(setup: Setup, job: Job, dataset: Dataset) -> Need:
    lead, shape, n = job.lead, shape_of(dataset), len(dataset.whole)
    declared, fits = lead.algorithm.declared, [(list(job.trials), setup.answer_bytes(dataset, setup.metrics))]
    if lead.tunings:
        of_answer = setup.candidate_bytes(dataset, lead)
        fits += [(group, of_answer) for group in shared_fits(lead.candidates(), dataset, of_answer)]

    def of_fit(recipes: list[Recipe], of_answer: float) -> Need:
        needs = [declared.memory(recipe.algorithm.params, shape) for recipe in recipes]
        size = max(needs).bytes + sum(need.own for need in needs) + len(recipes) * of_answer
        return Need(size + BYTES_A_RATING_METHOD * n, max(needs).instead)

    size, instead, _ = max(of_fit(*one) for one in fits)
    size += _BLOCKS
    if lead.tunings or any(map(job.needs_validation, job.trials)):
        size += _FOLD * n
    if lead.isolations:
        size += _PROCESS + _FOLD * n + _DATASET * len(dataset.ratings)
    return Need(size, instead)


def fit_in_memory(setup: Setup, jobs: list[Job], datasets: dict[str, Dataset], cores: int, limit: float) -> Budget:
    live_folds = min(len({(job.dataset, job.fold) for job in jobs}), 2)
    shared = _PROCESS + _DATASET * sum(len(dataset.ratings) for dataset in datasets.values())
    shared += live_folds * _FOLD * max(len(dataset.whole) for dataset in datasets.values())
    kinds: dict[object, list[Job]] = {}
    for job in jobs:
        kinds.setdefault((job.dataset, *job.trials), []).append(job)
    needs = []
    for alike in kinds.values():
        job = alike[0]
        size, instead, _ = job_need(setup, job, datasets[job.dataset])
        if shared + size > limit:
            raise InputError(
                f"{job.lead.algorithm.label} on {job.dataset} would need about {(shared + size) / GB:,.1f} GB, and "
                f"{limit / GB:,.1f} GB is available. Use {instead + '; or ' if instead else ''}fewer ratings, "
                "through `sample` or `k_core`."
            )
        needs += [size] * min(len(alike), cores)
    # At worst the largest jobs run together.
    peaks = [peak for peak in accumulate(sorted(needs, reverse=True)[:cores], initial=shared) if peak <= limit]
    return Budget(len(peaks) - 1, peaks[-1]) if needs else Budget(0, shared)
