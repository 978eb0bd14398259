"""A dataset's folds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ncrbench.data.dataset import Dataset
from ncrbench.splitters.split import Fold, Split


@dataclass(frozen=True, eq=False)
class Folds:
    """Each fold is made when it is asked for."""

    dataset: Dataset
    split: Split
    seed: int

    def __len__(self) -> int:
        return self.split.n_folds

    def __getitem__(self, number: int) -> Fold:
        return self.split.fold(self.dataset, self.seed, number)

    def __iter__(self) -> Iterator[Fold]:
        return (self[number] for number in range(len(self)))

    @cached_property
    def most_tested(self) -> int:
        """The most test ratings of a fold. It raises an `InputError` if a fold has nothing to train on or to test."""
        return max(len(self[number].test) for number in self.split.doubtful_folds)

    def undivided(self) -> Fold:
        """Train on everything and test nothing, as `recommend` does."""
        whole, nothing = self.dataset.whole, self.dataset.whole.take(slice(0))
        inner = self.split.inner(self.dataset, self.split.source(self.dataset, self.seed), self.seed)
        return Fold(whole, nothing, nothing, whole, inner)


def model_seed(seed: int, fold: int, repeat: int = 0) -> int:
    """`repeat` counts the fold's seeds. With one seed for all folds, a lucky start would pass for a gain."""
    return int(np.random.SeedSequence([seed, fold]).generate_state(repeat + 1)[repeat])
