"""How an algorithm is declared. Every other layer asks the declaration, and none compares a name."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from ncrbench.common.arrays import Ints
from ncrbench.common.isolation import Isolation
from ncrbench.config.schema import Keywords, Parameters
from ncrbench.config.tuning import SearchSpace
from ncrbench.data.ratings import Scale
from ncrbench.metrics.metric import Output

EVERYTHING = frozenset(Output)
RANKING = frozenset({Output.ORDER, Output.LISTS})
LISTED_AT_ONCE = 1 << 20  # places in lists, for each variant of a model


class AlgorithmParameters(Parameters):
    """The base of an algorithm's parameters. It answers the questions whose answer depends on their values."""

    @property
    def uses_ratings(self) -> bool:
        """If not, no rating method can change the model, and one fit serves them all."""
        return True

    @property
    def is_seeded(self) -> bool:
        """Whether the model draws random numbers from a seed that the study gives it."""
        return "random_state" in type(self).model_fields and self.keywords().get("random_state") is None

    @property
    def needs_times(self) -> bool:
        return False

    @property
    def positives(self) -> str:
        """What a ranker counts as a positive, in words."""
        return ""


class PluginParameters(Keywords, AlgorithmParameters):
    @property
    def is_seeded(self) -> bool:
        """Only a fit can show that it is not."""
        return self.keywords().get("random_state") is None


class WithoutRatings(AlgorithmParameters):
    """For a model that has no parameters, and that no rating method can change."""

    @property
    def uses_ratings(self) -> bool:
        return False


class Role(StrEnum):
    CONTENDER = "contender"  # ranked and tested
    REFERENCE = "reference"  # what a model should beat
    CHANCE = "chance"  # what a model must beat, for a gain over it to mean anything
    DIAGNOSTIC = "diagnostic"  # sees test ratings on purpose


class Shape(NamedTuple):
    users: int
    items: int
    ratings: int
    scale: Scale
    counts: Callable[[], tuple[Ints, Ints]]  # each user's number of ratings, and each item's


class Need(NamedTuple):
    """The memory that a fit takes, beyond its ratings and its answers. The contract tests measure it."""

    bytes: float
    instead: str = ""  # what to use if that is too much
    own: float = 0.0  # more bytes, which the variants of one fit do not share
    of_thread: float = 0.0  # and those of each thread that works on it
    of_place: float = 0.0  # and those of each place in a variant's lists, if they are not made in batches


Memory = Callable[[Any, Shape], Need]


def little_memory(params: Any, shape: Shape) -> Need:
    return Need(100 * (shape.users + shape.items))


class Traits(NamedTuple):
    takes_interactions: bool = False  # it can learn from a log without ratings
    has_neighbours: bool = False  # so that `use: similarity` applies
    has_settings: bool = False  # that it chooses for each user
    scores_rows: bool = False  # all items for a user at once, so that ranking every user costs little
    reads_history: bool = False  # it scores from `Fitting.known`, and so can serve users that it was not trained on
    needs_order: bool = False  # of each user's items
    has_seeds: bool = False  # though no `random_state`
    reads_times: bool = False  # if there are any


class Sharing(NamedTuple):
    """Parameters that have the same `key` are variants of one fit, even across algorithms that have the same `fit`."""

    key: Callable[[Any], Hashable]
    only_in_tuning: bool = False


class Screening(NamedTuple):
    """One rough fit of several candidates, for their errors. Tuning then fits only the best ones exactly."""

    fit: Callable[[Any], Any]
    key: Callable[[Any], Hashable]  # the candidates of one fit have the same one
    size: Callable[[Any], int]  # each takes as much work and memory as the largest
    room: Callable[[Any], int]  # for how many candidates, given the largest

    def has_room(self, group: list[Any], smaller: Any) -> bool:
        return len(group) < self.room(group[0]) and 2 * self.size(smaller) >= self.size(group[0])


class LeavingOut(NamedTuple):
    """How it estimates a training rating as if that were absent, which the all-but-one split needs."""

    fit: Callable[[Any], Any]
    is_possible: Callable[[Any], bool] = lambda params: True


class Stock(NamedTuple):
    """Surprise's own class, for `--engine surprise`."""

    name: str
    memory: Memory
    truncates: bool = False  # it cuts the fraction off a rating


@dataclass(frozen=True)
class Algorithm:
    params: type[AlgorithmParameters]
    fit: Callable[[Any], Any]  # from a `Fitting` to a `Model`
    memory: Memory = little_memory
    gives: frozenset[Output] = EVERYTHING
    role: Role = Role.CONTENDER
    traits: Traits = field(default_factory=Traits)
    search: SearchSpace = field(default_factory=SearchSpace)
    citation: str = ""

    # What only some algorithms have.
    sharing: Sharing | None = None
    screening: Screening | None = None
    leaving_out: LeavingOut | None = None
    isolation: Isolation | None = None
    stock: Stock | None = None
    diagnostics: dict[str, "Algorithm"] = field(default_factory=dict)
    file_digest: Callable[[str, int], str] | None = None  # for a dataset and a fold, if another tool trained it

    @property
    def gives_ratings(self) -> bool:
        return Output.RATINGS in self.gives

    @property
    def is_reference(self) -> bool:
        return self.role in (Role.REFERENCE, Role.CHANCE)

    @property
    def is_trained_here(self) -> bool:
        return self.file_digest is None

    @property
    def package(self) -> str:
        return self.isolation.package if self.isolation else ""
