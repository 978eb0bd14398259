"""The split that the user made, and gave as files. A dataset's entry chooses it, and not the key `split`."""

import numpy as np

from ncrbench.config.resolved import ResolvedAlgorithm, ResolvedRating
from ncrbench.config.schema import Misfit
from ncrbench.data.dataset import Dataset, GivenFold
from ncrbench.protocols import Protocol
from ncrbench.splitters.split import Fold, Split


class Given(Split):
    keeps_order = True

    kind: str = "given"
    parts: tuple[GivenFold, ...]
    refit: bool = True  # also fit on the validation files, which otherwise are only history

    @property
    def n_folds(self) -> int:
        return len(self.parts)

    @property
    def doubtful_folds(self) -> range:
        return range(self.n_folds)

    @property
    def in_words(self) -> str:
        return "a given split" if self.n_folds == 1 else f"{self.n_folds} given splits"

    def objection(self, protocol: Protocol, rating: ResolvedRating, algorithm: ResolvedAlgorithm) -> Misfit | None:
        has_validation = all(part.validation < part.test for part in self.parts)
        if algorithm.declared.traits.needs_order and algorithm.tuning and not has_validation:
            cause = f"{algorithm.label} learns from the order of items, so it cannot be tuned on a random part of them."
            return Misfit(f"{cause} Give the dataset a `validation_path`, or set `tune: false`.", "algorithms")
        return None

    def fold(self, dataset: Dataset, seed: int, number: int) -> Fold:
        start, middle, test, stop = self.parts[number]
        early, validation, both, tested, whole = (
            dataset.ratings.take(slice(*ends))
            for ends in ((start, middle), (middle, test), (start, test), (test, stop), (start, stop))
        )

        def as_given(share: float) -> Fold:
            return self.checked_fold(early, validation, both, as_given)

        inner = as_given if len(validation) else self.inner(dataset, both, seed)
        if self.refit:
            return self.checked_fold(both, tested, whole, inner)
        # A user whom training lacks stays cold, as most models could not score them.
        history = validation.take(np.isin(validation.users, early.users))
        return self.checked_fold(early, tested, whole, inner, history)
