"""Every built-in metric, by the name that a config uses."""

from functools import cache
from importlib import import_module

from ncrbench.common.wording import unknown
from ncrbench.metrics.metric import ERROR, Metric

_FILES = ["estimates", "lists"]
METRICS: dict[str, Metric] = {
    name: one for file in _FILES for name, one in import_module(f"{__package__}.{file}").METRICS.items()
}
DEFAULT_LIST_METRICS = ["ndcg", "recall", "hit_rate"]


@cache
def metric_named(name: str) -> Metric:
    """Look up a name such as `rmse` or `ndcg@20`."""
    stem = name.partition("@")[0]
    if stem not in METRICS:
        raise ValueError(unknown("metric", stem, METRICS) + " Or give `file.py:Class`.")
    return METRICS[stem].of_length(name)


def with_all_errors(metrics: list[Metric]) -> list[Metric]:
    """A trial stores every error if it stores one, so that another needs no new fit."""
    if not any(metric.kind == ERROR for metric in metrics):
        return metrics
    errors = {metric.parts or name: metric for name, metric in METRICS.items() if metric.kind == ERROR}
    return [metric for metric in metrics if metric.kind != ERROR] + list(errors.values())
