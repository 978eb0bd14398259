"""Surprise's CoClustering: users and items fall into clusters, and each pair of clusters has its mean."""

from dataclasses import dataclass

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.models.co_clustering.kernels import Clusters, mover, sum_co_clusters
from ncrbench.models.model import Fitting, Model, Pairs, Prediction


@dataclass(eq=False)
class CoClustering(Model):
    """Its means are those of `Trainset.in_whole_numbers`."""

    mean: float
    users: Clusters
    items: Clusters
    co_means: Floats
    parts_of_one: int

    def __post_init__(self) -> None:
        self.n_items = len(self.items.of)

    def _scores(self, users: Ints, items: Ints) -> Floats:
        of_users, of_items = self.users.of[users], self.items.of[items]
        scores = self.co_means[of_users, of_items] + self.users.own_means[users] - self.users.means[of_users]
        return (scores + self.items.own_means[items] - self.items.means[of_items]) / self.parts_of_one

    def predict(self, pairs: Pairs) -> list[Prediction]:
        scores = np.where(pairs.known, self._scores(pairs.users, pairs.items), self.mean / self.parts_of_one)
        return [Prediction(scores, ~pairs.known)]

    def score_users(self, users: Ints) -> list[Floats]:
        return [self._scores(users[:, None], np.arange(self.n_items))]


def fit_co_clustering(fitting: Fitting) -> CoClustering:
    train, params, random = fitting.train.in_whole_numbers(), fitting.params, fitting.random()
    index, shape = train.index, (params.n_cltr_u, params.n_cltr_i)
    by_user, by_item = index.by("user").of(train.values), index.by("item").of(train.values)
    users = Clusters(random.randint(shape[0], size=index.size("user")), train.means("user"), np.empty(shape[0]))
    items = Clusters(random.randint(shape[1], size=index.size("item")), train.means("item"), np.empty(shape[1]))

    def average() -> Floats:
        """Set each cluster's mean, and give those of the co-clusters. An empty one has the mean of all ratings."""
        totals = np.zeros((2, *shape))
        sum_co_clusters(by_user, users.of, items.of, totals)
        users.means[:], items.means[:], co_means = (
            np.divide(sums, counts, out=np.full(sums.shape, train.mean), where=counts > 0)
            for sums, counts in (totals.sum(axis=2), totals.sum(axis=1), totals)
        )
        return co_means

    co_means = average()
    for _ in range(params.n_epochs):
        n_moved = mover(True)(by_user, users, items, co_means) + mover(False)(by_item, users, items, co_means)
        if not n_moved:
            break
        co_means = average()
    return CoClustering(train.mean, users, items, co_means, fitting.train.parts_of_one)
