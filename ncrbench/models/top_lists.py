"""From a model's scores, block by block, to each user's best unrated items."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.threads import in_threads
from ncrbench.models.trainset import Grouping
from ncrbench.native import scanning, shortlists
from ncrbench.native.simd import LANES
from ncrbench.native.sparse_lists import Listing, fill_up


class ListRequest(NamedTuple):
    users: Ints
    length: int
    rated: Grouping  # by user, in ascending order
    tie_ranks: Ints  # of equal scores, the item with the lower tie rank wins
    on_rating_scale: bool = False

    @property
    def is_short(self) -> bool:
        """A short list is kept in order all along, which is quicker to run and to compile."""
        return self.length <= scanning.SHORT


class TopLists(NamedTuple):
    items: Ints  # (n_users, length), with -1 past the end of a list
    scores: Floats


class Block(NamedTuple):
    """The scores of some of the users for some of the items, from each variant of a model."""

    scores: Iterable[Floats]  # each users × items, or items × LANES users if `by_item`; columns may be padded
    first_user: int
    first_item: int = 0
    by_item: bool = False


def in_whole_vectors(n: int) -> int:
    """Round up to a multiple of `LANES`."""
    return -(-n // LANES) * LANES


def _padded(scores: Floats) -> Floats:
    if scores.shape[1] % LANES == 0:
        return np.ascontiguousarray(scores, np.float64)
    padded = np.empty((len(scores), in_whole_vectors(scores.shape[1])))
    padded[:, : scores.shape[1]] = scores
    return padded


def _item_of_tie_rank(tie_ranks: Ints) -> Ints:
    items = np.empty(tie_ranks.max() + 1, np.int32)
    items[tie_ranks] = np.arange(len(tie_ranks))
    return items


def new_listing(request: ListRequest) -> Listing:
    """Empty lists, for a model that fills them itself."""
    shape, tie_ranks = (len(request.users), request.length), request.tie_ranks.astype(np.uint32)
    users, rated, items = request.users.astype(np.int64), request.rated, np.full(shape, -1, np.int32)
    return Listing(users, rated.starts, rated.others, tie_ranks, _item_of_tie_rank(tie_ranks), items, np.zeros(shape))


def filled_up(listing: Listing, scores: Floats) -> TopLists:
    """Continue the short lists by `scores` (n_items,), which are the same for every user."""
    fill_up(listing, np.lexsort((listing.tie_ranks, -scores)), scores, np.full(len(scores), -1))
    return TopLists(listing.items, listing.scores)


def best_of_blocks(blocks: Iterable[Block], n_variants: int, request: ListRequest) -> list[TopLists | None]:
    """Each variant's lists, or None for one with a score that is not finite. A user's blocks come in item order."""
    users, starts, tie_ranks = request.users, request.rated.starts, request.tie_ranks.astype(np.uint32)
    lengths = np.full(len(users), request.length)
    lists = [shortlists.new_shortlists(lengths, request.on_rating_scale) for _ in range(n_variants)]
    rated = [scanning.Rated(starts[users], starts[users + 1], request.rated.others) for _ in lists]
    are_finite = [True] * n_variants
    by_user, by_item = scanning.scanners(request.is_short)
    for block in blocks:
        scan = by_item if block.by_item else by_user
        for at, scores in enumerate(block.scores):
            are_finite[at] &= scan(lists[at], rated[at], tie_ranks, _padded(scores), block.first_user, block.first_item)
    item_of_tie_rank = _item_of_tie_rank(tie_ranks)

    def finished(found: shortlists.Shortlists) -> TopLists:
        if not request.is_short:
            shortlists.settle_all(found)
        items = item_of_tie_rank.take(found.tie_ranks[:, : request.length], mode="clip")
        items[np.arange(request.length) >= found.standing.counts[:, None]] = -1
        return TopLists(items, found.scores[:, : request.length])

    return [finished(one) if is_finite else None for one, is_finite in zip(lists, are_finite, strict=True)]


def in_batches(
    list_batch: Callable[[ListRequest], list[TopLists | None]], request: ListRequest, size: int, threads: int
) -> list[TopLists | None]:
    """List `size` users at a time, as the candidates for a list take several times its own memory."""
    users, firsts = request.users, range(0, len(request.users), size)
    if len(users) <= size:
        return list_batch(request)
    shape, whole = (len(users), request.length), list[TopLists | None]()
    batches = in_threads(list_batch, (request._replace(users=users[at : at + size]) for at in firsts), threads)
    for first, batch in zip(firsts, batches, strict=True):
        whole = whole or [TopLists(np.empty(shape, np.int32), np.empty(shape)) for _ in batch]
        for variant, found in enumerate(batch):
            if found and (lists := whole[variant]):
                lists.items[first : first + size], lists.scores[first : first + size] = found
            else:
                whole[variant] = None
    return whole
