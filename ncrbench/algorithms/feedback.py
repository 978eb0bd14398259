"""X, the users × items matrix of positives that a ranker learns from."""

from typing import NamedTuple

import numpy as np

from ncrbench.algorithms.model import Fitting
from ncrbench.algorithms.trainset import Grouping
from ncrbench.common.arrays import Floats
from ncrbench.common.errors import TrialError
from ncrbench.data.dataset import reaches, usual_threshold
from ncrbench.kernels.sparse import Rows


class Positives(NamedTuple):
    """Each row is in ascending order, and may be empty."""

    by_user: Rows
    by_item: Rows

    @property
    def n_users(self) -> int:
        return len(self.by_user.starts) - 1

    @property
    def n_items(self) -> int:
        return len(self.by_item.starts) - 1


def of_every_pair(fitting: Fitting) -> Floats:
    return np.ones(len(fitting.train.values))


def of_relevant_pairs(fitting: Fitting) -> Floats:
    scale = fitting.dataset.scale if fitting.dataset else fitting.train.scale
    threshold = fitting.dataset.relevant if fitting.dataset else usual_threshold(scale)
    is_relevant = reaches(fitting.train.pattern.source.values, threshold, scale)
    if not is_relevant.any():
        raise TrialError("no training rating is relevant. Lower `relevant`, or use `feedback: any`")
    return is_relevant.astype(np.float64)


def of_values(fitting: Fitting) -> Floats:
    values = fitting.train.values
    if values.min() <= 0:
        raise TrialError(
            f"`feedback: values` needs positive values, and the least is {values.min():.3g}. "
            "Set `rescale: true`, which puts them on 1–5"
        )
    return values / values.mean()


def _without_zeros(grouping: Grouping, values: Floats) -> Rows:
    rows = grouping.of(values)
    if (kept := rows.values > 0).all():
        return rows
    return Rows(np.append(0, np.cumsum(kept))[rows.starts].astype(np.uint32), rows.others[kept], rows.values[kept])


def positives(fitting: Fitting) -> Positives:
    pattern, values = fitting.train.pattern, fitting.params.declared_feedback.values(fitting)
    by_user, by_item = (pattern.by("user", ascending=True), pattern.by("item", ascending=True))
    return Positives(_without_zeros(by_user, values), _without_zeros(by_item, values))


def row_sums(rows: Rows, power: int = 1) -> Floats:
    sums = np.add.reduceat(np.append(rows.values**power, 0.0), rows.starts[:-1].astype(np.int64))
    return np.where(np.diff(rows.starts) > 0, sums, 0.0)
