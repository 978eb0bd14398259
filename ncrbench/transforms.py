"""Rating methods: what a model is trained on in place of the rating, and the way back."""

from typing import Any, Self

import numpy as np

from ncrbench.common.arrays import Floats, Ints, group_starts
from ncrbench.data.ratings import Ratings, Scale

UNIT_SCALE: Scale = (1.0, 5.0)


def stretch(values: Floats, scale: Scale | None = None) -> Floats:
    """Map a scale, or else the values' own range, linearly to 1–5. A constant becomes 3."""
    low, high = scale or (values.min(), values.max())
    if not scale and high - low <= 1e-12 * max(abs(low), abs(high)):
        return np.full(len(values), 3.0)
    return 1 + 4 * (values - low) / (high - low)


def unstretch(values: Floats, scale: Scale) -> Floats:
    return scale[0] + (values - 1) * (scale[1] - scale[0]) / 4


class RatingMethod:
    """The base of every rating method, and by itself the one that changes nothing.

    Ratings arrive stretched to 1–5, and `forward` must keep them there. `users` and `items` are positions
    in `ratings.user_ids` and `ratings.item_ids`, and may include some that `fit` saw no rating of.
    """

    def fit(self, ratings: Ratings) -> Self:
        return self

    def forward(self, users: Ints, items: Ints, values: Floats) -> Floats:
        """From ratings to what the model learns."""
        return values

    def inverse(self, users: Ints, items: Ints, values: Floats) -> Floats:
        """From the model's scores, clipped to 1–5, back to ratings."""
        return values


def _item_means(items: Ints, values: Floats, counts: Ints) -> Floats:
    return np.bincount(items, values, len(counts))[counts > 0] / counts[counts > 0]


def _weighted_rating(items: Ints, values: Floats, counts: Ints, percentile: float) -> Floats:
    votes = counts[counts > 0]
    prior_votes = np.percentile(votes, percentile)
    return (votes * _item_means(items, values, counts) + prior_votes * values.mean()) / (votes + prior_votes)


def _levels(values: Floats) -> tuple[Floats, Ints]:
    """The distinct values in order, and each value's place among them."""
    ordered = np.sort(values)
    levels = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    return levels, np.searchsorted(levels, values)


def _item_medians(items: Ints, values: Floats, counts: Ints) -> Floats:
    levels, places = _levels(values)
    ordered = np.sort(items.astype(np.int64) * len(levels) + places)
    starts, sizes = group_starts(items, len(counts))[:-1][counts > 0], counts[counts > 0]
    lower, upper = (levels[ordered[starts + middle] % len(levels)] for middle in ((sizes - 1) // 2, sizes // 2))
    return (lower + upper) / 2


def _rating_frequency(items: Ints, values: Floats, counts: Ints) -> Floats:
    levels, places = _levels(values)
    shares = (levels / np.bincount(places))[places]
    return np.bincount(items, shares, len(counts))[counts > 0].astype(np.float64)


def _mean_ranks(values: Ints) -> Floats:
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2


_CUSTOM_RATINGS: dict[str, Any] = {
    "wr": _weighted_rating,
    "median": _item_medians,
    "mean": _item_means,
    "nrf": _rating_frequency,
}
_ACTIVITIES: dict[str, Any] = {"min-max": lambda counts: counts * 1.0, "log": np.log, "rank": _mean_ranks}


def _factor(fitted: Floats, counts: Ints) -> Floats:
    """Stretch a quantity. Those without ratings get its mean over the fitted ratings."""
    stretched = stretch(fitted)
    factor = np.full(len(counts), np.average(stretched, weights=counts[counts > 0]))
    factor[counts > 0] = stretched
    return factor


class NCR(RatingMethod):
    """The geometric mean of the user's activity, the item's custom rating, and the rating itself."""

    def __init__(self, custom_rating: str, activity: str, exponents: dict[str, float], **options: float) -> None:
        self.custom_rating, self.activity, self.exponents, self.options = custom_rating, activity, exponents, options
        self.root = sum(exponents.values())

    def fit(self, ratings: Ratings) -> Self:
        by_user = np.bincount(ratings.users, minlength=ratings.n_users)
        by_item = np.bincount(ratings.items, minlength=ratings.n_items)
        custom = _CUSTOM_RATINGS[self.custom_rating](ratings.items, ratings.values, by_item, **self.options)
        self.of_users = _factor(_ACTIVITIES[self.activity](by_user[by_user > 0]), by_user) ** self.exponents["user"]
        self.of_items = _factor(custom, by_item) ** self.exponents["item"]
        return self

    def forward(self, users: Ints, items: Ints, values: Floats) -> Floats:
        product = self.of_users[users] * self.of_items[items] * values ** self.exponents["rating"]
        return np.cbrt(product) if self.root == 3 else product ** (1 / self.root)

    def inverse(self, users: Ints, items: Ints, values: Floats) -> Floats:
        return (values**self.root / (self.of_users[users] * self.of_items[items])) ** (1 / self.exponents["rating"])


def builtin_method(name: str, params: dict[str, Any]) -> RatingMethod:
    return NCR(name.removeprefix("ncr-"), **params) if name.startswith("ncr-") else RatingMethod()
