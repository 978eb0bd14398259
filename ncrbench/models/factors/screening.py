"""Rough fits of SVD, for tuning: some candidates side by side, in single precision."""

from dataclasses import replace

import numpy as np

from ncrbench.models.factors import kernels
from ncrbench.models.factors.model import FactorModel, draw_factors, svd_rates, svd_ratings, zero_rows
from ncrbench.models.model import Fitting, Model, Pairs, Prediction


class ScreenedSVD(Model):
    """The candidates have the same number of epochs. Each has every `step`-th lane of the kernel's vectors."""

    def __init__(self, fitting: Fitting) -> None:
        train, candidates = fitting.train, fitting.variants
        n_users, self.n_items, self.n_variants = train.index.size("user"), train.index.size("item"), len(candidates)
        step = 1 << (len(candidates) - 1).bit_length()
        factors = zero_rows(n_users + self.n_items, step * max(one.n_factors for one in candidates), np.float32)
        biases, means = zero_rows(len(factors), step, np.float32), np.zeros(kernels.SINGLES, np.float32)
        rates, decays = np.zeros((2, len(kernels.Rates._fields), kernels.SINGLES), np.float32)
        self.models = []
        for first, params in enumerate(candidates):
            own, lanes = factors[:, first::step][:, : params.n_factors], slice(first, None, step)
            draw_factors(replace(fitting, variants=[params]), own)
            rate, reg = svd_rates(params)
            means[lanes] = train.mean if params.biased else 0.0
            rates.T[lanes], decays.T[lanes] = rate, -np.multiply(rate, reg)
            (bu, bi), (p, q) = np.split(biases[:, first], [n_users]), np.split(own, [n_users])
            self.models.append(FactorModel(train.mean, bu, bi, p, q, params.biased))
        learned = kernels.Screened(*np.split(biases, [n_users]), *np.split(factors, [n_users]))
        steps = kernels.Rates(*rates), kernels.Rates(*decays)
        kernels.screening_kernel(step)(svd_ratings(train), fitting.params.n_epochs, means, *steps, learned)

    def predict(self, pairs: Pairs) -> list[Prediction]:
        return [prediction for model in self.models for prediction in model.predict(pairs)]
