"""Parameters, memory and declaration."""

import math
from typing import Annotated

from pydantic import Field

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, NonNegative, Seed
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Need, Shape
from ncrbench.models.feedback import BYTES_A_POSITIVE, Positive, Ranker, ranker


class IALS(Ranker):
    n_factors: Annotated[Count, Field(le=10_000)] = 64
    alpha0: NonNegative = 0.3
    reg: Positive | None = None  # by default it follows the data: see `usual_reg`
    n_epochs: Count = 12
    random_state: Seed | None = None


def usual_reg(n_users: int, n_items: int, n_positives: int) -> float:
    """The penalty grows with the catalogue, and on sparse data a fixed `reg` would shrink every factor to 0.

    This one keeps the penalty near a typical singular value of X.
    """
    side = math.sqrt(n_users * n_items)
    return min(3.5 * math.sqrt(n_positives / side) / side, 0.007)


def _memory(params: IALS, shape: Shape) -> Need:
    width = params.n_factors + 16
    of_rotation = 56 * width**2  # the Gram matrix, its eigenvectors, and their copies
    of_factors = 12 * width * (shape.users + shape.items)
    return Need(
        BYTES_A_POSITIVE * shape.ratings + of_factors + of_rotation,
        "fewer factors",
        of_thread=260 * shape.items + 4100 * width,
    )


ALGORITHMS = {
    "iALS": ranker(
        IALS,
        Lazy(__package__, "fit_ials"),
        _memory,
        search=SearchSpace(
            {"alpha0": {"log": [0.003, 1]}, "reg": {"log": [0.0001, 0.1]}, "n_factors": [32, 64, 128, 256]}
        ),
        citation="S. Rendle, W. Krichene, L. Zhang and Y. Koren, Revisiting the Performance of iALS on Item "
        "Recommendation Benchmarks, ACM Conference on Recommender Systems, 2022, doi:10.1145/3523227.3548486",
    )
}
