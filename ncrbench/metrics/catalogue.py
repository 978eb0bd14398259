"""The metrics."""

from dataclasses import replace

from ncrbench.common.lazy import Lazy
from ncrbench.common.wording import unknown
from ncrbench.metrics.metric import COVERAGE, ERROR, LIST, ORDER, OWN_ITEMS, Metric, Output

LONGEST_LIST = 1000


def _of_pairs(function: str) -> Lazy:
    return Lazy(__package__, function, "estimates")


def _of_lists(title: str, function: str, direction: int = 1, per_user: bool = True, in_points: bool = True) -> Metric:
    parts = (function, "ranked") if per_user else None
    return Metric(title, LIST, direction, Lazy(__package__, function, "lists"), parts, in_points=in_points)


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
