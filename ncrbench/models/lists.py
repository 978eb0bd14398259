"""The two lists that stand beside every ranking metric."""

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.models.base import Model, Prediction, or_zero
from ncrbench.models.seeded import id_hashes, pair_draws
from ncrbench.models.trainset import Trainset


class MostPopular(Model):
    def __init__(self, train: Trainset) -> None:
        self.counts = train.layout.by("item").counts.astype(np.float64)
        self.n_items = len(self.counts)

    def predict(self, users: Ints, items: Ints) -> list[Prediction]:
        return [Prediction(or_zero(self.counts, items), items < 0)]

    def score_users(self, users: Ints) -> list[Floats]:
        return [np.tile(self.counts, (len(users), 1))]


class RandomOrder(Model):
    """Each user gets an order of their own."""

    def __init__(self, train: Trainset, seed: int) -> None:
        ratings = train.layout.ratings
        self.users, self.items = id_hashes(ratings.user_ids, seed), id_hashes(ratings.item_ids, seed)
        self.n_items, self.seed = ratings.n_items, seed

    def predict(self, users: Ints, items: Ints) -> list[Prediction]:
        return [Prediction(np.random.RandomState(self.seed).random_sample(len(users)), items < 0)]

    def score_users(self, users: Ints) -> list[Floats]:
        return [pair_draws(self.users[users, None], self.items)]
