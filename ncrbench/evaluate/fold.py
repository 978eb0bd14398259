"""A fold: its training data and its test ratings, with all that its trials share."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Flags, Ints, group_starts
from ncrbench.common.errors import Undefined
from ncrbench.common.memo import Memo
from ncrbench.config.study import Rules
from ncrbench.data.dataset import Dataset
from ncrbench.data.ratings import Ratings
from ncrbench.evaluate.training import Training
from ncrbench.metrics.estimates import FEWEST_RANKED, TestUsers
from ncrbench.metrics.kernels import mark_hits
from ncrbench.metrics.lists import JudgedLists
from ncrbench.models.model import Pairs
from ncrbench.models.trainset import Side
from ncrbench.splitting import dataset_rows, validation_rows
from ncrbench.trials import ACTIVITY_BOUNDS, Sizes


class Ranked(NamedTuple):
    """The users who get a list, and what it should hold. Numbers are those of training."""

    users: Ints
    positions: Ints  # among the test users
    n_relevant: Ints  # with relevant items that training lacks
    starts: Ints  # of each one's `relevant_items`
    relevant_items: Ints


class Fold:
    def __init__(self, training: Training, test: Ratings) -> None:
        self.training, self.test, self.memo = training, test, Memo()
        index = training.index
        hidden = replace(test, values=np.broadcast_to(np.nan, len(test)))
        self.pairs = Pairs(index.user_numbers[test.users], index.item_numbers[test.items], hidden)
        self.test_users = TestUsers(test.users)
        self.relevant: Flags = training.dataset.is_relevant(test.values)
        self.groups = {
            "user": self._activity("user", self.pairs.users),
            "item": self._activity("item", self.pairs.items),
        }
        n_cold = int(np.count_nonzero((self.groups["user"] == 0) | (self.groups["item"] == 0)))
        n_train = len(training.ratings) - int(training.leave_out)
        self.sizes = Sizes(n_train, len(test), n_cold, len(self.test_users.users))

    @classmethod
    def of(cls, dataset: Dataset, rules: Rules, number: int) -> "Fold":
        train, test = dataset_rows(dataset, rules.split, rules.seed, number)
        everything = dataset.ratings
        if len(dataset.given) > 1:
            everything = everything.take(slice(dataset.given[number].start, dataset.given[number].stop))
        return cls(
            Training(dataset, rules, dataset.ratings.take(train), number, everything), dataset.ratings.take(test)
        )

    def _activity(self, side: Side, numbers: Ints) -> Ints:
        counts = np.append(self.training.index.by(side).counts - int(self.training.leave_out), 0)  # -1 finds the 0
        return (np.searchsorted(ACTIVITY_BOUNDS, counts, side="right") - 1)[numbers]

    def ranked(self) -> Ranked:
        if self.training.leave_out:
            raise Undefined(
                "all-but-one has no single training set to rank from; use `split: {kind: holdout, per_user: 1}`"
            )
        ranked = self.memo.get("ranked", self._choose_ranked)
        # Lists are all that a small log can be judged by, and the tests allow for how few there are.
        if self.training.dataset.are_interactions:
            if not len(ranked.users):
                raise Undefined("no test user is known in training; use a split that keeps some of each user's rows")
        elif len(ranked.users) < FEWEST_RANKED:
            raise Undefined(
                f"fewer than {FEWEST_RANKED} users could be ranked; use fewer folds, "
                "lower `relevant`, or raise `top_n: {users: ...}`"
            )
        return ranked

    def _choose_ranked(self) -> Ranked:
        test, rules = self.test_users, self.training.rules
        known, n_relevant = self.training.index.user_numbers[test.users], test.total(self.relevant).astype(np.int64)
        eligible = np.flatnonzero((n_relevant > 0) & (known >= 0))
        turn_of_user = np.argsort(np.random.RandomState(rules.seed).permutation(self.test.n_users))
        limit = None if rules.top_n.users == "all" else rules.top_n.users
        chosen = eligible[np.argsort(turn_of_user[test.users[eligible]])][:limit]
        position = np.full(len(test.users), -1)
        position[chosen] = np.arange(len(chosen))
        rows = self.relevant & (position[test.of_rows] >= 0) & (self.pairs.items >= 0)
        owners = position[test.of_rows[rows]]
        items = self.pairs.items[rows][np.argsort(owners, kind="stable")].astype(np.int64)
        return Ranked(known[chosen], chosen, n_relevant[chosen], group_starts(owners, len(chosen)), items)

    def judge(self, lists: Ints) -> JudgedLists:
        """`lists` has the items of each ranked user, with -1 past the end."""
        ranked, index = self.ranked(), self.training.index
        hits, is_listed = np.empty(lists.shape, bool), np.zeros(index.size("item") + 1, bool)
        mark_hits(lists, ranked.starts, ranked.relevant_items, np.zeros_like(is_listed), hits, is_listed)
        numbers = np.cumsum(is_listed)
        numbers[-1] = 0
        popularity = np.append(0, index.by("item").counts[is_listed[:-1]]).astype(np.uint32)
        items = numbers.astype(np.min_scalar_type(len(popularity))).take(lists)
        size = np.array([index.size("user"), index.size("item")])
        return JudgedLists(
            items, hits, ranked.n_relevant.astype(np.int32), ranked.positions.astype(np.int32), popularity, size
        )


def validation_fold(training: Training, share: float) -> Fold:
    """The training data, divided as tuning divides it."""

    def divide() -> Fold:
        dataset, rules, ratings = training.dataset, training.rules, training.ratings
        train, test = validation_rows(dataset, ratings, rules.split, rules.seed, training.fold, share)
        inner = Training(dataset, rules, ratings.take(train), training.fold, with_test=ratings)
        return Fold(inner, ratings.take(test))

    return training.memo.get(("validation", share), divide)
