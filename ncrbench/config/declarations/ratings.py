"""The rating methods."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ncrbench.config import parameters
from ncrbench.config.declarations.lazy import Lazy

_NCR_PAPER = (
    "T. Fahrudin and D. R. Wijaya, New custom rating for improving recommendation system performance, "
    "Journal of Big Data, 2024, doi:10.1186/s40537-024-00952-3"
)


@dataclass(frozen=True)
class Rating:
    params: type[parameters.Parameters]
    make: Callable[[Any], Any] | None  # from the parameters to a `RatingMethod`; None if it changes nothing
    keeps_scale: bool = False  # the dataset's own, whatever `rescale` says
    family: str = ""  # with their default parameters, a family's methods share a verdict
    citation: str = ""
    search_space: dict[str, Any] = field(default_factory=dict)
    is_foreign: bool = False  # a user's code: it runs in a process of its own, and what it gives is checked
    fingerprint: str = ""  # of that code
    surroundings: Callable[[], AbstractContextManager[Any]] = nullcontext  # in which that code runs


def _ncr(custom_rating: str, params: type[parameters.NCR] = parameters.NCR, **more_space: Any) -> Rating:
    exponents = {"user": {"range": [0, 1]}, "item": {"range": [0, 1]}, "rating": {"log": [1, 8]}}
    space = {"activity": ["min-max", "log", "rank"], "exponents": exponents, **more_space}
    make = partial(Lazy("ratings.ncr:NCR"), Lazy(f"ratings.ncr:{custom_rating}"))
    return Rating(params, make, family="NCR", citation=_NCR_PAPER, search_space=space)


PLAIN_RATING, UNSCALED_RATING = "original", "raw"
RATINGS = {
    PLAIN_RATING: Rating(parameters.Parameters, None),
    "ncr-wr": _ncr("weighted_rating", parameters.WeightedNCR, percentile={"range": [0, 100]}),
    "ncr-median": _ncr("item_medians"),
    "ncr-mean": _ncr("item_means"),
    "ncr-nrf": _ncr("rating_frequency"),
    UNSCALED_RATING: Rating(parameters.Parameters, None, keeps_scale=True),
}
PAPER_RATINGS = ("ncr-wr", "ncr-median", "ncr-mean", "ncr-nrf")
