"""The rankers, straight from their formulas, on dense matrices."""

import numpy as np


def matrix_of(frame, feedback="any"):
    table = frame.pivot(index="user", columns="item", values="rating").loc[frame.user.unique(), frame["item"].unique()]
    entries = {"any": table.notna(), "relevant": table >= 4, "values": table.fillna(0) / frame.rating.mean()}
    return entries[feedback].to_numpy(float)


def largest_of_rows(matrix, k):
    """Of values that are equal on paper, the earlier stays."""
    levels = np.round(np.log(np.maximum(matrix, 1e-300)), 9)
    ranks = np.argsort(np.argsort(-levels, axis=1, kind="stable"), axis=1)
    return np.where(ranks < k, matrix, 0)


def _or_one(values):
    return np.where(values > 0, values, 1)


def ease(x, reg=250):
    inverse = np.linalg.inv(x.T @ x + reg * np.eye(x.shape[1]))
    weights = -inverse / np.diag(inverse)
    np.fill_diagonal(weights, 0)
    return x @ weights


def rp3beta(x, k=100, alpha=1, beta=0.5, normalize=True):
    of_users, of_items = _or_one(x.sum(axis=1)), _or_one(x.sum(axis=0))
    walks = np.einsum("ui,uj,u,i,j->ij", x, x, of_users**-alpha, of_items**-alpha, of_items**-beta)
    np.fill_diagonal(walks, 0)
    walks = largest_of_rows(walks, k)
    if normalize:
        walks /= _or_one(walks.sum(axis=1, keepdims=True))
    return x @ largest_of_rows(walks.T, k).T


def item_knn(x, k=100, shrink=0):
    norms = _or_one(np.linalg.norm(x, axis=0))
    return x @ largest_of_rows((x.T @ x / (np.outer(norms, norms) + shrink)).T, k).T


def least_squares_step(x, other, alpha0, reg):
    """Each row's factors with the least loss, given the other side's."""
    rows = []
    for own in x:
        penalty = reg * (np.count_nonzero(own) + alpha0 * len(other)) * np.eye(other.shape[1])
        rows.append(np.linalg.solve(other.T @ ((own + alpha0)[:, None] * other) + penalty, other.T @ own))
    return np.array(rows)


def ials(x, n_factors, alpha0=0.3, reg=0.007, n_epochs=12, seed=42):
    of_items = np.random.RandomState(seed).normal(0, 0.1 / np.sqrt(n_factors), (x.shape[1], n_factors))
    for _ in range(n_epochs):
        of_users = least_squares_step(x, of_items, alpha0, reg)
        of_items = least_squares_step(x.T, of_users, alpha0, reg)
    return of_users @ of_items.T
