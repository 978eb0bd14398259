"""Parameters, memory and declaration."""

from typing import Annotated

from pydantic import Field

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, NonNegative, Seed
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Need, Shape
from ncrbench.models.feedback import BYTES_A_POSITIVE, RANKER_TRAITS, Positive, Ranker, ranker


class BPR(Ranker):
    n_factors: Annotated[Count, Field(le=10_000)] = 64
    lr: Positive = 0.05
    reg: NonNegative = 0.01
    n_epochs: Count = 100
    random_state: Seed | None = None


def _memory(params: BPR, shape: Shape) -> Need:
    of_factors = 12 * (params.n_factors + 16) * (shape.users + shape.items)
    return Need((BYTES_A_POSITIVE + 24) * shape.ratings + of_factors, "fewer factors", of_thread=400 * shape.items)


ALGORITHMS = {
    "BPR": ranker(
        BPR,
        Lazy(__package__, "fit_bpr"),
        _memory,
        RANKER_TRAITS._replace(reads_history=False),
        search=SearchSpace(
            {"n_factors": {"log": [16, 256]}, "lr": {"log": [0.01, 0.15]}, "reg": {"log": [0.001, 0.05]}}
        ),
        citation="S. Rendle, C. Freudenthaler, Z. Gantner and L. Schmidt-Thieme, BPR: Bayesian Personalized Ranking "
        "from Implicit Feedback, Conference on Uncertainty in Artificial Intelligence, 2009",
    )
}
