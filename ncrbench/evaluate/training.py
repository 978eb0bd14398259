"""Training data, and the one way in which a model is fitted on it: for a trial, for tuning, and to recommend."""

import numpy as np

from ncrbench.algorithms.model import Fitting, Model, Variant
from ncrbench.algorithms.top_lists import ListRequest
from ncrbench.algorithms.trainset import Pattern, Trainset
from ncrbench.common.arrays import Ints
from ncrbench.common.memo import Memo
from ncrbench.config.study import Rules
from ncrbench.data.dataset import Dataset
from ncrbench.data.ratings import Ratings
from ncrbench.evaluate.jobs import most_ratings
from ncrbench.evaluate.rows import Recipe
from ncrbench.ratings.target import Target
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
        self.pattern = Pattern.of(ratings, None if ratings.times is None else dataset.releases)
        self.memo, self._trainsets = Memo(), Memo(keep=max(most_ratings(dataset), 2))
        self.targets_on_all = Memo(keep=32)  # a worker gives the folds of a dataset the same one

    def trainset(self, recipe: Recipe) -> Trainset:
        def target(fitted_on: Ratings) -> Target:
            return Target(recipe.treatment, fitted_on, self.dataset.scale, self.rules.rescale)

        def make() -> Trainset:
            if not recipe.on_all:
                return Trainset.of(self.pattern, target(self.ratings))
            return Trainset.of(self.pattern, self.targets_on_all.get(recipe.rating_key, lambda: target(self.with_test)))

        return self._trainsets.get(recipe.rating_key, make)

    def variants(self, recipes: list[Recipe]) -> list[Variant]:
        trainsets = {recipe.rating_key: self.trainset(recipe) for recipe in recipes}
        return [Variant(recipe.params, trainsets[recipe.rating_key]) for recipe in recipes]

    def fit(self, recipes: list[Recipe], threads: int, test: Ratings | None = None) -> tuple[Model, list[Variant]]:
        """The recipes must be one group of `sharing`. Only a diagnostic is given the `test` ratings."""
        algorithm, variants = recipes[0].algorithm, self.variants(recipes)
        fit = algorithm.fit_leaving_out if self.leave_out and algorithm.fit_leaving_out else algorithm.fit
        fitting = Fitting(
            variants,
            self.rules.seed if self.fold is None else model_seed(self.rules.seed, self.fold),
            threads,
            self.leave_out,
            study_seed=self.rules.seed,
            dataset=self.dataset,
            fold=self.fold,
            test=test,
        )
        return fit(fitting), variants

    def turns(self) -> Ints:
        """The seeded order that breaks ties between items, by the dataset's numbers."""
        return self.memo.get("turns", lambda: np.random.RandomState(self.rules.seed).permutation(self.ratings.n_items))

    def list_request(self, users: Ints, length: int, recipe: Recipe) -> ListRequest:
        turns = self.memo.get("own turns", lambda: self.pattern.of_own_items(self.turns()))
        on_rating_scale = recipe.algorithm.gives_ratings
        return ListRequest(users, length, self.pattern.by("user", ascending=True), turns, on_rating_scale)
