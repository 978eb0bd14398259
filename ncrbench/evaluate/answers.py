"""Fit some recipes on a fold, and ask the model for all that the metrics need."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ncrbench.common.arrays import Ints
from ncrbench.common.errors import TrialError, Undefined
from ncrbench.evaluate.fold import Fold
from ncrbench.evaluate.rows import Recipe
from ncrbench.evaluate.timing import Stopwatch
from ncrbench.metrics.catalogue import list_length, need_pairs
from ncrbench.models.algorithm import Role
from ncrbench.models.model import Prediction
from ncrbench.rating_methods.target import Target
from ncrbench.trials import Seconds

DIVERGED = "the model diverged: some scores are not finite. Lower its learning rate, or set `rescale: true`"


@dataclass(frozen=True)
class Answer:
    """All that one variant said on a fold. Every protocol can be scored from it."""

    fold: Fold
    target: Target
    prediction: Prediction | None
    lists: Ints | None
    has_diverged: bool
    times: Seconds
    counts: dict[str, int]
    on_rating_scale: bool

    def require_finite(self) -> None:
        if self.has_diverged or (self.prediction and not np.isfinite(self.prediction.scores).all()):
            raise TrialError(DIVERGED)


def ask(fold: Fold, recipes: list[Recipe], metrics: list[str], threads: int, with_pairs: bool = False) -> list[Answer]:
    """`with_pairs` asks for the test pairs' scores even if no metric needs them."""
    watch, n = Stopwatch(), len(recipes)
    model, train = fold.training.fit(
        recipes, threads, fold.test if recipes[0].algorithm.role is Role.DIAGNOSTIC else None
    )
    predictions: list[Prediction | None] = [None] * n
    if with_pairs or need_pairs(metrics):
        predictions = list(model.predict(fold.pairs))
    fit_seconds, lists, diverged = watch.lap(), list[Ints | None]([None] * n), [False] * n
    if length := list_length(metrics):
        with suppress(Undefined):  # each list metric then gives the reason
            found = model.top_lists(fold.training.list_request(fold.ranked().users, length, recipes[0]))
            lists, diverged = [one and one.items for one in found], [one is None for one in found]
    times = Seconds(fit_seconds / n, ranking=watch.lap() / n)
    assert train.target is not None
    shared = times, model.counts(), recipes[0].algorithm.gives_ratings
    return [Answer(fold, train.target, predictions[at], lists[at], diverged[at], *shared) for at in range(n)]
