"""A trial, and what comes of it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ncrbench.tallies import Tallies

ACTIVITY_BOUNDS = (0, 1, 5, 20, 50, 200)
"""Errors are also summed by how many training ratings the user, and the item, has: each group starts here."""


class Trial(NamedTuple):
    dataset: str
    protocol: str
    rating: str
    algorithm: str
    fold: int
    key: str = ""  # a hash of all that decides the result


@dataclass
class Outcome:
    values: dict[str, float | None] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)  # why a value is None
    tallies: Tallies = field(default_factory=dict)  # "user" says whose they are
    details: dict[str, Any] = field(default_factory=dict)  # fold sizes, chosen parameters and the like
    predictions: bytes | None = None  # a Parquet file
    error: str | None = None
