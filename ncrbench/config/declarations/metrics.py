"""The metrics."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from ncrbench.common.wording import unknown
from ncrbench.config.declarations.lazy import Lazy

LONGEST_LIST = 1000


class Output(StrEnum):
    """What a model can give, and a metric can need."""

    RATINGS = "ratings"  # an estimate of each test rating
    FALLBACKS = "fallbacks"  # and whether it had nothing to go on
    ORDER = "order"  # a score of each test pair, by which to rank a user's own test items
    LISTS = "lists"  # each user's best unrated items


@dataclass(frozen=True)
class Kind:
    """Metrics that answer one question."""

    name: str
    needs: Output
    leads: bool = False  # the findings speak of a study's first metric of this kind
    has_units: bool = False  # those of the ratings, so that datasets cannot be pooled
    ranks_items: bool = False  # it depends on a list's length, and on what is relevant
    is_cheap: bool = False  # a trial that computes one such metric stores them all


ERROR = Kind("error", Output.RATINGS, leads=True, has_units=True, is_cheap=True)
ORDER = Kind("order", Output.RATINGS, leads=True)
COVERAGE = Kind("coverage", Output.FALLBACKS)
OWN_ITEMS = Kind("own items", Output.ORDER, ranks_items=True)
LIST = Kind("list", Output.LISTS, leads=True, ranks_items=True)


@dataclass(frozen=True)
class Metric:
    """`compute` gets the `JudgedLists` if the metric needs lists, and else the `Estimates`; and then `length`.

    It returns each user's numerator and denominator, which are stored under the names in `parts`. A metric
    with no `parts` returns the fold's value itself. Either may raise `Undefined`.
    """

    title: str
    kind: Kind
    direction: int  # 1 if higher is better, -1 if lower is, 0 if it only describes
    compute: Callable[[Any, int], Any]
    parts: tuple[str, str] | None = None
    root: bool = False  # the value is the square root of the ratio
    in_points: bool = False  # a share, whose changes are given in points
    length: int = 10
    no_claims: str = ""  # why it cannot test a paper's claim


def _of_pairs(function: str) -> Lazy:
    return Lazy(f"metrics.estimates:{function}")


def _of_lists(title: str, function: str, direction: int = 1, per_user: bool = True, in_points: bool = True) -> Metric:
    parts = (function, "ranked") if per_user else None
    return Metric(title, LIST, direction, Lazy(f"metrics.lists:{function}"), parts, in_points=in_points)


METRICS = {
    "rmse": Metric("RMSE", ERROR, -1, _of_pairs("squared_errors"), ("squared", "ratings"), root=True),
    "mse": Metric("MSE", ERROR, -1, _of_pairs("squared_errors"), ("squared", "ratings")),
    "mae": Metric("MAE", ERROR, -1, _of_pairs("absolute_errors"), ("absolute", "ratings")),
    "fcp": Metric("FCP", ORDER, 1, _of_pairs("concordant_pairs"), ("concordant", "pairs")),
    "fcp_surprise": Metric("FCP (Surprise)", ORDER, 1, _of_pairs("surprise_fcp")),
    "coverage": Metric("Coverage", COVERAGE, 1, _of_pairs("covered"), ("covered", "ratings"), in_points=True),
    "hit_rate_test": Metric(
        "Test-item hit rate",
        OWN_ITEMS,
        1,
        _of_pairs("own_item_hits"),
        ("test_hit", "tested"),
        in_points=True,
        no_claims="this hit rate cannot tell a model from a random order",
    ),
    "hit_rate": _of_lists("Hit rate", "hit"),
    "precision": _of_lists("Precision", "precision"),
    "recall": _of_lists("Recall", "recall"),
    "ndcg": _of_lists("nDCG", "ndcg"),
    "mrr": _of_lists("MRR", "mrr"),
    "catalogue_coverage": _of_lists("Catalogue coverage", "catalogue_coverage", per_user=False),
    "popularity": _of_lists("Mean popularity", "popularity", direction=0, in_points=False),
    "novelty": _of_lists("Novelty", "novelty", direction=0, in_points=False),
    "gini": _of_lists("Gini", "gini", direction=0, per_user=False),
}


DEFAULT_LIST_METRICS = ["ndcg", "recall", "hit_rate"]


def metric_named(name: str) -> Metric:
    """Look up a name such as `rmse` or `ndcg@20`."""
    stem, at, digits = name.partition("@")
    if stem not in METRICS:
        raise ValueError(unknown("metric", stem, METRICS))
    metric = METRICS[stem]
    if not metric.kind.ranks_items:
        if at:
            raise ValueError(f"{stem} has no list length. Write it without '@{digits}'.")
        return metric
    if at and not (digits.isdecimal() and 1 <= int(digits) <= LONGEST_LIST):
        raise ValueError(f"the length in {name!r} must be a whole number from 1 to {LONGEST_LIST}.")
    length = int(digits) if at else metric.length
    parts = metric.parts and (f"{metric.parts[0]}@{length}", metric.parts[1])
    return replace(metric, title=f"{metric.title}@{length}", length=length, parts=parts)


def need_pairs(names: list[str]) -> bool:
    """Whether any of these metrics is of the test pairs' scores."""
    return any(metric_named(name).kind.needs is not Output.LISTS for name in names)


def list_length(names: list[str]) -> int:
    """How many items the lists must have for these metrics; 0 if none needs lists."""
    return max((one.length for one in map(metric_named, names) if one.kind.needs is Output.LISTS), default=0)
