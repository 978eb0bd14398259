"""A dataset from the user's own files or DataFrame, with any split that they give."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from ncrbench.common.errors import InputError
from ncrbench.common.paths import as_path
from ncrbench.common.wording import counted
from ncrbench.config.datasets import DatasetSpec, Frames
from ncrbench.data.dataset import Dataset, GivenFold, Note
from ncrbench.data.files.cells import read_ids
from ncrbench.data.files.formats import TO_FIT_IN_MEMORY, frame_sheet, open_sheet
from ncrbench.data.files.ids import why_unmatched
from ncrbench.data.files.reading import Reading, TimesWanted, read_ratings
from ncrbench.data.files.scales import Spread, check_scale
from ncrbench.data.ratings import Ratings, Scale
from ncrbench.data.repeats import Repeats

_LEAST_KNOWN = 0.05  # of a test file's rows, with a user, and an item, that training has
_MOST_SHARED = 2 / 3  # of the test pairs of two folds; random halves share a half


def _raw_ids(frames: Frames, column: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for frame in frames.by_path.values():
        unique = frame[[column]].drop_duplicates()
        codes, ids = read_ids(frame_sheet(unique, DatasetSpec(name=column)).columns[0])
        found |= dict(zip(ids[codes], unique[column].tolist(), strict=True))
    return found


def own_dataset(spec: DatasetSpec, folder: Path, frames: Frames | None, times: TimesWanted, to_run: bool) -> Dataset:
    """Data that is not `to_run` is only described, so a doubt about its scale is a note."""
    try:
        dataset = _read_dataset(spec, folder, frames, times, to_run)
        return dataset.keeping(dataset.ratings) if dataset.repeats else dataset  # numbered by the merged rows
    except MemoryError:
        raise InputError(f"{spec.name}: the memory ran out while it was read. {TO_FIT_IN_MEMORY}") from None


def _read_dataset(spec: DatasetSpec, folder: Path, frames: Frames | None, times: TimesWanted, to_run: bool) -> Dataset:
    def read(path: Path | None, times: TimesWanted = times) -> Reading:
        sheet = frame_sheet(frames.by_path[path], spec) if frames else open_sheet(folder / as_path(path or ""), spec)
        reading = read_ratings(sheet, spec, times)
        if reading.unmerged and reading.rule == "mean":  # a mean could hide a value that is off the scale
            check_scale(reading.unmerged.ratings.values, spec.scale, reading.unmerged.place)
        if reading.unmerged and spec.given_folds:
            return replace(reading, ratings=reading.ratings.renumbered(), unmerged=None)
        return reading

    trainings = [read(files.path) for files in spec.given_folds] or [read(spec.path)]
    first = trainings[0]
    ratings, notes = first.ratings, first.notes
    rated = list(map(_rated, trainings))
    lowest = min(float(one.ratings.values.min()) for one in rated)
    highest = max(float(one.ratings.values.max()) for one in rated)
    are_interactions = bool(np.ptp(ratings.values) == 0) if first.unmerged else lowest == highest
    if are_interactions and first.unmerged and first.rule != "first":  # merging left nothing to tell apart
        columns = spec.columns.model_copy(update={"rating": None})
        spec = spec.model_copy(update={"rating": "ignore", "duplicates": "latest", "columns": columns})
        return _read_dataset(spec, folder, frames, times, to_run)
    if first.unmerged and first.rule == "sum":  # before a cut, a pair may have had only one of its rows
        parts = first.unmerged.ratings.values
        lowest = float(parts.min(initial=lowest, where=parts >= 0))
    scale = (lowest, highest) if are_interactions else spec.scale or (lowest, highest)
    for one in rated:
        check_scale(one.ratings.values, scale, one.place)
    if spec.log and scale[0] < 0:
        place = rated[0].place(int(rated[0].ratings.values.argmin()))
        raise InputError(f"{place}: `log: true` is for counts, but the scale starts at {scale[0]:g}. Remove it.")
    if not spec.scale and not are_interactions:
        notes.append(Note(f"took the scale {lowest:g} to {highest:g} from the ratings; set `scale` to change it"))
        notes += _doubts(rated[0], spec, to_run)
    given: list[GivenFold] = []
    if spec.given_folds:
        reason = times.reason(are_interactions)  # whatever the values of a held-out file are
        read_held = partial(read, times=TimesWanted(reason, reason, times.as_written))
        ratings, given = _given_folds(spec, trainings, read_held, scale, notes)
    if are_interactions:
        notes.append(Note("there are no ratings to tell apart, so each pair is an interaction"))
        ratings, scale = replace(ratings, values=np.ones(len(ratings))), (0.0, 1.0)
    return Dataset(
        spec.name,
        ratings,
        scale,
        given=tuple(given),
        are_interactions=are_interactions,
        notes=notes,
        raw_ids=(_raw_ids(frames, "user"), _raw_ids(frames, "item")) if frames and frames.keeps_ids else None,
        is_dated=first.is_dated,
        repeats=Repeats(first.unmerged.ratings, first.rule) if first.unmerged else None,
    )


def _rated(reading: Reading) -> Reading:
    """The values that the scale must hold. Where times are read, a cut may keep a rating that was later changed."""
    if reading.unmerged and reading.rule != "sum" and reading.ratings.times is not None:
        return reading.unmerged
    return reading


def _doubts(reading: Reading, spec: DatasetSpec, to_run: bool) -> list[Note]:
    spread = Spread(reading.ratings.values, bool(spec.log), reading.place)
    if code := spread.code():
        raise InputError(code)
    doubt = spread.long_tail() or spread.unrated_zeros()
    if doubt and to_run:
        raise InputError(doubt)
    return [Note(f"a run would stop: {doubt}")] if doubt else []


def _given_folds(
    spec: DatasetSpec, trainings: list[Reading], read: Callable[[Path], Reading], scale: Scale, notes: list[Note]
) -> tuple[Ratings, list[GivenFold]]:
    """All the files' rows, fold after fold."""
    folds: list[GivenFold] = []
    everything, dropped = None, 0
    for files, training in zip(spec.given_folds, trainings, strict=True):
        ratings, ends = training.ratings, []
        for kind, path in (("validation", files.validation_path), ("test", files.test_path)):
            ends.append(len(ratings))
            if path:
                held = read(path)
                check_scale(held.ratings.values, scale, held.place)
                _refuse_strangers(path, held.ratings, training.ratings)
                ratings = _followed_by_unseen(ratings, held, spec)
                dropped += ends[-1] + len(held.ratings) - len(ratings)
                if not folds:
                    notes += [note._replace(text=f"{kind} file: {note.text}") for note in held.notes]
        start = len(everything) if everything else 0
        folds.append(GivenFold(start, *(start + end for end in (*ends, len(ratings)))))
        everything = everything.followed_by(ratings) if everything else ratings
    if dropped:
        notes.append(Note(f"dropped {counted(dropped, 'held-out pair')} that the training data has too"))
    assert everything is not None
    _refuse_coinciding(spec, everything, folds)
    return everything, folds


def _refuse_coinciding(spec: DatasetSpec, everything: Ratings, folds: list[GivenFold]) -> None:
    """Copies of one fold would pass for independent evidence, and make any difference significant."""
    tested = [everything.take(slice(fold.test, fold.stop)).pair_keys() for fold in folds]
    for one, other in combinations(range(len(folds)), 2):
        n_shared = len(np.intersect1d(tested[one], tested[other], assume_unique=True))
        n_pairs = min(len(tested[one]), len(tested[other]))
        if n_shared > _MOST_SHARED * n_pairs:
            raise InputError(
                f"{spec.name}: folds {one + 1} and {other + 1} share {n_shared:,} of {counted(n_pairs, 'test pair')} "
                f"({spec.folds[one].test_path} and {spec.folds[other].test_path}), so they are not independent "
                "evidence. Give each split once."
            )


def _refuse_strangers(path: Path, held: Ratings, training: Ratings) -> None:
    for role, codes, ids, known, other_side in (
        ("user", held.users, held.user_ids, training.user_ids, training.item_ids),
        ("item", held.items, held.item_ids, training.item_ids, training.user_ids),
    ):
        known_ids = set(known)
        n_known = np.count_nonzero(np.array([one in known_ids for one in ids])[codes])
        if n_known < _LEAST_KNOWN * len(held):
            raise InputError(
                f"{path}: the training file has the {role} of {n_known:,} of its {counted(len(held), 'row')}, so no "
                f"model could be tested: {why_unmatched(role, ids, known, other_side)}."
            )


def _followed_by_unseen(seen: Ratings, held: Reading, spec: DatasetSpec) -> Ratings:
    both = seen.followed_by(held.ratings)
    keys = both.pair_keys()
    leaked = np.isin(keys[len(seen) :], keys[: len(seen)])
    if not leaked.any():
        return both
    if spec.overlap == "drop" and not leaked.all():
        return both.take(np.append(np.ones(len(seen), bool), ~leaked))
    at = int(leaked.argmax())
    user, item = held.ratings.user_ids[held.ratings.users[at]], held.ratings.item_ids[held.ratings.items[at]]
    remedy = "Give files that differ" if leaked.all() else "Remove them from one file, or set `overlap: drop`"
    raise InputError(
        f"{held.place(at)}: user {user!r} and item {item!r} are in the training data too, so the model would be "
        f"tested on what it has seen ({counted(int(leaked.sum()), 'such pair')} of {len(leaked):,}). {remedy}."
    )
