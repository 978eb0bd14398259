"""Parameters, memory and declaration."""

from typing import Annotated

from pydantic import Field

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, Seed
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Algorithm, AlgorithmParameters, Isolation, Need, Shape

_MOST_FACTOR_VALUES = 1 << 26


class BayesianFM(AlgorithmParameters):
    rank: Annotated[Count, Field(le=1000)] = 10
    n_iter: Annotated[Count, Field(ge=10)] = 200
    random_state: Seed | None = None


def kept_samples(params: BayesianFM, n_users_and_items: int) -> int:
    """All but the first five; on large data fewer, but never under five."""
    return max(min(params.n_iter - 5, _MOST_FACTOR_VALUES // (n_users_and_items * params.rank)), 5)


def _memory(params: BayesianFM, shape: Shape) -> Need:
    n = shape.users + shape.items
    of_samples = 40 * (params.rank + 1) * n * (kept_samples(params, n) + 1)
    of_history = (200 * params.rank + 1000) * params.n_iter  # myfm keeps every iteration's hyperparameters
    return Need(of_samples + of_history + 100 * shape.ratings, "a lower `rank`")


ALGORITHMS = {
    "BayesianFM": Algorithm(
        BayesianFM,
        Lazy(__package__, "fit_bayesian_fm"),
        _memory,
        search=SearchSpace({"rank": [4, 10, 24]}),
        isolation=Isolation(package="myfm"),
        citation="C. Freudenthaler, L. Schmidt-Thieme and S. Rendle, Bayesian Factorization Machines, NIPS Workshop on"
        " Sparse Representation and Low-rank Approximation, 2011",
    )
}
