"""Parameters, memory and declaration."""

from ncrbench.common.lazy import Lazy
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Need, Shape, Sharing
from ncrbench.models.feedback import BYTES_A_POSITIVE, Positive, Ranker, ranker


class EASE(Ranker):
    reg: Positive = 250.0


def _memory(params: EASE, shape: Shape) -> Need:
    n = min(shape.users, shape.items)
    instead = f"RP3beta, ItemKNN or iALS, which keep no {n:,} × {n:,} matrix"
    return Need(8 * n**2 + BYTES_A_POSITIVE * shape.ratings + 1500 * (shape.users + shape.items) + 60e6, instead)


def _memory_of_variants(params: EASE, shape: Shape) -> Need:
    n, (alone, instead, _) = min(shape.users, shape.items), _memory(params, shape)
    return Need(alone + 8 * n**2, instead)


ALGORITHMS = {
    "EASE": ranker(
        EASE,
        Lazy(__package__, "fit_ease"),
        _memory,
        search=SearchSpace({"reg": {"log": [1, 100_000]}}),
        citation="H. Steck, Embarrassingly Shallow Autoencoders for Sparse Data, The World Wide Web Conference, 2019, "
        "doi:10.1145/3308558.3313710",
        sharing=Sharing(lambda params: params.feedback, only_in_tuning=True, memory=_memory_of_variants),
    )
}
