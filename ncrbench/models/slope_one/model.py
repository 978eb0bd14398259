"""Surprise's SlopeOne, one item's deviations at a time, so that no items × items matrix exists."""

from collections.abc import Iterator

import numpy as np

from ncrbench.common.arrays import Ints
from ncrbench.common.threads import in_threads, per_thread
from ncrbench.models.model import Fitting, Model, Pairs, Prediction
from ncrbench.models.slope_one import kernels
from ncrbench.models.top_lists import Block
from ncrbench.native.simd import aligned_zeros
from ncrbench.native.sparse import group_rows

_ITEMS_A_BLOCK = 8 * kernels.LANES


class SlopeOne(Model):
    def __init__(self, fitting: Fitting) -> None:
        train, self.threads = fitting.train.in_whole_numbers(), fitting.threads
        index = train.index
        self.n_items, self.mean, self.parts_of_one = index.size("item"), train.mean, fitting.train.parts_of_one
        rows = index.by("user").of(train.values), index.by("item").of(train.values)
        self.ratings = kernels.SlopeInputs(*rows, train.means("user"))

    def _new_row(self) -> kernels.Row:
        return kernels.Row(aligned_zeros(self.n_items, 2), np.empty(self.n_items + 1, np.uint32))

    def predict(self, pairs: Pairs) -> list[Prediction]:
        known = np.flatnonzero(pairs.known)
        starts, order = group_rows(pairs.items[known], self.n_items)
        known, asked = known[order], np.flatnonzero(np.diff(starts))
        users, found, n_linked = pairs.users[known].astype(np.uint32), np.empty(len(known)), np.empty(len(known))

        def answer(first: int) -> None:
            share = asked[first :: self.threads].copy()
            kernels.score_pairs(self.ratings, share, starts, users, self._new_row(), found, n_linked)

        list(in_threads(answer, range(self.threads), self.threads))
        scores, fallback = np.full(len(pairs.users), self.mean), ~pairs.known
        scores[known], fallback[known] = found, n_linked == 0
        return [Prediction(scores / self.parts_of_one, fallback)]

    def score_all(self, users: Ints) -> Iterator[Block]:
        users = users.astype(np.uint32)
        space = per_thread(
            lambda: (self._new_row(), aligned_zeros(self.n_items, 2, kernels.LANES), np.zeros(self.n_items, np.uint8))
        )

        def score(first: int) -> Block:
            scores = np.zeros((len(users), _ITEMS_A_BLOCK))
            kernels.score_items(self.ratings, first, users, *space(), scores)
            return Block([scores / self.parts_of_one], 0, first)

        return in_threads(score, range(0, self.n_items, _ITEMS_A_BLOCK), self.threads)
