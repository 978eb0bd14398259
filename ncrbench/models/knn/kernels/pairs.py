"""KNN scores of given pairs, from the k nearest neighbours' ratings."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.ordering import ONE, Ordering, keep_best, sort_run
from ncrbench.native.simd import load, on_stack, prefetch, store, zero_vector

MOST_CENTRINGS = 4  # one for each kind of KNN; they are summed side by side
_NEAR_FOR_EACH = 16  # neighbour that is wanted


class Raters(NamedTuple):
    """The xs that have a rating with y are `others[starts[y] : starts[y + 1]]`, in training order."""

    starts: Ints
    others: Ints
    centred: Floats  # (n_ratings, n_centrings), and spare rows so that a vector can start at the last


class Nearest(NamedTuple):
    """Where a large share of the xs has a rating with y, y's nearest raters are among the few nearest of all xs."""

    places: Ints  # (n_x, n_y) of x among y's raters, or -1; without rows, all the raters are searched
    ordering: Ordering  # for one x's nearest


class Variants(NamedTuple):
    """The KNNs differ only in their sizes, and in how they centre a rating: (r - (of_x + of_y)) / spread.

    A score is of_x + of_y + spread × the neighbours' weighted mean, or with too few of them alone + of_y.
    """

    of_x: Floats  # (n_centrings, n_x)
    of_y: Floats  # (n_centrings, n_y)
    spread: Floats  # (n_centrings, n_x)
    alone: Floats  # (n_centrings, n_x)
    centrings: Ints  # (n_variants,)
    sizes: Ints  # ascending
    fewest: Ints


class Queries(NamedTuple):
    """The ys whose scores are wanted for x are `ys[starts[x] : starts[x + 1]]`."""

    starts: Ints
    ys: Ints
    scores: Floats  # (n_variants, n_queries)
    n_used: Ints  # (n_variants, n_queries)


def new_queries(starts: Ints, ys: Ints, n_variants: int) -> Queries:
    shape = n_variants, len(ys)
    return Queries(starts, ys.astype(np.uint32), np.empty(shape), np.empty(shape, np.int32))


@kernel()
def centre_ratings(values: Floats, variants: Variants, raters: Raters) -> None:
    """Fill `raters.centred` from the ratings `values` (n_ratings,), which are grouped by y."""
    for centring in range(np.uint64(len(variants.of_x))):
        of_x, spread = variants.of_x[centring], variants.spread[centring]
        for y, of_y in enumerate(variants.of_y[centring]):
            for at in range(np.uint64(raters.starts[y]), np.uint64(raters.starts[y + 1])):
                x = raters.others[at]
                raters.centred[at, centring] = (values[at] - (of_x[x] + of_y)) / spread[x]


@part(forceinline=True)
def _find_nearest(row: Floats, wanted: int, ordering: Ordering) -> int:
    """Put the nearest of all xs in order. Returns their number, or 0 if they are too many to save time."""
    for at in range(np.uint64(len(row))):
        ordering.candidates[at] = row[at]
    kept = keep_best(len(row), _NEAR_FOR_EACH * min(wanted, len(row)), ordering)
    if 4 * kept > len(row):
        return 0
    sort_run(kept, ordering)
    return kept


@part(forceinline=True)
def _keep_among_nearest(nearest: Nearest, n_nearest: int, y: int, wanted: int, ordering: Ordering) -> int:
    """Put the places of y's `wanted` nearest raters, and of any that tie with the last, in training order."""
    kept, similarities = 0, nearest.ordering.keys
    for at in range(n_nearest):
        if kept >= wanted and similarities[at] < similarities[at - 1]:
            break
        place = nearest.places[nearest.ordering.places[at], y]
        ordering.keys[kept], ordering.places[kept] = -place, place
        kept += place >= 0
    sort_run(kept, ordering)
    return kept


@kernel()
def score_pairs(
    xs: Ints, rows: Floats, raters: Raters, variants: Variants, nearest: Nearest, ordering: Ordering, queries: Queries
) -> None:
    """Answer the queries of each x, given its row of similarities. One search serves all the variants."""
    (starts, others, centred), totals = raters, on_stack(MOST_CENTRINGS)
    largest, n_centrings = variants.sizes[-1], np.uint64(centred.shape[1])
    for position, x in enumerate(xs):
        row = rows[position]
        n_nearest = _find_nearest(row, largest, nearest.ordering) if len(nearest.places) else 0
        for query in range(queries.starts[x], queries.starts[x + 1]):
            y = queries.ys[query]
            first, n = np.uint64(starts[y]), np.int64(starts[y + 1] - starts[y])
            found = _keep_among_nearest(nearest, n_nearest, y, largest, ordering) if n_nearest else 0
            if found >= largest:
                for at in range(np.uint64(found)):
                    ordering.keys[at] = row[others[first + ordering.places[at]]]
            else:
                for at in range(np.uint64(n)):
                    ordering.candidates[at] = row[others[first + at]]
                found = keep_best(n, largest, ordering)
            for place in ordering.places[:found]:  # their ratings arrive during the sort
                prefetch(centred, (first + place) * n_centrings)
            sort_run(found, ordering)
            sums, weight, used = zero_vector(MOST_CENTRINGS), 0.0, np.uint64(0)
            for variant, size in enumerate(variants.sizes):
                while used < np.uint64(min(size, found)):
                    ratings = load(centred, (first + ordering.places[used]) * n_centrings, MOST_CENTRINGS)
                    sums, weight = sums + ratings * ordering.keys[used], weight + ordering.keys[used]
                    used += ONE
                store(totals, 0, sums)
                centring, queries.n_used[variant, query] = variants.centrings[variant], used
                score = variants.of_x[centring, x] + variants.spread[centring, x] * (totals[centring] / weight)
                score = variants.alone[centring, x] if np.int64(used) < variants.fewest[variant] else score
                queries.scores[variant, query] = score + variants.of_y[centring, y]
