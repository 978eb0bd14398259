"""A dataset's folds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ncrbench.data.dataset import Dataset
from ncrbench.splitters.given import Given
from ncrbench.splitters.split import Fold, Split


@dataclass(frozen=True, eq=False)
class Folds:
    """Each fold is made when it is asked for."""

    dataset: Dataset
    split: Split
    seed: int

    @classmethod
    def of(cls, dataset: Dataset, split: Split, seed: int) -> "Folds":
        """`split` is the study's. A dataset that came divided keeps its own."""
        return cls(dataset, Given(parts=dataset.given) if dataset.given else split, seed)

    def __len__(self) -> int:
        return self.split.n_folds

    def __getitem__(self, number: int) -> Fold:
        return self.split.fold(self.dataset, self.seed, number)

    def __iter__(self) -> Iterator[Fold]:
        return (self[number] for number in range(len(self)))

    def undivided(self) -> Fold:
        """Train on everything and test nothing, as `recommend` does."""
        whole, nothing = self.dataset.whole, self.dataset.whole.take(slice(0))
        inner = self.split.inner(self.dataset, self.split.source(self.dataset), self.seed)
        return Fold(whole, nothing, nothing, whole, inner)


def model_seed(seed: int, fold: int) -> int:
    """With one seed for all folds, a lucky start would repeat, and pass for a better method."""
    return int(np.random.SeedSequence([seed, fold]).generate_state(1)[0])
