"""One user's Pearson sums with every other user. A rating is left out by subtracting its share, never by refitting."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.models.knn.kernels.similarity import (
    AA,
    AB,
    BATCH,
    BB,
    COUNT,
    PEARSON,
    A,
    B,
    LaneSpace,
    accumulate_lanes,
    enter_lanes,
    leave_lanes,
    pearson,
    pearson_fraction,
)
from ncrbench.native.compiling import kernel, part
from ncrbench.native.simd import LANES, WIDTH, aligned_zeros, flags, like, load, store, where, zero_vector
from ncrbench.native.sparse import EVERYONE, Rows, list_reached

# What becomes of the user's own rating of the item, where the training data has one.
KEEP, SUBTRACT, SKIP = range(3)
# The sums in which the first, and the second, rating of a pair is a factor; and those in which it is one twice.
_HAS_A, _HAS_B = 1 << AB | 1 << AA | 1 << A, 1 << AB | 1 << BB | 1 << B
_TWICE_A, _TWICE_B = 1 << AA, 1 << BB


class GroupedRatings(NamedTuple):
    """Their values are those that similarities use."""

    by_user: Rows  # in ascending order
    averaged: Floats  # beside those of `by_user`: the ratings that estimates average
    raters: Rows  # by item, in training order
    rater_ends: Ints  # (n_items,) entries from here on count for similarities, but are no neighbours


class User(NamedTuple):
    """One thread's working space, holding one user at a time."""

    sums: Floats  # (n_users, WIDTH)
    similarities: Floats  # (n_users,) with every rating in place
    reached: Ints  # the users who share an item with this one
    compared: Floats  # (n_items,) the user's values in `by_user`,
    averaged: Floats  # (n_items,) and in `averaged`
    total: Floats  # the sum and the number of the user's averaged ratings
    saved: Floats  # (n_users + 1, WIDTH) what `restore_rating` puts back
    n_shared: Floats  # (n_users,) for one item's raters: their number of co-rated items,
    squares: Floats  # their squared denominator,
    rater_similarities: Floats  # and their similarity
    prepared: Floats  # (LANES or 0, n_users, WIDTH) on dense data, the sums of the next users,
    lane_of: Ints  # (n_users,) and which is whose


def new_user(ratings: GroupedRatings, in_lanes: bool = False) -> User:
    n_users, n_items = len(ratings.by_user.starts) - 1, len(ratings.rater_ends)
    return User(
        aligned_zeros(n_users, WIDTH),
        np.zeros(n_users),
        np.empty(n_users, np.uint32),
        np.empty(n_items),
        np.empty(n_items),
        np.empty(2),
        aligned_zeros(n_users + 1, WIDTH),
        np.empty(n_users),
        np.empty(n_users),
        np.empty(n_users),
        aligned_zeros(LANES if in_lanes else 0, n_users, WIDTH),
        np.empty(n_users, np.int64),
    )


@kernel()
def prepare_users(by_user: Rows, users: Ints, space: LaneSpace, prepared: Floats, lane_of: Ints) -> None:
    """The sums of up to `LANES` users, in one pass over all ratings. They have the bits that `_add_item` gives."""
    enter_lanes(by_user, users, space)
    for first in range(0, len(lane_of), BATCH):
        size = min(BATCH, len(lane_of) - first)
        for step in range(size):
            accumulate_lanes(PEARSON, by_user, first + step, space, step * LANES)
        for lane in range(np.uint64(len(users))):
            for other in range(np.uint64(size)):
                for row in range(np.uint64(6)):
                    prepared[lane, np.uint64(first) + other, row] = space.sums[row, other * np.uint64(LANES) + lane]
    leave_lanes(by_user, users, space)
    for position, number in enumerate(users):
        lane_of[number] = position


@part(forceinline=True)
def _add_item(raters: Rows, item: int, own: float, sign: float, sums: Floats) -> None:
    """Add, or take away, the user's share of the sums with each rater of one item: all six in one vector."""
    one = like(load(sums, 0, WIDTH), 1.0)
    a = like(one, own)
    of_a = where(flags(np.uint8(_HAS_A)), a, one) * where(flags(np.uint8(_TWICE_A)), a, one) * sign
    for at in range(np.uint64(raters.starts[item]), np.uint64(raters.starts[item + 1])):
        b, to = like(one, raters.values[at]), raters.others[at] * WIDTH
        of_b = where(flags(np.uint8(_HAS_B)), b, one) * where(flags(np.uint8(_TWICE_B)), b, one)
        store(sums, to, load(sums, to, WIDTH) + of_a * of_b)


@part()
def load_user(ratings: GroupedRatings, number: int, user: User) -> int:
    """Returns the number of `reached`."""
    by_user = ratings.by_user
    user.total[:] = 0.0
    for at in range(by_user.starts[number], by_user.starts[number + 1]):
        item = by_user.others[at]
        user.compared[item], user.averaged[item] = by_user.values[at], ratings.averaged[at]
        user.total[0] += ratings.averaged[at]
        user.total[1] += 1
        if not len(user.prepared):
            _add_item(ratings.raters, item, by_user.values[at], 1.0, user.sums)
    if len(user.prepared):
        for place in range(0, user.sums.size, WIDTH):
            store(user.sums, place, load(user.prepared, user.lane_of[number] * user.sums.size + place, WIDTH))
    user.sums[number, COUNT] = np.inf  # no similarity comes of it, and no cut-off stops the one that is given
    return list_reached(by_user, ratings.raters, number, user.reached)


@part()
def find_similarities(number: int, n_reached: int, own_rating: int, user: User) -> None:
    sums = user.sums
    for at in range(np.uint64(len(sums) if n_reached == EVERYONE else n_reached)):
        other = at if n_reached == EVERYONE else np.uint64(user.reached[at])
        user.similarities[other] = pearson(
            sums[other, COUNT], sums[other, AB], sums[other, AA], sums[other, BB], sums[other, A], sums[other, B]
        )
    if own_rating == KEEP:  # in Surprise, a user who rated the item is their own best neighbour
        user.similarities[number] = 1.0


@part()
def unload_user(n_reached: int, user: User) -> None:
    for at in range(len(user.sums) if n_reached == EVERYONE else n_reached):
        other = at if n_reached == EVERYONE else np.int64(user.reached[at])
        if not len(user.prepared):
            store(user.sums, other * WIDTH, zero_vector(WIDTH))
        user.similarities[other] = 0.0


@part()
def remove_rating(raters: Rows, item: int, user: User) -> None:
    """Take the user's rating of an item out of their sums, in a way that can be undone exactly."""
    for other in raters.others[raters.starts[item] : raters.starts[item + 1]]:
        store(user.saved, other * WIDTH, load(user.sums, other * WIDTH, WIDTH))
    _add_item(raters, item, user.compared[item], -1.0, user.sums)
    user.saved[-1, 0] = user.total[0]
    user.total[0] -= user.averaged[item]
    user.total[1] -= 1


@part()
def restore_rating(raters: Rows, item: int, user: User) -> None:
    for other in raters.others[raters.starts[item] : raters.starts[item + 1]]:
        store(user.sums, other * WIDTH, load(user.saved, other * WIDTH, WIDTH))
    user.total[0] = user.saved[-1, 0]
    user.total[1] += 1


@part(forceinline=True)
def weigh_raters(ratings: GroupedRatings, item: int, user: User) -> tuple[int, float]:
    """Look up each rater's similarity and number of co-rated items. Returns their number, and the user's mean."""
    first = np.uint64(ratings.raters.starts[item])
    n = np.uint64(ratings.rater_ends[item] - first)
    for at in range(n):
        other = ratings.raters.others[first + at]
        user.rater_similarities[at], user.n_shared[at] = user.similarities[other], user.sums[other, COUNT]
    return np.int64(n), user.total[0] / user.total[1]


@part(forceinline=True)
def weigh_raters_without_own(ratings: GroupedRatings, item: int, user: User) -> tuple[int, float]:
    """The same, as if the user had not rated the item. With no rating left, the mean is NaN."""
    first, sums, similarities = np.uint64(ratings.raters.starts[item]), user.sums, user.rater_similarities
    n, a = np.uint64(ratings.rater_ends[item] - first), user.compared[item]
    for at in range(n):
        other, b = ratings.raters.others[first + at], ratings.raters.values[first + at]
        user.n_shared[at] = n_shared = sums[other, COUNT] - 1.0
        similarities[at], user.squares[at] = pearson_fraction(
            n_shared,
            sums[other, AB] - a * b,
            sums[other, AA] - a * a,
            sums[other, BB] - b * b,
            sums[other, A] - a,
            sums[other, B] - b,
        )
    for at in range(n):  # by itself, this loop is vectorised
        similarities[at] /= np.sqrt(user.squares[at])
    return np.int64(n), (user.total[0] - user.averaged[item]) / (user.total[1] - 1) if user.total[1] > 1 else np.nan
