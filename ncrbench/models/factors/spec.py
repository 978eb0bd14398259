"""Parameters, memory and declaration."""

from functools import partial
from typing import Any

from pydantic import Field

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import CountOrZero, NonNegative, Number
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Algorithm, Memory, Need, Screening, Shape, Stock
from ncrbench.models.surprise_classes.spec import BslOptions, Factors, Quiet, Seeded, stock_memory

MOST_SHARED_DRAWS = 1 << 22  # more starting factors are drawn for each fit, and not kept


class BaselineOnly(Quiet):
    bsl_options: BslOptions = Field(default_factory=BslOptions)


class GradientDescent(Seeded):
    n_factors: Factors
    lr_all: NonNegative
    n_epochs: CountOrZero = 20
    init_mean: Number = 0.0
    init_std_dev: NonNegative = 0.1
    reg_all: NonNegative = 0.02
    lr_bu: NonNegative | None = None
    lr_bi: NonNegative | None = None
    lr_pu: NonNegative | None = None
    lr_qi: NonNegative | None = None
    reg_bu: NonNegative | None = None
    reg_bi: NonNegative | None = None
    reg_pu: NonNegative | None = None
    reg_qi: NonNegative | None = None


class SVD(GradientDescent):
    n_factors: Factors = 100
    lr_all: NonNegative = 0.005
    biased: bool = True


class SVDpp(GradientDescent):
    n_factors: Factors = 20
    lr_all: NonNegative = 0.007
    lr_yj: NonNegative | None = None
    reg_yj: NonNegative | None = None
    cache_ratings: bool = False


def factor_memory(params: Any, shape: Shape, of_user: int, of_item: int, of_rating: int = 8) -> Need:
    """The last three are bytes: for each factor of a user, for each of an item, and for each rating."""
    of_factors = (params.n_factors + 8) * (of_user * shape.users + of_item * shape.items)
    return Need(
        of_factors + of_rating * shape.ratings + 100 * (shape.users + shape.items),
        "fewer factors",
        of_thread=520 * shape.items,
    )


def _svd_memory(params: SVD, shape: Shape) -> Need:
    """Screened candidates are held in single precision, and go into double precision one at a time."""
    n_rows = shape.users + shape.items
    size = 16 if params.n_factors * n_rows <= MOST_SHARED_DRAWS else 8
    return factor_memory(params, shape, size, size)._replace(own=4 * (params.n_factors + 8) * n_rows)


def _descent(params: type[GradientDescent], fit: str, memory: Memory, screening: Screening | None = None) -> Algorithm:
    space = {
        "n_factors": {"log": [20, 200]},
        "lr_all": {"log": [0.005, 0.06]},
        "reg_all": {"log": [0.005, 0.2]},
        "init_std_dev": {"log": [0.005, 0.1]},  # values that vary little, as NCR's do, drown in the usual start
    }
    stock = Stock(params.__name__, stock_memory)
    return Algorithm(
        params,
        Lazy(__package__, fit),
        memory,
        search=SearchSpace(space, 30),
        screening=screening,
        stock=stock,
        citation="Y. Koren, Factorization Meets the Neighborhood: A Multifaceted Collaborative Filtering Model, ACM "
        "SIGKDD Conference on Knowledge Discovery and Data Mining, 2008, doi:10.1145/1401890.1401944",
    )


_SCREENING = Screening(
    Lazy(__package__, "ScreenedSVD", "screening"),
    key=lambda params: params.n_epochs,
    size=lambda params: params.n_factors,
    room=lambda params: 4 if params.n_factors <= 110 else 2,  # long rows wait for memory
)

ALGORITHMS = {
    "SVD": _descent(SVD, "fit_svd", _svd_memory, _SCREENING),
    "SVDpp": _descent(SVDpp, "fit_svdpp", partial(factor_memory, of_user=25, of_item=33)),
    "BaselineOnly": Algorithm(
        BaselineOnly,
        Lazy(__package__, "fit_baseline_only"),
        lambda params, shape: Need(16 * shape.ratings + 100 * (shape.users + shape.items), of_thread=260 * shape.items),
        search=SearchSpace({"bsl_options": {"reg_u": {"log": [1, 50]}, "reg_i": {"log": [1, 50]}}}),
        stock=Stock("BaselineOnly", stock_memory),
        citation="Y. Koren, Factor in the Neighbors: Scalable and Accurate Collaborative Filtering, ACM Transactions "
        "on Knowledge Discovery from Data 4(1), 2010, doi:10.1145/1644873.1644874",
    ),
}
