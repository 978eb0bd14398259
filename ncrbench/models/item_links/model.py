"""RP3beta and ItemKNN: scores are X times a sparse matrix of links between items."""

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.portable import power
from ncrbench.common.threads import in_threads
from ncrbench.models.item_links import kernels, spec
from ncrbench.models.item_links.kernels import Links, LinkSpace, Weighing
from ncrbench.models.model import Fitting, RowModel
from ncrbench.models.positives import Positives, positives, row_sums
from ncrbench.models.top_lists import in_whole_vectors
from ncrbench.native.shortlists import new_shortlists
from ncrbench.native.sparse import Rows


class Linked(RowModel):
    def __init__(self, x: Positives, of_variants: list[Links], threads: int) -> None:
        self.by_user, self.of_variants, self.threads = x.by_user, of_variants, threads
        self.n_items, self.n_variants = x.n_items, len(of_variants)

    def score_users(self, users: Ints) -> list[Floats]:
        scores = np.zeros((self.n_variants, len(users), in_whole_vectors(self.n_items)))
        for own, to in zip(self.of_variants, scores, strict=True):
            kernels.follow_links(self.by_user, users.astype(np.int64), own, to)
        return list(scores)


def _empty_links(room: Ints) -> Links:
    starts, size = np.cumsum(room) - room, int(room.sum())
    return Links(starts, starts.copy(), np.empty(size, np.uint32), np.empty(size))


def _strongest(by_item: Rows, by_user: Rows, weighing: Weighing, fitting: Fitting) -> list[Links]:
    """Each variant's k strongest in each row. The variants share the product."""
    n, threads = len(by_item.starts) - 1, fitting.threads
    sizes = np.array([min(variant.k, n) for variant in fitting.variants])
    reachable = row_sums(by_item._replace(values=np.diff(by_user.starts)[by_item.others])).astype(np.int64)
    found = _empty_links(np.minimum(sizes[:, None], reachable).ravel())

    def find(first: int) -> None:
        space = LinkSpace(np.zeros(n), np.zeros(in_whole_vectors(n)), np.empty(n, np.uint32), new_shortlists(sizes))
        kernels.find_links(by_item, by_user, weighing, np.arange(first, n, threads), space, found)

    list(in_threads(find, range(threads), threads))
    rows = zip(np.split(found.starts, len(sizes)), np.split(found.ends, len(sizes)), strict=True)
    return [found._replace(starts=starts, ends=ends) for starts, ends in rows]


def _column_counts(found: Links) -> Ints:
    kernels.count_columns(found, counts := np.zeros(len(found.starts), np.int64))
    return counts


def _or_one(sums: Floats) -> Floats:
    """An empty row has no links, whatever it is divided by."""
    return np.where(sums > 0, sums, 1.0)


def fit_item_knn(fitting: Fitting) -> Linked:
    """The similarities are symmetric, so a column's largest are found as a row's, and then turned."""
    x, shrinks = positives(fitting), np.array([variant.shrink for variant in fitting.variants], float)
    norms = np.tile(np.sqrt(_or_one(row_sums(x.by_item, 2))), (len(shrinks), 1))
    of_variants = []
    for found in _strongest(x.by_item, x.by_user, Weighing(norms, norms, shrinks, with_self=True), fitting):
        of_variants.append(_empty_links(_column_counts(found)))
        kernels.transpose(found, of_variants[-1])
    return Linked(x, of_variants, fitting.threads)


def _finish_walks(found: Links, params: spec.RP3beta) -> None:
    if params.normalize:
        kernels.normalize_rows(found)
    is_crowded = _column_counts(found) > params.k
    list_of_column = np.where(is_crowded, np.cumsum(is_crowded) - 1, -1)
    kernels.cut_columns(found, list_of_column, new_shortlists(np.full(np.count_nonzero(is_crowded), params.k)))


def fit_rp3beta(fitting: Fitting) -> Linked:
    x, alpha, all_params = positives(fitting), fitting.params.alpha, fitting.variants
    of_users, of_items = _or_one(row_sums(x.by_user)), _or_one(row_sums(x.by_item))
    steps = x.by_item._replace(values=x.by_item.values * power(of_users, -alpha)[x.by_item.others])
    of_rows = np.tile(power(of_items, alpha), (len(all_params), 1))
    of_columns = np.array([power(of_items, one.beta) for one in all_params])
    weighing = Weighing(of_rows, of_columns, np.zeros(len(all_params)), with_self=False)
    of_variants = _strongest(steps, x.by_user, weighing, fitting)
    for found, params in zip(of_variants, all_params, strict=True):
        _finish_walks(found, params)
    return Linked(x, of_variants, fitting.threads)
