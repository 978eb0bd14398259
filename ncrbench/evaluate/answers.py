"""Fit some recipes on a fold, and ask the model for all that the metrics need."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.common.errors import TrialError, Undefined
from ncrbench.common.threads import Work
from ncrbench.evaluate.indexed_fold import IndexedFold
from ncrbench.evaluate.recipes import Recipe
from ncrbench.evaluate.timing import clock
from ncrbench.metrics.metric import Metric, list_length, need_pairs
from ncrbench.models.model import Prediction
from ncrbench.models.top_lists import TopLists
from ncrbench.rating_methods.target import Target
from ncrbench.trials import Seconds

DIVERGED = "the model diverged: some scores are not finite. Lower its learning rate, or set `rescale: true`"


@dataclass(frozen=True)
class Answer:
    """All that one model said on a fold. Every protocol can be scored from it."""

    fold: IndexedFold
    recipe: Recipe
    target: Target
    prediction: Prediction | None
    lists: TopLists | None
    has_diverged: bool
    times: Seconds
    counts: dict[str, int]
    used_its_seed: bool

    @property
    def scores(self) -> Floats:
        """Of the test pairs."""
        assert self.prediction is not None
        return self.prediction.scores

    def require_finite(self) -> None:
        if self.has_diverged or (self.prediction and not np.isfinite(self.scores).all()):
            raise TrialError(DIVERGED)


def ask(
    fold: IndexedFold,
    recipes: list[Recipe],
    metrics: list[Metric],
    work: Work,
    with_pairs: bool = False,
    repeat: int = 0,
    is_screening: bool = False,
) -> list[Answer]:
    """One fit, and an answer for each recipe. `with_pairs` scores the test pairs even if no metric needs that."""
    started, n = clock(), len(recipes)
    model, target = fold.fit(recipes, work, repeat, is_screening)
    predictions: list[Prediction | None] = [None] * n
    if with_pairs or need_pairs(metrics):
        predictions = list(model.predict(fold.pairs))
    fitted, lists, diverged = clock(), list[TopLists | None]([None] * n), [False] * n
    if length := list_length(metrics):
        with suppress(Undefined):  # each list metric then gives the reason
            lists = model.top_lists(fold.list_request(fold.ranked_users(), length, recipes[0]))
            diverged = [one is None for one in lists]
    times = Seconds((fitted - started) / n, ranking=(clock() - fitted) / n)
    return [
        Answer(
            fold, recipe, target, predictions[at], lists[at], diverged[at], times, model.counts(), model.used_its_seed()
        )
        for at, recipe in enumerate(recipes)
    ]
