"""From what a trial stored to its metrics. No model is needed."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ncrbench.common.errors import Undefined
from ncrbench.metrics.lists import Lists
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.tallies import Tallies, terms
from ncrbench.trials import Outcome, Truth

_PLACES_AT_ONCE = 1 << 18


def tally(metric: Metric, evidence: Any) -> Tallies:
    """Each user's numerator and denominator; or, under the metric's title, a value that has no such form."""
    found = metric.compute(evidence, metric.length)
    return dict(zip(metric.parts, found, strict=True)) if metric.parts else {metric.title: np.array(found)}


def tally_lists(metric: Metric, lists: Lists) -> Tallies:
    """Some lists at a time, as a metric's steps take several times their memory."""
    step = _PLACES_AT_ONCE // metric.length + 1
    if not metric.parts or len(lists.items) <= step:
        return tally(metric, lists)
    pieces = [tally(metric, lists.take(slice(first, first + step))) for first in range(0, len(lists.items), step)]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in metric.parts}


def _is_stored(outcome: Outcome, metric: Metric) -> bool:
    return (metric.parts[0] if metric.parts else metric.title) in outcome.tallies or metric.title in outcome.reasons


def suffices(outcome: Outcome, metric: Metric) -> bool:
    """Whether the metric can be had without fitting the model again."""
    if metric.title in outcome.reasons:
        return True
    if metric.needs_lists:
        return outcome.lists is not None and outcome.lists.shape[1] >= metric.length
    return bool(outcome.predictions) if metric.plugin else _is_stored(outcome, metric)


def follow_from_lists(outcome: Outcome, metrics: Iterable[Metric]) -> list[Metric]:
    return [metric for metric in metrics if metric.needs_lists and not _is_stored(outcome, metric)]


def lists_of(outcome: Outcome, truth: Truth) -> Lists:
    assert outcome.lists is not None and outcome.hits is not None
    return Lists(
        outcome.lists, outcome.hits, np.diff(truth.relevant_starts), truth.popularity, int(truth.n_training_users)
    )


def tallies_of(outcome: Outcome, metrics: Iterable[Metric], truth: Truth) -> Tallies:
    """The stored tallies, and those that the lists give. Each has an entry for every test user, ranked or not."""
    found = dict(outcome.tallies)
    for metric in follow_from_lists(outcome, metrics):
        for name, values in tally_lists(metric, lists_of(outcome, truth)).items():
            found[name] = values
            if metric.parts:
                found[name] = np.zeros(len(truth.users), values.dtype)
                found[name][truth.ranked] = values
    return found


def value_of(outcome: Outcome, tallies: Tallies, metric: Metric, average: str) -> float:
    """Raises `Undefined`, with the reason, where the fold has none."""
    if metric.title in outcome.reasons:
        raise Undefined(outcome.reasons[metric.title])
    if not metric.parts:
        return float(tallies[metric.title])
    summed = terms(metric, tallies, average)
    if summed is None or not summed.denominators.any():
        raise Undefined("it has no value for any user")
    return summed.value
