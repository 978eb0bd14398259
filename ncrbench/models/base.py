"""What every model offers. Users and items go by their training numbers, with -1 for an unknown one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints, Texts

BLOCK_SCORES = 1 << 18  # few enough to stay in the processor's cache


@dataclass(frozen=True)
class Prediction:
    scores: Floats  # unclipped
    fallback: Flags
    settings: dict[str, Floats] = field(default_factory=dict)  # what was chosen for each pair
    details: dict[str, Any] = field(default_factory=dict)


class Block(NamedTuple):
    """The scores of some of the users for some of the items, from each variant of a model."""

    scores: list[Floats]  # each users × items, or items × users if `by_item`; may be padded past the last one
    first_user: int
    first_item: int = 0
    by_item: bool = False


class Model:
    """One fit. It may stand for several variants that share their work, and answers for each in turn."""

    n_items: int

    def predict(self, users: Ints, items: Ints) -> list[Prediction]:
        raise NotImplementedError

    def predict_ids(self, users: Ints, items: Ints, user_ids: Texts, item_ids: Texts) -> list[Prediction]:
        """The same, with the ids in the file: a plug-in may know an item that the training data lacks."""
        return self.predict(users, items)

    def score_users(self, users: Ints) -> list[Floats]:
        """Every training item's score (n_users, n_items) for some known users."""
        pairs = np.repeat(users, self.n_items), np.tile(np.arange(self.n_items), len(users))
        return [prediction.scores.reshape(len(users), -1) for prediction in self.predict(*pairs)]

    def score_all(self, users: Ints) -> Iterator[Block]:
        step = max(BLOCK_SCORES // self.n_items, 8)
        for first in range(0, len(users), step):
            yield Block(self.score_users(users[first : first + step]), first)


def or_zero(values: Floats, numbers: Ints) -> Floats:
    """Look values up, with 0 for an unknown user or item."""
    return np.where(numbers >= 0, values[numbers], 0.0)
