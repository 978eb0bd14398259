"""Metrics of top-N lists. They need only what a trial stores, so one can be added without the model or the data."""

from dataclasses import dataclass

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints

PerUser = tuple[Floats | Flags, Flags]


@dataclass(frozen=True)
class JudgedLists:
    """Items are numbered among those in some list, from 1. A list that ran out of items ends in 0s."""

    items: Ints  # (n_ranked, length)
    hits: Flags  # (n_ranked, length)
    n_relevant: Ints  # (n_ranked,) with relevant items that training lacks, which no list can hold
    positions: Ints  # (n_ranked,) among the test users
    popularity: Ints  # each listed item's number of training ratings
    training_size: Ints  # its users, and its items

    @property
    def length(self) -> int:
        return self.items.shape[1]

    def of_each_user(self, values: Floats | Flags) -> PerUser:
        """Every ranked user counts once."""
        return values, np.ones(len(values), bool)

    def mean_over_items(self, of_items: Floats | Ints, length: int) -> PerUser:
        items = self.items[:, :length]
        return self.of_each_user(of_items[items].sum(axis=1) / np.maximum(np.count_nonzero(items, axis=1), 1))

    def times_listed(self, length: int) -> Ints:
        return np.bincount(self.items[:, :length].ravel())[1:]


def hit(lists: JudgedLists, length: int) -> PerUser:
    return lists.of_each_user(lists.hits[:, :length].any(axis=1))  # type: ignore[arg-type]


def precision(lists: JudgedLists, length: int) -> PerUser:
    return lists.of_each_user(np.count_nonzero(lists.hits[:, :length], axis=1) / length)


def recall(lists: JudgedLists, length: int) -> PerUser:
    return lists.of_each_user(np.count_nonzero(lists.hits[:, :length], axis=1) / lists.n_relevant)


def ndcg(lists: JudgedLists, length: int) -> PerUser:
    discounts = 1 / np.log2(np.arange(length) + 2)
    ideal = np.cumsum(discounts)[np.minimum(lists.n_relevant, length) - 1]
    return lists.of_each_user((lists.hits[:, :length] * discounts).sum(axis=1) / ideal)


def mrr(lists: JudgedLists, length: int) -> PerUser:
    hits = lists.hits[:, :length]
    return lists.of_each_user(hits.any(axis=1) / (hits.argmax(axis=1) + 1))


def popularity(lists: JudgedLists, length: int) -> PerUser:
    return lists.mean_over_items(lists.popularity, length)


def novelty(lists: JudgedLists, length: int) -> PerUser:
    bits = np.append(0.0, -np.log2(lists.popularity[1:] / lists.training_size[0]))
    return lists.mean_over_items(bits, length)


def catalogue_coverage(lists: JudgedLists, length: int) -> float:
    return float(np.count_nonzero(lists.times_listed(length)) / lists.training_size[1])


def gini(lists: JudgedLists, length: int) -> float:
    """0 if every training item is listed equally often, and near 1 if a few fill every list."""
    counts, n = np.sort(lists.times_listed(length)), int(lists.training_size[1])
    ranks = np.arange(n - len(counts), n) + 1  # the items that nobody is offered come first
    return float(((2 * ranks - n - 1) * counts).sum() / (n * max(counts.sum(), 1)))
