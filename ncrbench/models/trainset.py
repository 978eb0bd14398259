"""Training ratings, numbered and grouped as Surprise's trainset has them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.memo import Memo
from ncrbench.data.ratings import Ratings, Scale
from ncrbench.kernels.sparse import Rows, group_rows

Side = Literal["user", "item"]
OTHER: dict[Side, Side] = {"user": "item", "item": "user"}


class Grouping(NamedTuple):
    starts: Ints
    others: Ints
    rows: Ints  # each entry's row in the training ratings

    def of(self, values: Floats) -> Rows:
        return Rows(self.starts, self.others, values[self.rows])

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts).astype(np.int64)


class Layout:
    """Who rated what, whatever the values. All the rating methods of a fold share one."""

    def __init__(self, ratings: Ratings, releases: Floats | None = None) -> None:
        """Every user and item of `ratings` must have a row. `releases` is by item, with NaN if unknown."""
        self.ratings, self.releases, self.memo = ratings, releases, Memo()

    def codes(self, side: Side) -> Ints:
        return self.ratings.users if side == "user" else self.ratings.items

    def size(self, side: Side) -> int:
        return self.ratings.n_users if side == "user" else self.ratings.n_items

    def by(self, side: Side, ascending: bool = False) -> Grouping:
        """Each user's or item's ratings: in training order, or by `ascending` number of the other side."""

        def group() -> Grouping:
            if ascending:
                across = self.by(OTHER[side])
                starts, order = group_rows(across.others, self.size(side))
                rows = across.rows[order]
            else:
                starts, rows = group_rows(self.codes(side), self.size(side))
            return Grouping(starts, self.codes(OTHER[side])[rows].astype(np.uint32), rows)

        return self.memo.get((side, ascending), group)


@dataclass(frozen=True, eq=False)
class Trainset:
    layout: Layout
    values: Floats  # what the model learns, in the layout's row order
    scale: Scale
    similarity_values: Floats | None = None  # what picks and weights neighbours, if not `values`

    @property
    def mean(self) -> float:
        """Summed in Surprise's order, because the last bit can decide a tie."""
        return float(self.values[self.layout.by("user").rows].mean())

    def means(self, side: Side) -> Floats:
        return np.bincount(self.layout.codes(side), self.values) / self.layout.by(side).counts

    def for_similarities(self) -> "Trainset":
        return self if self.similarity_values is None else Trainset(self.layout, self.similarity_values, self.scale)
