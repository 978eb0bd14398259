"""A study's algorithms and rating methods, each with its declaration. Importing this does not load numba."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product, starmap
from typing import Any, NamedTuple

from ncrbench.config.parameters import Parameters
from ncrbench.config.tuning import Choice, Tuning
from ncrbench.metrics.catalogue import metric_named
from ncrbench.metrics.metric import ERROR, Output
from ncrbench.models.algorithm import Algorithm
from ncrbench.protocols import Protocol
from ncrbench.rating_methods.catalogue import RATINGS, UNSCALED_RATING
from ncrbench.rating_methods.declaration import RatingDeclaration
from ncrbench.rating_methods.target import Treatment

Candidates = list[tuple[Choice, Any]]
"""The points that tuning tries, each with all its parameters. Without tuning there is one."""


@dataclass(frozen=True, eq=False)
class RatingRow:
    label: str
    name: str
    rating: RatingDeclaration
    candidates: Candidates
    tuning: Tuning | None = None
    only_similarities: bool = False
    latex: str | None = None

    def treatment(self, candidate: int = 0) -> Treatment:
        return Treatment(self.name, self.rating, self.candidates[candidate][1], self.only_similarities)


AS_GIVEN = RatingRow("", UNSCALED_RATING, RATINGS[UNSCALED_RATING], [({}, Parameters())])
"""For an algorithm that no rating method can change."""


@dataclass(frozen=True, eq=False)
class AlgorithmRow:
    """An algorithm, one of its diagnostics, or a reference."""

    label: str
    name: str
    algorithm: Algorithm
    candidates: Candidates
    tuning: Tuning | None = None
    latex: str | None = None
    on_surprise: bool = False

    @cached_property
    def uses_ratings(self) -> bool:
        return any(params.uses_ratings for _, params in self.candidates)

    def gives(self, metric: str) -> bool:
        return metric_named(metric).kind.needs in self.algorithm.gives

    def metrics(self, names: list[str], protocol: Protocol) -> list[str]:
        return [name for name in names if self.gives(name) and protocol.has(metric_named(name).kind)]

    def default_tuning_metric(self, names: list[str]) -> str:
        """RMSE; but for a ranker, or a declared search space in a study of lists alone, the first list metric."""
        has_errors = any(metric_named(name).kind == ERROR for name in names)
        is_own_space = self.tuning is None or self.tuning.is_own_space
        of_lists = [name for name in names if metric_named(name).kind.needs is Output.LISTS and self.gives(name)]
        first = next((name for name in of_lists if metric_named(name).direction), None)
        if not self.gives("rmse"):
            return first or "ndcg"
        return first if first and is_own_space and not has_errors else "rmse"


class Pairing(NamedTuple):
    """An algorithm with a rating method, before tuning has chosen their parameters."""

    row: AlgorithmRow
    rating: RatingRow
    on_all: bool = False  # the rating method is fitted on the test ratings too

    @property
    def tunings(self) -> list[Tuning]:
        return [tuning for tuning in (self.row.tuning, self.rating.tuning) if tuning]

    @property
    def is_foreign(self) -> bool:
        return bool(self.row.algorithm.isolation or self.rating.rating.isolation)

    def tuning_metric(self, names: list[str]) -> str:
        asked = (tuning.metric for tuning in self.tunings if tuning.metric and self.row.gives(tuning.metric))
        return next(asked, None) or self.row.default_tuning_metric(names)

    def recipe(self, of_rating: int = 0, of_algorithm: int = 0) -> "Recipe":
        return Recipe(
            self.row.algorithm, self.row.candidates[of_algorithm][1], self.rating.treatment(of_rating), self.on_all
        )

    def recipes(self) -> list["Recipe"]:
        """Every candidate: the algorithm's with the rating method's first, then with its second, and so on."""
        return list(starmap(self.recipe, product(range(len(self.rating.candidates)), range(len(self.row.candidates)))))


class Recipe(NamedTuple):
    """All that says how to train one model."""

    algorithm: Algorithm
    params: Parameters
    treatment: Treatment
    on_all: bool = False

    @property
    def rating_key(self) -> tuple[str, str, bool, bool]:
        return self.treatment.name, repr(self.treatment.params), self.treatment.only_similarities, self.on_all


def sharing(recipes: list[Recipe], loads: list[float], most_ratings: int) -> list[list[int]]:
    """Group the positions of the recipes that one fit can serve. A group's `loads` add up to 1 at most."""
    groups: dict[object, list[list[int]]] = {}
    ratings_of: dict[object, dict[object, int]] = {}
    for position, recipe in enumerate(recipes):
        algorithm = recipe.algorithm
        key: object = position
        if algorithm.sharing and not recipe.treatment.rating.isolation:
            work = algorithm.fit, algorithm.sharing.key(recipe.params)
            seen = ratings_of.setdefault(work, {})
            number = seen.setdefault(recipe.rating_key, len(seen))
            key = work, number
        batches = groups.setdefault(key, [[]])
        if batches[-1] and loads[position] + sum(loads[other] for other in batches[-1]) > 1:
            batches.append([])
        batches[-1].append(position)
    return [batch for batches in groups.values() for batch in batches]
