"""A trial, and what comes of it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ncrbench.common.arrays import Ints
from ncrbench.metrics.lists import JudgedLists
from ncrbench.metrics.tallies import Tallies

ACTIVITY_BOUNDS = (0, 1, 5, 20, 50, 200)
"""Errors are also summed by how many training ratings the user, and the item, has: each group starts here."""


class Cell(NamedTuple):
    dataset: str
    protocol: str
    rating: str
    algorithm: str


class Trial(NamedTuple):
    cell: Cell
    fold: int
    key: str  # a hash of all that decides the result; trials that must agree share one


@dataclass(frozen=True)
class Sizes:
    train: int
    test: int
    cold: int  # test ratings whose user or item has no training rating
    test_users: int | None = None


@dataclass(frozen=True)
class Search:
    """What tuning found. `values` has each candidate's on the validation ratings, or None if it failed."""

    metric: str
    chosen: dict[str, Any]
    value: float
    n_failed: int
    at_edge: list[str]  # parameters for which a wider grid might do better
    values: list[float | None] = field(default_factory=list)


@dataclass(frozen=True)
class SizeCurve:
    """A metric at each neighbourhood size, if everyone had that size."""

    sizes: list[float]
    errors: list[float]
    metric: str
    on: str  # the validation ratings, or the test ratings


@dataclass(frozen=True)
class Seconds:
    """Without compiling. A fit that several trials share is divided among its variants."""

    fit: float  # and estimate the test ratings
    tuning: float = 0.0
    ranking: float = 0.0


@dataclass(frozen=True)
class GroupErrors:
    """For each group of `ACTIVITY_BOUNDS`."""

    counts: list[float]
    squared: list[float]


@dataclass
class Details:
    """All that a report says of a trial besides its values. None of it names a user."""

    sizes: Sizes
    times: Seconds | None = None
    n_ranked: int | None = None
    search: Search | None = None
    size_curve: SizeCurve | None = None
    by_activity: dict[str, GroupErrors] = field(default_factory=dict)  # for "user" and "item"
    counts: dict[str, int] = field(default_factory=dict)  # of what a model had to set right, by its description


@dataclass
class Outcome:
    users: Ints  # the test users, by the dataset's numbers
    details: Details
    values: dict[str, float | None] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)  # why a value is None
    tallies: Tallies = field(default_factory=dict)  # with an entry for each of `users`
    lists: JudgedLists | None = None  # kept, so that another list metric needs no new fit
    predictions: bytes | None = None  # a Parquet file
    predictions_crc: int | None = None  # of that file, once it is stored
