"""Metrics of top-N lists. They need only what a trial stores, so one can be added without fitting again."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from ncrbench.common import portable
from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.metrics.metric import LIST, Metric

_LOG_OF_2 = portable.log(2.0)

PerUser = tuple[Floats | Flags, Flags]


@dataclass(frozen=True)
class Lists:
    """The ranked users' lists. An item is its number in the dataset plus 1, and a list that ran out ends in 0s."""

    items: Ints  # (n_ranked, length)
    hits: Flags  # (n_ranked, length)
    n_relevant: Ints  # (n_ranked,) with relevant items that training lacks, which no list can hold
    popularity: Ints  # (n_items + 1,) each item's number of training ratings
    n_training_users: int

    @property
    def n_training_items(self) -> int:
        return int(np.count_nonzero(self.popularity))

    def take(self, rows: Ints | slice) -> "Lists":
        return replace(self, items=self.items[rows], hits=self.hits[rows], n_relevant=self.n_relevant[rows])

    def of_each_user(self, values: Floats | Flags) -> PerUser:
        """Every ranked user counts once."""
        return values, np.ones(len(values), bool)

    def mean_over_items(self, of_items: Floats | Ints, length: int) -> PerUser:
        items = self.items[:, :length]
        return self.of_each_user(of_items[items].sum(axis=1) / np.maximum(np.count_nonzero(items, axis=1), 1))

    def times_listed(self, length: int) -> Ints:
        """Of the items that are in some list."""
        counts = np.bincount(self.items[:, :length].ravel())[1:]
        return counts[counts > 0]


def hit(lists: Lists, length: int) -> PerUser:
    return lists.of_each_user(lists.hits[:, :length].any(axis=1))  # type: ignore[arg-type]


def precision(lists: Lists, length: int) -> PerUser:
    return lists.of_each_user(np.count_nonzero(lists.hits[:, :length], axis=1) / length)


def recall(lists: Lists, length: int) -> PerUser:
    return lists.of_each_user(np.count_nonzero(lists.hits[:, :length], axis=1) / lists.n_relevant)


def _log2(values: Any) -> Floats:
    return portable.log(values) / _LOG_OF_2


@cache
def _discounts(length: int) -> Floats:
    return 1 / _log2(np.arange(length) + 2.0)


def ndcg(lists: Lists, length: int) -> PerUser:
    discounts = _discounts(length)
    ideal = np.cumsum(discounts)[np.minimum(lists.n_relevant, length) - 1]
    return lists.of_each_user((lists.hits[:, :length] * discounts).sum(axis=1) / ideal)


def mrr(lists: Lists, length: int) -> PerUser:
    hits = lists.hits[:, :length]
    return lists.of_each_user(hits.any(axis=1) / (hits.argmax(axis=1) + 1))


def average_precision(lists: Lists, length: int) -> PerUser:
    hits = lists.hits[:, :length]
    precisions = np.cumsum(hits, axis=1) / np.arange(1, hits.shape[1] + 1)
    return lists.of_each_user((precisions * hits).sum(axis=1) / lists.n_relevant)


def popularity(lists: Lists, length: int) -> PerUser:
    return lists.mean_over_items(lists.popularity, length)


def novelty(lists: Lists, length: int) -> PerUser:
    bits = np.append(0.0, -_log2(np.maximum(lists.popularity[1:], 1) / lists.n_training_users))
    return lists.mean_over_items(bits, length)


def catalogue_coverage(lists: Lists, length: int) -> float:
    return len(lists.times_listed(length)) / lists.n_training_items


def gini(lists: Lists, length: int) -> float:
    """0 if every training item is listed equally often, and near 1 if a few fill every list."""
    counts, n = np.sort(lists.times_listed(length)), lists.n_training_items
    ranks = np.arange(n - len(counts), n) + 1  # the items that nobody is offered come first
    return float(((2 * ranks - n - 1) * counts).sum() / (n * max(counts.sum(), 1)))


METRICS = {
    "hit_rate": Metric("Hit rate", LIST, 1, hit, ("hit", "ranked"), in_points=True),
    "precision": Metric("Precision", LIST, 1, precision, ("precision", "ranked"), in_points=True),
    "recall": Metric("Recall", LIST, 1, recall, ("recall", "ranked"), in_points=True),
    "ndcg": Metric("nDCG", LIST, 1, ndcg, ("ndcg", "ranked"), in_points=True),
    "mrr": Metric("MRR", LIST, 1, mrr, ("mrr", "ranked"), in_points=True),
    "map": Metric("MAP", LIST, 1, average_precision, ("map", "ranked"), in_points=True),
    "catalogue_coverage": Metric("Catalogue coverage", LIST, 1, catalogue_coverage, in_points=True),
    "popularity": Metric("Mean popularity", LIST, 0, popularity, ("popularity", "ranked")),
    "novelty": Metric("Novelty", LIST, 0, novelty, ("novelty", "ranked")),
    "gini": Metric("Gini", LIST, 0, gini, in_points=True),
}
