"""Every built-in metric, by the name that a config uses."""

from dataclasses import replace

from ncrbench.common.lazy import collected
from ncrbench.common.wording import unknown
from ncrbench.metrics.metric import Metric, Output

LONGEST_LIST = 1000


METRICS: dict[str, Metric] = collected(
    "METRICS",
    "metrics.estimates",
    "metrics.lists",
)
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
    """Whether any of these metrics needs a score for each test pair."""
    return any(metric_named(name).kind.needs is not Output.LISTS for name in names)


def list_length(names: list[str]) -> int:
    """How many items the lists must have for these metrics; 0 if none needs lists."""
    return max((one.length for one in map(metric_named, names) if one.kind.needs is Output.LISTS), default=0)
