"""What comes of a trial."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ncrbench.common.arrays import Flags, Ints
from ncrbench.metrics.tallies import Tallies


class Cell(NamedTuple):
    """One line of a table of results, by its labels. It has a trial for each fold."""

    dataset: str
    protocol: str
    rating: str
    algorithm: str


@dataclass(frozen=True)
class Sizes:
    train: int
    test: int
    cold: int  # test ratings whose user or item has no training rating
    test_users: int | None = None
    of_cold_users: int | None = None  # those of `cold` whose user has none, and who therefore gets no list
    history: int = 0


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


@dataclass
class Details:
    """All that a report says of a trial besides its values. None of it names a user."""

    sizes: Sizes
    times: Seconds | None = None
    n_ranked: int | None = None
    search: Search | None = None
    size_curve: SizeCurve | None = None
    counts: dict[str, int] = field(default_factory=dict)  # of what a model had to set right, by its description


@dataclass
class Outcome:
    """What a trial stores for one seed: the model's lists, and of its estimates what suffices for the metrics."""

    users: Ints  # the test users, by the dataset's numbers
    details: Details
    tallies: Tallies = field(default_factory=dict)  # with an entry for each of `users`
    reasons: dict[str, str] = field(default_factory=dict)  # by a metric's title: why it has no value on this fold
    lists: Ints | None = None  # as in `Lists`
    hits: Flags | None = None
    # The errors' tallies again, for each user in each group of items. "user" is group × n_users + user.
    by_item_group: Tallies = field(default_factory=dict)
    item_groups: str = ""  # the digest of that grouping
    predictions: Tallies = field(default_factory=dict)  # the columns to save, if that was asked for
    files_read: list[dict[str, str]] = field(default_factory=list)  # by each plug-in of the trial


@dataclass(frozen=True)
class Truth:
    """What the trials of a fold are scored against. It is stored once for the fold.

    Users have their numbers in the dataset, and items their numbers plus 1, as in `Lists`.
    """

    users: Ints  # who have a test rating, ascending
    activity: Ints  # (n_users,) each user's number of training ratings; or, for a new user, of history
    n_training_users: Ints  # ()
    popularity: Ints  # (n_items + 1,) each item's
    ranked: Ints  # the positions in `users` of those who get a list
    relevant_starts: Ints  # (n_ranked + 1,) where each one's `relevant_items` begin
    relevant_items: Ints
