"""How to train a model. Importing this does not load numba."""

from collections.abc import Hashable
from itertools import product
from typing import NamedTuple

from ncrbench.common.isolation import Isolation
from ncrbench.config.resolved import ResolvedAlgorithm, ResolvedRating
from ncrbench.config.schema import Parameters
from ncrbench.config.tuning import DEFAULT_VALIDATION, Choice, Tuning, joint_choice
from ncrbench.metrics.catalogue import metric_named
from ncrbench.metrics.metric import ERROR, Metric
from ncrbench.rating_methods.catalogue import RATINGS, UNSCALED_RATING

_AS_GIVEN = ResolvedRating(
    label="", name=UNSCALED_RATING, declared=RATINGS[UNSCALED_RATING], candidates=[({}, Parameters())]
)


class Recipe(NamedTuple):
    """An algorithm with a rating method. Until tuning has chosen, either may have several candidates."""

    algorithm: ResolvedAlgorithm
    rating: ResolvedRating
    on_all: bool = False  # the rating method is fitted on the test ratings too

    @classmethod
    def of(cls, algorithm: ResolvedAlgorithm, rating: ResolvedRating, on_all: bool = False) -> "Recipe":
        """An algorithm that no rating method can change has one recipe under them all."""
        if not algorithm.uses_ratings:
            return cls(algorithm, _AS_GIVEN)
        return cls(algorithm, rating, on_all and rating.declared.make is not None)

    @property
    def labels(self) -> tuple[str, str, bool]:
        """They tell a study's recipes apart, also in another process."""
        return self.algorithm.label, self.rating.label, self.on_all

    @property
    def isolations(self) -> list[Isolation]:
        return [part.declared.isolation for part in (self.rating, self.algorithm) if part.declared.isolation]

    @property
    def tunings(self) -> list[Tuning]:
        return [tuning for tuning in (self.algorithm.tuning, self.rating.tuning) if tuning]

    @property
    def validation_share(self) -> float:
        return self.tunings[0].validation if self.tunings else DEFAULT_VALIDATION

    def tuning_metric(self, metrics: list[Metric]) -> Metric:
        """By default RMSE; but for a ranker, or `tune: true` in a study of lists, the first built-in list metric."""
        algorithm = self.algorithm
        for tuning in self.tunings:
            if tuning.metric and algorithm.gives(metric_named(tuning.metric)):
                return metric_named(tuning.metric)
        metrics = [metric for metric in metrics if algorithm.gives(metric) and not metric.plugin]
        of_lists = [metric for metric in metrics if metric.needs_lists and metric.direction]
        if not algorithm.declared.gives_ratings:
            return of_lists[0] if of_lists else metric_named("ndcg")
        has_errors = any(metric.kind == ERROR for metric in metrics)
        is_own_space = algorithm.tuning is None or algorithm.tuning.is_own_space
        return of_lists[0] if of_lists and is_own_space and not has_errors else metric_named("rmse")

    def candidates(self) -> list["Recipe"]:
        """The algorithm's candidates with the rating method's first, then with its second, and so on."""
        points = product(self.rating.each_candidate(), self.algorithm.each_candidate())
        return [Recipe(algorithm, rating, self.on_all) for rating, algorithm in points]

    @property
    def choice(self) -> Choice:
        """A candidate's tuned parameters."""
        return joint_choice(self.rating.candidates[0][0], self.algorithm.candidates[0][0])

    @property
    def rating_key(self) -> Hashable:
        """Candidates that have the same one train on the same values."""
        return self.rating.name, repr(self.rating.params), self.rating.only_similarities, self.on_all
