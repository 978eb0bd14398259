"""Parameters, memory and declaration."""

from typing import Annotated

from pydantic import Field

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, Seed
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Algorithm, AlgorithmParameters, Isolation, Need, Shape


class BayesianFM(AlgorithmParameters):
    rank: Annotated[Count, Field(le=1000)] = 10
    n_iter: Annotated[Count, Field(ge=10)] = 200
    random_state: Seed | None = None


def _memory(params: BayesianFM, shape: Shape) -> Need:
    return Need(5 * min(8 * params.rank * params.n_iter * (shape.users + shape.items), 2**29) + 100 * shape.ratings)


ALGORITHMS = {
    "BayesianFM": Algorithm(
        BayesianFM,
        Lazy(__package__, "fit_bayesian_fm"),
        _memory,
        search=SearchSpace({"rank": [4, 10, 24]}),
        isolation=Isolation(package="myfm"),
    )
}
