"""From an entry under `datasets` to the datasets that a study runs on."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa

from ncrbench.common.errors import InputError
from ncrbench.common.progress import Progress, notice, silent
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.builtin import cache
from ncrbench.data.builtin.lock import source_named
from ncrbench.data.files.formats import frame_sheet, open_sheet
from ncrbench.data.files.reading import Reading, check_scale, read_ratings
from ncrbench.data.filters import assign_samples, k_core
from ncrbench.data.ratings import Dataset, Ratings, Scale

if TYPE_CHECKING:
    from ncrbench.data.builtin.netflix import Converted

T = TypeVar("T")
_FILE_OPTIONS = ("columns", "layout", "rating", "duplicates", "decimal", "missing", "date_format", "sheet")


def load_datasets(
    spec: DatasetSpec,
    *,
    seed: int = 42,
    folder: Path = Path(),
    frame: Any = None,
    time_needed_for: str | None = None,
    refuse_strays: bool = True,
    progress: Progress = silent,
) -> list[Dataset]:
    """Read or fetch, then sample, take logarithms and filter. Each sample is a dataset of its own."""
    if spec.path or frame is not None:
        datasets = _sampled(_from_files(spec, folder, frame, time_needed_for, refuse_strays), spec, seed)
    else:
        datasets = _from_lock(spec, seed, bool(time_needed_for), progress)
    pa.default_memory_pool().release_unused()
    datasets = [_finished(dataset, spec) for dataset in datasets]
    for dataset in datasets:
        times = dataset.ratings.times
        if time_needed_for and (times is None or times.min() == times.max()):
            cause = "it has no timestamps" if times is None else "its timestamps are all equal"
            raise InputError(
                f"{dataset.name}: {cause}, and {time_needed_for}. "
                "Name the column with `columns: {time: NAME}`, or use a dataset that has them."
            )
        for note in dataset.about["notes"]:
            notice(f"{dataset.name}: {note}")
    return datasets


def _from_files(spec: DatasetSpec, folder: Path, frame: Any, time_needed_for: str | None, strict: bool) -> Dataset:
    def read(path: Path | None) -> Reading:
        sheet = open_sheet(folder / path.expanduser(), spec) if path else frame_sheet(frame, spec)
        return read_ratings(sheet, spec, time_needed_for)

    train = read(spec.path)
    ratings, notes = train.ratings, train.notes
    scale = spec.scale or (float(ratings.values.min()), float(ratings.values.max()))
    check_scale(ratings, spec.scale, train.place)
    if spec.log and scale[0] < 0:
        place = train.place(int(ratings.values.argmin()))
        raise InputError(f"{place}: `log: true` is for counts, but the scale starts at {scale[0]:g}. Remove it.")
    if not spec.scale:
        notes.append(f"took the scale {scale[0]:g} to {scale[1]:g} from the ratings; set `scale` to change it")
        if stray := _stray_rating(train, spec.log):
            if strict:
                raise InputError(stray)
            notes.append(f"a run would stop: {stray}")
    n_train = None
    if spec.test_path:
        test = read(spec.test_path)
        check_scale(test.ratings, scale, test.place)
        n_train, ratings = len(ratings), ratings.followed_by(test.ratings)
        notes += [f"test file: {note}" for note in test.notes]
        keys = ratings.pair_keys()
        if (leaked := np.isin(keys[n_train:], keys[:n_train])).any():
            at = int(leaked.argmax())
            user, item = ratings.user_ids[ratings.users[n_train + at]], ratings.item_ids[ratings.items[n_train + at]]
            raise InputError(
                f"{test.place(at)}: user {user!r} and item {item!r} are in the training file too, so the model "
                "would be tested on what it has seen. Remove the pair from one file."
            )
    return Dataset(spec.name, ratings, scale, -np.inf, n_train, about={"notes": notes})


def _stray_rating(reading: Reading, log: bool) -> str | None:
    """One 99 among ratings of 1 to 5 would squeeze all the rest into a corner of the scale."""
    given = reading.ratings.values
    values = np.sort(np.log1p(given) if log else given)
    low, high = np.percentile(values, [0.1, 99.9])
    is_stray = values[-1] - values[0] > 2 * (high - low)
    if not is_stray and 10 <= len(values) < 2000 and values[1] < values[-2]:
        # In a small file the percentiles reach out to the stray value itself.
        low, high = values[1], values[-2]
        is_stray = values[-1] - values[0] > 5 * (high - low)
    if not is_stray:
        return None
    at = int(given.argmax() if values[-1] - high >= low - values[0] else given.argmin())
    low, high = np.expm1([low, high]) if log else (low, high)
    return (
        f"{reading.place(at)}: the rating {given[at]:g} lies far from the rest ({low:g} to {high:g}), and would "
        f"distort the scale. Correct it; or, if it is real, set `scale: [{given.min():g}, {given.max():g}]`, "
        "or `log: true` for counts."
    )


def _from_lock(spec: DatasetSpec, seed: int, with_times: bool, progress: Progress) -> list[Dataset]:
    source = source_named(spec.name)
    for option in _FILE_OPTIONS:
        if getattr(spec, option) != getattr(DatasetSpec(name=spec.name), option):
            raise InputError(f"{spec.name}: `{option}` is for your own files. Remove it, or add `path`.")
    scale: Scale = spec.scale or (float(source.scale[0]), float(source.scale[1]))
    if scale[0] > source.scale[0] or scale[1] < source.scale[1]:
        raise InputError(f"{spec.name}: its ratings lie on the scale {source.scale}. Remove `scale`, or widen it.")
    if spec.log and scale[0] < 0:
        raise InputError(f"{spec.name}: `log: true` is for counts, but the scale starts at {scale[0]:g}. Remove it.")
    about: dict[str, Any] = {"title": source.title, "licence": source.licence, "citation": source.citation, "notes": []}
    if source.relevant and spec.relevant is None:
        about["relevant"] = source.relevant
    if source.format != "netflix":
        parsed = cache.open_builtin(source, with_times, progress)
        years = parsed.years if with_times else {}
        return _sampled(
            Dataset(spec.name, parsed.ratings, scale, -np.inf, None, parsed.titles, years, about), spec, seed
        )

    data, samples = open_netflix(progress, lambda data: (data, data.samples(spec.sample, seed, with_times)))
    about |= {"sample_of": spec.name, "full": data.profile} if spec.sample else {}
    return [
        Dataset(name, ratings, scale, -np.inf, None, data.titles, data.years, about)
        for name, ratings in zip(spec.names, samples, strict=True)
    ]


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
    about = whole.about | {"sample_of": spec.name, "full": whole.ratings.profile()}
    return [
        replace(
            whole,
            name=name,
            ratings=whole.ratings.take(sample_of_row == number).renumbered(),
            about=about | {"notes": [] if number else about["notes"]},
        )
        for number, name in enumerate(spec.names)
    ]


def _size(ratings: Ratings) -> str:
    return f"{len(ratings):,} ratings, {ratings.n_users:,} users and {ratings.n_items:,} items"


def _finished(dataset: Dataset, spec: DatasetSpec) -> Dataset:
    ratings, (low, high), notes = dataset.ratings, dataset.scale, list(dataset.about["notes"])
    relevant = dataset.about.get("relevant", spec.relevant)
    if isinstance(relevant, float) and not low <= relevant <= high:
        raise InputError(f"{spec.name}: `relevant: {relevant:g}` is outside the scale {low:g} to {high:g}. Change it.")
    if spec.log:
        ratings = replace(ratings, values=np.log1p(ratings.values))
        low, high = np.log1p([low, high]).tolist()
        relevant = float(np.log1p(relevant)) if isinstance(relevant, float) else relevant
        notes.append("ratings are ln(1 + value), and so are the scale and the errors")
    if spec.k_core:
        before, ratings = _size(ratings), k_core(dataset.name, ratings, spec.k_core)
        notes.append(f"k_core kept {_size(ratings)}, of {before}")
    trained = ratings.values[: dataset.n_train]
    if trained.min() == trained.max():
        raise InputError(
            f"{spec.path or dataset.name}: every rating is {trained[0]:g}, so any model's errors would look perfect. "
            "Check `columns`; or, if each row is one order or play, use `rating: count`."
        )
    threshold = -np.inf if relevant == "any" else low + 0.75 * (high - low) if relevant is None else relevant
    return replace(
        dataset, ratings=ratings, scale=(low, high), relevant=threshold, about=dataset.about | {"notes": notes}
    )
