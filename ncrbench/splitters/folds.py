"""A dataset's folds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ncrbench.common.threads import Memo
from ncrbench.data.dataset import Dataset
from ncrbench.splitters.split import Fold, Split


class PartSizes(NamedTuple):
    train: int
    history: int
    test: int
    rankable: int  # the users who have a relevant test rating


@dataclass(frozen=True, eq=False)
class Folds:
    """Each fold is made when it is asked for. An only fold is kept, as planning, fitting and scoring all ask."""

    dataset: Dataset
    split: Split
    seed: int
    _kept: Memo = field(default_factory=Memo)

    def __len__(self) -> int:
        return self.split.n_folds

    def __getitem__(self, number: int) -> Fold:
        make = partial(self.split.fold, self.dataset, self.seed, number)
        return self._kept.get(number, make) if len(self) == 1 else make()

    def __iter__(self) -> Iterator[Fold]:
        return (self[number] for number in range(len(self)))

    @cached_property
    def largest(self) -> PartSizes:
        """Each part's most ratings. It raises an `InputError` if a fold has nothing to train on or to test."""
        folds = map(self.__getitem__, self.split.doubtful_folds)
        return PartSizes(*np.max(list(map(self._sizes, folds)), axis=0).tolist())

    def _sizes(self, fold: Fold) -> PartSizes:
        n_relevant = np.bincount(fold.test.users[self.dataset.is_relevant(fold.test.values)])
        return PartSizes(len(fold.train), len(fold.history), len(fold.test), int(np.count_nonzero(n_relevant)))

    def undivided(self) -> Fold:
        """Train on everything and test nothing, as `recommend` does."""
        whole, nothing = self.dataset.whole, self.dataset.whole.take(slice(0))
        inner = self.split.inner(self.dataset, self.split.source(self.dataset, self.seed), self.seed)
        return Fold(whole, nothing, nothing, whole, inner)


def model_seed(seed: int, fold: int, repeat: int = 0) -> int:
    """`repeat` counts the fold's seeds. With one seed for all folds, a lucky start would pass for a gain."""
    return int(np.random.SeedSequence([seed, fold]).generate_state(repeat + 1)[repeat])
