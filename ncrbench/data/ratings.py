"""Ratings as checked, read-only arrays, and their counts and means."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints, Texts, by_first_appearance, texts
from ncrbench.common.arrow import joined, taken

Scale = tuple[float, float]
SECONDS_A_YEAR = 365.2425 * 86400


@dataclass(frozen=True)
class Profile:
    users: int
    items: int
    ratings: int
    min: float
    max: float
    mean: float
    std: float
    density: float
    ratings_per_user: float
    mean_of_user_means: float
    mean_of_item_means: float


@dataclass(frozen=True, eq=False)
class Ratings:
    """One row a rating. `users` and `items` are positions in `user_ids` and `item_ids`."""

    users: Ints
    items: Ints
    values: Floats
    user_ids: Texts
    item_ids: Texts
    times: Floats | None = None  # seconds since 1970
    stamps: Any = None  # Arrow's array of the times as the user wrote them, where they are to be written again
    recency: Floats | None = None  # in a log whose times were not asked for: what orders the ratings of one pair

    def __post_init__(self) -> None:
        if not len(self.users) == len(self.items) == len(self.values):
            raise ValueError("users, items and values must have one length")
        for column in (self.users, self.items, self.values):
            column.flags.writeable = False  # folds and threads share them

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    def pair_keys(self) -> Ints:
        """A number for each user and item. Small ones sort twice as fast."""
        keys: Any = self.users.astype(np.int32 if self.n_users * self.n_items < 2**31 else np.int64)
        keys *= self.n_items
        keys += self.items
        return keys

    def take(self, rows: Ints | Flags | slice) -> "Ratings":
        """Some of the rows. Users and items keep their numbers."""
        times = None if self.times is None else self.times[rows]
        stamps = None if self.stamps is None else taken(self.stamps, np.arange(len(self))[rows])
        recency = None if self.recency is None else self.recency[rows]
        return Ratings(
            self.users[rows], self.items[rows], self.values[rows], self.user_ids, self.item_ids, times, stamps, recency
        )

    def renumbered(self) -> "Ratings":
        return self.with_new_numbers()[0]

    def with_new_numbers(self) -> tuple["Ratings", Ints, Ints]:
        """Number users and items by first appearance, and drop those that have no row. Also gives their new numbers."""
        user_numbers, users = by_first_appearance(self.users, self.n_users)
        item_numbers, items = by_first_appearance(self.items, self.n_items)
        renumbered = replace(
            self,
            users=user_numbers.take(self.users),
            items=item_numbers.take(self.items),
            user_ids=self.user_ids[users],
            item_ids=self.item_ids[items],
        )
        return renumbered, user_numbers, item_numbers

    def followed_by(self, other: "Ratings") -> "Ratings":
        """Both sets of rows, matched by id. These rows keep their numbers."""
        users, user_ids = _united(self.user_ids, other.user_ids)
        items, item_ids = _united(self.item_ids, other.item_ids)
        return Ratings(
            np.concatenate((self.users, users[other.users])),
            np.concatenate((self.items, items[other.items])),
            np.concatenate((self.values, other.values)),
            user_ids,
            item_ids,
            None if self.times is None or other.times is None else np.concatenate((self.times, other.times)),
            None if self.stamps is None or other.stamps is None else joined(self.stamps, other.stamps),
        )

    def profile(self) -> Profile:
        totals = Totals(self.n_users, self.n_items)
        totals.add(self.users, self.items, self.values)
        return totals.profile()


def _united(first: Texts, second: Texts) -> tuple[Ints, Texts]:
    numbers = {name: number for number, name in enumerate(first)}
    codes = np.array([numbers.setdefault(name, len(numbers)) for name in second], dtype=np.int32)
    return codes, texts(numbers)


def release_times(item_ids: Texts, years: Mapping[Any, int]) -> Floats:
    """The start of each item's release year, in seconds since 1970; NaN where it is unknown."""
    return (np.array([years.get(item, np.nan) for item in item_ids]) - 1970) * SECONDS_A_YEAR


class Totals:
    """Running sums, so that data too large to hold can be described piece by piece."""

    def __init__(self, n_users: int, n_items: int) -> None:
        self.by_user = np.zeros((2, n_users))  # counts, then sums
        self.by_item = np.zeros((2, n_items))
        self.squares, self.lowest, self.highest = 0.0, np.inf, -np.inf

    def add(self, users: Ints, items: Ints, values: Floats) -> None:
        for totals, codes in ((self.by_user, users), (self.by_item, items)):
            totals[0] += np.bincount(codes, minlength=totals.shape[1])
            totals[1] += np.bincount(codes, values, minlength=totals.shape[1])
        self.squares += float(np.square(values).sum())
        self.lowest, self.highest = min(self.lowest, values.min()), max(self.highest, values.max())

    def profile(self) -> Profile:
        users, items = (totals[:, totals[0] > 0] for totals in (self.by_user, self.by_item))
        n_users, n_items, n_ratings = users.shape[1], items.shape[1], int(users[0].sum())
        mean = float(users[1].sum() / n_ratings)
        return Profile(
            users=n_users,
            items=n_items,
            ratings=n_ratings,
            min=float(self.lowest),
            max=float(self.highest),
            mean=mean,
            std=max(self.squares / n_ratings - mean**2, 0) ** 0.5,
            density=n_ratings / (n_users * n_items),
            ratings_per_user=n_ratings / n_users,
            mean_of_user_means=float(np.mean(users[1] / users[0])),
            mean_of_item_means=float(np.mean(items[1] / items[0])),
        )
