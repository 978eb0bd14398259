"""PS-CF's scores of whole catalogues. Only those of the items that a user has not rated are right."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.models.knn.kernels.similarity import COUNT
from ncrbench.models.ps_cf.kernels.rules import Work, take_user, weighed_raters
from ncrbench.models.ps_cf.kernels.sums import KEEP, unload_user
from ncrbench.models.ps_cf.kernels.sweep import estimate_one, split_combination, trusted
from ncrbench.native.compiling import kernel, part
from ncrbench.native.ordering import order_best

_WEIGHTED, _WEIGHT, _N_USED, _LAST = range(4)
_TIED = -1.0  # in place of the last similarity


class Dealt(NamedTuple):
    """One thread's working space."""

    sums: Floats  # (n_items, 4), 0 between users
    items: Ints  # (n_items + 1,) those that a neighbour has rated


def new_dealt(n_items: int) -> Dealt:
    return Dealt(np.zeros((n_items, 4)), np.empty(n_items + 1, np.uint32))


@part(forceinline=True)
def _deal(work: Work, entries: Ints, combination: int, dealt: Dealt) -> int:
    """Give each neighbour's ratings, from the nearest on, to the items that have room. Returns the number of items."""
    search, by_user, ordering, sums = work.search, work.ratings.by_user, work.sweep.ordering, dealt.sums
    size, significance, timing = split_combination(search, combination)
    level, decays, n_users = search.significances[significance], search.decays[timing], len(work.user.sums)
    lowest, most = (search.sizes[size], np.inf) if search.by_threshold else (0.0, search.sizes[size])
    for other in range(np.uint64(n_users)):
        ordering.candidates[other] = trusted(search, work.user.similarities[other], work.user.sums[other, COUNT], level)
    n = np.uint64(0)
    for nearest in range(np.uint64(order_best(n_users, n_users, ordering))):
        similarity, neighbour = ordering.keys[nearest], ordering.places[nearest]
        if similarity <= lowest:
            break
        for at in range(np.uint64(by_user.starts[neighbour]), np.uint64(by_user.starts[neighbour + 1])):
            item = by_user.others[at]
            if sums[item, _N_USED] < most:
                dealt.items[n] = item
                n += np.uint64(sums[item, _N_USED] == 0)
                share = similarity * decays[entries[at]]
                sums[item, _WEIGHTED] += share * search.deviations[entries[at]]
                sums[item, _WEIGHT] += share
                sums[item, _N_USED] += 1
                sums[item, _LAST] = similarity
            elif sums[item, _LAST] == similarity:
                sums[item, _LAST] = _TIED
    return n


@kernel()
def score_chosen(work: Work, users: Ints, choices: Ints, entries: Ints, dealt: Dealt, scores: Floats) -> None:
    """A row for each user, with their own combination. `entries` has the place by item of each rating by user."""
    for row, user in enumerate(users):
        n_reached = take_user(work, user, KEEP)
        mean = work.user.total[0] / work.user.total[1]
        for column in range(np.uint64(scores.shape[1])):
            scores[row, column] = mean
        for item in dealt.items[: _deal(work, entries, choices[user], dealt)]:
            sums = dealt.sums[item]
            scores[row, item] = mean + sums[_WEIGHTED] / sums[_WEIGHT]
            if sums[_LAST] == _TIED:  # the last place goes to the item's earlier rater, whom only its own list shows
                raters = weighed_raters(work, np.int64(item), KEEP)[0]
                scores[row, item] = estimate_one(work.search, raters, mean, choices[user], work.sweep)[0]
            sums[_WEIGHTED] = sums[_WEIGHT] = sums[_N_USED] = 0.0
        unload_user(n_reached, work.user)


@kernel()
def list_supported(work: Work, user: int, is_listed: Flags, items: Ints) -> tuple[int, float]:
    """Fill in the `items` of the user's neighbours under any combination. Returns their number, and the user's mean."""
    n_reached, by_user, n = take_user(work, user, KEEP), work.ratings.by_user, 0
    level = work.search.significances[0]
    for other in range(len(work.user.sums)):
        if trusted(work.search, work.user.similarities[other], work.user.sums[other, COUNT], level) > 0:
            for item in by_user.others[by_user.starts[other] : by_user.starts[other + 1]]:
                is_listed[item] = True
    for each in range(np.uint64(len(is_listed))):
        items[np.uint64(n)] = each
        n, is_listed[each] = n + is_listed[each], False
    unload_user(n_reached, work.user)
    return n, work.user.total[0] / work.user.total[1]
