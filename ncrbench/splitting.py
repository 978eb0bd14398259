"""Which rows a fold trains on, and which it is tested on. Their order settles ties, and orders the updates."""

import math

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints, group_starts, place_in_group
from ncrbench.common.errors import InputError
from ncrbench.data.dataset import Dataset
from ncrbench.data.ratings import Ratings
from ncrbench.splitters.catalogue import AllButOne, Holdout, KFold, Split, Temporal

Rows = tuple[Ints, Ints]


def count_folds(dataset: Dataset, split: Split) -> int:
    return len(dataset.given) or split.n_folds


def model_seed(seed: int, fold: int) -> int:
    """With one seed for all folds, a lucky start would repeat, and pass for a better method."""
    return int(np.random.SeedSequence([seed, fold]).generate_state(1)[0])


def dataset_rows(dataset: Dataset, split: Split, seed: int, fold: int) -> Rows:
    if dataset.given:
        start, _, test, stop = dataset.given[fold]
        return np.arange(start, test), np.arange(test, stop)
    return split_rows(dataset.ratings, split, seed, fold)


def validation_rows(dataset: Dataset, train: Ratings, split: Split, seed: int, fold: int | None, share: float) -> Rows:
    """How tuning divides a fold's training data: as the user's files do, or else by time if the study does."""
    if fold is not None and dataset.given:
        start, validation, test, _ = dataset.given[fold]
        if validation < test:
            return np.arange(validation - start), np.arange(validation - start, test - start)
    return split_rows(train, split.validation(share), seed, 0)


def split_rows(ratings: Ratings, split: Split, seed: int, fold: int) -> Rows:
    train, test = type(split).rows(ratings, split, seed, fold)
    if not len(train) or not len(test):
        raise InputError(
            f"{split.in_words} leaves nothing to {'test' if len(train) else 'train on'} "
            f"among {len(ratings):,} ratings. Change `split`."
        )
    return train, test


def _shuffled(n: int, seed: int, repeat: int) -> Ints:
    return np.random.RandomState([seed, repeat] if repeat else seed).permutation(n)


def _share_of(n: int, share: float | None) -> int:
    return math.ceil(round(n * (share or 0), 6))


def _first_of_each_user(users: Ints, count: int) -> Flags:
    order = np.argsort(users, kind="stable")
    first = np.empty(len(users), dtype=bool)
    first[order] = place_in_group(users[order]) < count
    return first


def k_fold(ratings: Ratings, split: KFold, seed: int, fold: int) -> Rows:
    if split.folds > len(ratings):
        raise InputError(f"there are {len(ratings):,} ratings, too few for {split.folds:,} folds. Lower `folds`.")
    repeat, part = divmod(fold, split.folds)
    parts = np.array_split(_shuffled(len(ratings), seed, repeat), split.folds)
    test = parts.pop(part)
    return np.concatenate(parts), test.copy()


def holdout(ratings: Ratings, split: Holdout, seed: int, fold: int) -> Rows:
    shuffled = _shuffled(len(ratings), seed, fold)
    if split.per_user:
        users = ratings.users[shuffled]
        tested = _first_of_each_user(users, split.per_user) & (np.bincount(users)[users] > split.per_user)
    else:
        tested = np.arange(len(ratings)) < _share_of(len(ratings), split.share)
    return shuffled[~tested], shuffled[tested]


def all_but_one(ratings: Ratings, split: AllButOne, seed: int, fold: int) -> Rows:
    shuffled = _shuffled(len(ratings), seed, fold)
    tested = _first_of_each_user(ratings.users[shuffled], split.per_user or len(ratings))
    return np.arange(len(ratings)), np.sort(shuffled[tested])


def temporal(ratings: Ratings, split: Temporal, seed: int, fold: int) -> Rows:
    """Ratings with equal times stay on one side."""
    times = ratings.times
    assert times is not None
    if split.at_seconds is not None:
        tested = times >= split.at_seconds
    elif split.per_user:
        tested = _last_of_each_user(ratings.users, times, split.per_user, split.ties == "test")
    else:
        cut = np.sort(times)[max(len(times) - _share_of(len(times), split.share) - 1, 0)]
        tested = times > cut if cut < times.max() else times == cut
    return np.flatnonzero(~tested), np.flatnonzero(tested)


def _last_of_each_user(users: Ints, times: Floats, count: int, tests_ties: bool) -> Flags:
    in_order, starts = times[np.lexsort((times, users))], group_starts(users, 0)
    first, boundary = starts[:-1][users], (starts[1:] - count)[users]
    has_enough = boundary > first
    boundary = np.where(has_enough, boundary, first)
    if tests_ties:  # but the user's earliest ratings are always trained on
        return has_enough & (times >= in_order[boundary]) & (times > in_order[first])
    return has_enough & (times > in_order[boundary - 1])
