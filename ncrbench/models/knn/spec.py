"""Parameters, memory and declaration."""

from collections.abc import Callable, Hashable
from typing import Any, ClassVar

from pydantic import Field

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, CountOrZero
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Algorithm, LeavingOut, Need, Shape, Sharing, Stock, Traits
from ncrbench.models.factors.spec import BaselineOnly
from ncrbench.models.surprise_classes.spec import SimOptions, stock_knn_memory

MOST_HELD_ROWS = 6500  # half of a similarity matrix this small is kept
FEWEST_RENUMBERED = 500  # with fewer rows, ordering them takes longer than it saves
_FEWEST_CROWDED = 10_000


class KNN(BaselineOnly):
    centring: ClassVar[Callable[..., Any]]  # how the neighbours' ratings are made comparable
    k: Count = 40
    min_k: CountOrZero = 1
    sim_options: SimOptions = Field(default_factory=SimOptions)


class KNNBasic(KNN):
    centring = Lazy(__package__, "uncentred")


class KNNWithMeans(KNN):
    centring = Lazy(__package__, "by_means")


class KNNWithZScore(KNN):
    centring = Lazy(__package__, "by_z_scores")


class KNNBaseline(KNN):
    centring = Lazy(__package__, "by_baselines")


def is_crowded(n_x: int, n_y: int, n_ratings: int) -> bool:
    """Whether there are very many possible neighbours, and a large share of them has a rating with each y."""
    return n_x >= _FEWEST_CROWDED and 4 * n_ratings >= n_x * n_y


def _memory(params: KNN, shape: Shape) -> Need:
    n = shape.users if params.sim_options.user_based else shape.items
    of_half = 4 * n**2 + 200 * n if n <= MOST_HELD_ROWS else 0
    of_thread = 700 * n + 300 * (shape.users + shape.items)
    of_rating = 48 if params.sim_options.name == "pearson_baseline" else 40
    if FEWEST_RENUMBERED <= n <= MOST_HELD_ROWS:
        of_rating += 12
    if is_crowded(n, shape.users + shape.items - n, 2 * shape.ratings):  # a fold may have fewer ys
        of_rating += 16
    shared = of_rating * shape.ratings + 200 * (shape.users + shape.items) + of_half
    return Need(shared, of_thread=of_thread, of_place=0 if params.sim_options.user_based else 24)


def _similarity(params: KNN) -> Hashable:
    """What decides the similarities. Only one kind of them is shrunk."""
    options = params.sim_options
    shrinkage = options.shrinkage if options.name == "pearson_baseline" else None
    return options.name, options.user_based, options.min_support, shrinkage, params.bsl_options


def _is_plain_ps_cf(params: KNN) -> bool:
    return params.sim_options.name == "pearson" and params.sim_options.user_based and params.min_k <= 1


def _knn(params: type[KNN], leaving_out: LeavingOut | None = None) -> Algorithm:
    similarities = {"name": ["msd", "pearson_baseline"], "user_based": [True, False], "shrinkage": [100, 400, 1600]}
    return Algorithm(
        params,
        Lazy(__package__, "KNN"),
        _memory,
        traits=Traits(has_neighbours=True),
        search=SearchSpace({"k": {"log": [5, 300]}, "sim_options": similarities}, 40),
        sharing=Sharing(_similarity),
        leaving_out=leaving_out,
        stock=Stock(params.__name__, stock_knn_memory),
    )


ALGORITHMS = {
    "KNNBasic": _knn(KNNBasic),
    "KNNWithMeans": _knn(
        KNNWithMeans, LeavingOut(Lazy("ncrbench.models.ps_cf", "fit_knn_leaving_out"), _is_plain_ps_cf)
    ),
    "KNNWithZScore": _knn(KNNWithZScore),
    "KNNBaseline": _knn(KNNBaseline),
}
