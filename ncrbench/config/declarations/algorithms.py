"""The algorithms, with the reference rows and the diagnostics."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

from ncrbench.config import parameters
from ncrbench.config.declarations import memory
from ncrbench.config.declarations.lazy import Lazy
from ncrbench.config.declarations.metrics import Output

EVERYTHING = frozenset(Output)
RANKING = frozenset({Output.ORDER, Output.LISTS})
Memory = Callable[[Any, memory.Shape], memory.Need]


class Role(StrEnum):
    CONTENDER = "contender"  # ranked and tested
    REFERENCE = "reference"  # what a model should beat
    CHANCE = "chance"  # what a baseline must beat, for a gain over it to mean anything
    DIAGNOSTIC = "diagnostic"  # sees test ratings on purpose


class Stock(NamedTuple):
    """Surprise's own class, for `--engine surprise`."""

    name: str
    memory: Memory = memory.stock
    truncates: bool = False  # it cuts the fraction off a rating


def never(params: Any) -> bool:
    return False


def always(params: Any) -> bool:
    return True


@dataclass(frozen=True)
class Algorithm:
    """The functions here get the checked parameters."""

    params: type[parameters.Parameters]
    fit: Callable[[Any], Any]  # from a `Fitting` to a `Model`
    gives: frozenset[Output] = EVERYTHING
    role: Role = Role.CONTENDER
    memory: Memory = memory.little
    stock: Stock | None = None
    search_space: dict[str, Any] = field(default_factory=dict)  # for `tune: true`
    search_budget: int = 20
    diagnostics: dict[str, "Algorithm"] = field(default_factory=dict)
    citation: str = ""
    package: str = ""  # one that must be installed besides ours

    # What it learns from.
    uses_ratings: Callable[[Any], bool] = always  # if not, one fit serves every rating method
    takes_interactions: bool = False
    positives: Callable[[Any], str] | None = None  # what a ranker counts as a positive, in words
    needs_times: Callable[[Any], bool] = never
    has_neighbours: bool = False  # so that `use: similarity` applies
    has_settings: bool = False  # that it chooses for each user
    can_leave_out: Callable[[Any], bool] = never
    fit_leaving_out: Callable[[Any], Any] | None = None  # under all-but-one, if not `fit`
    is_trained_here: bool = True

    # What fits share. Those with the same `fit` and the same key are variants of one model.
    shares: Callable[[Any], Hashable] | None = None
    shares_across_ratings: bool = False
    shares_only_in_tuning: bool = False
    shared_memory: Memory | None = None  # if several variants need more than `memory`

    # Other people's code holds the GIL, uses global state, and may crash, so it gets a process of its own.
    is_foreign: bool = False
    surroundings: Callable[[], AbstractContextManager[Any]] = nullcontext  # in which that code runs
    fingerprint: Callable[[str, int], str] | None = None  # of outside code or files, for a dataset and a fold

    @property
    def gives_ratings(self) -> bool:
        return Output.RATINGS in self.gives

    @property
    def is_reference(self) -> bool:
        return self.role in (Role.REFERENCE, Role.CHANCE)

    def on_surprise(self) -> "Algorithm":
        """The same algorithm computed by Surprise's own class, if it has one."""
        if self.stock is None:
            return self
        fit = partial(Lazy("algorithms.surprise_classes:fit_stock"), self.stock)
        return replace(
            self, fit=fit, memory=self.stock.memory, is_foreign=True, shares=None, shares_across_ratings=False
        )


def _knn(params: type[parameters.KNN], **more: Any) -> Algorithm:
    similarities = {"name": ["msd", "pearson_baseline"], "user_based": [True, False]}
    return Algorithm(
        params,
        Lazy("algorithms.knn:KNN"),
        memory=memory.knn,
        stock=Stock(params.__name__, memory.stock_knn),
        search_space={"k": {"log": [5, 300]}, "sim_options": similarities},
        search_budget=40,
        has_neighbours=True,
        shares=lambda params: (params.sim_options, params.bsl_options),
        **more,
    )


def _is_plain_ps_cf(params: parameters.KNN) -> bool:
    return params.sim_options.name == "pearson" and params.sim_options.user_based and params.min_k <= 1


def _descent(params: type[parameters.Parameters], fit: str) -> Algorithm:
    space = {
        "n_factors": {"log": [20, 200]},
        "lr_all": {"log": [0.005, 0.06]},
        "reg_all": {"log": [0.005, 0.2]},
        "init_std_dev": {"log": [0.005, 0.1]},  # values that vary little, as NCR's do, drown in the usual start
    }
    stock = Stock(params.__name__)
    return Algorithm(params, Lazy(fit), memory=memory.factors, stock=stock, search_space=space, search_budget=30)


def _ranker(params: type[parameters.Ranker], fit: str, **more: Any) -> Algorithm:
    return Algorithm(
        params,
        Lazy(f"algorithms.{fit}"),
        RANKING,
        uses_ratings=lambda params: params.declared_feedback.uses_ratings,
        takes_interactions=True,
        positives=lambda params: params.declared_feedback.in_words,
        shares_only_in_tuning=True,
        **more,
    )


_PS_CF = Algorithm(
    parameters.PersonalizedKNN,
    Lazy("algorithms.personalized:fit_personalized"),
    memory=memory.ps_cf,
    search_space={"choose": ["global", "average", "blend"], "significance_form": ["cut-off", "weight"]},
    citation="I. Im and B. H. Kim, The Effect of the Personalized Settings for CF-Based Recommender Systems, 2012",
    needs_times=lambda params: any(params.values("timing")),
    has_neighbours=True,
    has_settings=True,
    can_leave_out=always,
)
_DIAGNOSTICS = {
    name: replace(
        _PS_CF,
        fit=Lazy(f"algorithms.diagnostics:{name.replace('-', '_')}"),
        gives=frozenset({Output.RATINGS, Output.FALLBACKS}),
        role=Role.DIAGNOSTIC,
    )
    for name in ("best-on-test", "similarities-once", "look-ahead")
}

ALGORITHMS = {
    "KNNBasic": _knn(parameters.KNNBasic),
    "KNNWithMeans": _knn(
        parameters.KNNWithMeans,
        can_leave_out=_is_plain_ps_cf,
        fit_leaving_out=Lazy("algorithms.personalized:fit_knn_leaving_out"),
    ),
    "KNNWithZScore": _knn(parameters.KNNWithZScore),
    "KNNBaseline": _knn(parameters.KNNBaseline),
    "SVD": _descent(parameters.SVD, "algorithms.factors:fit_svd"),
    "SVDpp": _descent(parameters.SVDpp, "algorithms.factors:fit_svdpp"),
    "NMF": Algorithm(
        parameters.NMF,
        Lazy("algorithms.nmf:fit_nmf"),
        memory=memory.factors,
        stock=Stock("NMF"),
        search_space={"n_factors": {"log": [5, 60]}, "reg_pu": {"log": [0.03, 0.3]}, "reg_qi": {"log": [0.03, 0.3]}},
    ),
    "SlopeOne": Algorithm(
        parameters.Parameters,
        Lazy("algorithms.slope_one:SlopeOne"),
        memory=memory.slope_one,
        stock=Stock("SlopeOne", memory.stock_slope_one, truncates=True),
    ),
    "CoClustering": Algorithm(
        parameters.CoClustering,
        Lazy("algorithms.co_clustering:fit_co_clustering"),
        stock=Stock("CoClustering", truncates=True),
        search_space={"n_cltr_u": {"log": [1, 12]}, "n_cltr_i": {"log": [1, 12]}},
    ),
    "BaselineOnly": Algorithm(
        parameters.BaselineOnly,
        Lazy("algorithms.factors:fit_baseline_only"),
        stock=Stock("BaselineOnly"),
        search_space={"bsl_options": {"reg_u": {"log": [1, 50]}, "reg_i": {"log": [1, 50]}}},
    ),
    "NormalPredictor": Algorithm(
        parameters.NormalPredictor, Lazy("algorithms.references:NormalPredictor"), stock=Stock("NormalPredictor")
    ),
    "PersonalizedKNN": replace(_PS_CF, diagnostics=_DIAGNOSTICS),
    "BayesianFM": Algorithm(
        parameters.BayesianFM,
        Lazy("algorithms.bayesian_fm:fit_bayesian_fm"),
        memory=memory.bayesian_fm,
        search_space={"rank": [4, 10, 24]},
        package="myfm",
        is_foreign=True,
    ),
    "EASE": _ranker(
        parameters.EASE,
        "ease:fit_ease",
        memory=memory.ease,
        search_space={"reg": {"log": [1, 100_000]}},
        citation="H. Steck, Embarrassingly Shallow Autoencoders for Sparse Data, 2019",
        shares=lambda params: params.feedback,
        shared_memory=memory.ease_candidates,
    ),
    "RP3beta": _ranker(
        parameters.RP3beta,
        "neighbourhoods:fit_rp3beta",
        memory=memory.links,
        search_space={"k": {"log": [5, 1000]}, "alpha": {"range": [0, 2]}, "beta": {"range": [0, 1]}},
        search_budget=30,
        citation="B. Paudel, F. Christoffel, C. Newell and A. Bernstein, Updatable, Accurate, Diverse, and Scalable "
        "Recommendations for Interactive Applications, 2016",
        shares=lambda params: (params.feedback, params.alpha),
    ),
    "ItemKNN": _ranker(
        parameters.ItemKNN,
        "neighbourhoods:fit_item_knn",
        memory=memory.links,
        search_space={"k": {"log": [5, 1000]}, "shrink": {"range": [0, 1000]}},
        citation="M. Deshpande and G. Karypis, Item-Based Top-N Recommendation Algorithms, 2004",
        shares=lambda params: params.feedback,
    ),
    "iALS": _ranker(
        parameters.IALS,
        "ials:fit_ials",
        memory=memory.ials,
        search_space={"alpha0": {"log": [0.003, 1]}, "reg": {"log": [0.0001, 0.1]}},
        citation="S. Rendle, W. Krichene, L. Zhang and Y. Koren, Revisiting the Performance of iALS on Item "
        "Recommendation Benchmarks, 2022",
    ),
}


def _reference(fit: str, gives: frozenset[Output], role: Role, **more: Any) -> Algorithm:
    return Algorithm(parameters.Parameters, Lazy(f"algorithms.references:{fit}"), gives, role, **more)


DEFAULT_RANKERS = ["EASE", "RP3beta", "ItemKNN", "iALS"]
REFERENCES = {
    "null-model": _reference("NullModel", frozenset({Output.RATINGS}), Role.REFERENCE),
    "most-popular": _reference("MostPopular", RANKING, Role.REFERENCE, uses_ratings=never, takes_interactions=True),
    "random": _reference("RandomOrder", RANKING, Role.CHANCE, uses_ratings=never, takes_interactions=True),
}
