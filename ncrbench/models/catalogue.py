"""From an algorithm's name and parameters to a fitted model. Importing this does not load numba."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ncrbench.config.methods import LIST_ROWS, REFERENCE_ROWS
from ncrbench.config.parameters import ALGORITHMS, KNNS
from ncrbench.config.study import Engine
from ncrbench.plugins import Plugin, parameter_names

if TYPE_CHECKING:
    from ncrbench.models.base import Model
    from ncrbench.models.trainset import Trainset

_FAST = (*KNNS, "SVD", "SVDpp", "BaselineOnly")
_ALWAYS_OURS = ("PersonalizedKNN", *REFERENCE_ROWS)


class Recipe(NamedTuple):
    name: str
    params: dict[str, Any]


@dataclass(frozen=True)
class Catalogue:
    engine: Engine = "fast"
    seed: int = 42
    plugins: dict[str, Plugin] = field(default_factory=dict)
    fold: int | None = None

    def in_fold(self, fold: int) -> "Catalogue":
        return replace(self, fold=fold)

    @property
    def model_seed(self) -> int:
        """With one seed for all folds, a lucky start would repeat and pass for a better method."""
        if self.fold is None:
            return self.seed
        return int(np.random.SeedSequence([self.seed, self.fold]).generate_state(1)[0])

    def is_ours(self, name: str) -> bool:
        """Whether our kernels compute it. They release the GIL and cannot crash, so threads can run them."""
        return name in _ALWAYS_OURS or (self.engine == "fast" and name in _FAST)

    def sharing(self, recipes: list[Recipe]) -> list[list[int]]:
        """Group the positions of recipes that one fit can serve: KNNs with the same similarity."""
        groups: dict[object, list[int]] = {}
        for position, (name, params) in enumerate(recipes):
            shares = name in KNNS and self.is_ours(name)
            key = repr((params["sim_options"], params["bsl_options"])) if shares else position
            groups.setdefault(key, []).append(position)
        return list(groups.values())

    def seeded(self, recipe: Recipe) -> dict[str, Any]:
        name, params = recipe
        takes = parameter_names(self.plugins[name].load()) if name in self.plugins else ALGORITHMS[name].model_fields
        defaults = {"random_state": self.model_seed, "verbose": False}
        return {key: value for key, value in defaults.items() if key in takes} | params

    def fit(self, train: "Trainset", recipes: list[Recipe], threads: int = 1, leave_out: bool = False) -> "Model":
        """Fit one group from `sharing`. `leave_out` is for the all-but-one split."""
        from ncrbench.models import factors, knn, lists, personalized

        name = recipes[0].name
        if name in LIST_ROWS:
            return lists.MostPopular(train) if name == "most-popular" else lists.RandomOrder(train, self.seed)
        params = self.seeded(recipes[0])
        if name == "PersonalizedKNN" or leave_out:
            params = params if name == "PersonalizedKNN" else personalized.as_personalized(params)
            return personalized.Personalized(train, params, threads, leave_out)
        if name == "BayesianFM":
            from ncrbench.models.bayesian_fm import fit_bayesian_fm

            return fit_bayesian_fm(train, params)
        if not self.is_ours(name):
            from ncrbench.models.stock import Stock, surprise

            cls = self.plugins[name].load() if name in self.plugins else getattr(surprise, name)
            return Stock(
                train, cls, params, params.get("random_state", self.model_seed), vectorise=self.engine == "fast"
            )
        if name in KNNS:
            return knn.KNN(train, list(recipes), threads)
        if name == "BaselineOnly":
            return factors.fit_biases(train, params["bsl_options"])
        return factors.fit_svd(train, params, implicit=name == "SVDpp")
