"""Add metrics to a trial's outcome. Importing this does not load numba."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ncrbench.common.errors import Undefined
from ncrbench.metrics.catalogue import list_length, metric_named, need_pairs
from ncrbench.metrics.metric import Metric, Output
from ncrbench.metrics.tallies import terms
from ncrbench.trials import Outcome


def _value(outcome: Outcome, metric: Metric, evidence: Any, average: str) -> float:
    found = metric.compute(evidence, metric.length)
    if not metric.parts:
        return float(found)
    for name, values in zip(metric.parts, found, strict=True):
        outcome.tallies[name] = values
        if metric.kind.needs is Output.LISTS:  # only some of the test users are ranked
            outcome.tallies[name] = np.zeros(len(outcome.users), values.dtype)
            outcome.tallies[name][evidence.positions] = values
    summed = terms(metric, outcome.tallies, average)
    if summed is None or not summed.denominators.any():
        raise Undefined("it has no value for any user")
    return summed.value


def measure(outcome: Outcome, name: str, evidence: Callable[[Metric], Any], average: str) -> None:
    """`evidence` gives what the metric is computed from."""
    metric = metric_named(name)
    try:
        outcome.values[name] = _value(outcome, metric, evidence(metric), average)
    except Undefined as reason:
        outcome.values[name], outcome.reasons[name] = None, str(reason)


def follows_from_lists(outcome: Outcome, names: list[str]) -> bool:
    """Whether the stored lists suffice for all these metrics."""
    return outcome.lists is not None and not need_pairs(names) and list_length(names) <= outcome.lists.length
