"""Surprise's SlopeOne, one item's deviations at a time, so that no items × items matrix exists."""

from collections.abc import Iterator

import numpy as np

from ncrbench.algorithms.model import Fitting, Model, Pairs, Prediction
from ncrbench.algorithms.top_lists import Block
from ncrbench.algorithms.trainset import THOUSAND
from ncrbench.common.arrays import Ints
from ncrbench.common.threads import in_threads, per_thread
from ncrbench.kernels import slopes
from ncrbench.kernels.simd import aligned_zeros
from ncrbench.kernels.sparse import group_rows

_ITEMS_A_BLOCK = 8 * slopes.LANES


class SlopeOne(Model):
    def __init__(self, fitting: Fitting) -> None:
        train, self.threads = fitting.train.in_thousandths(), fitting.threads
        pattern = train.pattern
        self.n_items, self.mean = pattern.size("item"), train.mean
        rows = pattern.by("user").of(train.values), pattern.by("item").of(train.values)
        self.ratings = slopes.Ratings(*rows, train.means("user"))

    def _new_row(self) -> slopes.Row:
        return slopes.Row(aligned_zeros(self.n_items, 2), np.empty(self.n_items + 1, np.uint32))

    def predict(self, pairs: Pairs) -> list[Prediction]:
        known = np.flatnonzero(pairs.known)
        starts, order = group_rows(pairs.items[known], self.n_items)
        known, asked = known[order], np.flatnonzero(np.diff(starts))
        users, found, n_linked = pairs.users[known].astype(np.uint32), np.empty(len(known)), np.empty(len(known))

        def answer(first: int) -> None:
            share = asked[first :: self.threads].copy()
            slopes.score_pairs(self.ratings, share, starts, users, self._new_row(), found, n_linked)

        list(in_threads(answer, range(self.threads), self.threads))
        scores, fallback = np.full(len(pairs.users), self.mean), ~pairs.known
        scores[known], fallback[known] = found, n_linked == 0
        return [Prediction(scores / THOUSAND, fallback)]

    def score_all(self, users: Ints) -> Iterator[Block]:
        users = users.astype(np.uint32)
        space = per_thread(
            lambda: (self._new_row(), aligned_zeros(self.n_items, 2, slopes.LANES), np.zeros(self.n_items, np.uint8))
        )

        def score(first: int) -> Block:
            scores = np.zeros((len(users), _ITEMS_A_BLOCK))
            slopes.score_items(self.ratings, first, users, *space(), scores)
            return Block([scores / THOUSAND], 0, first)

        return in_threads(score, range(0, self.n_items, _ITEMS_A_BLOCK), self.threads)
