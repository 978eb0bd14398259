"""Each protocol's way from a model's answer to the truth and the estimates.

`validation` is the same model's answer on a part of the training data, for a protocol that declares a need of it.
"""

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.evaluate.answers import Answer

_NEGLIGIBLE = 1e-9  # relative


def _scores(answer: Answer) -> Floats:
    assert answer.prediction is not None
    return answer.prediction.scores


def held_out(answer: Answer, validation: Answer | None) -> tuple[Floats, Floats]:
    test = answer.fold.test
    return test.values, answer.target.estimates(test, _scores(answer))


def own_target(answer: Answer, validation: Answer | None) -> tuple[Floats, Floats]:
    return answer.target.unit_values(answer.fold.test), answer.target.unit_scores(_scores(answer))


def _predictors(answer: Answer) -> Floats:
    """(3, n): the clipped score, the held-out estimate and the null model's score. No test rating is read."""
    target, rows, scores = answer.target, answer.fold.pairs.rows, _scores(answer)
    assert rows is not None
    null = target.null_scores(answer.fold.training.ratings, rows)
    return np.array([np.clip(scores, *target.scale), target.estimates(rows, scores), null])


def calibrated(answer: Answer, validation: Answer | None) -> tuple[Floats, Floats]:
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
    return answer.fold.test.values, np.clip(estimates, *answer.fold.training.dataset.scale)
