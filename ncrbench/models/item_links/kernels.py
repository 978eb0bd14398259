"""Find each item's strongest links to other items, and follow links to scores. Of equal links the earlier stays.

For links between users, read "user" for "item" and the reverse.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.ordering import Ordering, floor_for
from ncrbench.native.shortlists import (
    HIGHEST,
    Shortlists,
    is_beaten,
    offer,
    raise_floor,
    reaching,
    restart,
    rounded,
    settle,
)
from ncrbench.native.simd import LANES
from ncrbench.native.sparse import Rows
from ncrbench.native.sparse_lists import Listing, hand_over, mark_rated

_WEAKEST = 1e-300
_ITEMS_A_STEP = 4  # weighing this many items takes as long as noting where one step leads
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
    reached: Ints  # the items that a sparse row has,
    of_reached: Floats  # and their products
    weights: Ordering
    lists: Shortlists  # one for each variant


@part(forceinline=True)
def _is_sparse(by_item: Rows, by_user: Rows, item: int, n_items: int) -> bool:
    n_steps = 0
    for user in by_item.others[by_item.starts[item] : by_item.starts[item + 1]]:
        n_steps += np.int64(by_user.starts[user + 1]) - np.int64(by_user.starts[user])
    return _ITEMS_A_STEP * n_steps < n_items


@part(forceinline=True)
def _multiply(by_item: Rows, by_user: Rows, item: int, are_ones: bool, is_sparse: bool, space: LinkSpace) -> int:
    """Fill `products` with an item's row. If it is sparse, list the items that it reaches, and count them."""
    products, n = space.products, np.uint64(0)
    for entry in range(by_item.starts[item], by_item.starts[item + 1]):
        user, own = by_item.others[entry], by_item.values[entry]
        for at in range(np.uint64(by_user.starts[user]), np.uint64(by_user.starts[user + 1])):
            other = by_user.others[at]
            before = products[other]
            products[other] = before + (own if are_ones else own * by_user.values[at])
            if is_sparse:
                space.reached[n] = other
                n += np.uint64(before == 0)
    return np.int64(n)


@part(forceinline=True)
def _offer_strongest(n: int, is_sparse: bool, variant: int, space: LinkSpace) -> None:
    """Start a variant's list from the first `n` weights."""
    weights, lists = space.weights.candidates, space.lists
    restart(lists.standing, variant, _WEAKEST)
    raise_floor(lists, variant, floor_for(n, lists.standing.lengths[variant], space.weights))
    for start in range(0, n, LANES):
        high = reaching(weights, start, lists.standing.floors[variant], n - start)
        while high:
            at = np.uint64(start + trailing_zeros(high))
            offer(lists, variant, weights[at], np.uint64(space.reached[at]) if is_sparse else at)
            high &= high - 1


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
    products, reached, of_reached, weights = space.products, space.reached, space.of_reached, space.weights.candidates
    are_ones = _are_ones(by_user.values)  # if so, the product need not fetch them from memory
    for item in items:
        is_sparse = _is_sparse(by_item, by_user, item, len(products))
        n_reached = _multiply(by_item, by_user, item, are_ones, is_sparse, space)
        if not weighing.with_self:
            products[item] = 0.0
        for at in range(np.uint64(n_reached)):
            of_reached[at], products[reached[at]] = products[reached[at]], 0.0
        for variant in range(np.uint64(len(weighing.shrinks))):
            own, shrink = weighing.of_rows[variant, item], weighing.shrinks[variant]
            of_columns = weighing.of_columns[variant]
            if is_sparse:
                for at in range(np.uint64(n_reached)):
                    weights[at] = of_reached[at] / (own * of_columns[reached[at]] + shrink)
            else:
                for other in range(np.uint64(len(products))):
                    weights[other] = products[other] / (own * of_columns[other] + shrink)
            _offer_strongest(n_reached if is_sparse else len(products), is_sparse, variant, space)
            keep_row(space.lists, variant, links, np.int64(variant) * len(products) + item)
        if not is_sparse:
            products[:] = 0.0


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
