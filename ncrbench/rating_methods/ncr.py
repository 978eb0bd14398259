"""NCR: a rating rebuilt from the user's activity, a custom rating of the item, and the rating itself."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from ncrbench.common import portable
from ncrbench.common.arrays import Floats, Ints, group_starts
from ncrbench.config.schema import NonNegative, Number, Parameters, Schema
from ncrbench.config.tuning import SearchSpace
from ncrbench.data.ratings import Ratings
from ncrbench.rating_methods.method import UNIT_SCALE, RatingDeclaration, RatingMethod, stretch

_PAPER = (
    "T. Fahrudin and D. R. Wijaya, New custom rating for improving recommendation system performance, "
    "Journal of Big Data, 2024, doi:10.1186/s40537-024-00952-3"
)


class Exponents(Schema):
    user: Annotated[NonNegative, Field(le=100)] = 1.0
    item: Annotated[NonNegative, Field(le=100)] = 1.0
    rating: Annotated[Number, Field(gt=0, le=100)] = 1.0  # at 0 the rating could not be recovered

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        is_triple = isinstance(given, list | tuple) and len(given) == 3
        return dict(zip(cls.model_fields, given, strict=True)) if is_triple else given


class NCRParameters(Parameters):
    activity: Literal["min-max", "log", "rank"] = "min-max"
    exponents: Exponents = Field(default_factory=Exponents)


class WeightedNCRParameters(NCRParameters):
    percentile: Annotated[Number, Field(ge=0, le=100)] = 90.0


def item_means(items: Ints, values: Floats, counts: Ints, params: Any) -> Floats:
    return np.bincount(items, values, len(counts))[counts > 0] / counts[counts > 0]


def weighted_rating(items: Ints, values: Floats, counts: Ints, params: WeightedNCRParameters) -> Floats:
    """Each item's mean, drawn toward the mean of all ratings. The fewer ratings it has, the further."""
    votes = counts[counts > 0]
    prior_votes = np.percentile(votes, params.percentile)
    return (votes * item_means(items, values, counts, params) + prior_votes * values.mean()) / (votes + prior_votes)


def _levels(values: Floats) -> tuple[Floats, Ints]:
    """The distinct values in order, and each value's place among them."""
    ordered = np.sort(values)
    levels = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    return levels, np.searchsorted(levels, values)


def item_medians(items: Ints, values: Floats, counts: Ints, params: Any) -> Floats:
    levels, places = _levels(values)
    ordered = np.sort(items.astype(np.int64) * len(levels) + places)
    starts, sizes = group_starts(items, len(counts))[:-1][counts > 0], counts[counts > 0]
    lower, upper = (levels[ordered[starts + middle] % len(levels)] for middle in ((sizes - 1) // 2, sizes // 2))
    return (lower + upper) / 2


def rating_frequency(items: Ints, values: Floats, counts: Ints, params: Any) -> Floats:
    """Each item's sum over the rating values: the value, times the item's share of all ratings of that value."""
    levels, places = _levels(values)
    shares = (levels / np.bincount(places))[places]
    return np.bincount(items, shares, len(counts))[counts > 0].astype(np.float64)


def _mean_ranks(values: Ints) -> Floats:
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2


_ACTIVITIES: dict[str, Any] = {"min-max": lambda counts: counts * 1.0, "log": portable.log, "rank": _mean_ranks}


def _factor(fitted: Floats, counts: Ints) -> Floats:
    """Stretch a value of each user (or item) that has ratings to 1–5. The others get its mean over all ratings."""
    stretched = stretch(fitted)
    factor = np.full(len(counts), np.average(stretched, weights=counts[counts > 0]))
    factor[counts > 0] = stretched
    return factor


class NCR(RatingMethod):
    """The geometric mean of the user's activity, the item's custom rating, and the rating itself."""

    def __init__(self, custom_rating: Callable[..., Floats], params: NCRParameters) -> None:
        """`custom_rating` is one of the four functions above. It gives a value for each item that has ratings."""
        self.custom_rating, self.params, self.exponents = custom_rating, params, params.exponents
        self.root = self.exponents.user + self.exponents.item + self.exponents.rating

    def fit(self, ratings: Ratings) -> Self:
        by_user = np.bincount(ratings.users, minlength=ratings.n_users)
        by_item = np.bincount(ratings.items, minlength=ratings.n_items)
        custom = self.custom_rating(ratings.items, ratings.values, by_item, self.params)
        activity = _ACTIVITIES[self.params.activity](by_user[by_user > 0])
        self.of_users = portable.power(_factor(activity, by_user), self.exponents.user)
        self.of_items = portable.power(_factor(custom, by_item), self.exponents.item)
        return self

    def forward(self, users: Ints, items: Ints, values: Floats) -> Floats:
        product = self.of_users[users] * self.of_items[items] * portable.power(values, self.exponents.rating)
        return portable.cbrt(product) if self.root == 3 else portable.power(product, 1 / self.root).clip(*UNIT_SCALE)

    def inverse(self, users: Ints, items: Ints, values: Floats) -> Floats:
        of_rating = portable.power(values, self.root) / (self.of_users[users] * self.of_items[items])
        return portable.power(of_rating, 1 / self.exponents.rating)


def _declared(
    custom_rating: Callable[..., Floats], params: type[NCRParameters] = NCRParameters, **more_space: Any
) -> RatingDeclaration:
    exponents = {"user": {"range": [0, 1]}, "item": {"range": [0, 1]}, "rating": {"log": [1, 8]}}
    search = SearchSpace({"activity": list(_ACTIVITIES), "exponents": exponents, **more_space})
    return RatingDeclaration(params, partial(NCR, custom_rating), family="NCR", citation=_PAPER, search=search)


NCR_METHODS = {
    "ncr-wr": _declared(weighted_rating, WeightedNCRParameters, percentile={"range": [0, 100]}),
    "ncr-median": _declared(item_medians),
    "ncr-mean": _declared(item_means),
    "ncr-nrf": _declared(rating_frequency),
}
