"""One user's Pearson sums with every other user. A rating is left out by subtracting its share, never by refitting."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.kernels.compiling import part
from ncrbench.kernels.simd import WIDTH, aligned_zeros, flags, like, load, store, where
from ncrbench.kernels.similarity import AA, AB, BB, COUNT, A, B, pearson
from ncrbench.kernels.sparse import EVERYONE, Rows, list_reached

# What becomes of the user's own rating of the item, where the training data has one.
KEEP, SUBTRACT, SKIP = range(3)
# The sums in which the first, and the second, rating of a pair is a factor; and those in which it is one twice.
_HAS_A, _HAS_B = 1 << AB | 1 << AA | 1 << A, 1 << AB | 1 << BB | 1 << B
_TWICE_A, _TWICE_B = 1 << AA, 1 << BB


class Ratings(NamedTuple):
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
    of_raters: Floats  # (6, n_users) the sums with one item's raters, side by side
    rater_similarities: Floats  # (n_users,) and their similarities


def new_user(ratings: Ratings) -> User:
    n_users, n_items = len(ratings.by_user.starts) - 1, len(ratings.rater_ends)
    return User(
        aligned_zeros(n_users, WIDTH),
        np.zeros(n_users),
        np.empty(n_users, np.uint32),
        np.empty(n_items),
        np.empty(n_items),
        np.empty(2),
        aligned_zeros(n_users + 1, WIDTH),
        np.empty((6, n_users)),
        np.empty(n_users),
    )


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
def load_user(ratings: Ratings, number: int, user: User) -> int:
    """Returns the number of `reached`."""
    by_user = ratings.by_user
    user.total[:] = 0.0
    for at in range(by_user.starts[number], by_user.starts[number + 1]):
        item = by_user.others[at]
        user.compared[item], user.averaged[item] = by_user.values[at], ratings.averaged[at]
        user.total[0] += ratings.averaged[at]
        user.total[1] += 1
        _add_item(ratings.raters, item, by_user.values[at], 1.0, user.sums)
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
    nothing = like(load(user.sums, 0, WIDTH), 0.0)
    for at in range(len(user.sums) if n_reached == EVERYONE else n_reached):
        other = at if n_reached == EVERYONE else np.int64(user.reached[at])
        store(user.sums, other * WIDTH, nothing)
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
def weigh_raters(ratings: Ratings, item: int, user: User) -> tuple[int, float]:
    """Look up each rater's similarity and number of co-rated items. Returns their number, and the user's mean."""
    first = np.uint64(ratings.raters.starts[item])
    n = np.uint64(ratings.rater_ends[item] - first)
    for at in range(n):
        other = ratings.raters.others[first + at]
        user.rater_similarities[at], user.of_raters[COUNT, at] = user.similarities[other], user.sums[other, COUNT]
    return np.int64(n), user.total[0] / user.total[1]


@part(forceinline=True)
def weigh_raters_without_own(ratings: Ratings, item: int, user: User) -> tuple[int, float]:
    """The same, as if the user had not rated the item. With no rating left, the mean is NaN."""
    first, sums, shared = np.uint64(ratings.raters.starts[item]), user.sums, user.of_raters
    n, a = np.uint64(ratings.rater_ends[item] - first), user.compared[item]
    for at in range(n):
        other = ratings.raters.others[first + at]
        for row in range(6):
            shared[row, at] = sums[other, row]
    for at in range(n):
        b = ratings.raters.values[first + at]
        shared[COUNT, at] -= 1.0
        user.rater_similarities[at] = pearson(
            shared[COUNT, at],
            shared[AB, at] - a * b,
            shared[AA, at] - a * a,
            shared[BB, at] - b * b,
            shared[A, at] - a,
            shared[B, at] - b,
        )
    return np.int64(n), (user.total[0] - user.averaged[item]) / (user.total[1] - 1) if user.total[1] > 1 else np.nan
