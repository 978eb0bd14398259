"""Random splits: k folds, and a holdout."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ncrbench.common.errors import InputError
from ncrbench.common.wording import counted
from ncrbench.config.schema import Count
from ncrbench.data.ratings import Ratings
from ncrbench.splitters.split import Repeated, Rows, Sized, first_of_each_user, share_of, shuffled


class KFold(Repeated):
    folds: Annotated[Count, Field(ge=2)] = 10

    @property
    def n_folds(self) -> int:
        return self.folds * (self.repeats or 1)

    @property
    def test_to_train(self) -> float:
        return 1 / (self.folds - 1)

    @property
    def in_words(self) -> str:
        return self.with_repeats(f"{self.folds} random folds")

    def rows(self, source: Ratings, seed: int, number: int) -> Rows:
        if self.folds > len(source):
            raise InputError(f"there are {len(source):,} ratings, too few for {self.folds:,} folds. Lower `folds`.")
        repeat, part = divmod(number, self.folds)
        parts = np.array_split(shuffled(len(source), seed, repeat), self.folds)
        test = parts.pop(part)
        return np.concatenate(parts), test


class Holdout(Sized, Repeated):
    @property
    def in_words(self) -> str:
        size = f"{counted(self.per_user, 'rating')} a user" if self.per_user else f"{100 * (self.share or 0):g}%"
        return self.with_repeats(f"a random holdout of {size}")

    def rows(self, source: Ratings, seed: int, number: int) -> Rows:
        rows = shuffled(len(source), seed, number)
        if self.per_user:
            users = source.users[rows]
            tested = first_of_each_user(users, self.per_user) & (np.bincount(users)[users] > self.per_user)
        else:
            tested = np.arange(len(source)) < share_of(len(source), self.share)
        return rows[~tested], rows[tested]
