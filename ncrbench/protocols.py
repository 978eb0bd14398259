"""The protocols: what a rating method is fitted on, and what a model's scores are judged against."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.metrics.metric import ERROR, Kind

if TYPE_CHECKING:
    from ncrbench.evaluate.answers import Answer

_NEGLIGIBLE = 1e-9  # relative


@dataclass(frozen=True)
class Protocol:
    # From a model's answer on the test ratings, and on the validation ratings if it needs that, to truth and estimates.
    judge: Callable[["Answer", "Answer | None"], tuple[Floats, Floats]]
    fairness: int  # a verdict on a rating method leads with the highest that was run
    fits_on_all: bool = False  # the rating method sees the test ratings, so each has a target of its own
    needs_validation: bool = False  # a second fit, scored on a part of the training data
    only_kind: Kind | None = None

    @property
    def gives_verdicts(self) -> bool:
        return not self.fits_on_all

    def has(self, kind: Kind) -> bool:
        return self.only_kind in (None, kind)


def _held_out(answer: "Answer", validation: "Answer | None") -> tuple[Floats, Floats]:
    test = answer.fold.test
    return test.values, answer.target.estimates(test, answer.scores)


def _own_target(answer: "Answer", validation: "Answer | None") -> tuple[Floats, Floats]:
    return answer.target.unit_values(answer.fold.test), answer.target.unit_scores(answer.scores)


def _predictors(answer: "Answer") -> Floats:
    """(3, n): the clipped score, the held-out estimate and the null model's score. No test rating is read."""
    target, rows, scores = answer.target, answer.fold.test, answer.scores
    null = target.null_scores(answer.fold.train, rows)
    return np.array([np.clip(scores, *target.scale), target.estimates(rows, scores), null])


def _calibrated(answer: "Answer", validation: "Answer | None") -> tuple[Floats, Floats]:
    """Least squares on the validation ratings. A predictor that is constant, or repeats another, does no harm."""
    assert validation is not None
    validation.require_finite()
    predictors, truth = _predictors(validation), validation.fold.test.values
    centres, spreads = predictors.mean(axis=1, keepdims=True), predictors.std(axis=1, keepdims=True)
    spreads[spreads <= _NEGLIGIBLE * np.abs(centres)] = np.inf
    standard = (predictors - centres) / spreads
    # einsum, as BLAS may sum in another order on more threads.
    inverse = np.linalg.pinv(np.einsum("in,jn->ij", standard, standard), _NEGLIGIBLE, hermitian=True)
    weights = inverse @ np.einsum("in,n->i", standard, truth - truth.mean())
    estimates = truth.mean() + np.einsum("i,in->n", weights, (_predictors(answer) - centres) / spreads)
    return answer.fold.test.values, np.clip(estimates, *answer.target.dataset_scale)


PLAIN_PROTOCOL = "held-out"
PROTOCOLS = {
    PLAIN_PROTOCOL: Protocol(_held_out, fairness=1),
    "calibrated": Protocol(_calibrated, fairness=2, needs_validation=True, only_kind=ERROR),
    "paper": Protocol(_own_target, fairness=0, fits_on_all=True),
}
