"""Each rating is tested in turn, by a model that subtracts it from its sums instead of being fitted again."""

import numpy as np

from ncrbench.config.resolved import ResolvedAlgorithm, ResolvedRating
from ncrbench.config.schema import Count, Misfit
from ncrbench.data.ratings import Ratings
from ncrbench.protocols import Protocol
from ncrbench.splitters.split import Rows, Split, first_of_each_user, shuffled

_INSTEAD = "Hold out one rating of each user instead: `split: {kind: holdout, per_user: 1}`."


class AllButOne(Split):
    leaves_out = True

    per_user: Count | None = None

    @property
    def in_words(self) -> str:
        return "all-but-one"

    def objection(self, protocol: Protocol, rating: ResolvedRating, algorithm: ResolvedAlgorithm) -> Misfit | None:
        if protocol.needs_validation:
            return Misfit(f"calibration needs a second fit for each rating left out. {_INSTEAD}", "protocols")
        if rating.declared.make and not protocol.fits_on_all:
            cause = f"under all-but-one, {rating.label} would need a refit for each held-out rating."
            return Misfit(f"{cause} {_INSTEAD} Or use `ratings: [original]`.", "ratings")
        leaving_out = algorithm.declared.leaving_out
        if algorithm.tuning or not leaving_out or not leaving_out.is_possible(algorithm.params):
            return Misfit(
                f"under all-but-one, {algorithm.label} would need a refit for each rating: only untuned "
                f"PersonalizedKNN and user-based Pearson KNNWithMeans do without. {_INSTEAD}",
                "algorithms",
            )
        return None

    def rows(self, source: Ratings, seed: int, number: int) -> Rows:
        rows = shuffled(len(source), seed, number)
        tested = first_of_each_user(source.users[rows], self.per_user or len(source))
        return np.arange(len(source)), np.sort(rows[tested])
