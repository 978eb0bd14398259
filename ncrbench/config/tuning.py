"""The entry under `tune`: a grid or a search space, and the points of it to try."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ncrbench.common import portable
from ncrbench.config.schema import Count, Misfit, Number, Schema, Share
from ncrbench.metrics.catalogue import metric_named

MOST_CANDIDATES = 1000
DEFAULT_VALIDATION = 0.1
DEFAULT_SAMPLE = 20
Choice = dict[str, Any]
"""A value for each tuned parameter. A key may be dotted, as in `sim_options.name`."""


def _known_metric(name: str) -> str:
    if ":" in name:  # a plug-in, which is checked once it is imported
        return name
    name = name.strip().lower()
    metric_named(name)
    return name


MetricName = Annotated[str, AfterValidator(_known_metric)]


@dataclass(frozen=True)
class SearchSpace:
    """What `tune: true` tries: a grid as a config would give it, and a number of points."""

    grid: dict[str, Any] = field(default_factory=dict)
    points: int = DEFAULT_SAMPLE


@dataclass(frozen=True)
class Sweep:
    """One row of an entry that has `vary`."""

    label: str  # of the entry
    key: str
    value: Any


class Span(Schema):
    """Every value between two bounds: evenly, or evenly in their logarithm."""

    range: tuple[Number, Number] | None = None
    log: tuple[Number, Number] | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        return self.log or self.range or (0, 0)

    def at(self, share: float, is_whole: bool) -> float:
        low, high = self.bounds
        if is_whole and not self.log:
            return math.ceil(low) + int(share * (math.floor(high) - math.ceil(low) + 1))
        value = low * portable.power(high / low, share) if self.log else low + share * (high - low)
        if is_whole:
            return round(value)
        # About three figures are easy to read and to type again, and still tell the points apart.
        decimals = 2 - Decimal(str(min(value, high - low) if self.log else high - low)).adjusted()
        return min(max(round(value, decimals), low), high)

    @model_validator(mode="after")
    def _ascends(self) -> Self:
        low, high = self.bounds
        if not low < high or (self.log and low <= 0):
            raise ValueError("give the lowest value and then the highest. A `log` range starts above 0.")
        return self


Axis = list[Any] | Span


def axes_of(grid: Any, prefix: str = "") -> Iterator[tuple[str, Axis]]:
    if not isinstance(grid, dict):
        raise ValueError(f"expected parameters with the values to try, but found {grid!r:.80}.")
    for key, values in grid.items():
        if isinstance(values, dict) and list(values) in (["log"], ["range"]):
            yield f"{prefix}{key}", Span.checked(values, key)
        elif isinstance(values, dict):
            yield from axes_of(values, f"{prefix}{key}.")
        elif isinstance(values, Span) or (isinstance(values, list) and values):
            yield f"{prefix}{key}", values
        else:
            raise Misfit(f"give {prefix}{key} a list of values to try, such as [{values or '10, 20'}].", key)


def joint_choice(of_rating: Choice, of_algorithm: Choice) -> Choice:
    return {f"rating.{key}": value for key, value in of_rating.items()} | of_algorithm


def overridden(params: dict[str, Any], choice: Choice) -> dict[str, Any]:
    """A copy of the parameters, with a choice applied."""
    params = dict(params)
    for key, value in choice.items():
        outer, _, inner = key.partition(".")
        if inner and not isinstance(params.setdefault(outer, {}), dict):
            raise Misfit(f"{outer} has no parts, such as {inner}. Give it a list of values.", "tune")
        params[outer] = overridden(params[outer], {inner: value}) if inner else value
    return params


class Budget(Schema):
    """The entry under `tune` at the top of a config: options for each algorithm's own search space."""

    sample: Annotated[Count, Field(ge=2, le=MOST_CANDIDATES)] = DEFAULT_SAMPLE
    metric: MetricName | None = None
    validation: Share = DEFAULT_VALIDATION

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        if given is True:
            return {}
        return {"sample": given} if isinstance(given, int) else given


class Tuning(Schema):
    grid: Annotated[dict[str, Axis], BeforeValidator(lambda grid: dict(axes_of(grid)))]
    sample: Count | None = None
    metric: MetricName | None = None
    validation: Share = DEFAULT_VALIDATION
    is_own_space: bool = False  # the algorithm's, from `tune: true`

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        return {"grid": given} if isinstance(given, dict) and "grid" not in given else given

    @property
    def size(self) -> float:
        return math.prod(math.inf if isinstance(axis, Span) else len(axis) for axis in self.grid.values())

    @property
    def n_tried(self) -> int:
        return int(min(self.size, self.sample or (DEFAULT_SAMPLE if self.size == math.inf else self.size)))

    def choices(self, seed: int, is_whole: Callable[[str], bool]) -> list[Choice]:
        """`is_whole` says whether a parameter takes whole numbers only."""
        return self._spread(seed, is_whole) if self.size == math.inf else self._from_grid(seed)

    def _from_grid(self, seed: int) -> list[Choice]:
        """In the grid's order."""
        axes = {key: values for key, values in self.grid.items() if isinstance(values, list)}
        numbers = sorted(random.Random(seed).sample(range(int(self.size)), self.n_tried))
        points = np.transpose(np.unravel_index(numbers, [len(values) for values in axes.values()]))
        return [{key: axes[key][at] for key, at in zip(axes, point, strict=True)} for point in points]

    def _spread(self, seed: int, is_whole: Callable[[str], bool]) -> list[Choice]:
        """A Latin hypercube: each axis is cut into as many equal parts as there are points, and each part has one."""
        generator, n, columns = random.Random(seed), self.n_tried, {}
        for position, (key, axis) in enumerate(self.grid.items()):
            offset = generator.random()
            shares = [(part + offset) / n for part in (generator.sample(range(n), n) if position else range(n))]
            if isinstance(axis, Span):
                columns[key] = [axis.at(share, is_whole(key)) for share in shares]
            else:
                columns[key] = [axis[int(share * len(axis))] for share in shares]
        points = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
        return list({repr(point): point for point in points}.values())

    @model_validator(mode="after")
    def _can_be_searched(self) -> Self:
        if not self.grid:
            raise Misfit("the grid is empty. Name a parameter and the values to try.")
        if self.n_tried > MOST_CANDIDATES or 10**15 < self.size < math.inf:
            raise Misfit(
                f"it would try {self.n_tried:,} points and the limit is {MOST_CANDIDATES:,}. "
                "Shrink the grid, or try some of them: `tune: {grid: ..., sample: 50}`."
            )
        if self.metric and ":" in self.metric:
            raise Misfit("tuning goes by a built-in metric. Name one, such as ndcg.", "metric")
        if self.metric and not metric_named(self.metric).direction:
            raise Misfit(f"{self.metric} is neither better when high nor when low. Tune by another.", "metric")
        return self
