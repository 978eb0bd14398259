"""KNNBasic, KNNWithMeans, KNNWithZScore and KNNBaseline, sharing one neighbour search."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.threads import in_threads, per_thread
from ncrbench.models.factors.model import fit_biases
from ncrbench.models.knn import spec
from ncrbench.models.knn.kernels import lists, similarity
from ncrbench.models.knn.kernels import sizes as neighbour_sizes
from ncrbench.models.knn.kernels.pairs import (
    MOST_CENTRINGS,
    Nearest,
    Queries,
    Raters,
    Variants,
    centre_ratings,
    new_queries,
    score_pairs,
)
from ncrbench.models.knn.similarities import KINDS, Similarities
from ncrbench.models.model import Fitting, Model, Pairs, Prediction, or_zero
from ncrbench.models.top_lists import Block, ListRequest, TopLists
from ncrbench.models.trainset import OTHER, Grouping, Side, Trainset
from ncrbench.native.ordering import new_ordering
from ncrbench.native.simd import LANES, aligned_empty
from ncrbench.native.sparse import group_rows

_BLOCK_SCORES = 3 << 16  # few enough to stay in the processor's cache
_FEWEST_YS = 1024
_FEWEST_SORTED_SIZES = 6  # with fewer, a search for each size is quicker than one sort


class Centring(NamedTuple):
    """A neighbour's rating counts as (r - (of_x + of_y)) / spread. In a user-based model, x is a user and y an item."""

    of_x: Floats
    of_y: Floats
    spread: Floats
    alone: Floats  # with `of_y`, the score where there are too few neighbours
    has_biases: bool = False  # which still count where the other side is unknown


def side_of(params: spec.KNN) -> Side:
    return "user" if params.sim_options.user_based else "item"


def _baselines(train: Trainset, params: spec.KNN) -> tuple[Floats, Floats]:
    model = fit_biases(train, params.bsl_options)
    biases = {"user": model.user_biases, "item": model.item_biases}
    return biases[side_of(params)], biases[OTHER[side_of(params)]]


def uncentred(train: Trainset, params: spec.KNN) -> Centring:
    n_x, n_y = train.index.size(side_of(params)), train.index.size(OTHER[side_of(params)])
    return Centring(np.zeros(n_x), np.zeros(n_y), np.ones(n_x), np.full(n_x, train.mean))


def by_means(train: Trainset, params: spec.KNN) -> Centring:
    means = train.means(side_of(params))
    return uncentred(train, params)._replace(of_x=means, alone=means)


def by_z_scores(train: Trainset, params: spec.KNN) -> Centring:
    centring, codes = by_means(train, params), train.index.codes(side_of(params))
    squares = np.bincount(codes, np.square(train.values - centring.of_x.take(codes)))
    variances = squares / train.index.by(side_of(params)).counts
    # If every rating is equal, so is every centred one, and any spread will do.
    is_spread = variances > similarity.ZERO_VARIANCE * centring.of_x**2
    return centring._replace(spread=np.where(is_spread, np.sqrt(variances), train.values.std() or 1.0))


def by_baselines(train: Trainset, params: spec.KNN) -> Centring:
    of_x, of_y = _baselines(train, params)
    return Centring(train.mean + of_x, of_y, np.ones(len(of_x)), train.mean + of_x, has_biases=True)


def prepare_similarity(train: Trainset, params: spec.KNN) -> Similarities:
    train, side = train.for_similarities(), side_of(params)
    index, values = train.index, train.values
    if KINDS[params.sim_options.name] == similarity.PEARSON_BASELINE:
        of_x, of_y = _baselines(train, params)
        values = values - ((train.mean + of_y)[index.codes(OTHER[side])] + of_x[index.codes(side)])
    return Similarities(index, values, side, params.sim_options)


def _places_among_raters(by_y: Grouping, n_x: int) -> Ints:
    places = np.full((n_x, len(by_y.counts)), -1, np.int32)
    for y, raters in enumerate(np.split(by_y.others, by_y.starts[1:-1])):
        places[raters, y] = np.arange(len(raters))
    return places


class KNN(Model):
    """One set of similarities, which serves variants that differ in `k`, `min_k` and centring."""

    def __init__(self, fitting: Fitting) -> None:
        train, all_params = fitting.train, fitting.variants
        self.side, self.threads, self.mean = side_of(fitting.params), fitting.threads, train.mean
        self.n_x, self.n_items = train.index.size(self.side), train.index.size("item")
        self.n_variants = len(all_params)
        self.similarities = prepare_similarity(train, fitting.params)
        kinds = list(dict.fromkeys(params.centring for params in all_params))
        self.centrings = [centre(train, fitting.params) for centre in kinds]
        table = np.array([(kinds.index(params.centring), params.k, max(params.min_k, 1)) for params in all_params])
        order = np.argsort(table[:, 1], kind="stable")
        self.positions = np.argsort(order)  # of each variant among the kernels'
        by_y, xs = self.similarities.by_y, np.argsort(self.similarities.numbers)
        renumbered = [(one.of_x[xs], one.of_y, one.spread[xs], one.alone[xs]) for one in self.centrings]
        arrays = map(np.array, zip(*renumbered, strict=True))
        self.variants = Variants._make([*arrays, *table[order].T.copy()])
        self.raters = Raters(by_y.starts, by_y.others, np.zeros((len(train.values) + MOST_CENTRINGS, len(kinds))))
        centre_ratings(by_y.of(train.values).values, self.variants, self.raters)
        self.is_crowded = spec.is_crowded(self.n_x, self.similarities.n_y, len(train.values))
        self.places = _places_among_raters(by_y, self.n_x) if self.is_crowded else np.empty((0, 0), np.int32)

    def predict(self, pairs: Pairs) -> list[Prediction]:
        xs, ys = (pairs.users, pairs.items) if self.side == "user" else (pairs.items, pairs.users)
        known = np.flatnonzero(pairs.known)
        starts, order = group_rows(self.similarities.numbers[xs[known]], self.n_x)
        known, variants, asked = known[order], self.variants, np.flatnonzero(np.diff(starts))
        queries = new_queries(starts, ys[known], self.n_variants)
        self.similarities.prepare_for(len(asked), self.threads)
        batches = (asked[first : first + LANES] for first in range(0, len(asked), LANES))
        space = per_thread(lambda: _Pairs(self))
        list(in_threads(lambda some: space().answer(some, queries), batches, self.threads))
        predictions = []
        for position in self.positions:
            centring = self.centrings[variants.centrings[position]]
            scores, n_neighbours = np.full(len(xs), self.mean), np.zeros(len(xs), np.int32)
            if centring.has_biases:
                scores += or_zero(centring.of_x - self.mean, xs) + or_zero(centring.of_y, ys)
            scores[known], n_neighbours[known] = queries.scores[position], queries.n_used[position]
            predictions.append(Prediction(scores, n_neighbours < variants.fewest[position], n_neighbours))
        return predictions

    def score_all(self, users: Ints) -> Iterator[Block]:
        user_based = self.side == "user"
        all_xs, all_ys = (users, np.arange(self.n_items)) if user_based else (np.arange(self.n_items), users)
        all_xs, all_ys = self.similarities.numbers[all_xs], all_ys.astype(np.uint32)
        self.similarities.prepare_for(len(all_xs), self.threads)
        step = max(_BLOCK_SCORES // (LANES * self.n_variants), _FEWEST_YS)
        space = per_thread(lambda: _Pairs(self) if self.is_crowded else _Lanes(self))

        def score(task: tuple[int, int]) -> Block:
            first_x, first_y = task
            scores = space().scores(all_xs[first_x : first_x + LANES], all_ys[first_y : first_y + step])
            in_order = [scores[position] for position in self.positions]
            return Block(in_order, first_x, first_y, by_item=True) if user_based else Block(in_order, first_y, first_x)

        return in_threads(score, product(range(0, len(all_xs), LANES), range(0, len(all_ys), step)), self.threads)

    def top_lists(self, request: ListRequest) -> list[TopLists | None]:
        if self.side == "item":  # it finds every row of the similarities, whoever is asked about, so it does that once
            return super().list_batch(request)
        return super().top_lists(request)

    def list_batch(self, request: ListRequest) -> list[TopLists | None]:
        """Rows of the similarities that lie side by side are the quickest to read."""
        order = np.argsort(self.similarities.numbers[request.users])
        found, back = super().list_batch(request._replace(users=request.users[order])), np.argsort(order)
        return [lists and TopLists(lists.items[back], lists.scores[back]) for lists in found]


class _Pairs:
    """One thread's working space for scoring pair by pair."""

    def __init__(self, model: KNN) -> None:
        self.model, self.find, self.ordering = model, model.similarities.finder(), new_ordering(model.n_x)
        self.nearest = Nearest(model.places, new_ordering(len(model.places)))

    def answer(self, xs: Ints, queries: Queries) -> None:
        """For up to `LANES` xs."""
        model = self.model
        score_pairs(xs, self.find(xs).rows, model.raters, model.variants, self.nearest, self.ordering, queries)

    def scores(self, xs: Ints, ys: Ints) -> Floats:
        """As `_Lanes.scores`, which is slower where a y has too many raters for the processor's cache."""
        n_variants, order = self.model.n_variants, np.argsort(xs)
        starts, _ = group_rows(np.repeat(xs, len(ys)), self.model.n_x)
        self.answer(xs, queries := new_queries(starts, np.tile(ys, len(xs)), n_variants))
        scores = np.zeros((n_variants, len(ys), LANES))
        scores[:, :, order] = queries.scores.reshape(n_variants, len(xs), len(ys)).transpose(0, 2, 1)
        return scores


class _Lanes:
    """One thread's working space for whole catalogues. It keeps the last xs' neighbours, as more ys may follow."""

    def __init__(self, model: KNN) -> None:
        self.model, self.find, self.ordering = model, model.similarities.finder(), new_ordering(model.n_x)
        is_narrow, n_sizes = model.n_x < neighbour_sizes.TURNS // 2 - 4, len(set(model.variants.sizes))
        self.sorts = is_narrow and len(model.centrings) == 1 and n_sizes >= _FEWEST_SORTED_SIZES
        rank = np.int16 if is_narrow else np.int32  # AVX2 compares only signed integers quickly
        self.lanes = lists.new_lanes(model.n_x, rank)
        self.space = lists.new_space(model.raters, model.variants, np.uint32 if self.sorts else rank)
        self.of_ranks = aligned_empty(model.n_x + 1 if self.sorts else 0, LANES)
        self.keys, self.xs, self.top_bit = np.empty((LANES, model.n_x + 1), np.int64), b"", 1

    def _fill(self, xs: Ints) -> None:
        found, counts, low_bits = self.find(xs), np.empty(len(xs), np.int64), (1 << self.model.n_x.bit_length()) - 1
        most = lists.pack_neighbours(found, low_bits, self.keys, counts)
        self.keys[: len(xs), :most].sort()
        highest = lists.fill_lanes(found.rows, low_bits, self.keys, counts, most, self.ordering, self.lanes)
        if self.sorts:
            neighbour_sizes.weigh_ranks(self.lanes, self.of_ranks)
        self.xs, self.top_bit = xs.tobytes(), 1 << highest.bit_length() - 1

    def scores(self, xs: Ints, ys: Ints) -> Floats:
        """The scores (n_variants, len(ys), LANES) of up to `LANES` xs."""
        if xs.tobytes() != self.xs:
            self._fill(xs)
        model, scores = self.model, aligned_empty(self.model.n_variants, len(ys), LANES)
        work = model.raters, model.variants, xs, ys, self.space, scores
        if self.sorts:
            neighbour_sizes.score_sizes(self.lanes, self.of_ranks, *work)
        else:
            lists.score_lanes(self.lanes, self.top_bit, *work)
        return scores
