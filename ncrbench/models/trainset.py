"""Training ratings, numbered and grouped as Surprise's trainset has them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from ncrbench.common.arrays import Floats, Ints, stable_order
from ncrbench.common.threads import Memo
from ncrbench.data.ratings import Ratings, Scale
from ncrbench.native.sparse import Rows, gathered, group_rows
from ncrbench.rating_methods.target import Target

Side = Literal["user", "item"]
OTHER: dict[Side, Side] = {"user": "item", "item": "user"}


class Grouping(NamedTuple):
    starts: Ints
    others: Ints
    rows: Ints  # each entry's row in the training ratings

    def of(self, values: Floats) -> Rows:
        return Rows(self.starts, self.others, gathered(values, self.rows))

    def take(self, groups: Ints) -> "Grouping":
        return Grouping._make(Rows._make(self).take(groups))

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts).astype(np.int64)


class RatingIndex:
    """Who rated what in the training data. All the rating methods of a fold share one.

    Every user and item here has a rating, so the numbers are not the dataset's.
    """

    def __init__(self, ratings: Ratings, releases: Floats | None = None) -> None:
        """`releases` is by item, with NaN if unknown."""
        self.ratings, self.releases, self.memo = ratings, releases, Memo()
        self.draws = Memo(keep=1)  # the latest starting factors
        self.source = ratings  # the same rows, under the dataset's numbers
        self.user_numbers: Ints = np.arange(ratings.n_users)  # from the dataset's number to ours, or -1
        self.item_numbers: Ints = np.arange(ratings.n_items)

    @classmethod
    def of(cls, source: Ratings, releases: Floats | None = None) -> Self:
        """Number the users and items of some of a dataset's rows by their first appearance."""
        ratings, user_numbers, item_numbers = source.with_new_numbers()
        index = cls(ratings)
        index.source, index.user_numbers, index.item_numbers = source, user_numbers, item_numbers
        index.releases = None if releases is None else index.of_own_items(releases)
        return index

    def of_own_items(self, of_dataset_items: Any) -> Any:
        return of_dataset_items[np.argsort(self.item_numbers)[np.count_nonzero(self.item_numbers < 0) :]]

    def codes(self, side: Side) -> Ints:
        return self.ratings.users if side == "user" else self.ratings.items

    def size(self, side: Side) -> int:
        return self.ratings.n_users if side == "user" else self.ratings.n_items

    def in_training_order(self, side: Side) -> tuple[Ints, Ints]:
        """Where each user's or item's ratings start, and their rows."""
        return group_rows(self.codes(side), self.size(side))

    def by(self, side: Side, ascending: bool = False) -> Grouping:
        """Each user's or item's ratings: in training order, or by `ascending` number of the other side."""

        def group() -> Grouping:
            if ascending:
                across = self.by(OTHER[side])
                starts, order = group_rows(across.others, self.size(side))
                rows = across.rows.take(order)
            else:
                starts, rows = self.in_training_order(side)
            return Grouping(starts, self.codes(OTHER[side]).take(rows).astype(np.uint32), rows)

        return self.memo.get((side, ascending), group)

    def in_order(self) -> Ints:
        """The rows in order of time. Without times, and where they tie, the rows are in order already."""
        times = self.ratings.times
        return np.arange(len(self.ratings)) if times is None else stable_order(times)

    def sequences(self) -> Grouping:
        """Each user's items, from the first to the last."""

        def group() -> Grouping:
            in_order = self.in_order()
            starts, places = group_rows(self.ratings.users[in_order], self.size("user"))
            return Grouping(starts, self.ratings.items[in_order[places]].astype(np.uint32), in_order[places])

        return self.memo.get("sequences", group)

    def rows_of(self, users: Ints, items: Ints) -> Ints:
        """The rows of some pairs, which must all be here."""
        keys = self.ratings.pair_keys()
        order = np.argsort(keys)
        return order[np.searchsorted(keys, users.astype(np.int64) * self.size("item") + items, sorter=order)]


@dataclass(frozen=True, eq=False)
class Trainset:
    index: RatingIndex
    values: Floats  # what the model learns, in the index's row order
    scale: Scale
    similarity_values: Floats | None = None  # what picks and weights neighbours, if not `values`
    target: Target | None = None  # that made the values; None in Surprise's own hands

    @classmethod
    def of(cls, index: RatingIndex, target: Target) -> Self:
        return cls(index, target.values(index.source), target.scale, target.similarity_values(index.source), target)

    @cached_property
    def mean(self) -> float:
        """Summed in Surprise's order, because the last bit can decide a tie."""
        return float(self.index.by("user").of(self.values).values.mean())

    def means(self, side: Side) -> Floats:
        return np.bincount(self.index.codes(side), self.values) / self.index.by(side).counts

    def for_similarities(self) -> "Trainset":
        return self if self.similarity_values is None else Trainset(self.index, self.similarity_values, self.scale)

    @cached_property
    def parts_of_one(self) -> int:
        """What makes the values whole. Values that are whole already stay as they are, so that ties fall alike."""
        return 1 if (self.values == np.rint(self.values)).all() else 1000

    def in_whole_numbers(self) -> "Trainset":
        """Surprise's SlopeOne and CoClustering cut the fraction off a rating. These values have none."""
        (low, high), parts = self.scale, self.parts_of_one
        return Trainset(self.index, np.rint(self.values * parts), (low * parts, high * parts))
