"""What a fit is given, and what every model offers. Users and items go by their training numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints, stable_order
from ncrbench.common.threads import Work, in_threads
from ncrbench.data.dataset import Dataset
from ncrbench.data.ratings import Ratings
from ncrbench.models.algorithm import LISTED_AT_ONCE
from ncrbench.models.top_lists import Block, ListRequest, TopLists, best_of_blocks, in_batches, in_whole_vectors
from ncrbench.models.trainset import Trainset
from ncrbench.native.simd import LANES
from ncrbench.splitters.folds import Folds
from ncrbench.trials import SizeCurve


@dataclass(frozen=True)
class Fitting:
    """All that a model is given when it is fitted."""

    train: Trainset
    variants: list[Any]  # parameters of the class that the algorithm declares; several only if it declares `sharing`
    default_seed: int = 0
    work: Work = field(default_factory=Work)
    leave_out: bool = False  # every pair asked for will be a training rating, to be estimated without itself
    generator: Any = None  # a RandomState to draw from, in place of a seeded one
    with_history: Trainset | None = None  # see `known`
    folds: Folds | None = None  # None in Surprise's own hands
    fold: int | None = None
    repeat: int = 0  # which of the fold's seeds this is
    test: Ratings | None = None  # for a diagnostic alone

    @property
    def params(self) -> Any:
        return self.variants[0]

    @property
    def threads(self) -> int:
        """How many it may use now. No result may depend on this."""
        return self.work.threads

    @property
    def known(self) -> Trainset:
        """All that may be read when scoring: `train` followed by the fold's history, which must not be fitted on.

        Users and items keep their training numbers. Those that only the history has come after them. Such a user may be
        asked about, and such an item is never listed.
        """
        return self.with_history or self.train

    @property
    def dataset(self) -> Dataset | None:
        return self.folds.dataset if self.folds else None

    @property
    def seed(self) -> int:
        given = getattr(self.params, "random_state", None)
        return given if isinstance(given, int) else self.default_seed

    def random(self) -> Any:
        return self.generator or np.random.RandomState(self.seed)


class Pairs(NamedTuple):
    users: Ints  # -1 for an unknown one
    items: Ints
    rows: Ratings | None = None  # the same pairs under the dataset's numbers, without their ratings

    @property
    def known(self) -> Flags:
        return (self.users >= 0) & (self.items >= 0)


@dataclass(frozen=True)
class Prediction:
    scores: Floats  # unclipped
    fallback: Flags
    n_neighbours: Ints | None = None
    settings: dict[str, Floats] = field(default_factory=dict)  # what was chosen for each pair
    size_curve: SizeCurve | None = None


class Model:
    """One fit, which answers for each of its variants in turn.

    It must define `predict`. The other methods follow from that, and are there to be done faster.
    """

    n_items: int
    n_variants: int = 1
    threads: int = 1
    block_scores: int = 1 << 17  # few enough to stay in the processor's cache

    def predict(self, pairs: Pairs) -> list[Prediction]:
        raise NotImplementedError

    def score_users(self, users: Ints) -> list[Floats]:
        """Every training item's score (n_users, n_items) for some known users. Columns past the last are padding."""
        pairs = Pairs(np.repeat(users, self.n_items), np.tile(np.arange(self.n_items), len(users)))
        return [prediction.scores.reshape(len(users), -1) for prediction in self.predict(pairs)]

    def user_blocks(self, users: Ints) -> Iterator[tuple[int, Ints]]:
        step = max(self.block_scores // self.n_items, 8)
        return ((first, users[first : first + step]) for first in range(0, len(users), step))

    def score_all(self, users: Ints) -> Iterator[Block]:
        """Only the scores of items that a user has not rated need be right."""
        return in_threads(lambda some: Block(self.score_users(some[1]), some[0]), self.user_blocks(users), self.threads)

    def list_batch(self, request: ListRequest) -> list[TopLists | None]:
        """As `top_lists`, for so few users that all their candidates fit in memory."""
        return best_of_blocks(self.score_all(request.users), self.n_variants, request)

    def top_lists(self, request: ListRequest) -> list[TopLists | None]:
        """None for a variant with a score that is not finite."""
        return in_batches(self.list_batch, request, max(LISTED_AT_ONCE // request.length, 1), threads=1)

    def used_its_seed(self) -> bool:
        """A model that may be seeded can find, once it has answered, that it drew no random number."""
        return True

    def counts(self) -> dict[str, int]:
        """What it had to set right while it answered, by description."""
        return {}


class RowModel(Model):
    """One that scores a user's whole row at once, so that it must define `score_users` instead."""

    unknown = 0.0  # the score of a pair with an unknown user or item

    def score_users(self, users: Ints) -> list[Floats]:
        raise NotImplementedError

    def predict(self, pairs: Pairs) -> list[Prediction]:
        known = np.flatnonzero(pairs.known)
        known = known[stable_order(pairs.users[known])]
        users, places = np.unique(pairs.users[known], return_inverse=True)
        scores = np.full((self.n_variants, len(pairs.users)), self.unknown)
        for first, some in self.user_blocks(users):
            span = slice(*np.searchsorted(places, [first, first + len(some)]))
            for variant, rows in enumerate(self.score_users(some)):
                scores[variant, known[span]] = rows[places[span] - first, pairs.items[known[span]]]
        return [Prediction(one, ~pairs.known) for one in scores]


class LaneModel(RowModel):
    """One that scores `LANES` users side by side, so that it must define `score_lanes` instead."""

    def score_lanes(self, users: Ints) -> Iterator[Floats]:
        """Each variant's scores (n_items, LANES) for up to `LANES` users. One may overwrite the one before."""
        raise NotImplementedError

    def user_blocks(self, users: Ints) -> Iterator[tuple[int, Ints]]:
        return ((first, users[first : first + LANES].astype(np.int64)) for first in range(0, len(users), LANES))

    def score_users(self, users: Ints) -> list[Floats]:
        blocks = ([one.T[: len(some)].copy() for one in self.score_lanes(some)] for _, some in self.user_blocks(users))
        return [np.concatenate(of_variant) for of_variant in zip(*blocks, strict=True)]

    def list_batch(self, request: ListRequest) -> list[TopLists | None]:
        blocks = self.user_blocks(request.users)
        scored = (Block(self.score_lanes(some), first, by_item=True) for first, some in blocks)
        return best_of_blocks(scored, self.n_variants, request)

    def top_lists(self, request: ListRequest) -> list[TopLists | None]:
        """Each thread scores some of the users, and picks their best items while the scores are in its cache."""
        size = min(len(request.users), LISTED_AT_ONCE // request.length)
        return in_batches(self.list_batch, request, in_whole_vectors(size // self.threads + 1), self.threads)


def or_zero(values: Floats, numbers: Ints) -> Floats:
    """Look values up, with 0 for an unknown user or item."""
    return np.where(numbers >= 0, values[numbers], 0.0)
