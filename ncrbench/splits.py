"""Which rows a fold trains on, and which it is tested on."""

import math

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints, group_starts, place_in_group
from ncrbench.common.errors import InputError
from ncrbench.config.datasets import SplitSpec
from ncrbench.data.dataset import Dataset
from ncrbench.data.ratings import Ratings


def count_folds(dataset: Dataset, split: SplitSpec) -> int:
    return len(dataset.given) or split.n_folds


def leaves_out(dataset: Dataset, split: SplitSpec) -> bool:
    """Whether the test ratings lie in the training data, for the model to take out one at a time."""
    return split.kind == "all-but-one" and not dataset.given


def dataset_rows(dataset: Dataset, split: SplitSpec, seed: int, fold: int) -> tuple[Ints, Ints]:
    if dataset.given:
        start, _, test, stop = dataset.given[fold]
        return np.arange(start, test), np.arange(test, stop)
    return split_rows(dataset.ratings, split, seed, fold)


def split_rows(ratings: Ratings, split: SplitSpec, seed: int, fold: int) -> tuple[Ints, Ints]:
    """The training rows and the test rows. Their order matters: it settles ties and orders the updates."""
    n, (repeat, part) = len(ratings), divmod(fold, split.folds or 1)
    if split.kind == "temporal":
        tested = _latest(ratings, split)
        train, test = np.flatnonzero(~tested), np.flatnonzero(tested)
    else:
        shuffled = np.random.RandomState([seed, repeat] if repeat else seed).permutation(n)
        if split.folds:
            if split.folds > n:
                raise InputError(f"there are {n:,} ratings, too few for {split.folds:,} folds. Lower `folds`.")
            parts = np.array_split(shuffled, split.folds)
            test = parts.pop(part)
            return np.concatenate(parts), test.copy()
        if split.kind == "all-but-one":
            tested = _first_of_each_user(ratings.users[shuffled], split.per_user or n)
            return np.arange(n), np.sort(shuffled[tested])
        if split.per_user:
            users = ratings.users[shuffled]
            tested = _first_of_each_user(users, split.per_user) & (np.bincount(users)[users] > split.per_user)
        else:
            tested = np.arange(n) < _share_of(n, split)
        train, test = shuffled[~tested], shuffled[tested]
    if not len(train) or not len(test):
        setting = f"per_user: {split.per_user}" if split.per_user else f"share: {split.share}"
        raise InputError(
            f"a {split.kind} split with `{setting}` leaves nothing to {'test' if len(train) else 'train on'} "
            f"among {n:,} ratings. Change that value."
        )
    return train, test


def validation_split(split: SplitSpec, share: float) -> SplitSpec:
    """How tuning divides a fold's training data: by time, if the study does."""
    if split.kind == "temporal":
        return split if split.per_user else SplitSpec(kind="temporal", share=share)
    return SplitSpec(kind="holdout", share=share)


def _share_of(n: int, split: SplitSpec) -> int:
    return math.ceil(round(n * (split.share or 0), 6))


def _first_of_each_user(users: Ints, count: int) -> Flags:
    order = np.argsort(users, kind="stable")
    first = np.empty(len(users), dtype=bool)
    first[order] = place_in_group(users[order]) < count
    return first


def _latest(ratings: Ratings, split: SplitSpec) -> Flags:
    """The ratings after the cut. Those at the very time of the last training rating are trained on."""
    times: Floats = ratings.times  # type: ignore[assignment]
    if split.per_user:
        in_order = times[np.lexsort((times, ratings.users))]
        starts = group_starts(ratings.users, 0)
        last_trained = starts[1:] - split.per_user - 1
        cuts = np.where(last_trained >= starts[:-1], in_order[np.maximum(last_trained, 0)], np.inf)
        cuts = cuts[ratings.users]
        if split.ties == "train":
            return times > cuts
        first_tested = in_order[np.minimum(np.maximum(last_trained, 0) + 1, len(times) - 1)][ratings.users]
        is_tied = (first_tested == cuts) & (cuts > in_order[starts[:-1]][ratings.users])
        return np.where(is_tied, times >= cuts, times > cuts)
    cut = np.sort(times)[max(len(times) - _share_of(len(times), split) - 1, 0)]
    return times > cut if cut < times.max() else times == cut
