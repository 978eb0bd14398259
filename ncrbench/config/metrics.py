"""The name, direction and per-user form of every metric."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from ncrbench.common.wording import unknown

LONGEST_LIST = 1000
Family = Literal["error", "order", "coverage", "test-list", "list"]


@dataclass(frozen=True)
class Metric:
    """A fold's value is the ratio of two sums over users, which `parts` names."""

    title: str
    family: Family
    direction: int  # 1 if higher is better, -1 if lower is, 0 if it only describes
    parts: tuple[str, str] | None  # None where there is no per-user form
    root: bool = False
    in_points: bool = False  # a share, whose changes are given in points
    length: int = 10

    @property
    def ranks_items(self) -> bool:
        return self.family in ("list", "test-list")


_METRICS = {
    "rmse": Metric("RMSE", "error", -1, ("squared", "ratings"), root=True),
    "mse": Metric("MSE", "error", -1, ("squared", "ratings")),
    "mae": Metric("MAE", "error", -1, ("absolute", "ratings")),
    "fcp": Metric("FCP", "order", 1, ("concordant", "pairs")),
    "fcp_surprise": Metric("FCP (Surprise)", "order", 1, None),
    "coverage": Metric("Coverage", "coverage", 1, ("covered", "ratings"), in_points=True),
    "hit_rate_test": Metric("Test-item hit rate", "test-list", 1, ("test_hit", "tested"), in_points=True),
    "hit_rate": Metric("Hit rate", "list", 1, ("hit", "ranked"), in_points=True),
    "precision": Metric("Precision", "list", 1, ("precision", "ranked"), in_points=True),
    "recall": Metric("Recall", "list", 1, ("recall", "ranked"), in_points=True),
    "ndcg": Metric("nDCG", "list", 1, ("ndcg", "ranked"), in_points=True),
    "mrr": Metric("MRR", "list", 1, ("mrr", "ranked"), in_points=True),
    "catalogue_coverage": Metric("Catalogue coverage", "list", 1, None, in_points=True),
    "popularity": Metric("Mean popularity", "list", 0, ("popularity", "ranked")),
}


@cache
def metric_named(name: str) -> Metric:
    """Look up a name such as `rmse` or `ndcg@20`."""
    stem, at, digits = name.partition("@")
    if stem not in _METRICS:
        raise ValueError(unknown("metric", stem, _METRICS))
    metric = _METRICS[stem]
    if not metric.ranks_items:
        if at:
            raise ValueError(f"{stem} has no list length. Write it without '@{digits}'.")
        return metric
    if at and not (digits.isdecimal() and 1 <= int(digits) <= LONGEST_LIST):
        raise ValueError(f"the length in {name!r} must be a whole number from 1 to {LONGEST_LIST}.")
    length = int(digits) if at else metric.length
    parts = metric.parts and (f"{metric.parts[0]}@{length}", metric.parts[1])
    return replace(metric, title=f"{metric.title}@{length}", length=length, parts=parts)
