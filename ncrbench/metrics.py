"""Each user's numerators and denominators, from predictions and from top-N lists."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints, place_in_group
from ncrbench.kernels.ranking import DECIMALS, count_pairs, merge_into_lists
from ncrbench.kernels.sparse import group_rows
from ncrbench.models.base import Block
from ncrbench.models.trainset import Grouping
from ncrbench.tallies import Tallies

EQUAL_WITHIN = 1e-9


class TestUsers:
    """The test ratings, grouped by user. Tallies have an entry for each of `users`."""

    def __init__(self, users_of_rows: Ints) -> None:
        present = np.bincount(users_of_rows) > 0
        self.users = np.flatnonzero(present).astype(np.int32)
        self.of_rows = (np.cumsum(present) - 1)[users_of_rows]
        self.starts, self.order = group_rows(self.of_rows, len(self.users))
        self.counts = np.diff(self.starts)

    def total(self, values: Floats | Flags) -> Floats:
        return np.asarray(np.bincount(self.of_rows, values, len(self.users)), dtype=np.float64)

    def pairs(self, truth: Floats, scores: Floats, tolerance: float) -> Ints:
        return count_pairs(self.starts, truth[self.order], scores[self.order], tolerance)


def error_tallies(test: TestUsers, errors: Floats) -> Tallies:
    return {"squared": test.total(np.square(errors)), "absolute": test.total(np.abs(errors))}


def fcp_tallies(test: TestUsers, truth: Floats, scores: Floats) -> Tallies:
    pairs, right, tied = test.pairs(truth, scores, EQUAL_WITHIN)
    return {"concordant": right + tied / 2, "pairs": pairs}


def surprise_fcp(test: TestUsers, truth: Floats, clipped_scores: Floats) -> float | None:
    """Surprise counts a tie as wrong, and averages each count over the users for whom it is not 0."""
    pairs, right, _ = test.pairs(truth, clipped_scores, 0.0)
    concordant, discordant = (counts.sum() / max(np.count_nonzero(counts), 1) for counts in (right, pairs - right))
    return float(concordant / (concordant + discordant)) if pairs.any() else None


def own_item_hits(test: TestUsers, scores: Floats, turns: Ints, relevant: Flags, length: int) -> Flags:
    """Whether each user has a relevant item among the best `length` of their own test items."""
    hits = test.total(relevant) > 0
    rows = np.flatnonzero(test.counts[test.of_rows] > length)  # the other users' lists hold all their items
    rows = rows[np.lexsort((turns[rows], -np.round(scores[rows], DECIMALS), test.of_rows[rows]))]
    listed = rows[place_in_group(test.of_rows[rows]) < length]
    hits[test.counts > length] = False
    hits[test.of_rows[listed[relevant[listed]]]] = True
    return hits


def top_lists(
    blocks: Iterable[Block], n_variants: int, users: Ints, rated: Grouping, turns: Ints, length: int
) -> list[tuple[Ints, Floats] | None]:
    """For each variant, the users' best unrated items (-1 past the end) and their scores.

    A variant with a score that is not finite gets None. `rated` must be in ascending order.
    """
    best = np.full((n_variants, len(users), length), -np.inf)
    items = np.full(best.shape, -1)
    finite = np.ones(n_variants, dtype=bool)
    users = users.astype(np.int64)
    for block in blocks:
        for variant, scores in enumerate(block.scores):
            finite[variant] &= merge_into_lists(
                np.ascontiguousarray(scores),
                block.by_item,
                block.first_user,
                block.first_item,
                users,
                rated.starts,
                rated.others,
                turns,
                best[variant],
                items[variant],
            )
    return [(items[variant], best[variant]) if finite[variant] else None for variant in range(n_variants)]


@dataclass(frozen=True)
class Judgements:
    """The users whose lists are judged, and what is relevant to them. Numbers are those of training."""

    users: Ints
    n_relevant: Ints  # includes relevant items that training lacks, which no list can hold
    keys: Ints  # position in `users` × n_items + item
    popularity: Ints  # each item's number of training ratings

    def tallies(self, lists: Ints) -> Tallies:
        length, listed = lists.shape[1], lists >= 0
        hits = listed & np.isin(np.arange(len(lists))[:, None] * len(self.popularity) + lists, self.keys)
        discounts = 1 / np.log2(np.arange(length) + 2)
        return {
            "hit": hits.any(axis=1),
            "precision": hits.sum(axis=1) / length,
            "recall": hits.sum(axis=1) / self.n_relevant,
            "ndcg": (hits * discounts).sum(axis=1) / np.cumsum(discounts)[np.minimum(self.n_relevant, length) - 1],
            "mrr": hits.any(axis=1) / (hits.argmax(axis=1) + 1),
            "popularity": (self.popularity[lists] * listed).sum(axis=1) / np.maximum(listed.sum(axis=1), 1),
        }

    def catalogue_coverage(self, lists: Ints) -> float:
        return len(np.unique(lists[lists >= 0])) / len(self.popularity)
