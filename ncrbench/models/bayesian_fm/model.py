"""A Bayesian factorisation machine, sampled by myfm, with users' and items' rated sets as features."""

import contextlib
import io
from typing import Any

import numpy as np
import scipy.sparse

from ncrbench.common.arrays import Floats
from ncrbench.models.bayesian_fm.spec import kept_samples
from ncrbench.models.factors.model import FactorModel
from ncrbench.models.model import Fitting
from ncrbench.models.trainset import OTHER, Side, Trainset


def _features(train: Trainset, side: Side) -> Any:
    """Who it is, and what it rated (or who rated it), scaled to unit length."""
    grouping, index = train.index.by(side, ascending=True), train.index
    weights = np.repeat(1 / np.sqrt(grouping.counts), grouping.counts)
    shape = index.size(side), index.size(OTHER[side])
    rated = scipy.sparse.csr_matrix(
        (weights, grouping.others.astype(np.int64), grouping.starts.astype(np.int64)), shape
    )
    return scipy.sparse.hstack([scipy.sparse.identity(shape[0]), rated], format="csr")


def _reduced(features: Any, samples: list[Any], columns: slice) -> tuple[Floats, Floats]:
    """One side's share of the mean prediction: a bias, and the factors of all samples side by side."""
    biases, factors, squared = np.zeros(features.shape[0]), [], features.power(2)
    for sample in samples:
        v = sample.V[columns]
        factors.append(features @ v)
        biases += features @ sample.w[columns] + (np.square(factors[-1]).sum(1) - squared @ np.square(v).sum(1)) / 2
    return biases / len(samples), np.hstack(factors) / np.sqrt(len(samples))


def sample_fm(fitting: Fitting) -> tuple[Any, list[Any]]:
    """The fitted myfm regressor, and the users' and the items' features."""
    import myfm

    train, params = fitting.train, fitting.params
    index, sides = train.index, ("user", "item")
    n_users, n_items = index.size("user"), index.size("item")
    features = [_features(train, "user"), _features(train, "item")]
    blocks = [myfm.RelationBlock(index.codes(side), one) for side, one in zip(sides, features, strict=True)]  # type: ignore[arg-type]
    regressor = myfm.MyFMRegressor(rank=params.rank, random_seed=fitting.seed % 2**31)
    with contextlib.redirect_stderr(io.StringIO()):  # its progress bar has no switch
        regressor.fit(
            None,
            train.values,
            X_rel=blocks,
            n_iter=params.n_iter,
            n_kept_samples=kept_samples(params, n_users + n_items),
            group_shapes=[n_users, n_items, n_items, n_users],
        )
    return regressor, features


def fit_bayesian_fm(fitting: Fitting) -> FactorModel:
    """The mean over samples is itself a model of biases and factors, which scores catalogues quickly."""
    regressor, (of_users, of_items) = sample_fm(fitting)
    samples, split = regressor.predictor_.samples, of_users.shape[1]
    bu, p = _reduced(of_users, samples, slice(None, split))
    bi, q = _reduced(of_items, samples, slice(split, None))
    # Centre both sides, so that an unknown user or item counts as an average one.
    mean_p, mean_q = p.mean(axis=0), q.mean(axis=0)
    p, q = p - mean_p, q - mean_q
    bu, bi = bu + (p * mean_q).sum(1), bi + (q * mean_p).sum(1)  # `@` would round differently by processor
    mean = np.mean([sample.w0 for sample in samples]) + (mean_p * mean_q).sum() + bu.mean() + bi.mean()
    return FactorModel(float(mean), bu - bu.mean(), bi - bi.mean(), np.ascontiguousarray(p), np.ascontiguousarray(q))
