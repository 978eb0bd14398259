"""Surprise's NMF: factors that stay positive, by multiplicative updates."""

import numpy as np

from ncrbench.algorithms.factors import FactorModel, padded
from ncrbench.algorithms.model import Fitting
from ncrbench.kernels import nmf
from ncrbench.kernels.simd import aligned_zeros


def fit_nmf(fitting: Fitting) -> FactorModel:
    train, params = fitting.train, fitting.params
    by_user, by_item = train.pattern.by("user"), train.pattern.by("item")
    n_users, n_items = train.pattern.size("user"), train.pattern.size("item")
    factors = padded(fitting.random().uniform(params.init_low, params.init_high, (n_users + n_items, params.n_factors)))
    fractions = aligned_zeros(len(factors), 2, factors.shape[1])
    (p, q), (of_users, of_items) = np.split(factors, [n_users]), np.split(fractions, [n_users])
    penalties = np.concatenate((by_user.counts * params.reg_pu, by_item.counts * params.reg_qi))
    biases = nmf.Biases(0.0, 0.0, 0.0, 0.0, 0.0, np.zeros(n_users), np.zeros(n_items))
    if params.biased:
        biases = nmf.Biases(train.mean, params.lr_bu, params.lr_bi, params.reg_bu, params.reg_bi, *biases[5:])
    rows, estimates = by_user.of(train.values), np.empty(by_user.counts.max() + nmf.AT_ONCE)
    for _ in range(params.n_epochs):
        nmf.sum_fractions(rows, params.n_factors, biases, p, q, estimates, of_users, of_items)
        nmf.multiply(factors, fractions, penalties)
    return FactorModel(train.mean, biases.of_users, biases.of_items, p, q, params.biased)
