"""Parameters, memory and declaration."""

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, CountOrZero
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Algorithm, Need, Shape, Stock
from ncrbench.models.surprise_classes.spec import Seeded, stock_memory


class CoClustering(Seeded):
    n_cltr_u: Count = 3
    n_cltr_i: Count = 3
    n_epochs: CountOrZero = 20


def _memory(params: CoClustering, shape: Shape) -> Need:
    of_clusters = 34 * (params.n_cltr_u + 1) * (params.n_cltr_i + 1)
    return Need(of_clusters + 44 * shape.ratings + 100 * (shape.users + shape.items), "fewer clusters")


def _stock_memory(params: CoClustering, shape: Shape) -> Need:
    return Need(stock_memory(params, shape).bytes + _memory(params, shape).bytes, "fewer clusters")


ALGORITHMS = {
    "CoClustering": Algorithm(
        CoClustering,
        Lazy(__package__, "fit_co_clustering"),
        _memory,
        search=SearchSpace({"n_cltr_u": {"log": [1, 12]}, "n_cltr_i": {"log": [1, 12]}}),
        stock=Stock("CoClustering", _stock_memory, truncates=True),
        citation="T. George and S. Merugu, A Scalable Collaborative Filtering Framework Based on Co-Clustering, IEEE "
        "International Conference on Data Mining, 2005",
    )
}
