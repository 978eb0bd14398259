"""Parameters, memory and declaration."""

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Seed
from ncrbench.metrics.metric import Output
from ncrbench.models.algorithm import RANKING, Algorithm, AlgorithmParameters, Role, Stock, Traits, WithoutRatings
from ncrbench.models.surprise_classes.spec import stock_memory


class NormalPredictor(AlgorithmParameters):
    random_state: Seed | None = None


def _fixed_order(fit: str, role: Role) -> Algorithm:
    return Algorithm(
        WithoutRatings, Lazy(__package__, fit), gives=RANKING, role=role, traits=Traits(takes_interactions=True)
    )


ALGORITHMS = {
    "NormalPredictor": Algorithm(
        NormalPredictor, Lazy(__package__, "NormalPredictor"), stock=Stock("NormalPredictor", stock_memory)
    )
}
REFERENCES = {
    "null-model": Algorithm(
        AlgorithmParameters, Lazy(__package__, "NullModel"), gives=frozenset({Output.RATINGS}), role=Role.REFERENCE
    ),
    "most-popular": _fixed_order("MostPopular", Role.REFERENCE),
    "random": _fixed_order("RandomOrder", Role.CHANCE),
}
