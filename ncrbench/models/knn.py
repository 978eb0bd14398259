"""KNNBasic, KNNWithMeans, KNNWithZScore and KNNBaseline, sharing one neighbour search."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.kernels.compiling import in_threads
from ncrbench.kernels.neighbours import Lanes, Variants, fill_lanes, score_lanes, score_pairs
from ncrbench.kernels.ordering import new_ordering
from ncrbench.kernels.simd import aligned_zeros
from ncrbench.kernels.similarity import (
    COSINE,
    LANES,
    MSD,
    PEARSON,
    PEARSON_BASELINE,
    ZERO_VARIANCE,
    Similarity,
    new_row_space,
)
from ncrbench.kernels.sparse import Rows, group_rows
from ncrbench.models.base import Block, Model, Prediction, or_zero
from ncrbench.models.factors import fit_biases
from ncrbench.models.trainset import OTHER, Side, Trainset

_KINDS = {"msd": MSD, "cosine": COSINE, "pearson": PEARSON, "pearson_baseline": PEARSON_BASELINE}
_LANE_SPEEDUP = 12  # how many ratings a pass in lanes covers in the time that a sparse visit takes for one


def _baselines(train: Trainset, side: Side, options: dict[str, Any]) -> tuple[Floats, Floats]:
    model = fit_biases(train, options)
    return (model.user_biases, model.item_biases) if side == "user" else (model.item_biases, model.user_biases)


def prepare_similarity(
    train: Trainset, options: dict[str, Any], bsl_options: dict[str, Any], may_use_lanes: bool = True
) -> Similarity:
    train = train.for_similarities()
    side: Side = "user" if options["user_based"] else "item"
    layout, values, kind, min_support = train.layout, train.values, _KINDS[options["name"]], options["min_support"]
    if kind == PEARSON_BASELINE:
        of_x, of_y = _baselines(train, side, bsl_options)
        values = values - ((train.mean + of_y)[layout.codes(OTHER[side])] + of_x[layout.codes(side)])
        min_support = max(min_support, 2)
    by_y = layout.by(OTHER[side])
    visits = np.square(by_y.counts.astype(float)).sum()
    in_lanes = bool(may_use_lanes and layout.size(side) * len(values) < _LANE_SPEEDUP * visits)
    columns = (
        Rows(by_y.starts, by_y.others, values[:0].copy())
        if in_lanes
        else layout.by(OTHER[side], ascending=True).of(values)
    )
    rows = layout.by(side, ascending=True).of(values)
    return Similarity(kind, float(min_support), float(options["shrinkage"]), rows, columns, in_lanes)


class KNN(Model):
    def __init__(self, train: Trainset, recipes: list[tuple[str, dict[str, Any]]], threads: int) -> None:
        """All the recipes must have the same `sim_options` and `bsl_options`."""
        options, bsl_options = recipes[0][1]["sim_options"], recipes[0][1]["bsl_options"]
        self.side: Side = "user" if options["user_based"] else "item"
        self.threads, self.mean = threads, train.mean
        self.n_x, self.n_items = train.layout.size(self.side), train.layout.size("item")
        self.similarity = prepare_similarity(train, options, bsl_options)
        self.raters = train.layout.by(OTHER[self.side]).of(train.values)
        self.names = list(dict.fromkeys(name for name, _ in recipes))
        table = np.array([(self.names.index(name), params["k"], max(params["min_k"], 1)) for name, params in recipes])
        order = np.lexsort((table[:, 1], table[:, 0]))
        self.positions = np.argsort(order)  # of each recipe among the variants
        centrings = zip(*(self._centring(name, train, bsl_options) for name in self.names), strict=True)
        self.variants = Variants._make([*map(np.array, centrings), *table[order].T.copy()])

    def _centring(self, name: str, train: Trainset, bsl_options: dict[str, Any]) -> tuple[Floats, ...]:
        of_x, of_y, spread = np.zeros(self.n_x), np.zeros(train.layout.size(OTHER[self.side])), np.ones(self.n_x)
        if name == "KNNBasic":
            return of_x, of_y, spread, np.full(self.n_x, self.mean)
        if name == "KNNBaseline":
            of_x, of_y = _baselines(train, self.side, bsl_options)
            of_x = self.mean + of_x
        else:
            of_x = train.means(self.side)
        if name == "KNNWithZScore":
            codes = train.layout.codes(self.side)
            variances = np.bincount(codes, np.square(train.values - of_x[codes])) / train.layout.by(self.side).counts
            # If every rating is equal, so is every centred one, and any spread will do.
            spread = np.where(variances > ZERO_VARIANCE * of_x**2, np.sqrt(variances), train.values.std() or 1.0)
        return of_x, of_y, spread, of_x

    def predict(self, users: Ints, items: Ints) -> list[Prediction]:
        xs, ys = (users, items) if self.side == "user" else (items, users)
        known = np.flatnonzero((xs >= 0) & (ys >= 0))
        starts, order = group_rows(xs[known], self.n_x)
        known, variants = known[order], self.variants
        asked, known_ys = np.flatnonzero(np.diff(starts)), ys[known].astype(np.uint32)
        found = np.empty((len(self.positions), len(known))), np.empty((len(self.positions), len(known)), dtype=bool)

        def answer(first: int) -> None:
            share = asked[first :: self.threads].copy()  # early numbers are the busy ones, so each thread gets some
            spaces = new_row_space(self.similarity), new_ordering(self.n_x)
            score_pairs(self.similarity, self.raters, variants, share, starts, known_ys, *spaces, *found)

        list(in_threads(answer, range(self.threads), self.threads))
        predictions = []
        for position in self.positions:
            centring = variants.centrings[position]
            scores, fallback = np.full(len(xs), self.mean), np.ones(len(xs), dtype=bool)
            if self.names[centring] == "KNNBaseline":
                scores += or_zero(variants.of_x[centring] - self.mean, xs) + or_zero(variants.of_y[centring], ys)
            scores[known], fallback[known] = found[0][position], found[1][position]
            predictions.append(Prediction(scores, fallback))
        return predictions

    def _new_lanes(self) -> Lanes:
        return Lanes(
            weights=aligned_zeros(self.n_x, LANES),
            ranks=aligned_zeros(self.n_x, LANES, dtype=np.uint16 if self.n_x < 65535 else np.uint32),
            in_use=np.zeros(self.n_x, np.uint8),
            own=aligned_zeros(len(self.names), 3, LANES),
            others=np.empty(self.n_x + 1, np.uint32),
            ratings=np.empty(self.n_x + 1),
            taken=aligned_zeros(int(np.diff(self.raters.starts).max()), LANES),
        )

    def score_all(self, users: Ints) -> Iterator[Block]:
        user_based = self.side == "user"
        all_xs, ys = (users, np.arange(self.n_items)) if user_based else (np.arange(self.n_items), users)
        all_xs, ys, own = all_xs.astype(np.int64), ys.astype(np.uint32), threading.local()

        def score(first: int) -> Block:
            if not hasattr(own, "lanes"):
                own.spaces, own.lanes = (new_row_space(self.similarity), new_ordering(self.n_x)), self._new_lanes()
            xs, scores = all_xs[first : first + LANES], np.empty((len(self.positions), len(ys), LANES))
            highest = fill_lanes(self.similarity, xs, *own.spaces, own.lanes)
            score_lanes(own.lanes, highest, self.raters, self.variants, xs, ys, scores)
            in_order = [scores[position] for position in self.positions]
            return Block(in_order, first, by_item=True) if user_based else Block(in_order, 0, first)

        return in_threads(score, range(0, len(all_xs), LANES), self.threads)
