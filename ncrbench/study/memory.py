"""Estimate what a run needs, and choose numbers of workers and threads that fit. The benchmark `scale` checks it."""

import math
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from ncrbench.common.errors import InputError
from ncrbench.common.installation import is_uncompiled
from ncrbench.common.lazy import Lazy
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.jobs import Job, Setup, n_kept_values, screening_fits, shape_of, shared_fits
from ncrbench.evaluate.recipes import Recipe
from ncrbench.metrics.metric import need_pairs
from ncrbench.models.algorithm import Need
from ncrbench.splitters.folds import Folds, PartSizes
from ncrbench.study.scoring_memory import of_further_seeds

GB = 1e9
_PROCESS = 270e6  # Python with its libraries loaded
_COMPILER = 140e6
_BLOCKS = 8e6  # of scores, on a thread's way into lists
_HELD_BACK = 120e6  # at most: freed arrays of up to 32 MB, which the allocator keeps
# Bytes for each rating: in a fold with its groupings, more if it has a history, and while a rating method is fitted.
_FOLD, _WITH_HISTORY, _RATING_METHOD = 44, 85, 30
_SAVED_ROW = 70  # of a trial's predictions, on its way into a file
_PARQUET_WRITER = 60e6  # Arrow has its own allocator, which cannot reuse what a fit has freed
_TEST_RATING, _ID = 80, 150  # while it is scored; and for each user and item


@dataclass(frozen=True)
class Budget:
    workers: int
    cores: int
    peak: float


def _sizes(job: Job, folds: Folds) -> PartSizes:
    """A job without trials is that of `recommend`, which may train on all the ratings."""
    return folds.largest if job.trials[job.lead] else PartSizes(len(folds.dataset.whole), 0, 0, 0)


def job_need(setup: Setup, job: Job, folds: Folds) -> Need:
    lead, dataset, n = job.lead, folds.dataset, len(folds.dataset.whole)
    n_trained, n_history, n_tested, n_rankable = sizes = _sizes(job, folds)
    shape = shape_of(dataset)._replace(ratings=n_trained + n_history)
    metrics = setup.metrics_of_job(job)
    fits = [(list(job.trials), setup.answer_bytes(metrics, n_tested, n_rankable))]
    n_places = setup.n_places(metrics, n_rankable)
    if lead.tunings:
        n_validated = max(n_tested, round(lead.validation_share * n))
        metric, candidates = lead.tuning_metric(setup.metrics), lead.candidates()
        of_answer = setup.answer_bytes([metric], n_validated, shape.users, with_pairs=False)
        n_places = max(n_places, setup.n_places([metric], min(n_validated, shape.users)))
        fits += [(group, of_answer) for group in shared_fits(candidates, dataset, of_answer)]
        if screening := lead.algorithm.declared.screening:
            for largest, *_ in screening_fits(candidates, metric):
                fits.append(([largest] * screening.room(largest.algorithm.params), of_answer))

    def of_fit(recipes: list[Recipe], of_answer: float) -> Need:
        needs = [lead.algorithm.declared.memory(recipe.algorithm.params, shape) for recipe in recipes]
        size = max(needs).bytes + sum(need.own + need.of_place * n_places + of_answer for need in needs)
        return Need(size, max(needs).instead, of_thread=max(need.of_thread for need in needs) + _BLOCKS)

    need = max(of_fit(*one) for one in fits)
    n_saved = setup.n_saved_rows(lead, sizes)
    size = max(
        need.bytes + _TEST_RATING * n_tested * need_pairs(metrics),
        _RATING_METHOD * n * bool(lead.rating.declared.make),
        _SAVED_ROW * n_saved,
    )
    if n_saved:
        size += _PARQUET_WRITER
    size += sum(of_further_seeds(setup, trial, folds) for trials in job.trials.values() for trial in trials)
    if lead.isolations:
        size += _PROCESS + of_a_fold([job], folds) + _of_dataset(dataset)
    return need._replace(bytes=size)


def _of_dataset(dataset: Dataset) -> float:
    ratings = dataset.ratings
    of_columns = sum(one.nbytes for one in vars(ratings).values() if isinstance(one, np.ndarray))
    return of_columns + _ID * (ratings.n_users + ratings.n_items)


def of_a_fold(jobs: list[Job], folds: Folds) -> float:
    """With its inner fold and some rating methods' values."""
    dataset = folds.dataset
    has_inner = any(job.lead.tunings or any(map(job.needs_validation, job.trials)) for job in jobs)
    n_values = len({job.lead.rating_key for job in jobs if job.lead.rating.declared.make})
    of_times = 0 if dataset.whole.times is None else 8
    of_rating = _FOLD + of_times + 8 * min(n_values, n_kept_values(dataset))
    if jobs and _sizes(jobs[0], folds).history:
        of_rating += _WITH_HISTORY + of_times
    if folds.split.keeps_inner_fold:
        of_rating += _FOLD + of_times
    return of_rating * len(dataset.whole) * (1.9 if has_inner else 1)


def _n_models(jobs: list[Job]) -> int:
    return sum(not job.lead.algorithm.declared.is_reference for job in jobs)


def _of_open_folds(jobs: list[Job], folds: Folds, cores: int) -> list[float]:
    """For 1 to `cores` workers. The last two folds are kept, and more are open if a fold has too few models for all."""
    n_folds, size = len({job.fold for job in jobs}), of_a_fold(jobs, folds)
    n_models = max(_n_models(jobs), n_folds, 1)
    return [min(1 + math.ceil(workers * n_folds / n_models), n_folds) * size for workers in range(1, cores + 1)]


def _of_compiler(jobs: list[Job]) -> float:
    fits = (job.lead.algorithm.declared.fit for job in jobs if not job.lead.algorithm.declared.is_reference)
    packages = {fit.package for fit in fits if isinstance(fit, Lazy)}
    return _COMPILER if any(map(is_uncompiled, packages)) else 0.0


def fit_in_memory(
    setup: Setup, jobs: list[Job], folds: dict[str, Folds], cores: int, limit: float, scoring: float = 0.0
) -> Budget:
    """`scoring` is what the run needs once the fits are done."""
    shared = _PROCESS + _of_compiler(jobs) + sum(_of_dataset(one.dataset) for one in folds.values())
    shared += min(60 * max(len(one.dataset.whole) for one in folds.values()), _HELD_BACK)
    shared += sum(sorted(_of_dataset(one.dataset) for one in folds.values() if len(one) == 1)[1:])  # their kept folds
    of_folds = [_of_open_folds([job for job in jobs if job.dataset == name], one, cores) for name, one in folds.items()]
    with_folds = [shared + max(sizes) for sizes in zip(*of_folds, strict=True)]  # for 1 to `cores` workers
    kinds: dict[object, list[Job]] = {}
    for job in jobs:
        kinds.setdefault((job.dataset, *job.trials), []).append(job)
    needs, of_thread = [], 0.0
    for job, *alike in kinds.values():
        need = job_need(setup, job, folds[job.dataset])
        if (size := with_folds[0] + need.bytes + need.of_thread) > limit:
            raise InputError(
                f"{job.lead.algorithm.label} on {job.dataset} would need about {size / GB:,.1f} GB, and "
                f"{limit / GB:,.1f} GB is available. Use {need.instead + '; or ' if need.instead else ''}"
                "fewer ratings, through `sample` or `k_core`."
            )
        needs += [need.bytes + need.of_thread] * min(len(alike) + 1, cores)
        of_thread = max(of_thread, need.of_thread)
    left_by_jobs = min(max(needs, default=0.0), _HELD_BACK)  # the allocator keeps some of what they free
    if (afterwards := shared + left_by_jobs + scoring) > limit:
        raise InputError(
            f"testing the differences would need about {afterwards / GB:,.1f} GB, and {limit / GB:,.1f} GB is "
            "available. Use fewer models, metrics or groups; or fewer users, through `sample` or `k_core`."
        )
    if not needs:
        return Budget(0, cores, max(with_folds[0], afterwards))
    # At worst the largest jobs run together, and the last ones with two threads for each core.
    together = zip(with_folds, accumulate(sorted(needs, reverse=True)), strict=False)
    peaks = [held + of_jobs for held, of_jobs in together if held + of_jobs <= limit]
    workers = len(peaks)
    workers_at_models = max(min(_n_models(jobs), workers), 1)
    of_core = min(workers_at_models, 2) * of_thread
    without_threads = peaks[-1] - workers_at_models * of_thread
    usable = max(min(cores, int(min(limit - without_threads, 1e18) // of_core)), 1)
    return Budget(workers, usable, max(peaks[-1], without_threads + usable * of_core, afterwards))
