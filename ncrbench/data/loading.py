"""From an entry under `datasets` to the datasets that a study runs on."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa

from ncrbench.common import portable
from ncrbench.common.errors import InputError
from ncrbench.common.progress import Progress, notice, silent, stage
from ncrbench.config.datasets import DatasetSpec, Frames
from ncrbench.data.builtin import cache
from ncrbench.data.builtin.lock import Source, source_named
from ncrbench.data.dataset import Credit, Dataset, Note, Population, usual_threshold
from ncrbench.data.files.reading import TimesWanted
from ncrbench.data.filters import assign_samples, k_core
from ncrbench.data.own import own_dataset
from ncrbench.data.ratings import Ratings, Scale

if TYPE_CHECKING:
    from ncrbench.data.builtin.netflix import Converted

T = TypeVar("T")
_FILE_OPTIONS = (
    "columns", "layout", "rows", "duplicates", "decimal", "missing", "anonymous", "date_format", "sheet", "overlap"
)  # fmt: skip


def load_datasets(
    spec: DatasetSpec,
    *,
    seed: int = 42,
    folder: Path = Path(),
    frames: Frames | None = None,
    time_needed_for: str | None = None,
    times_if_any: str | None = None,
    times_of_interactions: str | None = None,
    to_run: bool = True,
    as_written: bool = False,
    progress: Progress = silent,
) -> list[Dataset]:
    """Read or fetch, then sample, take logarithms and filter. Each sample is a dataset of its own.

    Times are read only for a reason, which an error about a date will quote. `time_needed_for` refuses data that has
    no times, or only equal ones. `times_if_any` leaves such data without times, and so does `times_of_interactions`,
    which reads none for ratings. With `as_written`, the times are kept as the file has them too.
    """
    of_any_data = time_needed_for or times_if_any
    times = TimesWanted(of_any_data, of_any_data or times_of_interactions, as_written)
    if spec.paths or frames:
        with stage(progress, f"Reading {spec.name}"):
            datasets = _sampled(own_dataset(spec, folder, frames, times, to_run), spec, seed)
    else:
        source = source_named(spec.name)
        spec = _with_pinned_defaults(spec, source)
        with_times = bool(times.reason(spec.rating == "ignore")) or as_written
        datasets = _from_lock(spec, source, seed, with_times, progress)
    pa.default_memory_pool().release_unused()
    datasets = [_with_usable_times(_finished(dataset, spec), time_needed_for) for dataset in datasets]
    for dataset in datasets:
        for note in dataset.notes:
            notice(f"{dataset.name}: {note}")
    return datasets


def _with_usable_times(dataset: Dataset, needed_for: str | None) -> Dataset:
    times = dataset.events.times
    if times is not None and times.min() < times.max():
        return dataset
    if needed_for:
        cause = "it has no timestamps" if times is None else "its timestamps are all equal"
        raise InputError(
            f"{dataset.name}: {cause}, and {needed_for}. "
            "Name the column with `columns: {time: NAME}`, or use a dataset that has them."
        )
    return dataset.without_times()


def _with_pinned_defaults(spec: DatasetSpec, source: Source) -> DatasetSpec:
    plain = DatasetSpec(name=spec.name)
    refused = [option for option in _FILE_OPTIONS if getattr(spec, option) != getattr(plain, option)]
    if spec.rating == "count":
        refused.append("rating: count")
    if refused:
        raise InputError(f"{spec.name}: `{refused[0]}` is for your own files. Remove it, or add `path`.")
    if source.are_interactions:
        return spec.model_copy(update={"rating": "ignore"})
    pinned = {"log": source.are_counts, "relevant": "any" if source.are_counts else None}
    return spec.model_copy(update={key: value for key, value in pinned.items() if getattr(spec, key) is None})


def _from_lock(spec: DatasetSpec, source: Source, seed: int, with_times: bool, progress: Progress) -> list[Dataset]:
    scale: Scale = spec.scale or (float(source.scale[0]), float(source.scale[1]))
    if scale[0] > source.scale[0] or scale[1] < source.scale[1]:
        raise InputError(f"{spec.name}: its ratings lie on the scale {source.scale}. Remove `scale`, or widen it.")
    if spec.log and scale[0] < 0:
        raise InputError(f"{spec.name}: `log: true` is for counts, but the scale starts at {scale[0]:g}. Remove it.")
    credit = Credit(source.title, source.licence, source.citation)
    if source.is_streamed:
        data, samples = open_netflix(progress, lambda data: (data, data.samples(spec.sample, seed, with_times)))
        whole = Population(spec.name, data.profile) if spec.sample else None
        datasets = [
            Dataset(
                name, one, scale, titles=data.titles, years=data.years, credit=credit, sample_of=whole, is_dated=True
            )
            for name, one in zip(spec.names, samples, strict=True)
        ]
    else:
        parsed = cache.open_builtin(source, progress)
        is_dated = parsed.ratings.times is not None
        found = Dataset(spec.name, parsed.ratings, scale, titles=parsed.titles, credit=credit, is_dated=is_dated)
        datasets = _sampled(replace(found, years=parsed.years) if with_times else found.without_times(), spec, seed)
    return list(map(_as_interactions, datasets)) if spec.rating == "ignore" else datasets


def _as_interactions(dataset: Dataset) -> Dataset:
    ones = replace(dataset.ratings, values=np.ones(len(dataset.ratings)))
    return replace(dataset, ratings=ones, scale=(0.0, 1.0), are_interactions=True)


def open_netflix(progress: Progress, read: "Callable[[Converted], T]") -> T:
    from ncrbench.data.builtin.netflix import Converted

    source = source_named("netflix")
    cache.fetch(source, progress)
    try:
        return read(Converted(source.parsed))
    except cache.DAMAGE as error:
        raise InputError(f"{source.parsed}: the cached copy is damaged ({error}). Delete it and run again.") from None


def _sampled(whole: Dataset, spec: DatasetSpec, seed: int) -> list[Dataset]:
    if not spec.sample:
        return [whole]
    sample_of_row = assign_samples(spec.name, whole.ratings.n_users, spec.sample, seed)[whole.ratings.users]
    population = Population(spec.name, whole.ratings.profile())
    return [
        replace(
            whole.keeping(whole.ratings.take(sample_of_row == number)),
            name=name,
            notes=[] if number else whole.notes,
            sample_of=population,
        )
        for number, name in enumerate(spec.names)
    ]


def _size(ratings: Ratings) -> str:
    return f"{len(ratings):,} ratings, {ratings.n_users:,} users and {ratings.n_items:,} items"


def _threshold(spec: DatasetSpec, dataset: Dataset) -> float:
    """The least relevant value. Nobody plays or buys what they dislike, so every count is relevant."""
    (low, high), relevant = dataset.scale, spec.relevant
    are_counts = spec.log or "count" in (spec.rating, spec.columns.rating)
    if relevant == "any" or (relevant is None and (are_counts or dataset.are_interactions)):
        return -np.inf
    if dataset.are_interactions:
        raise InputError(f"{spec.name}: it has interactions and no ratings, so all are relevant. Remove `relevant`.")
    if not isinstance(relevant, float):
        return usual_threshold(dataset.scale)
    if not low <= relevant <= high:
        raise InputError(f"{spec.name}: `relevant: {relevant:g}` is outside the scale {low:g} to {high:g}. Change it.")
    return float(portable.log1p(relevant)) if spec.log else relevant


def _finished(dataset: Dataset, spec: DatasetSpec) -> Dataset:
    dataset = replace(dataset, relevant=_threshold(spec, dataset))
    if spec.log and not dataset.are_interactions:
        low, high = portable.log1p(dataset.scale).tolist()
        dataset = replace(
            dataset,
            ratings=replace(dataset.ratings, values=portable.log1p(dataset.ratings.values)),
            scale=(low, high),
            is_logarithm=True,
            notes=[*dataset.notes, Note("ratings are ln(1 + value), and so are the scale and the errors")],
        )
    if spec.k_core:
        kept = dataset.keeping(k_core(dataset.name, dataset.ratings, spec.k_core))
        note = Note(f"k_core kept {_size(kept.ratings)}, of {_size(dataset.ratings)}")
        dataset = replace(kept, notes=[*dataset.notes, note])
    values = dataset.ratings.values
    if values.min() == values.max() and not dataset.are_interactions:
        raise InputError(
            f"{dataset.name}: every rating that `sample` or `k_core` leaves is {values[0]:g}, so any model's errors "
            "would look perfect. Keep more; or set `rating: ignore`, to study them as interactions."
        )
    return dataset
