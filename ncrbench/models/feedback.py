"""What all rankers share: the `feedback` parameter, which says what counts as a positive."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from ncrbench.common.arrays import Floats
from ncrbench.common.errors import TrialError
from ncrbench.config.schema import NonNegative, Number
from ncrbench.data.dataset import reaches, usual_threshold
from ncrbench.models.algorithm import RANKING, Algorithm, AlgorithmParameters, Memory, Traits

if TYPE_CHECKING:
    from ncrbench.models.model import Fitting
    from ncrbench.models.trainset import Trainset

BYTES_A_POSITIVE = 28
RANKER_TRAITS = Traits(takes_interactions=True, scores_rows=True, reads_history=True)

Positive = Annotated[Number, Field(gt=0)]
Power = Annotated[NonNegative, Field(le=10)]


def _of_every_pair(fitting: "Fitting", rows: "Trainset") -> Floats:
    return np.ones(len(rows.values))


def _of_relevant_pairs(fitting: "Fitting", rows: "Trainset") -> Floats:
    scale = fitting.dataset.scale if fitting.dataset else fitting.train.scale
    threshold = fitting.dataset.relevant if fitting.dataset else usual_threshold(scale)
    is_relevant = reaches(rows.index.source.values, threshold, scale)
    if not is_relevant.any():
        raise TrialError("no training rating is relevant. Lower `relevant`, or use `feedback: any`")
    return is_relevant.astype(np.float64)


def _of_values(fitting: "Fitting", rows: "Trainset") -> Floats:
    values = rows.values
    if values.min() <= 0:
        raise TrialError(
            f"`feedback: values` needs positive values, and the least is {values.min():.3g}. "
            "Set `rescale: true`, which puts them on 1–5"
        )
    return values / fitting.train.values.mean()


class Feedback(NamedTuple):
    values: Callable[["Fitting", "Trainset"], Floats]  # each pair's entry in X, where 0 is no positive
    in_words: str
    uses_ratings: bool = False  # those that the rating method gives


FEEDBACK = {
    "any": Feedback(_of_every_pair, "every rated pair"),
    "relevant": Feedback(_of_relevant_pairs, "every relevant rating"),
    "values": Feedback(_of_values, "every rated pair, weighted by its value,", uses_ratings=True),
}


class Ranker(AlgorithmParameters):
    feedback: Literal["any", "relevant", "values"] = "any"

    @property
    def uses_ratings(self) -> bool:
        return FEEDBACK[self.feedback].uses_ratings

    @property
    def positives(self) -> str:
        return FEEDBACK[self.feedback].in_words


def ranker(
    params: type[Ranker], fit: Callable[[Any], Any], memory: Memory, traits: Traits = RANKER_TRAITS, **more: Any
) -> Algorithm:
    """Declare a model that gives lists, and no rating estimates."""
    return Algorithm(params, fit, memory, RANKING, traits=traits, **more)
