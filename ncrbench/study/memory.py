"""Estimate what a run needs, and choose a number of workers that fits."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import psutil

from ncrbench.common.errors import InputError
from ncrbench.config import parameters
from ncrbench.config.metrics import metric_named
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.jobs import Job, Setup

GB = 1e9
_PROCESS = 300e6  # Python with its libraries loaded
# Bytes for each rating, measured.
_DATASET, _FOLD, _OUR_JOB, _STOCK_JOB = 24, 55, 30, 420
_STOCK_MATRICES = {"msd": 3, "cosine": 5, "pearson_baseline": 5, "pearson": 7}


@dataclass(frozen=True)
class Budget:
    workers: int
    peak: float


def available_memory() -> float:
    available = psutil.virtual_memory().available
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # in a container, psutil reports the host's
            available = min(available, int(Path(limit).read_text()))
    return available


def _model_bytes(setup: Setup, name: str, params: dict[str, Any], dataset: Dataset) -> tuple[float, str]:
    """What a model needs beyond its ratings, and what to do if that is too much."""
    n_users, n_items, catalogue = dataset.ratings.n_users, dataset.ratings.n_items, setup.catalogue
    family = [cls.__name__ for cls in catalogue.plugins[name].load().__mro__] if name in catalogue.plugins else [name]
    if set(family) & set(parameters.KNNS):
        options = parameters.SimOptions.checked(params.get("sim_options", {}))
        n = n_users if options["user_based"] else n_items
        if catalogue.is_ours(name):
            return 1000 * (n_users + n_items), ""
        return 8 * n**2 * _STOCK_MATRICES[
            options["name"]
        ], f"a built-in KNN on `--engine fast`, which keeps no {n:,} × {n:,} matrix"
    if "SlopeOne" in family:
        return 16 * n_items**2, f"item-based KNNWithMeans, which keeps no {n_items:,} × {n_items:,} matrix"
    if name == "PersonalizedKNN":
        return (60 + 16 * len(parameters.PersonalizedKNN(**params).values("timing"))) * len(dataset.ratings), ""
    if name == "BayesianFM":
        return min(8 * params["rank"] * params["n_iter"] * (n_users + n_items), 2**29) * 5, ""
    return 24 * params.get("n_factors", 0) * (n_users + n_items), ""


def _job_bytes(setup: Setup, job: Job, dataset: Dataset) -> tuple[float, str]:
    row, n, study = job.lead, len(dataset.ratings), setup.study
    candidates = row.spec.candidates(study.seed) if row.spec else [{}]
    size, instead = max(_model_bytes(setup, row.recipe.name, params, dataset) for params in candidates)
    size += _OUR_JOB * n * (1 if row.spec else 0.5) + (_FOLD * n if row.spec and row.spec.tune else 0)
    lengths = [metric.length for metric in map(metric_named, study.metrics) if metric.family == "list"]
    ranked = dataset.ratings.n_users if study.top_n.users == "all" else min(study.top_n.users, dataset.ratings.n_users)
    size += 64 * ranked * max(lengths, default=0)
    if job.needs_own_process(setup.catalogue):
        size += _PROCESS + (_FOLD + _STOCK_JOB) * n
    return size, instead


def fit_in_memory(setup: Setup, jobs: list[Job], datasets: dict[str, Dataset], cores: int, limit: float) -> Budget:
    sizes = [len(dataset.ratings) for dataset in datasets.values()]
    live_folds = min(len({(job.dataset, job.fold) for job in jobs}), 2)
    shared = _PROCESS + _DATASET * sum(sizes) + live_folds * _FOLD * max(sizes)
    kinds: dict[tuple[str, str, bool], list[Job]] = {}
    for job in jobs:
        kinds.setdefault((job.dataset, job.lead.label, job.rating.is_plugin), []).append(job)
    needs = []
    for (dataset, label, _), alike in kinds.items():
        size, instead = _job_bytes(setup, alike[0], datasets[dataset])
        if shared + size > limit:
            raise InputError(
                f"{label} on {dataset} would need about {(shared + size) / GB:,.1f} GB, and {limit / GB:,.1f} GB is "
                f"available. Use {instead + '; or ' if instead else ''}fewer ratings, through `sample` or `k_core`."
            )
        needs += [size] * min(len(alike), cores)
    # At worst the largest jobs run together.
    peaks = [peak for peak in accumulate(sorted(needs, reverse=True)[:cores], initial=shared) if peak <= limit]
    return Budget(len(peaks) - 1, peaks[-1]) if needs else Budget(0, shared)
