"""X, the users × items matrix of positives that a ranker learns from."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.models.feedback import FEEDBACK
from ncrbench.models.model import Fitting
from ncrbench.native.sparse import Rows


class Positives(NamedTuple):
    """Each row is in ascending order, and may be empty."""

    by_user: Rows
    by_item: Rows

    @property
    def n_users(self) -> int:
        return self.by_user.n_rows

    @property
    def n_items(self) -> int:
        return self.by_item.n_rows


def without_zeros(rows: Rows) -> Rows:
    if (kept := rows.values > 0).all():
        return rows
    return Rows(np.append(0, np.cumsum(kept))[rows.starts].astype(np.uint32), rows.others[kept], rows.values[kept])


def positives(fitting: Fitting) -> Positives:
    index, values = fitting.train.index, FEEDBACK[fitting.params.feedback].values(fitting, fitting.train)
    by_user, by_item = (index.by("user", ascending=True), index.by("item", ascending=True))
    return Positives(without_zeros(by_user.of(values)), without_zeros(by_item.of(values)))


def profiles(fitting: Fitting, x: Positives) -> Rows:
    """The rows that a ranker scores from: those of `x` with the history added, and below them those of new users."""
    if fitting.known is fitting.train:
        return x.by_user
    index, values = fitting.known.index, FEEDBACK[fitting.params.feedback].values(fitting, fitting.known)
    return without_zeros(index.by("user", ascending=True).of(values * (index.codes("item") < x.n_items)))


def row_sums(rows: Rows, power: int = 1) -> Floats:
    """Each row's sum (n_rows,) of its values, or with `power` 2 of their squares."""
    sums = np.add.reduceat(np.append(rows.values**power, 0.0), rows.starts[:-1].astype(np.int64))
    return np.where(np.diff(rows.starts) > 0, sums, 0.0)
