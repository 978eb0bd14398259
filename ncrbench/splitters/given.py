"""The split that the user made, and gave as files. A dataset's entry chooses it, and not the key `split`."""

from ncrbench.data.dataset import Dataset, GivenFold
from ncrbench.data.ratings import Ratings
from ncrbench.splitters.split import Fold, Split


class Given(Split):
    kind: str = "given"
    parts: tuple[GivenFold, ...]

    @property
    def n_folds(self) -> int:
        return len(self.parts)

    @property
    def in_words(self) -> str:
        return "a given split" if self.n_folds == 1 else f"{self.n_folds} given splits"

    def fold(self, dataset: Dataset, seed: int, number: int) -> Fold:
        start, validation, test, stop = self.parts[number]

        def rows(start: int, stop: int) -> Ratings:
            return dataset.ratings.take(slice(start, stop))

        def as_given(share: float) -> Fold:
            return self.checked_fold(rows(start, validation), rows(validation, test), train, as_given)

        train = rows(start, test)
        inner = as_given if validation < test else self.inner(dataset, train, seed)
        return self.checked_fold(train, rows(test, stop), rows(start, stop), inner)
