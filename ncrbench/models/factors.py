"""Models of biases and factors: BaselineOnly, SVD and SVD++."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.kernels import factors
from ncrbench.kernels.simd import aligned_zeros
from ncrbench.models.base import Model, Prediction, or_zero
from ncrbench.models.trainset import Trainset


@dataclass(eq=False)
class FactorModel(Model):
    """score = mean + b_u + b_i + p_u · q_i, without the terms that an unknown user or item lacks."""

    mean: float
    user_biases: Floats
    item_biases: Floats
    user_factors: Floats
    item_factors: Floats
    biased: bool = True  # if not, the biases are 0 and the mean serves only as the fallback

    def __post_init__(self) -> None:
        self.n_items = len(self.item_biases)

    def predict(self, users: Ints, items: Ints) -> list[Prediction]:
        known = (users >= 0) & (items >= 0)
        scores = self.mean + or_zero(self.user_biases, users) + or_zero(self.item_biases, items)
        pairs = users[known].astype(np.uint32), items[known].astype(np.uint32)
        dots = factors.pair_dots(self.user_factors, self.item_factors, *pairs)
        scores[known] = scores[known] + dots if self.biased else dots
        return [Prediction(scores, ~known)]

    def score_users(self, users: Ints) -> list[Floats]:
        scores = self.user_factors[users] @ self.item_factors.T
        if self.biased:
            scores += self.item_biases
            scores += (self.mean + self.user_biases[users])[:, None]
        return [scores]


def fit_biases(train: Trainset, options: dict[str, Any]) -> FactorModel:
    """Surprise's baseline estimates, for its `bsl_options`."""
    layout, mean = train.layout, train.mean
    by_user = layout.by("user").of(train.values)
    bu, bi = np.zeros(layout.size("user")), np.zeros(layout.size("item"))
    if options["method"] == "sgd":
        for _ in range(options.get("n_epochs", 20)):
            factors.descend_biases(by_user, mean, options.get("learning_rate", 0.005), options.get("reg", 0.02), bu, bi)
    else:
        by_item = layout.by("item").of(train.values)
        for _ in range(options.get("n_epochs", 10)):
            factors.refit_biases(by_item, mean, options.get("reg_i", 10.0), bi, bu)
            factors.refit_biases(by_user, mean, options.get("reg_u", 15.0), bu, bi)
    return FactorModel(mean, bu, bi, np.zeros((len(bu), 0)), np.zeros((len(bi), 0)))


def _starting_factors(train: Trainset, params: dict[str, Any], n_rows: int) -> Floats:
    """Surprise's draws for P, Q and Y, one below the other. A fold's rating methods start from the same."""
    seed, mean, deviation, n_factors = (
        params[key] for key in ("random_state", "init_mean", "init_std_dev", "n_factors")
    )

    def draw() -> Floats:
        return np.random.RandomState(seed).normal(mean, deviation, (n_rows, n_factors))

    is_small = n_rows * n_factors <= 1 << 22  # or one for each setting of a tuning grid would fill the memory
    padded = aligned_zeros(n_rows, max(-(-n_factors // factors.WIDTH), 1) * factors.WIDTH)
    key = seed, mean, deviation, n_rows, n_factors
    padded[:, :n_factors] = train.layout.memo.get(key, draw) if is_small else draw()
    return padded


def fit_svd(train: Trainset, params: dict[str, Any], implicit: bool) -> FactorModel:
    """SVD, or with `implicit` SVD++."""
    n_users, n_items, mean = train.layout.size("user"), train.layout.size("item"), train.mean
    drawn = _starting_factors(train, params, n_users + n_items * (1 + implicit))
    p, q, y = np.split(drawn, [n_users, n_users + n_items])
    rate, reg = (
        factors.Rates(*(params.get(f"{kind}_{name}", params[f"{kind}_all"]) for name in factors.Rates._fields))
        for kind in ("lr", "reg")
    )
    biased = params.get("biased", True)
    if not biased:
        rate = rate._replace(bu=0.0, bi=0.0)
    bu, bi = np.zeros(n_users), np.zeros(n_items)
    by_user = train.layout.by("user").of(train.values)
    if implicit:
        factors.descend_svdpp(by_user, params["n_epochs"], mean, rate, reg, bu, bi, p, q, y)
        factors.add_implicit(by_user, y, p)
    else:
        factors.descend_svd(by_user, params["n_epochs"], mean if biased else 0.0, rate, reg, bu, bi, p, q)
    return FactorModel(mean, bu, bi, p, q, biased)
