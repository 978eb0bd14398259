"""The results of significance tests. A run's record keeps them, as those over users need private files."""

from dataclasses import dataclass, field
from enum import StrEnum

from ncrbench.trials import Cell


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    INCONCLUSIVE = "inconclusive"
    NOT_TESTED = "not tested"


@dataclass(frozen=True)
class Result:
    """None of its figures is NaN: where a test cannot be run, the note says why."""

    n: int
    statistic: float | None = None
    estimate: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p: float | None = None
    note: str = ""
    largest: float | None = None  # the size of a difference that two one-sided tests rule out
    mean_ranks: dict[str, float] = field(default_factory=dict)  # of Friedman's test; 1 is best


@dataclass(frozen=True)
class Comparison:
    """A row of `stats.csv`: `a` against `b`, where a difference is a − b."""

    protocol: str
    metric: str
    factor: str
    scope: str
    test: str
    a: str
    b: str
    result: Result
    p_holm: float | None = None
    cells: tuple[Cell, Cell] | None = None  # of a and b, in a test of their difference
    verdict: Verdict | None = None
    equal_within: float | None = None  # in percent of b, where the verdict is inconclusive
    group: str = ""  # if the factor is `users` or `items`
