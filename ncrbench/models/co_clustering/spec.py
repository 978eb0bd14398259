"""Parameters, memory and declaration."""

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, CountOrZero
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Algorithm, Stock
from ncrbench.models.surprise_classes.spec import Seeded, stock_memory


class CoClustering(Seeded):
    n_cltr_u: Count = 3
    n_cltr_i: Count = 3
    n_epochs: CountOrZero = 20


ALGORITHMS = {
    "CoClustering": Algorithm(
        CoClustering,
        Lazy(__package__, "fit_co_clustering"),
        search=SearchSpace({"n_cltr_u": {"log": [1, 12]}, "n_cltr_i": {"log": [1, 12]}}),
        stock=Stock("CoClustering", stock_memory, truncates=True),
    )
}
