"""The similarities of a KNN, some rows at a time. In a user-based model, x is a user and y an item."""

from collections.abc import Callable

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.threads import in_threads, per_thread
from ncrbench.models.knn.kernels import similarity
from ncrbench.models.knn.kernels.similarity import Found
from ncrbench.models.knn.spec import FEWEST_RENUMBERED, MOST_HELD_ROWS
from ncrbench.models.surprise_classes.spec import SimOptions
from ncrbench.models.trainset import OTHER, Grouping, RatingIndex, Side
from ncrbench.native.simd import LANES, aligned_empty
from ncrbench.native.sparse import Rows

KINDS = {
    "msd": similarity.MSD,
    "cosine": similarity.COSINE,
    "pearson": similarity.PEARSON,
    "pearson_baseline": similarity.PEARSON_BASELINE,
}
_LANE_SPEEDUP = 16  # how many times quicker a step is in lanes than in the sparse way


def _busiest_first(by_x: Grouping, by_y: Grouping) -> tuple[Ints, Grouping, Grouping]:
    """New numbers for the xs, and the groupings under them. A similarity takes as many steps as its column has
    ratings, so in the upper triangle each then takes the fewer of the two.
    """
    order = np.argsort(-by_x.counts, kind="stable")
    numbers = np.argsort(order)
    return numbers, by_x.take(order), by_y._replace(others=numbers.astype(np.uint32)[by_y.others])


class Similarities:
    """Computes rows of the similarity matrix on demand, in whichever of two ways is quicker for the data.

    In lanes, `LANES` xs at once are compared with every rating, which suits dense data.
    The sparse way takes one x at a time, and visits only the ratings of its own ys.

    It has `numbers` of its own for the xs, which all but `rows` go by.
    """

    def __init__(self, index: RatingIndex, values: Floats, side: Side, options: SimOptions) -> None:
        self.kind, self.n_x, self.n_y = KINDS[options.name], index.size(side), index.size(OTHER[side])
        by_y, is_small = index.by(OTHER[side]), self.n_x <= MOST_HELD_ROWS
        visits = np.square(by_y.counts.astype(float)).sum()
        # Lanes have half the work on a small matrix, of which `prepare_for` computes one triangle.
        self.in_lanes = bool(self.n_x * len(values) < _LANE_SPEEDUP * visits * (2 if is_small else 1))
        self.has_triangle = self.in_lanes and is_small
        self.numbers: Ints = np.arange(self.n_x)
        by_x, self.by_y = index.by(side, ascending=True), by_y
        if self.has_triangle and self.n_x >= FEWEST_RENUMBERED:
            self.numbers, by_x, self.by_y = index.memo.get((_busiest_first, side), lambda: _busiest_first(by_x, by_y))
        columns = Rows(by_y.starts, by_y.others, np.empty(0))
        if not self.in_lanes:
            columns = index.by(OTHER[side], ascending=True).of(values)
        min_support = max(options.min_support, 2) if self.kind == similarity.PEARSON_BASELINE else options.min_support
        self.inputs = similarity.Similarity(float(min_support), float(options.shrinkage), by_x.of(values), columns)
        self.half: tuple[Floats, Ints] | None = None

    def prepare_for(self, n_rows: int, threads: int) -> None:
        """Get ready for `n_rows` rows. If those are most of a small matrix, compute and keep its upper triangle."""
        if self.half or not self.has_triangle or 2 * n_rows <= self.n_x:
            return
        skipped = np.arange(0, self.n_x, LANES)
        lengths = self.n_x - skipped
        half, starts = aligned_empty(int(lengths.sum()), LANES), np.cumsum(lengths) - lengths
        space, no_rows = per_thread(lambda: similarity.new_lane_space(self.n_y)), np.empty((0, self.n_x))

        def find(first: int) -> None:
            xs, own = np.arange(first, min(first + LANES, self.n_x)), half[starts[first // LANES] :].ravel()
            similarity.lane_kernel(self.kind)(self.inputs, xs, first, space()._replace(finished=own), no_rows)

        list(in_threads(find, range(0, self.n_x, LANES), threads))
        self.half = half, starts - skipped

    def finder(self) -> Callable[[Ints], Found]:
        """A function for one thread, from up to `LANES` xs to their rows. Each call overwrites the last one's."""
        found = similarity.new_found(self.n_x)
        space = similarity.new_lane_space(self.n_y) if self.in_lanes else similarity.new_sparse_space(self.n_x)

        def find(xs: Ints) -> Found:
            if self.half:
                similarity.from_upper_half(*self.half, xs, found.rows)
            elif self.in_lanes:
                similarity.lane_kernel(self.kind)(self.inputs, xs, 0, space, found.rows[: len(xs)])
            else:
                similarity.sparse_kernel(self.kind)(self.inputs, xs, space, found)
            found.rows[np.arange(len(xs)), xs] = 1.0
            return found

        return find

    def rows(self, xs: Ints) -> Floats:
        """The similarities (len(xs), n_x) of these xs with every x."""
        find, rows = self.finder(), np.empty((len(xs), self.n_x))
        for first in range(0, len(xs), LANES):
            some = self.numbers[xs[first : first + LANES]]
            rows[first : first + LANES] = find(some).rows[: len(some), self.numbers]
        return rows
