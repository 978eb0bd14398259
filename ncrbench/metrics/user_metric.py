"""The base of a user's own metric, and how the rest of ncrbench sees one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ncrbench.metrics.metric import LIST, Kind, Metric, Output

if TYPE_CHECKING:
    from pandas import DataFrame

_OF_ESTIMATES = Kind("estimates", Output.RATINGS, leads=True)


class UserMetric:
    """A metric that has a value for each user. A fold's value is their mean. Define one of these two methods:

    - `of_list(self, user, items, relevant)` gets a user's id, their list, and the set of their relevant test items;
    - `of_estimates(self, user, truth, estimates)` gets two arrays, with an entry for each of the user's test ratings.

    Either returns a number, or None to leave the user out.
    """

    higher_is_better: bool | None = True  # None for a metric that only describes, and is not tested

    def fit(self, train: "DataFrame") -> None:
        """Called for each fold, with its training data as `user`, `item` and `rating`."""


@dataclass(frozen=True)
class UserMetricFacts:
    """All that a report needs of a user's metric."""

    plugin: str
    direction: int
    of_lists: bool

    def as_metric(self, name: str) -> Metric:
        stem, kind = name.partition("@")[0], LIST if self.of_lists else _OF_ESTIMATES
        parts = f"plug-in {stem}", f"plug-in {name} users"
        return Metric(stem, kind, self.direction, _stored_only, parts, plugin=self.plugin).of_length(name)


def _stored_only(evidence: object, length: int) -> None:
    raise AssertionError("a user's metric is computed by a run, which stores its tallies")
