"""Train on the log as it stood at some time, and test on the pairs that are new after it."""

from datetime import UTC, date, datetime
from typing import Any, Literal

import numpy as np

from ncrbench.common.arrays import Floats, Ints, group_starts
from ncrbench.config.resolved import ResolvedAlgorithm, ResolvedRating
from ncrbench.config.schema import Misfit
from ncrbench.data.dataset import Dataset
from ncrbench.data.ratings import Ratings
from ncrbench.data.repeats import Pairs
from ncrbench.protocols import Protocol
from ncrbench.splitters.split import Fold, Sized, Split, share_of


class Temporal(Sized):
    needs_times = True
    sizes = ("share", "per_user", "at")

    at: datetime | None = None
    ties: Literal["test", "train"] = "test"

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        if isinstance(given.get("at"), int | float):  # 2020 or 20200101 would pass for seconds since 1970
            raise Misfit("write a date, such as 2020-01-01.", "at")
        if type(day := given.get("at")) is date:
            given = given | {"at": datetime(day.year, day.month, day.day)}
        return super().spelt_out(given)

    @property
    def in_words(self) -> str:
        if self.at:
            return f"a temporal split at {self.at.isoformat(' ').removesuffix(' 00:00:00')}"
        size = f"each user's last {self.per_user}" if self.per_user else f"the latest {100 * (self.share or 0):g}%"
        return f"a temporal split of {size}"

    def objection(self, protocol: Protocol, rating: ResolvedRating, algorithm: ResolvedAlgorithm) -> Misfit | None:
        if rating.declared.make and protocol.fits_on_all:
            cause = f"the paper protocol would fit {rating.label} on the future."
            return Misfit(f"{cause} Use `protocols: [held-out]`.", "ratings")
        return None

    def source(self, dataset: Dataset) -> Ratings:
        return dataset.events

    def validation(self, share: float) -> Split:
        return self if self.per_user else Temporal(kind=self.kind, share=share)

    def _cuts(self, users: Ints, times: Floats, n_users: int) -> Floats:
        """For each user, the time from which new pairs are tested. `users` and `times` have an entry for each pair."""
        if self.at:
            return np.full(n_users, self.at.replace(tzinfo=self.at.tzinfo or UTC).timestamp())
        if self.per_user:
            return _start_of_last(users, times, n_users, self.per_user, self.ties == "test")
        last_trained = np.sort(times)[max(len(times) - share_of(len(times), self.share) - 1, 0)]
        return np.full(n_users, times[times > last_trained].min(initial=times.max()))

    def divide(self, dataset: Dataset, source: Ratings, seed: int, number: int) -> Fold:
        times = first_times = source.times
        assert times is not None and first_times is not None
        firsts: Ints | slice = slice(None)
        if dataset.repeats:
            pairs = Pairs(source)
            firsts = pairs.last_by(-times)
            first_times = times[firsts][pairs.of_row]
        cuts = self._cuts(source.users[firsts], times[firsts], source.n_users)[source.users]
        past, new = source.take(times < cuts), source.take(first_times >= cuts)
        train, test = (dataset.merged(part) if len(part) else part for part in (past, new))
        return self.checked_fold(train, test, dataset.whole, self.inner(dataset, past, seed))


def _start_of_last(users: Ints, times: Floats, n_users: int, count: int, tests_ties: bool) -> Floats:
    """When each user's last `count` pairs begin; never, for a user with no more than that."""
    in_order, starts = times[np.lexsort((times, users))], group_starts(users, 0)
    first, boundary = starts[:-1][users], (starts[1:] - count)[users]
    has_enough = boundary > first
    boundary = np.where(has_enough, boundary, first)
    if tests_ties:  # but the user's earliest pairs are always trained on
        tested = has_enough & (times >= in_order[boundary]) & (times > in_order[first])
    else:
        tested = has_enough & (times > in_order[boundary - 1])
    cuts = np.full(n_users, np.inf)
    np.minimum.at(cuts, users[tested], times[tested])
    return cuts


SPLITS = {"temporal": Temporal}
