"""Find each item's strongest links to other items, and follow links to scores. Of equal links the earlier stays.

For links between users, read "user" for "item" and the reverse.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.shortlists import HIGHEST, Shortlists, is_beaten, offer, reaching, restart, rounded, settle
from ncrbench.native.simd import LANES
from ncrbench.native.sparse import EVERYONE, Rows, list_reached
from ncrbench.native.sparse_lists import Listing, hand_over, mark_rated

_WEAKEST = 1e-300
_ITEMS_A_LINK = 6  # scanning this many scores takes as long as following one link again


class Links(NamedTuple):
    """Row i is `others[starts[i] : ends[i]]`, with its `weights`."""

    starts: Ints
    ends: Ints
    others: Ints
    weights: Floats


class Weighing(NamedTuple):
    """For each variant, the link from i to j is their product / (of_rows[i] · of_columns[j] + shrink)."""

    of_rows: Floats  # (n_variants, n_items)
    of_columns: Floats  # (n_variants, n_items)
    shrinks: Floats
    with_self: bool


class LinkSpace(NamedTuple):
    """One thread's working space."""

    products: Floats  # (n_items,) 0 between rows
    weights: Floats  # padded to whole vectors
    reached: Ints
    lists: Shortlists  # one for each variant


@part(forceinline=True)
def _offer_every(weighing: Weighing, variant: int, item: int, space: LinkSpace) -> None:
    products, weights, of_columns = space.products, space.weights, weighing.of_columns[variant]
    own, shrink = weighing.of_rows[variant, item], weighing.shrinks[variant]
    for other in range(np.uint64(len(products))):
        weights[other] = products[other] / (own * of_columns[other] + shrink)
    for start in range(0, len(products), LANES):
        high = reaching(weights, start, space.lists.standing.floors[variant], len(products) - start)
        while high:
            other = np.uint64(start + trailing_zeros(high))
            offer(space.lists, variant, weights[other], other)
            high &= high - 1


@part(forceinline=True)
def _distinct(reached: Ints, n: int, products: Floats) -> int:
    """Keep each reached item once. Meanwhile a product's sign marks those that were seen."""
    kept = np.uint64(0)
    for other in reached[:n]:
        reached[kept] = other
        kept += np.uint64(products[other] > 0)
        products[other] = -abs(products[other])
    for other in reached[:kept]:
        products[other] = -products[other]
    return np.int64(kept)


@part(forceinline=True)
def keep_row(lists: Shortlists, own: int, links: Links, row: int) -> None:
    """Copy one of the lists, in any order, to a row of `links`."""
    n = lists.standing.counts[own]
    if n > lists.standing.lengths[own]:
        n = settle(lists, np.int64(own))
    for at in range(np.uint64(n)):
        to = np.uint64(links.starts[row]) + at
        links.others[to], links.weights[to] = lists.tie_ranks[own, at], lists.scores[own, at]
    links.ends[row] = links.starts[row] + n


@part(forceinline=True)
def _are_ones(values: Floats) -> bool:
    n_others = 0
    for value in values:
        n_others += value != 1.0
    return n_others == 0


@kernel()
def find_links(by_item: Rows, by_user: Rows, weighing: Weighing, items: Ints, space: LinkSpace, links: Links) -> None:
    """Fill these items' rows of `links`, which has all of one variant's rows and then the next one's."""
    products, lists = space.products, space.lists
    are_ones = _are_ones(by_user.values)  # if so, the product need not fetch them from memory
    for item in items:
        for entry in range(by_item.starts[item], by_item.starts[item + 1]):
            user, own = by_item.others[entry], by_item.values[entry]
            for at in range(np.uint64(by_user.starts[user]), np.uint64(by_user.starts[user + 1])):
                products[by_user.others[at]] += own if are_ones else own * by_user.values[at]
        if not weighing.with_self:
            products[item] = 0.0
        n_reached = list_reached(by_item, by_user, item, space.reached)
        reached = space.reached[: _distinct(space.reached, max(n_reached, 0), products)]
        for variant in range(np.uint64(len(weighing.shrinks))):
            restart(lists.standing, variant, _WEAKEST)
            if n_reached == EVERYONE:
                _offer_every(weighing, variant, item, space)
            own, shrink = weighing.of_rows[variant, item], weighing.shrinks[variant]
            for other in reached:
                offer(lists, variant, products[other] / (own * weighing.of_columns[variant, other] + shrink), other)
            keep_row(lists, variant, links, np.int64(variant) * len(products) + item)
        if n_reached == EVERYONE:
            products[:] = 0.0
        for other in reached:
            products[other] = 0.0


@kernel()
def normalize_rows(links: Links) -> None:
    for row in range(len(links.starts)):
        weights, total = links.weights[links.starts[row] : links.ends[row]], 0.0
        for weight in weights:
            total += weight
        for at in range(np.uint64(len(weights))):
            weights[at] = rounded(weights[at] / total, False)


@kernel()
def count_columns(links: Links, counts: Ints) -> None:
    for row in range(len(links.starts)):
        for other in links.others[links.starts[row] : links.ends[row]]:
            counts[other] += 1


@kernel()
def cut_columns(links: Links, list_of_column: Ints, lists: Shortlists) -> None:
    """Keep the strongest links into each column that has a list; the others have -1."""
    for row in range(len(links.starts)):
        for at in range(np.uint64(links.starts[row]), np.uint64(links.ends[row])):
            own = list_of_column[links.others[at]]
            if own >= 0:
                offer(lists, np.uint64(own), links.weights[at], row)
    for each in range(len(lists.scores)):
        settle(lists, each)
    for row in range(len(links.starts)):
        kept = np.uint64(links.starts[row])
        for at in range(kept, np.uint64(links.ends[row])):
            other, weight = links.others[at], links.weights[at]
            links.others[kept], links.weights[kept] = other, weight
            own = list_of_column[other]
            kept += np.uint64(own < 0 or not is_beaten(lists.standing, np.uint64(own), weight, row))
        links.ends[row] = kept


@kernel()
def transpose(links: Links, turned: Links) -> None:
    """`turned` has room for each column, and its `ends` are still its `starts`."""
    for row in range(len(links.starts)):
        for at in range(np.uint64(links.starts[row]), np.uint64(links.ends[row])):
            to = np.uint64(turned.ends[links.others[at]])
            turned.others[to], turned.weights[to] = row, links.weights[at]
            turned.ends[links.others[at]] += 1


@part(forceinline=True)
def _add_scores(of_users: Links, user: int, links: Links, scores: Floats) -> int:
    """Add a user's row of `of_users` times `links` to `scores`. Returns how many links that followed."""
    n_followed = 0
    for entry in range(np.uint64(of_users.starts[user]), np.uint64(of_users.ends[user])):
        via, own = of_users.others[entry], of_users.weights[entry]
        n_followed += links.ends[via] - links.starts[via]
        for at in range(np.uint64(links.starts[via]), np.uint64(links.ends[via])):
            scores[links.others[at]] += own * links.weights[at]
    return n_followed


@kernel()
def follow_links(of_users: Links, users: Ints, links: Links, scores: Floats) -> None:
    """Add these users' rows of the product to `scores` (n_users, n_items)."""
    for position, user in enumerate(users):
        _add_scores(of_users, user, links, scores[position])


@part(forceinline=True)
def _take(scores: Floats, item: int, tie_ranks: Ints, best: Shortlists) -> bool:
    """Offer an item's score, and set it back to 0. Returns whether it was finite."""
    score, scores[item] = scores[item], 0.0
    if score < best.standing.floors[0]:
        return True
    offer(best, np.uint64(0), score, tie_ranks[item])
    return score < HIGHEST


@kernel()
def list_linked(of_users: Links, links: Links, rows: Ints, listing: Listing, best: Shortlists, scores: Floats) -> bool:
    """Fill these rows of the listing with the items that score above 0. Returns whether their scores are finite.

    `scores` is all 0, and padded to whole vectors.
    """
    for row in rows:
        user, are_finite = listing.users[row], True
        n_followed = _add_scores(of_users, user, links, scores)
        mark_rated(listing, row, scores, 0.0)
        restart(best.standing, np.uint64(0), _WEAKEST)
        if _ITEMS_A_LINK * n_followed > len(scores):
            for start in range(0, len(scores), LANES):
                high = reaching(scores, start, best.standing.floors[0], LANES)
                while high:
                    are_finite &= _take(scores, np.uint32(start + trailing_zeros(high)), listing.tie_ranks, best)
                    high &= high - 1
            scores[:] = 0.0
        else:
            for via in of_users.others[of_users.starts[user] : of_users.ends[user]]:
                for item in links.others[links.starts[via] : links.ends[via]]:
                    are_finite &= _take(scores, item, listing.tie_ranks, best)
        if not are_finite:
            return False
        hand_over(best, settle(best, np.int64(0)), listing, row)
    return True
