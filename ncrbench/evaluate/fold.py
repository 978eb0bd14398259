"""A fold, with all that its trials share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ncrbench.common.arrays import Flags, Ints
from ncrbench.common.memo import Memo
from ncrbench.config.study import Study
from ncrbench.data.dataset import Dataset
from ncrbench.data.ratings import Ratings
from ncrbench.evaluate.target import Target
from ncrbench.metrics import Judgements, TestUsers
from ncrbench.models.trainset import Layout, Side, Trainset
from ncrbench.trials import ACTIVITY_BOUNDS


@dataclass(frozen=True)
class Training:
    """Training ratings under the dataset's numbering, and laid out under their own."""

    ratings: Ratings
    layout: Layout
    user_numbers: Ints  # from the dataset's number to the layout's, or -1
    item_numbers: Ints

    @classmethod
    def of(cls, dataset: Dataset, ratings: Ratings) -> "Training":
        inner = ratings.renumbered()
        users, items = np.full(ratings.n_users, -1, np.int32), np.full(ratings.n_items, -1, np.int32)
        users[ratings.users], items[ratings.items] = inner.users, inner.items
        releases = None if ratings.times is None else _in_training_order(dataset.releases, items)
        return cls(ratings, Layout(inner, releases), users, items)

    def trainset(self, target: Target) -> Trainset:
        return Trainset(self.layout, target.values(self.ratings), target.scale, target.similarity_values(self.ratings))

    def turns(self, seed: int) -> tuple[Ints, Ints]:
        """The seeded order that breaks ties between items: by the dataset's numbers, and by the layout's."""

        def draw() -> tuple[Ints, Ints]:
            turns = np.random.RandomState(seed).permutation(len(self.item_numbers))
            return turns, _in_training_order(turns, self.item_numbers)

        return self.layout.memo.get(("turns", seed), draw)


def _in_training_order(values: Any, numbers: Ints) -> Any:
    return values[np.argsort(numbers)[np.count_nonzero(numbers < 0) :]]


class Fold:
    def __init__(
        self, dataset: Dataset, study: Study, source: Ratings, rows: tuple[Ints, Ints], leave_out: bool
    ) -> None:
        """`source` is all that the `paper` protocol may see: the dataset or, when tuning, the training data."""
        self.dataset, self.study, self.source, self.leave_out = dataset, study, source, leave_out
        self.train, self.test = Training.of(dataset, source.take(rows[0])), source.take(rows[1])
        self.users, self.items = self.train.user_numbers[self.test.users], self.train.item_numbers[self.test.items]
        self.ids = self.test.user_ids[self.test.users], self.test.item_ids[self.test.items]
        self.test_users = TestUsers(self.test.users)
        # The default threshold is computed, so allow for its rounding.
        self.relevant: Flags = self.test.values >= dataset.relevant - 1e-12 * (dataset.scale[1] - dataset.scale[0])
        self.groups = {
            "user": self._activity_groups("user", self.users),
            "item": self._activity_groups("item", self.items),
        }
        self.sizes = {
            "n_train": len(rows[0]) - leave_out,
            "n_test": len(self.test),
            "n_cold": int(np.count_nonzero((self.groups["user"] == 0) | (self.groups["item"] == 0))),
        }
        self.memo, self.targets = Memo(), Memo(keep=2)

    def _activity_groups(self, side: Side, numbers: Ints) -> Ints:
        counts = np.append(self.train.layout.by(side).counts - self.leave_out, 0)  # -1 finds the 0
        return (np.searchsorted(ACTIVITY_BOUNDS, counts, side="right") - 1)[numbers]

    def judged(self) -> tuple[Ints, Judgements]:
        """The users who get a top-N list, as positions among the test users, and what their lists should hold."""
        return self.memo.get("judged", self._judge)

    def _judge(self) -> tuple[Ints, Judgements]:
        test, known = self.test_users, self.train.user_numbers[self.test_users.users]
        n_relevant = test.total(self.relevant).astype(np.int64)
        eligible = np.flatnonzero((n_relevant > 0) & (known >= 0))
        turn_of_user = np.argsort(np.random.RandomState(self.study.seed).permutation(self.test.n_users))
        limit = None if self.study.top_n.users == "all" else self.study.top_n.users
        chosen = eligible[np.argsort(turn_of_user[test.users[eligible]])][:limit]
        position = np.full(len(test.users), -1)
        position[chosen] = np.arange(len(chosen))
        rows = self.relevant & (position[test.of_rows] >= 0) & (self.items >= 0)
        popularity = self.train.layout.by("item").counts
        keys = position[test.of_rows[rows]] * len(popularity) + self.items[rows]
        return chosen, Judgements(known[chosen], n_relevant[chosen], keys, popularity)
