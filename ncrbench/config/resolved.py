"""The entries under `algorithms` and `ratings`, once each has its declaration and its candidates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from ncrbench.config.tuning import Choice, Sweep, Tuning
from ncrbench.metrics.metric import Metric
from ncrbench.models.algorithm import Algorithm, Role
from ncrbench.protocols import Protocol
from ncrbench.rating_methods.method import RatingDeclaration

Candidates = list[tuple[Choice, Any]]
"""The points that tuning tries, each with all its parameters. Without tuning there is one."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Resolved:
    label: str
    name: str
    candidates: Candidates
    tuning: Tuning | None = None
    latex: str | None = None
    sweep: Sweep | None = None
    position: int = 0  # of its entry in the config

    @property
    def params(self) -> Any:
        """Those of the first candidate, which is the only one once tuning has chosen."""
        return self.candidates[0][1]

    def each_candidate(self) -> list[Self]:
        return [replace(self, candidates=[candidate], tuning=None) for candidate in self.candidates]


@dataclass(frozen=True, eq=False, kw_only=True)
class ResolvedRating(Resolved):
    declared: RatingDeclaration
    only_similarities: bool = False  # it picks and weights a KNN's neighbours, whose real ratings are averaged


@dataclass(frozen=True, eq=False, kw_only=True)
class ResolvedAlgorithm(Resolved):
    """An algorithm, one of its diagnostics, or a reference row."""

    declared: Algorithm
    on_surprise: bool = False

    @cached_property
    def uses_ratings(self) -> bool:
        return any(params.uses_ratings for _, params in self.candidates)

    @cached_property
    def is_seeded(self) -> bool:
        """Whether another seed may give it other answers."""
        if self.declared.role is not Role.CONTENDER:
            return False
        return self.declared.traits.has_seeds or any(params.is_seeded for _, params in self.candidates)

    def gives(self, metric: Metric) -> bool:
        return metric.kind.needs in self.declared.gives

    def metrics(self, metrics: list[Metric], protocol: Protocol) -> list[Metric]:
        """Those of a study's metrics that it has under a protocol."""
        return [metric for metric in metrics if self.gives(metric) and protocol.has(metric.kind)]

    def has_trials(self, rating: ResolvedRating, metrics: list[Metric], protocol: Protocol) -> bool:
        declared = self.declared
        if not self.metrics(metrics, protocol) or (protocol.fits_on_all and rating.declared.keeps_scale):
            return False
        if not self.uses_ratings:  # its estimates, if it has any, are of the real ratings
            return not declared.gives_ratings or not (protocol.fits_on_all or protocol.needs_validation)
        return not rating.only_similarities or declared.traits.has_neighbours or declared.is_reference
