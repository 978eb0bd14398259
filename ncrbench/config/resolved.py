"""The entries under `algorithms` and `ratings`, once each has its declaration and its candidates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from ncrbench.config.tuning import Choice, Tuning
from ncrbench.metrics.catalogue import metric_named
from ncrbench.models.algorithm import Algorithm
from ncrbench.protocols import Protocol
from ncrbench.rating_methods.declaration import RatingDeclaration

Candidates = list[tuple[Choice, Any]]
"""The points that tuning tries, each with all its parameters. Without tuning there is one."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Resolved:
    label: str
    name: str
    candidates: Candidates
    tuning: Tuning | None = None
    latex: str | None = None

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

    def gives(self, metric: str) -> bool:
        return metric_named(metric).kind.needs in self.declared.gives

    def metrics(self, names: list[str], protocol: Protocol) -> list[str]:
        """Those of a study's metrics that it has under a protocol."""
        return [name for name in names if self.gives(name) and protocol.has(metric_named(name).kind)]
