"""Parameters, memory and declaration."""

from typing import Any

from ncrbench.common.lazy import Lazy
from ncrbench.models.algorithm import Algorithm, AlgorithmParameters, Need, Shape, Stock
from ncrbench.models.surprise_classes.spec import stock_slope_one_memory


def _memory(params: Any, shape: Shape) -> Need:
    return Need(100 * (shape.users + shape.items) + 32 * shape.ratings, of_thread=600 * shape.items)


_STOCK = Stock("SlopeOne", stock_slope_one_memory, truncates=True)

ALGORITHMS = {
    "SlopeOne": Algorithm(
        AlgorithmParameters,
        Lazy(__package__, "SlopeOne"),
        _memory,
        stock=_STOCK,
        citation="D. Lemire and A. Maclachlan, Slope One Predictors for Online Rating-Based Collaborative Filtering, "
        "SIAM International Conference on Data Mining, 2005",
    )
}
