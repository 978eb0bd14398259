"""Parameters, memory and declaration."""

from typing import Annotated

from pydantic import Field

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, NonNegative
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Need, Shape
from ncrbench.models.feedback import BYTES_A_POSITIVE, Positive, Ranker, ranker


class SLIM(Ranker):
    alpha: Positive = 0.02
    l1_ratio: Annotated[NonNegative, Field(le=1)] = 0.001
    k: Count = 100


def _memory(params: SLIM, shape: Shape) -> Need:
    n_links = shape.items * min(params.k, shape.items)
    return Need(
        (BYTES_A_POSITIVE + 16) * shape.ratings + 24 * n_links,
        "a smaller `k`",
        of_thread=160 * (shape.users + shape.items),
    )


ALGORITHMS = {
    "SLIM": ranker(
        SLIM,
        Lazy(__package__, "fit_slim"),
        _memory,
        search=SearchSpace({"alpha": {"log": [0.001, 1]}, "l1_ratio": {"log": [1e-5, 0.1]}}),
        citation="X. Ning and G. Karypis, SLIM: Sparse Linear Methods for Top-N Recommender Systems, IEEE "
        "International Conference on Data Mining, 2011",
    )
}
