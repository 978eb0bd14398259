"""A dataset: ratings with all that is known about them."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ncrbench.common import portable
from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.data.ratings import Profile, Ratings, Scale, release_times
from ncrbench.data.repeats import Repeats, merge


class Note(NamedTuple):
    """How the data was read. The `example` names ids, so it is for the terminal and never for a file."""

    text: str
    example: str = ""

    def __str__(self) -> str:
        return f"{self.text}: {self.example}" if self.example else self.text


@dataclass(frozen=True)
class Credit:
    title: str
    licence: str
    citation: str


@dataclass(frozen=True)
class Population:
    """What a sample was drawn from."""

    name: str
    profile: Profile


def usual_threshold(scale: Scale) -> float:
    """Three quarters up the scale, a rating makes an item relevant."""
    return scale[0] + 0.75 * (scale[1] - scale[0])


def reaches(values: Floats, threshold: float, scale: Scale) -> Flags:
    return values >= threshold - 1e-12 * (scale[1] - scale[0])  # the usual one is computed, and rounded


class GivenFold(NamedTuple):
    """Where a fold's files lie among the rows, in this order. The validation rows are training data too."""

    start: int
    validation: int
    test: int
    stop: int


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    ratings: Ratings
    scale: Scale
    relevant: float = -np.inf  # the least rating that makes an item relevant
    given: tuple[GivenFold, ...] = ()
    are_interactions: bool = False  # every value is 1, and says only that the user took the item
    is_logarithm: bool = False  # the values are ln(1 + the user's own)
    titles: dict[str, str] = field(default_factory=dict)
    years: dict[str, int] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    credit: Credit | None = None
    sample_of: Population | None = None
    raw_ids: tuple[dict[str, Any], dict[str, Any]] | None = None  # from our text to a Surprise dataset's own ids
    is_dated: bool = False  # the data has times, whether or not they were read
    repeats: Repeats | None = None

    @property
    def events(self) -> Ratings:
        """Every row of the log, in the file's order. Only `merged` makes ratings of them."""
        return self.repeats.events if self.repeats else self.ratings

    def merged(self, events: Ratings) -> Ratings:
        """Some of `events` as one row a pair, merged as the whole was. Users and items keep their numbers."""
        if not self.repeats or not len(events):
            return events
        ratings, _ = merge(events, self.repeats.rule)
        if self.are_interactions:
            return replace(ratings, values=np.ones(len(ratings)))
        values = portable.log1p(ratings.values) if self.is_logarithm else ratings.values
        # Some parts leave the scale: a sum with negative rows, or a replaced rating where no times were read.
        return replace(ratings, values=np.clip(values, *self.scale))

    def keeping(self, part: Ratings) -> "Dataset":
        """Only the users and items of `part`, numbered anew. It must hold all the ratings among them."""
        ratings, user_numbers, item_numbers = part.with_new_numbers()
        if not self.repeats:
            return replace(self, ratings=ratings)
        users, items = user_numbers[self.events.users], item_numbers[self.events.items]
        events = replace(self.events, users=users, items=items, user_ids=ratings.user_ids, item_ids=ratings.item_ids)
        if len(ratings) < len(self.ratings):
            events = events.take((users >= 0) & (items >= 0))
        repeats = self.repeats._replace(events=events) if len(events) > len(ratings) else None
        return replace(self, ratings=ratings, repeats=repeats)

    def without_times(self) -> "Dataset":
        repeats = self.repeats and self.repeats._replace(events=replace(self.events, times=None))
        return replace(self, ratings=replace(self.ratings, times=None), repeats=repeats)

    @property
    def whole(self) -> Ratings:
        """Each pair once. Several given folds divide the same ratings, so the first stands for all."""
        return self.ratings.take(slice(self.given[0].stop)) if len(self.given) > 1 else self.ratings

    @cached_property
    def counts(self) -> tuple[Ints, Ints]:
        """Each user's number of ratings, and each item's."""
        return np.bincount(self.whole.users), np.bincount(self.whole.items)

    def as_given(self, values: Floats) -> Floats:
        """In the units of the user's file. Twelve figures undo the logarithm's rounding."""
        if not self.is_logarithm:
            return values
        given = portable.expm1(values)
        unit = 10.0 ** (11 - np.floor(np.log10(np.maximum(given, 1e-9))))
        return np.rint(given * unit) / unit

    def is_relevant(self, values: Floats) -> Flags:
        return reaches(values, self.relevant, self.scale)

    @cached_property
    def releases(self) -> Floats:
        return release_times(self.ratings.item_ids, self.years)

    @cached_property
    def digest(self) -> str:
        """A hash of all here that can change a result, but for the times, which only some studies read."""
        ratings = self.ratings
        ids = ("\0".join(ids).encode() + b"\1" for ids in (ratings.user_ids, ratings.item_ids))
        cuts: Any = tuple(map(tuple, self.given)) or None
        if len(self.given) == 1 and self.given[0].validation == self.given[0].test:
            cuts = self.given[0].test  # as stored runs have it, which `report` joins by this hash
        facts = repr((self.scale, self.relevant, cuts)) + (repr(self.raw_ids) if self.raw_ids else "")
        return _hashed(facts.encode(), ratings.users, ratings.items, ratings.values, *ids)

    @cached_property
    def times_digest(self) -> str | None:
        """A hash of what a cut in time sees: the times, and the rows that were merged."""
        if self.ratings.times is None:
            return None
        events = self.events
        log = (self.repeats.rule.encode(), events.users, events.items, events.values) if self.repeats else ()
        return _hashed(events.times, self.releases, *log)


def _hashed(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else np.ascontiguousarray(part).data)
    return digest.hexdigest()
