"""KNNBasic, KNNWithMeans, KNNWithZScore and KNNBaseline, sharing one neighbour search."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ncrbench.algorithms.factors import fit_biases
from ncrbench.algorithms.model import Fitting, Model, Pairs, Prediction, or_zero
from ncrbench.algorithms.top_lists import Block
from ncrbench.algorithms.trainset import OTHER, Side, Trainset
from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.threads import in_threads, per_thread
from ncrbench.config import parameters
from ncrbench.kernels import similarity
from ncrbench.kernels.neighbours import Variants, fill_lanes, new_lanes, score_lanes, score_pairs
from ncrbench.kernels.ordering import new_ordering
from ncrbench.kernels.similarity import LANES, Similarity, new_row_space
from ncrbench.kernels.sparse import Rows, group_rows

_KINDS = {
    "msd": similarity.MSD,
    "cosine": similarity.COSINE,
    "pearson": similarity.PEARSON,
    "pearson_baseline": similarity.PEARSON_BASELINE,
}
_LANE_SPEEDUP = 12  # how many ratings a pass in lanes covers in the time that a sparse visit takes for one
_MOST_BLOCK_SCORES = 1 << 21


class Centring(NamedTuple):
    """A neighbour's rating counts as (r - (of_x + of_y)) / spread. In a user-based model, x is a user and y an item."""

    of_x: Floats
    of_y: Floats
    spread: Floats
    alone: Floats  # with `of_y`, the score where there are too few neighbours
    has_biases: bool = False  # which still count where the other side is unknown


def side_of(params: parameters.KNN) -> Side:
    return "user" if params.sim_options.user_based else "item"


def _baselines(train: Trainset, params: parameters.KNN) -> tuple[Floats, Floats]:
    model = fit_biases(train, params.bsl_options)
    biases = {"user": model.user_biases, "item": model.item_biases}
    return biases[side_of(params)], biases[OTHER[side_of(params)]]


def uncentred(train: Trainset, params: parameters.KNN) -> Centring:
    n_x, n_y = train.pattern.size(side_of(params)), train.pattern.size(OTHER[side_of(params)])
    return Centring(np.zeros(n_x), np.zeros(n_y), np.ones(n_x), np.full(n_x, train.mean))


def by_means(train: Trainset, params: parameters.KNN) -> Centring:
    means = train.means(side_of(params))
    return uncentred(train, params)._replace(of_x=means, alone=means)


def by_z_scores(train: Trainset, params: parameters.KNN) -> Centring:
    centring, codes = by_means(train, params), train.pattern.codes(side_of(params))
    squares = np.bincount(codes, np.square(train.values - centring.of_x.take(codes)))
    variances = squares / train.pattern.by(side_of(params)).counts
    # If every rating is equal, so is every centred one, and any spread will do.
    is_spread = variances > similarity.ZERO_VARIANCE * centring.of_x**2
    return centring._replace(spread=np.where(is_spread, np.sqrt(variances), train.values.std() or 1.0))


def by_baselines(train: Trainset, params: parameters.KNN) -> Centring:
    of_x, of_y = _baselines(train, params)
    return Centring(train.mean + of_x, of_y, np.ones(len(of_x)), train.mean + of_x, has_biases=True)


def prepare_similarity(train: Trainset, params: parameters.KNN) -> Similarity:
    train, options, side = train.for_similarities(), params.sim_options, side_of(params)
    pattern, values, kind, min_support = train.pattern, train.values, _KINDS[options.name], options.min_support
    if kind == similarity.PEARSON_BASELINE:
        of_x, of_y = _baselines(train, params)
        values = values - ((train.mean + of_y)[pattern.codes(OTHER[side])] + of_x[pattern.codes(side)])
        min_support = max(min_support, 2)
    by_y = pattern.by(OTHER[side])
    visits = np.square(by_y.counts.astype(float)).sum()
    in_lanes = bool(pattern.size(side) * len(values) < _LANE_SPEEDUP * visits)
    if in_lanes:
        columns = Rows(by_y.starts, by_y.others, np.empty(0))
    else:
        columns = pattern.by(OTHER[side], ascending=True).of(values)
    rows = pattern.by(side, ascending=True).of(values)
    return Similarity(kind, float(min_support), float(options.shrinkage), rows, columns, in_lanes)


class KNN(Model):
    def __init__(self, fitting: Fitting) -> None:
        train, all_params = fitting.train, [variant.params for variant in fitting.variants]
        self.side, self.threads, self.mean = side_of(fitting.params), fitting.threads, train.mean
        self.n_x, self.n_items = train.pattern.size(self.side), train.pattern.size("item")
        self.n_variants = len(all_params)
        self.similarity = prepare_similarity(train, fitting.params)
        self.raters = train.pattern.by(OTHER[self.side]).of(train.values)
        kinds = list(dict.fromkeys(params.centring for params in all_params))
        self.centrings = [centre(train, fitting.params) for centre in kinds]
        table = np.array([(kinds.index(params.centring), params.k, max(params.min_k, 1)) for params in all_params])
        order = np.lexsort((table[:, 1], table[:, 0]))
        self.positions = np.argsort(order)  # of each variant among the kernels'
        arrays = (np.array([centring[field] for centring in self.centrings]) for field in range(4))
        self.variants = Variants._make([*arrays, *table[order].T.copy()])

    def predict(self, pairs: Pairs) -> list[Prediction]:
        xs, ys = (pairs.users, pairs.items) if self.side == "user" else (pairs.items, pairs.users)
        known = np.flatnonzero(pairs.known)
        starts, order = group_rows(xs[known], self.n_x)
        known, variants = known[order], self.variants
        asked, known_ys = np.flatnonzero(np.diff(starts)), ys[known].astype(np.uint32)
        found = np.empty((self.n_variants, len(known))), np.empty((self.n_variants, len(known)), np.int32)

        def answer(first: int) -> None:
            share = asked[first :: self.threads].copy()  # early numbers are the busy ones, so each thread gets some
            spaces = new_row_space(self.similarity), new_ordering(self.n_x)
            score_pairs(self.similarity, self.raters, variants, share, starts, known_ys, *spaces, *found)

        list(in_threads(answer, range(self.threads), self.threads))
        predictions = []
        for position in self.positions:
            centring = self.centrings[variants.centrings[position]]
            scores, n_neighbours = np.full(len(xs), self.mean), np.zeros(len(xs), np.int32)
            if centring.has_biases:
                scores += or_zero(centring.of_x - self.mean, xs) + or_zero(centring.of_y, ys)
            scores[known], n_neighbours[known] = found[0][position], found[1][position]
            predictions.append(Prediction(scores, n_neighbours < variants.fewest[position], n_neighbours))
        return predictions

    def similarities(self, xs: Ints) -> Floats:
        """Some rows of the similarity matrix."""
        rows = np.empty((len(xs), self.n_x))
        similarity.copy_rows(self.similarity, xs.astype(np.int64), new_row_space(self.similarity), rows)
        return rows

    def score_all(self, users: Ints) -> Iterator[Block]:
        user_based = self.side == "user"
        all_xs, all_ys = (users, np.arange(self.n_items)) if user_based else (np.arange(self.n_items), users)
        all_xs, all_ys = all_xs.astype(np.int64), all_ys.astype(np.uint32)
        step = max(_MOST_BLOCK_SCORES // (LANES * self.n_variants), 1)
        space = per_thread(
            lambda: (new_row_space(self.similarity), new_ordering(self.n_x), new_lanes(self.raters, self.variants))
        )

        def score(task: tuple[int, int]) -> Block:
            (first_x, first_y), (rows, ordering, lanes) = task, space()
            xs, ys = all_xs[first_x : first_x + LANES], all_ys[first_y : first_y + step]
            scores = np.empty((self.n_variants, len(ys), LANES))
            highest = fill_lanes(self.similarity, xs, rows, ordering, lanes)
            score_lanes(lanes, highest, self.raters, self.variants, xs, ys, scores)
            in_order = [scores[position] for position in self.positions]
            return Block(in_order, first_x, first_y, by_item=True) if user_based else Block(in_order, first_y, first_x)

        tasks = ((x, y) for x in range(0, len(all_xs), LANES) for y in range(0, len(all_ys), step))
        return in_threads(score, tasks, self.threads)
