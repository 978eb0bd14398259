"""From a model's scores, block by block, to each user's best unrated items."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ncrbench.algorithms.trainset import Grouping
from ncrbench.common.arrays import Floats, Ints
from ncrbench.kernels.ranking import merge_into_lists


class ListRequest(NamedTuple):
    users: Ints
    length: int
    rated: Grouping  # by user, in ascending order
    turns: Ints  # of equal scores, the item with the lower turn wins


class TopLists(NamedTuple):
    items: Ints  # (n_users, length), with -1 past the end of a list
    scores: Floats


class Block(NamedTuple):
    """The scores of some of the users for some of the items, from each variant of a model."""

    scores: list[Floats]  # each users × items, or items × users if `by_item`; may be padded past the last one
    first_user: int
    first_item: int = 0
    by_item: bool = False


def best_of_blocks(blocks: Iterable[Block], n_variants: int, request: ListRequest) -> list[TopLists | None]:
    best = np.full((n_variants, len(request.users), request.length), -np.inf)
    items = np.full(best.shape, -1)
    finite = np.ones(n_variants, dtype=bool)
    users = request.users.astype(np.int64)
    for block in blocks:
        for variant, scores in enumerate(block.scores):
            finite[variant] &= merge_into_lists(
                np.ascontiguousarray(scores),
                block.by_item,
                block.first_user,
                block.first_item,
                users,
                request.rated.starts,
                request.rated.others,
                request.turns,
                best[variant],
                items[variant],
            )
    return [TopLists(items[at], best[at]) if finite[at] else None for at in range(n_variants)]
