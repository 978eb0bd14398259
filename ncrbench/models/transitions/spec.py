"""Parameters, memory and declaration."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, NonNegative
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import RANKING, Algorithm, Need, Shape, Sharing, WithoutRatings
from ncrbench.models.feedback import FEEDBACK, RANKER_TRAITS, Power

Weight = Annotated[NonNegative, Field(le=1)]


class Transitions(WithoutRatings):
    """It has no `feedback`: an item is a step in a user's sequence, whatever its rating."""

    decay: Weight = 0.8
    backward: Weight = 0.25
    alpha: Power = 0.25
    beta: Power = 0.1
    recency: Weight = 0.7
    window: Count = 20

    @property
    def positives(self) -> str:
        return FEEDBACK["any"].in_words


def _most_links(window: int, shape: Shape) -> float:
    """An event links to those within the window on either side, and an item to each item at most once."""
    of_users, of_items = shape.counts()
    reach = np.minimum(of_users, float(window))
    by_users = (reach * (2 * of_users - reach - 1)).sum()
    return float(min(by_users, np.minimum(2.0 * window * of_items, shape.items).sum()))


def _memory(params: Transitions, shape: Shape) -> Need:
    shared = 12 * _most_links(params.window, shape) + 80 * shape.ratings + 200 * (shape.users + shape.items) + 4e6
    return Need(shared, "a smaller `window`", own=12 * shape.ratings + 16 * shape.users)


_SPACE = {
    "decay": {"range": [0.6, 1]},
    "backward": {"range": [0, 0.6]},
    "alpha": {"range": [0, 0.8]},
    "beta": {"range": [0, 0.4]},
    "recency": {"range": [0.4, 1]},
}

ALGORITHMS = {
    "Transitions": Algorithm(
        Transitions,
        Lazy(__package__, "fit_transitions"),
        _memory,
        RANKING,
        traits=RANKER_TRAITS._replace(needs_order=True),
        search=SearchSpace(_SPACE),
        sharing=Sharing(
            lambda params: (params.decay, params.backward, params.beta, params.window), only_in_tuning=True
        ),
    )
}
