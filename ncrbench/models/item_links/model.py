"""RP3beta and ItemKNN score by X times a sparse matrix of links between items, and UserKNN by one of users times X."""

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.portable import power
from ncrbench.common.threads import in_threads
from ncrbench.models.item_links import kernels, spec
from ncrbench.models.item_links.kernels import Links, LinkSpace, Weighing
from ncrbench.models.item_links.products import SparseProducts, as_links
from ncrbench.models.model import Fitting
from ncrbench.models.positives import Positives, positives, profiles, row_sums
from ncrbench.native.ordering import new_ordering
from ncrbench.native.shortlists import new_shortlists
from ncrbench.native.sparse import Rows


def _empty_links(room: Ints) -> Links:
    starts, size = np.cumsum(room) - room, int(room.sum())
    return Links(starts, starts.copy(), np.empty(size, np.uint32), np.empty(size))


def room_for_links(by_item: Rows, by_user: Rows, sizes: Ints) -> Links:
    """Empty rows for each of the `sizes` in turn. An item can link only to those that it shares a user with."""
    reachable = row_sums(by_item._replace(values=np.diff(by_user.starts)[by_item.others])).astype(np.int64)
    return _empty_links(np.minimum(sizes[:, None], reachable).ravel())


def _strongest(by_item: Rows, by_user: Rows, weighing: Weighing, fitting: Fitting) -> list[Links]:
    """Each variant's k strongest in each row. The variants share the product."""
    n, threads = by_item.n_rows, fitting.threads
    sizes = np.array([min(variant.k, n) for variant in fitting.variants])
    found = room_for_links(by_item, by_user, sizes)

    def find(first: int) -> None:
        space = LinkSpace(np.zeros(n), np.empty(n, np.uint32), np.empty(n), new_ordering(n), new_shortlists(sizes))
        kernels.find_links(by_item, by_user, weighing, np.arange(first, n, threads), space, found)

    list(in_threads(find, range(threads), threads))
    rows = zip(np.split(found.starts, len(sizes)), np.split(found.ends, len(sizes)), strict=True)
    return [found._replace(starts=starts, ends=ends) for starts, ends in rows]


def _column_counts(found: Links) -> Ints:
    kernels.count_columns(found, counts := np.zeros(len(found.starts), np.int64))
    return counts


def turned(found: Links) -> Links:
    kernels.transpose(found, transpose := _empty_links(_column_counts(found)))
    return transpose


def _or_one(sums: Floats) -> Floats:
    """An empty row has no links, whatever it is divided by."""
    return np.where(sums > 0, sums, 1.0)


def scoring_from_items(x: Positives, of_variants: list[Links], fitting: Fitting) -> SparseProducts:
    of_users = as_links(profiles(fitting, x))
    return SparseProducts([(of_users, links) for links in of_variants], x.n_items, fitting.threads)


def _nearest(rows: Rows, others: Rows, across: Rows, with_self: bool, fitting: Fitting) -> list[Links]:
    """For each of `rows`, the k of `others` with the highest shrunk cosine. `across` is the transpose of `others`.

    The first of `rows` stand for the same users or items as `others`.
    """
    shrinks = np.array([variant.shrink for variant in fitting.variants], float)
    squares = row_sums(rows, 2), np.pad(row_sums(others, 2), (0, rows.n_rows - others.n_rows))
    of_rows, of_others = (np.tile(np.sqrt(_or_one(one)), (len(shrinks), 1)) for one in squares)
    return _strongest(rows, across, Weighing(of_rows, of_others, shrinks, with_self), fitting)


def fit_item_knn(fitting: Fitting) -> SparseProducts:
    """The similarities are symmetric, so a column's largest are found as a row's, and then turned."""
    x = positives(fitting)
    return scoring_from_items(x, list(map(turned, _nearest(x.by_item, x.by_item, x.by_user, True, fitting))), fitting)


def fit_user_knn(fitting: Fitting) -> SparseProducts:
    """A user's history helps to find their neighbours. A neighbour gives only what was trained on."""
    x = positives(fitting)
    of_variants, items = _nearest(profiles(fitting, x), x.by_user, x.by_item, False, fitting), as_links(x.by_user)
    return SparseProducts([(neighbours, items) for neighbours in of_variants], x.n_items, fitting.threads)


def _finish_walks(found: Links, params: spec.RP3beta) -> None:
    if params.normalize:
        kernels.normalize_rows(found)
    counts = _column_counts(found)
    crowded, at_once = np.flatnonzero(counts > params.k), len(counts) // spec.TURNS_OF_COLUMNS + 1
    for some in np.split(crowded, range(at_once, len(crowded), at_once)):
        list_of_column = np.full(len(counts), -1)
        list_of_column[some] = np.arange(len(some))
        kernels.cut_columns(found, list_of_column, new_shortlists(np.full(len(some), params.k)))


def fit_rp3beta(fitting: Fitting) -> SparseProducts:
    x, alpha, all_params = positives(fitting), fitting.params.alpha, fitting.variants
    of_users, of_items = _or_one(row_sums(x.by_user)), _or_one(row_sums(x.by_item))
    steps = x.by_item._replace(values=x.by_item.values * power(of_users, -alpha)[x.by_item.others])
    of_rows = np.tile(power(of_items, alpha), (len(all_params), 1))
    of_columns = np.array([power(of_items, one.beta) for one in all_params])
    weighing = Weighing(of_rows, of_columns, np.zeros(len(all_params)), with_self=False)
    of_variants = _strongest(steps, x.by_user, weighing, fitting)
    for found, params in zip(of_variants, all_params, strict=True):
        _finish_walks(found, params)
    return scoring_from_items(x, of_variants, fitting)
