"""How a metric is declared."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

LONGEST_LIST = 1000


class Output(StrEnum):
    """What a model can give, and a metric can need."""

    RATINGS = "ratings"  # an estimate of each test rating
    FALLBACKS = "fallbacks"  # and whether it had nothing to go on
    ORDER = "order"  # a score of each test pair, by which to rank a user's own test items
    LISTS = "lists"  # each user's best unrated items


@dataclass(frozen=True)
class Kind:
    """Metrics that answer one question."""

    name: str
    needs: Output
    leads: bool = False  # the findings speak of a study's first metric of this kind
    has_units: bool = False  # those of the ratings, so that datasets cannot be pooled
    ranks_items: bool = False  # it depends on a list's length, and on what is relevant


ERROR = Kind("error", Output.RATINGS, leads=True, has_units=True)
ORDER = Kind("order", Output.RATINGS, leads=True)
COVERAGE = Kind("coverage", Output.FALLBACKS)
OWN_ITEMS = Kind("own items", Output.ORDER, ranks_items=True)
LIST = Kind("list", Output.LISTS, leads=True, ranks_items=True)


@dataclass(frozen=True)
class Metric:
    """`compute` gets the `Lists` if the metric needs lists, and else the `Estimates`; and then `length`.

    It returns each user's numerator and denominator, which are stored under the names in `parts`. A metric
    with no `parts` returns the fold's value itself. Either may raise `Undefined`.
    """

    title: str
    kind: Kind
    direction: int  # 1 if higher is better, -1 if lower is, 0 if it only describes
    compute: Callable[[Any, int], Any]
    parts: tuple[str, str] | None = None
    root: bool = False  # the value is the square root of the ratio
    in_points: bool = False  # a share, whose changes are given in points
    length: int = 10
    no_claims: str = ""  # why it cannot test a paper's claim
    name: str = ""  # as the study has it, such as ndcg@20
    plugin: str = ""  # for a user's metric, how the config names it. Such a one is computed after all fits

    @property
    def needs_lists(self) -> bool:
        return self.kind.needs is Output.LISTS

    def of_length(self, name: str) -> "Metric":
        """Under a name such as `ndcg` or `ndcg@20`."""
        stem, at, digits = name.partition("@")
        if not self.kind.ranks_items:
            if at:
                raise ValueError(f"{stem} has no list length. Write it without '@{digits}'.")
            return replace(self, name=name)
        if at and not (digits.isdecimal() and 1 <= int(digits) <= LONGEST_LIST):
            raise ValueError(f"the length in {name!r} must be a whole number from 1 to {LONGEST_LIST}.")
        length = int(digits) if at else self.length
        parts = self.parts and (f"{self.parts[0]}@{length}", self.parts[1])
        return replace(self, name=name, title=f"{self.title}@{length}", length=length, parts=parts)


def need_pairs(metrics: Iterable[Metric]) -> bool:
    """Whether any of these needs a score for each test pair."""
    return not all(metric.needs_lists for metric in metrics)


def list_length(metrics: Iterable[Metric]) -> int:
    """How many items the lists must have for these metrics; 0 if none needs lists."""
    return max((metric.length for metric in metrics if metric.needs_lists), default=0)
