"""Training data, and the one way in which a model is fitted on it: for a trial, for tuning, and to recommend."""

import numpy as np

from ncrbench.common.arrays import Ints
from ncrbench.common.memo import Memo
from ncrbench.config.study import Rules
from ncrbench.data.dataset import Dataset
from ncrbench.data.ratings import Ratings
from ncrbench.evaluate.jobs import most_ratings
from ncrbench.evaluate.rows import Recipe
from ncrbench.models.model import Fitting, Model
from ncrbench.models.top_lists import ListRequest
from ncrbench.models.trainset import RatingIndex, Trainset
from ncrbench.rating_methods.target import Target
from ncrbench.splitting import model_seed


class Training:
    def __init__(
        self,
        dataset: Dataset,
        rules: Rules,
        ratings: Ratings,
        fold: int | None = None,
        with_test: Ratings | None = None,
    ) -> None:
        """`with_test` is all that a rating method may see under the `paper` protocol."""
        self.dataset, self.rules, self.ratings, self.fold = dataset, rules, ratings, fold
        self.with_test = with_test or ratings
        self.leave_out = rules.split.leaves_out and not dataset.given and fold is not None
        self.index = RatingIndex.of(ratings, None if ratings.times is None else dataset.releases)
        self.memo, self._trainsets = Memo(), Memo(keep=max(most_ratings(dataset), 2))
        self.targets_on_all = Memo(keep=32)  # a worker gives the folds of a dataset the same one

    def trainset(self, recipe: Recipe) -> Trainset:
        def target(fitted_on: Ratings) -> Target:
            return Target(recipe.treatment, fitted_on, self.dataset.scale, self.rules.rescale)

        def make() -> Trainset:
            if not recipe.on_all:
                return Trainset.of(self.index, target(self.ratings))
            return Trainset.of(self.index, self.targets_on_all.get(recipe.rating_key, lambda: target(self.with_test)))

        return self._trainsets.get(recipe.rating_key, make)

    def fit(self, recipes: list[Recipe], threads: int, test: Ratings | None = None) -> tuple[Model, Trainset]:
        """The recipes must be one group of `sharing`. Only a diagnostic is given the `test` ratings."""
        algorithm, train = recipes[0].algorithm, self.trainset(recipes[0])
        fit = algorithm.leaving_out.fit if self.leave_out and algorithm.leaving_out else algorithm.fit
        fitting = Fitting(
            train,
            [recipe.params for recipe in recipes],
            self.rules.seed if self.fold is None else model_seed(self.rules.seed, self.fold),
            threads,
            self.leave_out,
            study_seed=self.rules.seed,
            dataset=self.dataset,
            fold=self.fold,
            test=test,
        )
        return fit(fitting), train

    def tie_ranks(self) -> Ints:
        """The seeded order that breaks ties between items, by the dataset's numbers."""
        return self.memo.get(
            "tie_ranks", lambda: np.random.RandomState(self.rules.seed).permutation(self.ratings.n_items)
        )

    def list_request(self, users: Ints, length: int, recipe: Recipe) -> ListRequest:
        tie_ranks = self.memo.get("own tie ranks", lambda: self.index.of_own_items(self.tie_ranks()))
        on_rating_scale = recipe.algorithm.gives_ratings
        return ListRequest(users, length, self.index.by("user", ascending=True), tie_ranks, on_rating_scale)
