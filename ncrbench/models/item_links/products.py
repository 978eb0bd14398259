"""Scores that are the product of two sparse matrices. Lists take no work for a user and item that nothing links."""

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.threads import in_threads
from ncrbench.models.item_links import kernels
from ncrbench.models.item_links.kernels import Links
from ncrbench.models.model import RowModel
from ncrbench.models.top_lists import ListRequest, TopLists, filled_up, in_whole_vectors, new_listing
from ncrbench.native.shortlists import new_shortlists
from ncrbench.native.sparse import Rows


def as_links(rows: Rows) -> Links:
    starts = rows.starts.astype(np.int64)
    return Links(starts[:-1], starts[1:], rows.others, rows.values)


class SparseProducts(RowModel):
    def __init__(self, factors: list[tuple[Links, Links]], n_items: int, threads: int) -> None:
        """Each variant has two factors with no negative entry: users × something, and something × items."""
        self.factors, self.n_variants, self.n_items, self.threads = factors, len(factors), n_items, threads

    def score_users(self, users: Ints) -> list[Floats]:
        scores = np.zeros((self.n_variants, len(users), in_whole_vectors(self.n_items)))
        for (of_users, links), to in zip(self.factors, scores, strict=True):
            kernels.follow_links(of_users, users.astype(np.int64), links, to)
        return list(scores)

    def _lists(self, of_users: Links, links: Links, request: ListRequest) -> TopLists | None:
        listing = new_listing(request)

        def list_some(rows: Ints) -> bool:
            best, scores = new_shortlists(np.array([request.length])), np.zeros(in_whole_vectors(self.n_items))
            return kernels.list_linked(of_users, links, rows, listing, best, scores)

        shares = np.array_split(np.arange(len(request.users)), 8 * self.threads)
        if not all(in_threads(list_some, shares, self.threads)):
            return None
        return filled_up(listing, np.zeros(self.n_items))

    def top_lists(self, request: ListRequest) -> list[TopLists | None]:
        return [self._lists(of_users, links, request) for of_users, links in self.factors]
