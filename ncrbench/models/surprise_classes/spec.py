"""The options that Surprise's classes share, under its names and defaults, and the memory that those classes take."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ncrbench.common.isolation import Isolation
from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import CountOrZero, Misfit, NonNegative, Parameters, Seed
from ncrbench.models.algorithm import Algorithm, AlgorithmParameters, Need, Shape, Stock

Factors = Annotated[CountOrZero, Field(le=10_000)]

_MATRICES = {"msd": 3, "cosine": 5, "pearson_baseline": 5, "pearson": 7}  # that Surprise holds while it fits a KNN
_TRAINSET = 420  # bytes a rating, as Python tuples


class SimOptions(Parameters):
    name: Literal["msd", "cosine", "pearson", "pearson_baseline"] = "msd"
    user_based: bool = True
    min_support: CountOrZero = 1
    shrinkage: NonNegative = 100.0

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("name"), str):
            return given | {"name": given["name"].lower()}  # Surprise's own docs write MSD
        return given


class BslOptions(Parameters):
    """The defaults depend on the method, so they are left to the model."""

    method: Literal["als", "sgd"] = "als"
    n_epochs: CountOrZero | None = None
    reg_u: NonNegative | None = None
    reg_i: NonNegative | None = None
    reg: NonNegative | None = None
    learning_rate: NonNegative | None = None

    @model_validator(mode="after")
    def _keys_suit_the_method(self) -> Self:
        for key in ("reg", "learning_rate") if self.method == "als" else ("reg_u", "reg_i"):
            if getattr(self, key) is not None:
                raise Misfit(f"method {self.method!r} does not use it. Remove it, or change `method`.", key)
        return self


class Quiet(AlgorithmParameters):
    verbose: bool = False


class Seeded(Quiet):
    random_state: Seed | None = None


def stock_memory(params: Parameters, shape: Shape) -> Need:
    """A user's class may have any value under a name that Surprise's classes use."""
    n_factors = params.keywords().get("n_factors")
    of_factors = 32 * n_factors * (shape.users + shape.items) if isinstance(n_factors, int) else 0
    return Need(_TRAINSET * shape.ratings + of_factors)


def stock_knn_memory(params: Parameters, shape: Shape) -> Need:
    options = params.keywords().get("sim_options")
    options = options if isinstance(options, dict) else {}
    n = shape.users if options.get("user_based", True) else shape.items
    matrices = _MATRICES.get(str(options.get("name", "msd")).lower(), max(_MATRICES.values()))
    instead = f"a built-in KNN on `--engine fast`, which keeps no {n:,} × {n:,} matrix"
    return Need(stock_memory(params, shape).bytes + 8 * n**2 * matrices, instead)


def stock_slope_one_memory(params: Parameters, shape: Shape) -> Need:
    instead = f"the built-in SlopeOne on `--engine fast`, which keeps no {shape.items:,} × {shape.items:,} matrix"
    return Need(stock_memory(params, shape).bytes + 16 * shape.items**2, instead)


def on_surprise(algorithm: Algorithm, stock: Stock) -> Algorithm:
    """The same algorithm, computed by Surprise's own class."""
    fit = partial(Lazy(__package__, "fit_stock"), stock)
    return replace(algorithm, fit=fit, memory=stock.memory, isolation=Isolation(), sharing=None, screening=None)
