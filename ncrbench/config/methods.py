"""The entries under `algorithms` and `ratings`."""

import math
import random
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, model_validator

from ncrbench.common.wording import unknown
from ncrbench.config import parameters
from ncrbench.config.metrics import metric_named
from ncrbench.config.section import Count, Label, Misfit, Section, Several, Share

MOST_CANDIDATES = 1000
LIST_ROWS = ("most-popular", "random")
REFERENCE_ROWS = ("null-model", *LIST_ROWS)
Diagnostic = Literal["best-on-test", "similarities-once", "look-ahead"]


def _known_metric(name: str) -> str:
    name = name.strip().lower()
    metric_named(name)
    return name


MetricName = Annotated[str, AfterValidator(_known_metric)]


def _axes(grid: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, values in grid.items():
        if isinstance(values, dict):
            yield from _axes(values, f"{prefix}{key}.")
        elif isinstance(values, list) and values:
            yield f"{prefix}{key}", values
        else:
            raise Misfit(f"give {prefix}{key} a list of values to try, such as [{values or '10, 20'}].", key)


def overridden(params: dict[str, Any], choice: dict[str, Any]) -> dict[str, Any]:
    """Apply a choice, whose keys may be dotted as in `sim_options.name`, to a copy of the parameters."""
    params = dict(params)
    for key, value in choice.items():
        outer, _, inner = key.partition(".")
        if inner and not isinstance(params.setdefault(outer, {}), dict):
            raise Misfit(f"{outer} has no parts, such as {inner}. Give it a list of values.", "tune")
        params[outer] = overridden(params[outer], {inner: value}) if inner else value
    return params


class Tuning(Section):
    grid: Annotated[dict[str, Any], AfterValidator(lambda grid: dict(_axes(grid)))]
    sample: Count | None = None
    metric: MetricName = "rmse"
    validation: Share = 0.1

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        return {"grid": given} if isinstance(given, dict) and "grid" not in given else given

    @property
    def size(self) -> int:
        return math.prod(map(len, self.grid.values()))

    def choices(self, seed: int) -> list[dict[str, Any]]:
        """The points of the grid to try, in the grid's order."""
        count = min(self.size, self.sample or self.size)
        points = []
        for number in sorted(random.Random(seed).sample(range(self.size), count)):
            point = {}
            for key, values in reversed(self.grid.items()):
                number, position = divmod(number, len(values))
                point[key] = values[position]
            points.append(dict(reversed(point.items())))
        return points

    @model_validator(mode="after")
    def _can_be_searched(self) -> Self:
        if not self.grid:
            raise Misfit("the grid is empty. Name a parameter and the values to try.")
        if min(self.size, self.sample or self.size) > MOST_CANDIDATES or self.size > 10**15:
            raise Misfit(
                f"the grid has {self.size:,} points and the limit is {MOST_CANDIDATES:,}. "
                "Shrink it, or try some of them: `tune: {grid: ..., sample: 50}`."
            )
        if not metric_named(self.metric).direction:
            raise Misfit(f"{self.metric} is neither better when high nor when low. Tune by another.", "metric")
        return self


class Method(Section):
    """A named algorithm or rating method: built in, or a plug-in written as `file.py:Class`."""

    kind: ClassVar[str]
    catalogue: ClassVar[dict[str, type[Section]]]
    name: str
    label: Label
    params: dict[str, Any] = {}

    @property
    def is_plugin(self) -> bool:
        return ":" in self.name

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        given = {"name": given} if isinstance(given, str) else given
        if not isinstance(given, dict) or not isinstance(given.get("name"), str):
            return given
        name, params = given["name"], given.get("params") or {}
        filled = {"label": name.rpartition(":")[2]} | given
        if ":" in name:
            return filled
        name = name.replace("SVD++", "SVDpp")
        if name not in cls.catalogue:
            raise Misfit(unknown(cls.kind, name, cls.catalogue) + " Or give `file.py:Class`.", "name")
        for key in given:
            if key in cls.catalogue[name].model_fields:
                raise Misfit(f"{key} is a parameter of {name}. Write `params: {{{key}: ...}}`.", key)
        return filled | {"name": name, "params": cls.catalogue[name].checked(params, "params")}


class RatingSpec(Method):
    kind = "rating method"
    catalogue = parameters.RATING_METHODS
    use: Literal["target", "similarity"] = "target"

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        if isinstance(given, dict):
            if isinstance(given.get("params"), dict) and "use" in given["params"]:
                params = dict(given["params"])
                given = given | {"use": params.pop("use"), "params": params}
            if given.get("use") == "similarity":
                given = {"label": f"{str(given.get('name')).rpartition(':')[2]}-similarity"} | given
        return super().spelt_out(given)

    @property
    def is_fitted(self) -> bool:
        return self.name not in ("original", "raw")

    @model_validator(mode="after")
    def _changes_the_similarities(self) -> Self:
        if self.use == "similarity" and not self.is_fitted:
            raise Misfit(f"{self.name} gives the similarities already. Remove `use`.", "use")
        return self


class AlgorithmSpec(Method):
    kind = "algorithm"
    catalogue = parameters.ALGORITHMS
    tune: Tuning | None = None
    diagnostics: Several[Diagnostic] = []

    @property
    def has_neighbours(self) -> bool:
        return self.name in (*parameters.KNNS, "PersonalizedKNN")

    def with_choice(self, choice: dict[str, Any]) -> dict[str, Any]:
        """The checked parameters at one point of the tuning grid."""
        params = overridden(self.params, choice)
        return params if self.is_plugin else self.catalogue[self.name].checked(params, "tune")

    def candidates(self, seed: int) -> list[dict[str, Any]]:
        """Every set of parameters that a fold may end up with."""
        return [self.with_choice(choice) for choice in self.tune.choices(seed)] if self.tune else [self.params]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.label in REFERENCE_ROWS:
            raise Misfit(f"{self.label!r} is the name of a reference row. Choose another label.", "label")
        if self.diagnostics and self.name != "PersonalizedKNN":
            raise Misfit("only PersonalizedKNN has diagnostics. Remove them.", "diagnostics")
        if self.diagnostics and self.tune:
            raise Misfit("diagnostics cannot be tuned. Give them an entry of their own.", "diagnostics")
        return self
