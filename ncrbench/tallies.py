"""From per-user numerators and denominators to a metric's value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncrbench.common.arrays import Floats
from ncrbench.config.metrics import Metric

Tallies = dict[str, NDArray[Any]]
"""Arrays with an entry for each test user, under the names that `Metric.parts` uses."""


def ratio_by_user(numerators: NDArray[Any], denominators: NDArray[Any]) -> Floats:
    return np.divide(numerators, denominators, out=np.full(len(numerators), np.nan), where=denominators > 0)


def by_user(metric: Metric, tallies: Tallies) -> Floats | None:
    """Each user's own value, NaN for those who have none; or None if the metric has no such form here."""
    if not metric.parts or metric.parts[0] not in tallies:
        return None
    ratios = ratio_by_user(*(tallies[part] for part in metric.parts))
    return np.sqrt(ratios) if metric.root else ratios


def terms(metric: Metric, tallies: Tallies, average: str) -> tuple[Floats, Floats, bool] | None:
    """What is summed over users to get a fold's value: numerators, denominators, and whether to take the root."""
    values = by_user(metric, tallies)
    if values is None or not metric.parts:
        return None
    if average == "users":
        return np.nan_to_num(values), np.isfinite(values) * 1.0, False
    return tallies[metric.parts[0]] * 1.0, tallies[metric.parts[1]] * 1.0, metric.root


def fold_value(metric: Metric, tallies: Tallies, average: str) -> float | None:
    found = terms(metric, tallies, average)
    if not found or not found[1].any():
        return None
    ratio = float(found[0].sum() / found[1].sum())
    return ratio**0.5 if found[2] else ratio
