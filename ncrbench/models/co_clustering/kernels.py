"""The steps of co-clustering. Sums keep Surprise's order and brackets, as a tie decides a cluster."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.sparse import Rows


class Clusters(NamedTuple):
    """Of the users, or of the items."""

    of: Ints  # each one's cluster
    own_means: Floats  # each one's mean rating
    means: Floats  # each cluster's


@kernel()
def sum_co_clusters(by_user: Rows, of_users: Ints, of_items: Ints, totals: Floats) -> None:
    """Add each co-cluster's ratings, and their number, to `totals` (2, user clusters, item clusters)."""
    for user in range(len(of_users)):
        own = np.uint64(of_users[user])
        for at in range(np.uint64(by_user.starts[user]), np.uint64(by_user.starts[user + 1])):
            theirs = np.uint64(of_items[by_user.others[at]])
            totals[0, own, theirs] += by_user.values[at]
            totals[1, own, theirs] += 1.0


@part(forceinline=True)
def _error(
    rating: float, user: int, of_user: int, item: int, of_item: int, users: Clusters, items: Clusters, co_means: Floats
) -> float:
    estimate = co_means[of_user, of_item] + users.own_means[user] - users.means[of_user]
    return (rating - (estimate + items.own_means[item] - items.means[of_item])) ** 2


@kernel()
def move_users(by_user: Rows, users: Clusters, items: Clusters, co_means: Floats) -> int:
    """Put each user in the first cluster with their least squared error. Returns how many moved."""
    n_moved = 0
    for user in range(np.uint64(len(users.of))):
        best, least = 0, np.inf
        for cluster in range(np.uint64(len(users.means))):
            error = 0.0
            for at in range(np.uint64(by_user.starts[user]), np.uint64(by_user.starts[user + np.uint64(1)])):
                item = by_user.others[at]
                error += _error(
                    by_user.values[at], user, cluster, item, np.uint64(items.of[item]), users, items, co_means
                )
            if error < least:
                best, least = np.int64(cluster), error
        n_moved += best != users.of[user]
        users.of[user] = best
    return n_moved


@kernel()
def move_items(by_item: Rows, users: Clusters, items: Clusters, co_means: Floats) -> int:
    """Likewise for the items."""
    n_moved = 0
    for item in range(np.uint64(len(items.of))):
        best, least = 0, np.inf
        for cluster in range(np.uint64(len(items.means))):
            error = 0.0
            for at in range(np.uint64(by_item.starts[item]), np.uint64(by_item.starts[item + np.uint64(1)])):
                user = by_item.others[at]
                error += _error(
                    by_item.values[at], user, np.uint64(users.of[user]), item, cluster, users, items, co_means
                )
            if error < least:
                best, least = np.int64(cluster), error
        n_moved += best != items.of[item]
        items.of[item] = best
    return n_moved
