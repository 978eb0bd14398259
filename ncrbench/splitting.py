"""The training rows of each fold, for the checks on imported predictions."""

import numpy as np

from ncrbench.common.arrays import Ints
from ncrbench.data.dataset import Dataset
from ncrbench.splitters.folds import Folds
from ncrbench.splitters.split import Split


def count_folds(dataset: Dataset, split: Split) -> int:
    return len(Folds.of(dataset, split, 0))


def dataset_rows(dataset: Dataset, split: Split, seed: int, number: int) -> list[Ints]:
    fold, keys = Folds.of(dataset, split, seed)[number], dataset.ratings.pair_keys()
    return [np.flatnonzero(np.isin(keys, part.pair_keys())) for part in (fold.train, fold.test)]
