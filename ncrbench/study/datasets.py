"""Load a study's datasets, with the times that it needs, and give each its split."""

from contextlib import suppress
from typing import Any

from ncrbench.common.errors import InputError
from ncrbench.common.paths import as_path
from ncrbench.common.progress import Progress, notice
from ncrbench.config.datasets import DatasetSpec
from ncrbench.config.loading import Request
from ncrbench.config.resolved import ResolvedAlgorithm
from ncrbench.config.study import Study
from ncrbench.data.builtin.lock import source_named
from ncrbench.data.dataset import Dataset
from ncrbench.data.loading import load_datasets
from ncrbench.splitters.folds import Folds
from ncrbench.splitters.given import Given
from ncrbench.splitters.order import doubt_about_order
from ncrbench.splitters.split import Split
from ncrbench.splitters.temporal import Temporal
from ncrbench.study.resolving import placed

_DEFAULT_WINDOWS = 5


def _needs_order(spec: DatasetSpec, study: Study, models: list[ResolvedAlgorithm]) -> str | None:
    """What does, if anything."""
    if study.split.needs_order and not spec.given_folds:
        return study.split.kind
    return next((model.label for model in models if model.declared.traits.needs_order), None)


def _times_wanted(spec: DatasetSpec, study: Study, models: list[ResolvedAlgorithm], is_split: bool) -> dict[str, Any]:
    """The options of `load_datasets` that say why times are read."""
    if is_split and study.split.needs_times:
        return {"time_needed_for": f"a {study.split.kind} split needs them"}
    for model in models:
        if any(params.needs_times for _, params in model.candidates):
            return {"time_needed_for": f"the timing setting of {model.label} needs them"}
    if name := _needs_order(spec, study, models):
        return {"times_if_any": f"{name} goes by their order"}
    if is_split and "split" not in study.model_fields_set:
        return {"times_of_interactions": "a dated log is split by time, unless the config names another `split`"}
    return {}


def _load(request: Request, spec: DatasetSpec, models: list[ResolvedAlgorithm], **options: Any) -> list[Dataset]:
    options |= {"seed": request.study.seed, "folder": request.origin.folder, "frames": request.frames.get(spec.name)}
    if not any(model.declared.traits.reads_times for model in models):
        return load_datasets(spec, **options)
    try:
        return load_datasets(spec, **dict[str, Any](times_if_any="plug-ins are given them") | options)
    except InputError as error:  # few plug-ins use times, so dates that cannot be read do not stop a run
        datasets = load_datasets(spec, **options)
        notice(f"{spec.name}: plug-ins get no times. {error}")
        return datasets


def _split_of(dataset: Dataset, spec: DatasetSpec, study: Study) -> Split:
    if dataset.given:
        return Given(parts=dataset.given, refit=spec.refit)
    if "split" not in study.model_fields_set and dataset.are_interactions and dataset.events.times is not None:
        for windows in range(_DEFAULT_WINDOWS, 0, -1):  # a short log may have too few different times
            split = Temporal(kind="temporal", share=0.2, folds=windows)
            with suppress(InputError):
                split.fold(dataset, study.seed, 0)
                return split
    return study.split


def _check_order(folds: Folds, spec: DatasetSpec, needed_for: str) -> None:
    doubt = "a matrix has no order" if spec.layout == "wide" else doubt_about_order(folds.dataset)
    if doubt and folds.split.keeps_order and not folds.split.trusts_file_order:
        raise InputError(
            f"{folds.dataset.name}: {needed_for} needs the order in which each user took their items, but {doubt}. "
            "Use data that has times; or, if the file's order is the true one, say so with "
            "`split: {kind: leave-last-out, ties: file}`."
        )


def load_folds(
    request: Request,
    models: list[ResolvedAlgorithm],
    progress: Progress,
    as_written: bool = False,
    is_split: bool = True,
) -> dict[str, Folds]:
    """By the datasets' names. Unless the data `is_split`, no times are read for the split's sake."""
    study, origin, found = request.study, request.origin, {}
    for position, spec in enumerate(study.datasets):  # a slip in the last entry should not wait for a download
        with placed(origin, "datasets", position):
            if not spec.paths and spec.name not in request.frames:
                source_named(spec.name)
            for path in spec.paths if spec.name not in request.frames else ():
                if not (origin.folder / as_path(path)).exists():
                    raise InputError(f"there is no file {origin.folder / path}. Paths are relative to the config.")
    for spec in study.datasets:
        times = _times_wanted(spec, study, models, is_split and not spec.given_folds)
        for dataset in _load(request, spec, models, as_written=as_written, progress=progress, **times):
            found[dataset.name] = folds = Folds(dataset, _split_of(dataset, spec, study), study.seed)
            if needed_for := _needs_order(spec, study, models):
                _check_order(folds, spec, needed_for)
            with placed(origin, "split", about=f"in {dataset.name}, "):
                _ = is_split and folds.largest
    return found
