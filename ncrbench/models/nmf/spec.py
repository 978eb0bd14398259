"""Parameters, memory and declaration."""

from functools import partial

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import CountOrZero, NonNegative
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Algorithm, Stock
from ncrbench.models.factors.spec import factor_memory
from ncrbench.models.surprise_classes.spec import Factors, Seeded, stock_memory


class NMF(Seeded):
    n_factors: Factors = 15
    n_epochs: CountOrZero = 50
    biased: bool = False
    reg_pu: NonNegative = 0.06
    reg_qi: NonNegative = 0.06
    reg_bu: NonNegative = 0.02
    reg_bi: NonNegative = 0.02
    lr_bu: NonNegative = 0.005
    lr_bi: NonNegative = 0.005
    init_low: NonNegative = 0.0
    init_high: NonNegative = 1.0


_SPACE = {"n_factors": {"log": [5, 60]}, "reg_pu": {"log": [0.03, 0.3]}, "reg_qi": {"log": [0.03, 0.3]}}

ALGORITHMS = {
    "NMF": Algorithm(
        NMF,
        Lazy(__package__, "fit_nmf"),
        partial(factor_memory, of_user=40, of_item=40),
        search=SearchSpace(_SPACE),
        stock=Stock("NMF", stock_memory),
        citation="X. Luo, M. Zhou, Y. Xia and Q. Zhu, An Efficient Non-Negative Matrix-Factorization-Based Approach to"
        " Collaborative Filtering for Recommender Systems, IEEE Transactions on Industrial Informatics 10(2),"
        " 2014",
    )
}
