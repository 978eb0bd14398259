"""KNN scores of whole catalogues. In a user-based model, x is a user, y an item, and y's raters are the neighbours.

`LANES` xs are scored at once, each in its own position (lane) of a vector. Sorting each y's raters for each x would be
slow. So all of an x's neighbours are ranked by similarity once, and for each y a binary search on that rank finds the
k-th nearest rater. Those ranked above it are then summed in one pass.
"""

from typing import Any, NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.models.knn.kernels.pairs import Raters, Variants
from ncrbench.models.knn.kernels.similarity import Found
from ncrbench.native.compiling import kernel, part
from ncrbench.native.ordering import Ordering, sort_run
from ncrbench.native.simd import (
    FEW_LANES,
    LANES,
    aligned_zeros,
    like,
    load,
    masked,
    multiply_add,
    store,
    where,
    zero_vector,
)
from ncrbench.native.sparse import EVERYONE

_AT_ONCE = 3  # centrings that one pass over the raters sums
_UNROLLED = 4  # raters that one step of `_count_at_least` counts


class Lanes(NamedTuple):
    """The neighbours of `LANES` xs: a row for each possible neighbour, and a column for each x."""

    weights: Floats  # (n_x, LANES) similarities
    ranks: Ints  # (n_x, LANES) up from 1 with the similarity; equal ones share a rank, and 0 is no neighbour
    in_use: Ints  # (n_x,) whether any lane has this neighbour; other rows hold leftovers


class LaneSpace(NamedTuple):
    """Working space for one y at a time."""

    own: Floats  # (n_centrings, 3, LANES) each x's `of_x`, `spread` and `alone`
    rows: Ints  # (n_raters,) where y's raters start in the flat `Lanes`, if they are some lane's neighbour,
    entries: Ints  # and where in the flat `centred`
    ranks: Ints  # (n_raters, LANES) their ranks
    taken: Ints  # (n_raters, LANES) -1 for the nearest ones
    totals: Floats  # (n_centrings + _AT_ONCE, LANES) weighted sums of the nearest ones' centred ratings


def new_lanes(n_x: int, rank: type) -> Lanes:
    return Lanes(aligned_zeros(n_x, LANES), aligned_zeros(n_x, LANES, dtype=rank), np.zeros(n_x, np.uint8))


def new_space(raters: Raters, variants: Variants, rank: type) -> LaneSpace:
    n_centrings, most = len(variants.of_x), int(np.diff(raters.starts).max()) + _UNROLLED
    own, totals = aligned_zeros(n_centrings, 3, LANES), aligned_zeros(n_centrings + _AT_ONCE, LANES)
    ranks, taken = aligned_zeros(2, most, LANES, dtype=rank)
    rows, entries = np.empty((2, most), np.uint64)
    return LaneSpace(own, rows, entries, ranks, taken, totals)


@kernel()
def pack_neighbours(found: Found, low_bits: int, keys: Ints, counts: Ints) -> int:
    """Fill `keys` (LANES, n_x + 1) with an integer for each positive similarity, and `counts` with their numbers.

    A key is the similarity's bits, with the neighbour's number in place of the `low_bits`, as numpy sorts
    integers much faster than it finds an order. Returns the largest count; shorter rows are padded to it with zeros.
    """
    most = 0
    for lane in range(np.uint64(len(counts))):
        row, n_reached, n = found.rows[lane], found.n_reached[lane], np.uint64(0)
        for at in range(np.uint64(len(row) if n_reached == EVERYONE else n_reached)):
            other = at if n_reached == EVERYONE else np.uint64(found.reached[lane, at])
            keys[lane, n] = np.float64(row[other]).view(np.int64) & ~low_bits | np.int64(other)
            n += np.uint64(row[other] > 0)
        counts[lane], most = n, max(most, np.int64(n))
    for lane in range(np.uint64(len(counts))):
        for at in range(np.uint64(counts[lane]), np.uint64(most)):
            keys[lane, at] = 0
    return most


@kernel()
def fill_lanes(
    rows: Floats, low_bits: int, keys: Ints, counts: Ints, most: int, ordering: Ordering, lanes: Lanes
) -> int:
    """Fill `lanes` from the similarities `rows` (LANES, n_x) and their `keys`, of which the first `most` are sorted.

    Returns the highest rank.
    """
    weights, ranks, in_use = lanes
    for other in range(np.uint64(len(in_use))):
        in_use[other] = 0
    highest = 1
    for lane in range(np.uint64(len(counts))):
        n, n_misplaced, previous = counts[lane], 0, np.inf
        for at in range(np.uint64(n)):
            place = np.uint64(keys[lane, np.uint64(most - 1) - at] & low_bits)
            ordering.keys[at], ordering.places[at] = rows[lane, place], place
            n_misplaced, previous = n_misplaced + (rows[lane, place] > previous), rows[lane, place]
        if n_misplaced:  # similarities that differ only in the low bits, which the keys lack
            sort_run(n, ordering)
        rank, below = 0, 0.0
        for step in range(n - 1, -1, -1):
            weight, owner = ordering.keys[np.uint64(step)], ordering.places[np.uint64(step)]
            rank, below = rank + (weight != below), weight
            if not in_use[owner]:
                store(ranks, owner * LANES, like(load(ranks, 0, LANES), 0))
            weights[owner, lane], ranks[owner, lane], in_use[owner] = weight, rank, 1
        highest = max(highest, rank)
    return highest


@part(forceinline=True)
def _count_at_least(ranks: Ints, n: int, bound: Any) -> Any:
    a = b = c = d = like(bound, 0)  # they count those below, which takes one instruction less
    for at in range(0, n * LANES, _UNROLLED * LANES):
        a = where(bound > load(ranks, at, LANES), a + 1, a)
        b = where(bound > load(ranks, at + LANES, LANES), b + 1, b)
        c = where(bound > load(ranks, at + 2 * LANES, LANES), c + 1, c)
        d = where(bound > load(ranks, at + 3 * LANES, LANES), d + 1, d)
    return like(bound, -(-n // _UNROLLED) * _UNROLLED) - ((a + b) + (c + d))


@part(forceinline=True)
def _last_rank(ranks: Ints, n: int, size: int, top_bit: int) -> tuple[Any, Any]:
    """For each lane: the rank of its `size`-th nearest rater (0 if all are taken), and how many of that rank count."""
    last = above = like(load(ranks, 0, LANES), 0)
    bit = top_bit if n > size else 0
    while bit:
        count = _count_at_least(ranks, n, last | bit)
        # The last bound that too few reach is the rank just above the k-th.
        last, above = where(count >= size, last | bit, last), where(count >= size, above, count)
        bit >>= 1
    return last, where(last > 0, like(above, size) - above, like(above, 0))


@part(forceinline=True)
def _take_nearest(space: LaneSpace, n: int, last: Any, n_ties: Any) -> Any:
    """Mark the raters ranked above `last`, and the earliest `n_ties` at it. Returns each lane's number of them."""
    found = none = like(last, 0)
    for at in range(0, n * LANES, LANES):
        rank = load(space.ranks, at, LANES)
        taken = where(rank > where(n_ties > none, last - 1, last), like(last, -1), none)
        n_ties, found = where(rank == last, n_ties - 1, n_ties), found - taken
        store(space.taken, at, taken)
    return found


@part(forceinline=True)
def _sum_nearest(lanes: Lanes, centred: Floats, space: LaneSpace, n: int, first: int) -> Any:
    """Fill `space.totals` for three centrings from the `first`. Returns each lane's summed similarity."""
    for lane in range(0, LANES, FEW_LANES):
        weight = a = b = c = zero_vector(FEW_LANES)
        for at in range(np.uint64(n)):
            weights = load(lanes.weights, np.int64(space.rows[at]) + lane, FEW_LANES)
            own = masked(weights, load(space.taken, np.int64(at) * LANES + lane, FEW_LANES))
            ratings = np.int64(space.entries[at]) + first
            weight = weight + own
            a = multiply_add(own, like(a, centred.flat[ratings]), a)
            b = multiply_add(own, like(b, centred.flat[ratings + 1]), b)
            c = multiply_add(own, like(c, centred.flat[ratings + 2]), c)
        store(space.totals, first * LANES + lane, a)
        store(space.totals, (first + 1) * LANES + lane, b)
        store(space.totals, (first + 2) * LANES + lane, c)
        store(space.totals, (first + 3) * LANES + lane, weight)
    return load(space.totals, (first + 3) * LANES, LANES)


@part(forceinline=True)
def centre_lanes(variants: Variants, xs: Ints, space: LaneSpace) -> None:
    for centring in range(len(variants.of_x)):
        for lane, x in enumerate(xs):
            space.own[centring, 0, lane] = variants.of_x[centring, x]
            space.own[centring, 1, lane] = variants.spread[centring, x]
            space.own[centring, 2, lane] = variants.alone[centring, x]


@part(forceinline=True)
def _gather_raters(lanes: Lanes, raters: Raters, y: int, space: LaneSpace) -> int:
    """Fill the `rows`, `entries` and `ranks` of the space. Returns their number."""
    n, n_centrings = 0, np.uint64(raters.centred.shape[1])
    for entry in range(np.uint64(raters.starts[y]), np.uint64(raters.starts[y + 1])):
        rater = raters.others[entry]
        store(space.ranks, n * LANES, load(lanes.ranks, rater * LANES, LANES))
        space.rows[np.uint64(n)], space.entries[np.uint64(n)] = rater * LANES, entry * n_centrings
        n += lanes.in_use[rater]
    return n


@part(forceinline=True)
def store_scores(
    variants: Variants, variant: int, y: int, space: LaneSpace, mean: Any, found: Any, n: int, scores: Floats, at: int
) -> None:
    """Store each lane's score, from the weighted `mean` of the neighbours that it `found` among y's `n` raters."""
    centring = variants.centrings[variant]
    own = centring * 3 * LANES
    score = load(space.own, own, LANES) + load(space.own, own + LANES, LANES) * mean
    enough = found >= min(variants.fewest[variant], n + 1)
    store(scores, at, where(enough, score, load(space.own, own + 2 * LANES, LANES)) + variants.of_y[centring, y])


@kernel()
def score_lanes(
    lanes: Lanes, top_bit: int, raters: Raters, variants: Variants, xs: Ints, ys: Ints, space: LaneSpace, scores: Floats
) -> None:
    """What `score_pairs` gives for every lane and y. Fills `scores` (n_variants, n_ys, LANES).

    `top_bit` is the largest power of two that is not above the highest rank.
    """
    centre_lanes(variants, xs, space)
    no_rank = like(load(lanes.ranks, 0, LANES), 0)
    for position, y in enumerate(ys):
        n = _gather_raters(lanes, raters, y, space)
        for padding in range(n, n + _UNROLLED - 1):
            store(space.ranks, padding * LANES, no_rank)
        size, found, share = -1, no_rank, zero_vector(LANES)
        for variant in range(len(variants.sizes)):
            if size != min(variants.sizes[variant], n):
                size = min(variants.sizes[variant], n)
                found = _take_nearest(space, n, *_last_rank(space.ranks, n, size, top_bit))
                for first in range(0, len(variants.of_x), _AT_ONCE):
                    weight = _sum_nearest(lanes, raters.centred, space, n, first)
                    share = like(weight, 1.0) / weight
            mean = load(space.totals, variants.centrings[variant] * LANES, LANES) * share
            store_scores(variants, variant, y, space, mean, found, n, scores, (variant * len(ys) + position) * LANES)
