"""The steps of co-clustering. Sums keep Surprise's order and brackets, as a tie decides a cluster."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel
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


@cache
def mover(moves_users: bool) -> Callable[..., int]:
    @kernel(moves_users)
    def move(rows: Rows, users: Clusters, items: Clusters, co_means: Floats) -> int:
        """Put each user, or each item, in the first cluster with its least squared error. Returns how many moved."""
        n_moved, (own, others) = 0, (users, items) if moves_users else (items, users)
        for x in range(np.uint64(len(own.of))):
            best, least = 0, np.inf
            for cluster in range(np.uint64(len(own.means))):
                error = 0.0
                for at in range(np.uint64(rows.starts[x]), np.uint64(rows.starts[x + np.uint64(1)])):
                    y, theirs = np.uint64(rows.others[at]), np.uint64(others.of[rows.others[at]])
                    user, of_user, item, of_item = (x, cluster, y, theirs) if moves_users else (y, theirs, x, cluster)
                    estimate = co_means[of_user, of_item] + users.own_means[user] - users.means[of_user]
                    error += (rows.values[at] - (estimate + items.own_means[item] - items.means[of_item])) ** 2
                if error < least:
                    best, least = np.int64(cluster), error
            n_moved += best != own.of[x]
            own.of[x] = best
        return n_moved

    return move
