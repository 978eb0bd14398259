"""Scan blocks of scores for the unrated items that may enter their users' lists."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ncrbench.common.arrays import Floats, Ints
from ncrbench.kernels.compiling import kernel, part
from ncrbench.kernels.shortlists import HIGHEST, Shortlists, insert, offer, reaching
from ncrbench.kernels.simd import LANES, bits_of, load

Scanner = Callable[..., bool]


class Rated(NamedTuple):
    """What each list's user must not be offered: `items[nexts[row] : ends[row]]`, ascending. Scanning moves `nexts`."""

    nexts: Ints
    ends: Ints
    items: Ints


@part(forceinline=True)
def _is_unrated(rated: Rated, row: int, item: int) -> bool:
    at, end = np.uint64(rated.nexts[row]), np.uint64(rated.ends[row])
    while at < end and rated.items[at] < item:
        at += np.uint64(1)
    rated.nexts[row] = at
    return at == end or rated.items[at] != item


@cache
def scanners(is_short: bool) -> tuple[Scanner, Scanner]:
    """Each returns whether all the scores are finite. A user's items must ascend from block to block."""
    enter = insert if is_short else offer

    @kernel(is_short)
    def by_user(lists: Shortlists, rated: Rated, turns: Ints, scores: Floats, first_row: int, first_item: int) -> bool:
        """A block of users × items, whose columns are padded to whole vectors."""
        n_items = min(scores.shape[1], len(turns) - first_item)
        for at in range(len(scores)):
            row = np.uint64(first_row + at)
            for start in range(0, n_items, LANES):
                high = reaching(scores, at * scores.shape[1] + start, lists.standing.floors[row], n_items - start)
                while high:
                    column = start + trailing_zeros(high)
                    score, high = scores[at, np.uint64(column)], high & high - 1
                    if not score < HIGHEST:
                        return False
                    if _is_unrated(rated, row, first_item + column):
                        enter(lists, row, score, turns[np.uint64(first_item + column)])
        return True

    @kernel(is_short)
    def by_item(lists: Shortlists, rated: Rated, turns: Ints, scores: Floats, first_row: int, first_item: int) -> bool:
        """A block of items × `LANES` users."""
        in_use = (1 << min(LANES, len(lists.scores) - first_row)) - 1
        for at in range(len(scores)):
            are_low = load(lists.standing.floors, first_row, LANES) > load(scores, at * LANES, LANES)
            high = ~np.int64(bits_of(are_low)) & in_use
            while high:
                lane = trailing_zeros(high)
                row, score, high = np.uint64(first_row + lane), scores[at, np.uint64(lane)], high & high - 1
                if not score < HIGHEST:
                    return False
                if _is_unrated(rated, row, first_item + at):
                    enter(lists, row, score, turns[np.uint64(first_item + at)])
        return True

    return by_user, by_item
