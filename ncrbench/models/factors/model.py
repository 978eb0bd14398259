"""Models of biases and factors: BaselineOnly, SVD and SVD++."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.models.factors import kernels, spec
from ncrbench.models.model import Fitting, LaneModel, Pairs, Prediction, or_zero
from ncrbench.models.surprise_classes.spec import BslOptions
from ncrbench.models.trainset import Trainset
from ncrbench.native import dense
from ncrbench.native.simd import LANES, aligned_empty, aligned_zeros, in_a_line
from ncrbench.native.sparse import Rows

_DRAWS_AT_ONCE = 1 << 15


@dataclass(eq=False)
class FactorModel(LaneModel):
    """score = mean + b_u + b_i + p_u · q_i, without the terms that an unknown user or item lacks."""

    mean: float
    user_biases: Floats
    item_biases: Floats
    user_factors: Floats
    item_factors: Floats
    biased: bool = True  # if not, the biases are 0 and the mean serves only as the fallback
    threads: int = 1

    def __post_init__(self) -> None:
        self.n_items = len(self.item_biases)

    def predict(self, pairs: Pairs) -> list[Prediction]:
        known = pairs.known
        scores = self.mean + or_zero(self.user_biases, pairs.users) + or_zero(self.item_biases, pairs.items)
        users, items = pairs.users[known].astype(np.uint32), pairs.items[known].astype(np.uint32)
        dots = np.empty(len(users))
        p, q = (np.ascontiguousarray(factors, float) for factors in (self.user_factors, self.item_factors))
        kernels.pair_dots(p, q, users, items, dots)
        scores[known] = scores[known] + dots if self.biased else dots
        return [Prediction(scores, ~known)]

    def score_lanes(self, users: Ints) -> Iterator[Floats]:
        scores = aligned_empty(self.n_items, LANES, dtype=self.item_factors.dtype)
        if self.biased:
            np.add(self.item_biases[:, None], np.resize(self.mean + self.user_biases[users], LANES), out=scores)
        dense.multiply(self.item_factors, dense.as_strips(self.user_factors[users].T), scores, adds=self.biased)
        yield scores


@dataclass(eq=False)
class ImplicitFactorModel(FactorModel):
    """SVD++. A user's factors are their own, `p`, and a share of the `y` of each item that they rated."""

    p: Any = None
    y: Any = None


def without_biases(of_users: Floats, of_items: Floats, threads: int) -> FactorModel:
    return FactorModel(0.0, np.zeros(len(of_users)), np.zeros(len(of_items)), of_users, of_items, False, threads)


def _or(value: float | None, default: float) -> Any:
    return default if value is None else value


def fit_biases(train: Trainset, options: BslOptions) -> FactorModel:
    """Surprise's baseline estimates, for its `bsl_options`."""
    index, mean = train.index, train.mean
    by_user = index.by("user").of(train.values)
    bu, bi = np.zeros(index.size("user")), np.zeros(index.size("item"))
    if options.method == "sgd":
        for _ in range(_or(options.n_epochs, 20)):
            kernels.descend_biases(by_user, mean, _or(options.learning_rate, 0.005), _or(options.reg, 0.02), bu, bi)
    else:
        by_item = index.by("item").of(train.values)
        for _ in range(_or(options.n_epochs, 10)):
            kernels.refit_biases(by_item, mean, _or(options.reg_i, 10.0), bi, bu)
            kernels.refit_biases(by_user, mean, _or(options.reg_u, 15.0), bu, bi)
    return FactorModel(mean, bu, bi, np.zeros((len(bu), 0)), np.zeros((len(bi), 0)))


def fit_baseline_only(fitting: Fitting) -> FactorModel:
    return fit_biases(fitting.train, fitting.params.bsl_options)


def zero_rows(n_rows: int, n_factors: int, precision: Any) -> Floats:
    size = in_a_line(precision)
    return aligned_zeros(n_rows, max(-(-n_factors // size), 1) * size, dtype=precision)


def padded(drawn: Floats, precision: Any = np.float64) -> Floats:
    """Rows of factors, filled up with zeros to whole vectors."""
    rows = zero_rows(len(drawn), drawn.shape[1], precision)
    rows[:, : drawn.shape[1]] = drawn
    return rows


def _normal_draws(fitting: Fitting, n_rows: int, step: int) -> Iterator[Floats]:
    """For `step` rows of factors at a time. A fold's fits, and most candidates, share them."""
    n_factors, firsts = fitting.params.n_factors, range(0, n_rows, step)
    if fitting.generator or n_rows * n_factors > spec.MOST_SHARED_DRAWS:
        random = fitting.random()
        return (random.standard_normal((min(step, n_rows - first), n_factors)) for first in firsts)
    longest = fitting.train.index.draws.get(fitting.seed, lambda: [np.empty(0)])  # fewer draws are the start of more
    if len(draws := longest[0]) < n_rows * n_factors:
        longest[0] = draws = fitting.random().standard_normal(n_rows * n_factors)
    rows = draws[: n_rows * n_factors].reshape(n_rows, n_factors)
    return (rows[first : first + step] for first in firsts)


def draw_factors(fitting: Fitting, to: Floats) -> None:
    """Fill `to` (n_rows, n_factors) with Surprise's draws for P, Q and Y, one below the other, a few rows at a time."""
    params, step = fitting.params, _DRAWS_AT_ONCE // (to.shape[1] + 1) + 1
    for first, draws in zip(range(0, len(to), step), _normal_draws(fitting, len(to), step), strict=True):
        to[first : first + step] = params.init_mean + params.init_std_dev * draws


def _starting_factors(fitting: Fitting, n_rows: int) -> Floats:
    rows = zero_rows(n_rows, fitting.params.n_factors, np.float64)
    draw_factors(fitting, rows[:, : fitting.params.n_factors])
    return rows


def _rates(params: spec.GradientDescent, kind: str) -> kernels.Rates:
    common = getattr(params, f"{kind}_all")
    return kernels.Rates(*(_or(getattr(params, f"{kind}_{name}", None), common) for name in kernels.Rates._fields))


def svd_ratings(train: Trainset) -> Rows:
    by_user = train.index.by("user").of(train.values)
    return by_user._replace(others=np.pad(by_user.others, (0, kernels.SPARE_ITEMS)))


def svd_rates(params: spec.SVD) -> tuple[kernels.Rates, kernels.Rates]:
    """The learning rates, and the regularisers."""
    rate = _rates(params, "lr")
    return rate if params.biased else rate._replace(bu=0.0, bi=0.0), _rates(params, "reg")


def fit_svd(fitting: Fitting) -> FactorModel:
    train, params = fitting.train, fitting.params
    n_users, n_items = train.index.size("user"), train.index.size("item")
    p, q = np.split(_starting_factors(fitting, n_users + n_items), [n_users])
    bu, bi, (rate, reg) = np.zeros(n_users), np.zeros(n_items), svd_rates(params)
    # The share of each parameter that a step keeps. The kernel divides by it.
    keep = kernels.Rates(*(1 - of_rate * of_reg or 1e-30 for of_rate, of_reg in zip(rate, reg, strict=True)))
    learned = kernels.Learned(bu, bi, p, q, np.ones(n_items))
    kernels.descend_svd(svd_ratings(train), params.n_epochs, train.mean if params.biased else 0.0, rate, keep, learned)
    q *= learned.scales[:, None]
    return FactorModel(train.mean, bu, bi, p, q, params.biased, fitting.threads)


def fit_svdpp(fitting: Fitting) -> FactorModel:
    train, params = fitting.train, fitting.params
    n_users, n_items = train.index.size("user"), train.index.size("item")
    p, q, y = np.split(_starting_factors(fitting, n_users + 2 * n_items), [n_users, n_users + n_items])
    bu, bi, by_user = np.zeros(n_users), np.zeros(n_items), train.index.by("user").of(train.values)
    rates = _rates(params, "lr"), _rates(params, "reg")
    space = aligned_zeros(2, p.shape[1])
    kernels.descend_svdpp(by_user, params.n_epochs, train.mean, *rates, bu, bi, p, q, y, space)
    with_implicit = p.copy()
    kernels.add_implicit(by_user, y, space[0], with_implicit)
    return ImplicitFactorModel(train.mean, bu, bi, with_implicit, q, threads=fitting.threads, p=p, y=y)
