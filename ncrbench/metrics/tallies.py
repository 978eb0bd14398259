"""From per-user numerators and denominators to a metric's value."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.metrics.metric import Metric

Tallies = dict[str, NDArray[Any]]
"""Arrays with an entry for each user, under the names that `Metric.parts` uses."""

_FEWEST_PACKED = 5000  # users; with fewer, it would cost time and save little


class _WithoutZeros:
    """numpy takes it for the array that it was made from."""

    def __init__(self, tally: Floats, is_set: Flags) -> None:
        self.size, self.users = len(tally), np.flatnonzero(is_set).astype(np.uint32)
        self.values = tally[self.users]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        tally = np.zeros(self.size, dtype)
        tally[self.users] = self.values
        return tally


def packed(tally: Floats) -> Any:
    """A copy in the least memory, for `terms` and `by_user`. Most users are in no one group, and many go untested."""
    if len(tally) >= _FEWEST_PACKED:
        is_set = tally != 0  # numpy counts and finds flags several times as fast as numbers
        if 3 * np.count_nonzero(is_set) < 2 * len(tally):
            return _WithoutZeros(tally, is_set)
    return tally.copy()


class Terms(NamedTuple):
    """What is summed over users to get a fold's value."""

    numerators: Floats
    denominators: Floats
    root: bool

    @property
    def value(self) -> float:
        ratio = float(self.numerators.sum() / self.denominators.sum())
        return math.sqrt(ratio) if self.root else ratio

    def by_group(self, groups: Ints, n_groups: int) -> tuple[Floats, Ints]:
        """Each group's value, which is NaN if it has none, and its number of users who count."""
        ratios = ratio_by_user(*(np.bincount(groups, one, n_groups) for one in (self.numerators, self.denominators)))
        return np.sqrt(ratios) if self.root else ratios, np.bincount(groups[self.denominators > 0], minlength=n_groups)


def ratio_by_user(numerators: NDArray[Any], denominators: NDArray[Any]) -> Floats:
    denominators = np.asarray(denominators)
    return np.divide(numerators, denominators, out=np.full(len(denominators), np.nan), where=denominators > 0)


def by_user(metric: Metric, tallies: Tallies) -> Floats | None:
    """Each user's own value, NaN for those who have none; or None if the metric has no such form here."""
    if not metric.parts or metric.parts[0] not in tallies:
        return None
    ratios = ratio_by_user(*(tallies[part] for part in metric.parts))
    return np.sqrt(ratios) if metric.root else ratios


def terms(metric: Metric, tallies: Tallies, average: str) -> Terms | None:
    if not metric.parts or metric.parts[0] not in tallies:
        return None
    if average == "users" and (values := by_user(metric, tallies)) is not None:
        return Terms(np.nan_to_num(values), np.isfinite(values) * 1.0, False)
    # Copies, as numpy sums in another order if a stored array happens to be unaligned.
    return Terms(np.array(tallies[metric.parts[0]], float), np.array(tallies[metric.parts[1]], float), metric.root)


def pool(pooled: Tallies, tallies: Tallies, users: Ints, n_users: int, n_seeds: int = 1) -> None:
    """Add one seed's tallies of a fold to the sums over all folds, which have an entry for each of `n_users`."""
    users = users.astype(np.intp)
    for name, tally in tallies.items():
        if tally.ndim:
            if name not in pooled:
                pooled[name] = np.zeros(n_users)
            np.add.at(pooled[name], users, np.array(tally / n_seeds if n_seeds > 1 else tally, float))
