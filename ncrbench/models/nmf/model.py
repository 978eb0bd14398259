"""Surprise's NMF: factors that stay positive, by multiplicative updates."""

import numpy as np

from ncrbench.models.factors.model import FactorModel, padded
from ncrbench.models.model import Fitting
from ncrbench.models.nmf import kernels
from ncrbench.native.simd import aligned_zeros


def fit_nmf(fitting: Fitting) -> FactorModel:
    train, params = fitting.train, fitting.params
    by_user, by_item = train.index.by("user"), train.index.by("item")
    n_users, n_items = train.index.size("user"), train.index.size("item")
    factors = padded(fitting.random().uniform(params.init_low, params.init_high, (n_users + n_items, params.n_factors)))
    fractions = aligned_zeros(len(factors), 2, factors.shape[1])
    (p, q), (of_users, of_items) = np.split(factors, [n_users]), np.split(fractions, [n_users])
    penalties = np.concatenate((by_user.counts * params.reg_pu, by_item.counts * params.reg_qi))
    biases = kernels.Biases(0.0, 0.0, 0.0, 0.0, 0.0, np.zeros(n_users), np.zeros(n_items))
    if params.biased:
        biases = kernels.Biases(train.mean, params.lr_bu, params.lr_bi, params.reg_bu, params.reg_bi, *biases[5:])
    rows, estimates = by_user.of(train.values), np.empty(by_user.counts.max() + kernels.AT_ONCE)
    for _ in range(params.n_epochs):
        kernels.sum_fractions(rows, params.n_factors, biases, p, q, estimates, of_users, of_items)
        kernels.multiply(factors, fractions, penalties)
    return FactorModel(train.mean, biases.of_users, biases.of_items, p, q, params.biased)
