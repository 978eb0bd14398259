"""Keep part of a dataset: seeded samples of users, and the k-core."""

import numpy as np

from ncrbench.common.arrays import Ints
from ncrbench.common.errors import InputError
from ncrbench.config.datasets import Core, Sample
from ncrbench.data.ratings import Ratings


def assign_samples(name: str, n_users: int, sample: Sample, seed: int) -> Ints:
    """Each user's sample, or -1. No two samples share a user."""
    wanted = sample.users * sample.count
    if wanted > n_users:
        raise InputError(
            f"{name}: `sample` needs {sample.count} × {sample.users:,} different users, but there are "
            f"{n_users:,}. Lower `users` or `count`."
        )
    samples = np.full(n_users, -1, dtype=np.int16)
    samples[np.random.RandomState(seed).permutation(n_users)[:wanted]] = np.arange(wanted) // sample.users
    return samples


def k_core(name: str, ratings: Ratings, core: Core) -> Ratings:
    """Drop users and items with too few ratings until none is left to drop. The rest keep their numbers."""
    while True:
        enough = (np.bincount(ratings.users)[ratings.users] >= core.users) & (
            np.bincount(ratings.items)[ratings.items] >= core.items
        )
        if enough.all():
            return ratings
        if not enough.any():
            raise InputError(
                f"{name}: `k_core` (at least {core.users} ratings a user and {core.items} an item) "
                "leaves no ratings. Lower it."
            )
        ratings = ratings.take(enough)
