"""Scan blocks of scores for the unrated items that may enter their users' lists."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.shortlists import HIGHEST, Shortlists, insert, offer, raise_floor, reaching
from ncrbench.native.simd import LANES, bits_of, like, load, on_stack, store, where, zero_vector

Scanner = Callable[..., bool]
SHORT = 32  # items in a list, at most
_ROOM_FOR_GROUPS = 48 * LANES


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


@part(forceinline=True)
def _strike_rated(rated: Rated, scores: Floats, first_row: int, n_rows: int, first_item: int) -> None:
    for lane in range(np.uint64(n_rows)):
        row = np.uint64(first_row) + lane
        at, end = np.uint64(rated.nexts[row]), np.uint64(rated.ends[row])
        while at < end and rated.items[at] < first_item + len(scores):
            scores[np.uint64(rated.items[at] - first_item), lane] = -np.inf
            at += np.uint64(1)
        rated.nexts[row] = at


@part(forceinline=True)
def _raise_floors(lists: Shortlists, scores: Floats, first_row: int, n_rows: int) -> None:
    """A list's last entry is at least the one in that place among the best of each group of items."""
    best, length = on_stack(_ROOM_FOR_GROUPS), lists.standing.lengths[first_row]
    for at in range(0, _ROOM_FOR_GROUPS, LANES):
        store(best, at, like(zero_vector(LANES), -np.inf))
    for first in range(0, scores.size, _ROOM_FOR_GROUPS):
        for at in range(0, min(_ROOM_FOR_GROUPS, scores.size - first), LANES):
            score, so_far = load(scores, first + at, LANES), load(best, at, LANES)
            store(best, at, where(score > so_far, score, so_far))
    for place in range(0, length * LANES, LANES):
        highest = load(best, place, LANES)
        for at in range(place + LANES, _ROOM_FOR_GROUPS, LANES):
            other = load(best, at, LANES)
            store(best, at, where(other > highest, highest, other))
            highest = where(other > highest, other, highest)
        store(best, place, highest)
    for lane in range(n_rows):
        raise_floor(lists, first_row + lane, best[(length - 1) * LANES + lane])


@cache
def scanners(is_short: bool) -> tuple[Scanner, Scanner]:
    """Each returns whether all the scores are finite. A user's items must ascend from block to block."""
    enter = insert if is_short else offer

    @kernel(is_short)
    def by_user(
        lists: Shortlists, rated: Rated, tie_ranks: Ints, scores: Floats, first_row: int, first_item: int
    ) -> bool:
        """A block of users × items, whose columns are padded to whole vectors."""
        n_items = min(scores.shape[1], len(tie_ranks) - first_item)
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
                        enter(lists, row, score, tie_ranks[np.uint64(first_item + column)])
        return True

    @kernel(is_short)
    def by_item(
        lists: Shortlists, rated: Rated, tie_ranks: Ints, scores: Floats, first_row: int, first_item: int
    ) -> bool:
        """A block of items × `LANES` users, which it spoils. All the lists have one length."""
        n_rows = min(LANES, len(lists.scores) - first_row)
        _strike_rated(rated, scores, first_row, n_rows, first_item)
        if is_short:
            _raise_floors(lists, scores, first_row, n_rows)
        in_use = (1 << n_rows) - 1
        for at in range(len(scores)):
            are_low = load(lists.standing.floors, first_row, LANES) > load(scores, at * LANES, LANES)
            high = ~np.int64(bits_of(are_low)) & in_use
            while high:
                lane = trailing_zeros(high)
                row, score, high = np.uint64(first_row + lane), scores[at, np.uint64(lane)], high & high - 1
                if not score < HIGHEST:
                    return False
                enter(lists, row, score, tie_ranks[np.uint64(first_item + at)])
        return True

    return by_user, by_item
