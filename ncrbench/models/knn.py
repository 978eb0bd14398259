"""KNNBasic, KNNWithMeans, KNNWithZScore and KNNBaseline, sharing one neighbour search."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ncrbench.arrays import Floats, Ints
from ncrbench.kernels.compiling import in_threads
from ncrbench.kernels.neighbours import Centring, average_for_lanes, average_for_pairs, fill_lanes
from ncrbench.kernels.similarity import COSINE, MSD, PEARSON, PEARSON_BASELINE, ZERO_VARIANCE, Similarity
from ncrbench.kernels.sparse import group_rows
from ncrbench.models.base import BLOCK_SCORES, Block, Model, Prediction, or_zero
from ncrbench.models.factors import fit_biases
from ncrbench.models.trainset import OTHER, Side, Trainset

_KINDS = {"msd": MSD, "cosine": COSINE, "pearson": PEARSON, "pearson_baseline": PEARSON_BASELINE}
_DENSE_SHARE = 0.25  # from here on, a vectorised pass over a whole column beats visiting its entries
_MOST_LANES = 256


def _baselines(train: Trainset, side: Side, options: dict[str, Any]) -> tuple[Floats, Floats]:
    model = fit_biases(train, options)
    return (model.user_biases, model.item_biases) if side == "user" else (model.item_biases, model.user_biases)


def prepare_similarity(
    train: Trainset, options: dict[str, Any], bsl_options: dict[str, Any] | None = None
) -> Similarity:
    train = train.for_similarities()
    side: Side = "user" if options["user_based"] else "item"
    layout, values, kind, min_support = train.layout, train.values, _KINDS[options["name"]], options["min_support"]
    if kind == PEARSON_BASELINE:
        of_x, of_y = _baselines(train, side, bsl_options or {})
        values = values - ((train.mean + of_y)[layout.codes(OTHER[side])] + of_x[layout.codes(side)])
        min_support = max(min_support, 2)
    by_y = layout.by(OTHER[side], ascending=True)
    columns = by_y.of(values)
    well_filled = np.flatnonzero(by_y.counts >= _DENSE_SHARE * layout.size(side))
    dense_at = np.full(layout.size(OTHER[side]), -1, dtype=np.int32)
    dense_at[well_filled] = np.arange(len(well_filled))
    dense = np.full((len(well_filled), layout.size(side)), np.nan)
    for at, y in enumerate(well_filled):
        entries = slice(columns.starts[y], columns.starts[y + 1])
        dense[at, columns.others[entries]] = columns.values[entries]
    rows = layout.by(side, ascending=True).of(values)
    return Similarity(kind, float(min_support), float(options["shrinkage"]), rows, columns, dense_at, dense)


def shares_of(numbers: Ints, threads: int) -> list[Ints]:
    """Deal users or items out to threads. Early numbers are the busy ones, so each gets some."""
    return [numbers[first::threads].copy() for first in range(threads)]


class KNN(Model):
    """score = centre + spread × (the weighted mean of the neighbours' centred ratings)."""

    def __init__(self, train: Trainset, variants: list[tuple[str, dict[str, Any]]], threads: int) -> None:
        """All variants must have the same `sim_options` and `bsl_options`."""
        options, bsl_options = variants[0][1]["sim_options"], variants[0][1]["bsl_options"]
        self.side: Side = "user" if options["user_based"] else "item"
        self.variants, self.threads, self.mean = variants, threads, train.mean
        self.n_x, self.n_items = train.layout.size(self.side), train.layout.size("item")
        self.similarity = prepare_similarity(train, options, bsl_options)
        self.raters = train.layout.by(OTHER[self.side]).of(train.values)
        self.names = list(dict.fromkeys(name for name, _ in variants))
        self.sizes = sorted({params["k"] for _, params in variants})
        centrings = (self._centring(name, train, bsl_options) for name in self.names)
        self.centring = Centring(*map(np.array, zip(*centrings, strict=True)))

    def _centring(self, name: str, train: Trainset, bsl_options: dict[str, Any]) -> tuple[Floats, Floats, Floats]:
        of_x, of_y, spread = np.zeros(self.n_x), np.zeros(train.layout.size(OTHER[self.side])), np.ones(self.n_x)
        if name == "KNNBaseline":
            of_x, of_y = _baselines(train, self.side, bsl_options)
            of_x = self.mean + of_x
        elif name != "KNNBasic":
            of_x = train.means(self.side)
        if name == "KNNWithZScore":
            codes = train.layout.codes(self.side)
            variances = np.bincount(codes, np.square(train.values - of_x[codes])) / train.layout.by(self.side).counts
            # If every rating is equal, so is every centred one, and any spread will do.
            spread = np.where(variances > ZERO_VARIANCE * of_x**2, np.sqrt(variances), train.values.std() or 1.0)
        return of_x, of_y, spread

    def _finish(self, name: str, min_k: int, xs: Ints, ys: Ints, averages: Floats, found: Ints) -> tuple[Floats, Any]:
        """From the neighbours' mean to the score and whether it fell back. `xs` and `ys` broadcast."""
        variant, too_few = self.names.index(name), found < max(min_k, 1)
        if name == "KNNBasic":
            return np.where(too_few, self.mean, averages), too_few
        scores = np.where(too_few, 0.0, averages) if min_k > 1 else averages.copy()
        if name == "KNNWithZScore":
            scores *= self.centring.spread[variant, xs]
        scores += self.centring.of_x[variant, xs]
        if name == "KNNBaseline":
            scores += self.centring.of_y[variant, ys]
        return scores, too_few

    def predict(self, users: Ints, items: Ints) -> list[Prediction]:
        xs, ys = (users, items) if self.side == "user" else (items, users)
        known = np.flatnonzero((xs >= 0) & (ys >= 0))
        starts, order = group_rows(xs[known], self.n_x)
        known = known[order]
        known_xs, known_ys, sizes = xs[known], ys[known].astype(np.uint32), np.array(self.sizes)
        averages, found = np.empty((len(self.names), len(sizes), len(known))), np.empty(len(known), np.int64)

        def answer(share: Ints) -> None:
            average_for_pairs(
                self.similarity, self.raters, self.centring, sizes, share, starts, known_ys, averages, found
            )

        list(in_threads(answer, shares_of(np.flatnonzero(np.diff(starts)), self.threads), self.threads))
        predictions = []
        for name, params in self.variants:
            variant, k = self.names.index(name), params["k"]
            scores, fallback = np.full(len(xs), self.mean), np.ones(len(xs), dtype=bool)
            if name == "KNNBaseline":
                scores += or_zero(self.centring.of_x[variant] - self.mean, xs) + or_zero(
                    self.centring.of_y[variant], ys
                )
            scores[known], fallback[known] = self._finish(
                name, params["min_k"], known_xs, known_ys, averages[variant, self.sizes.index(k)], np.minimum(found, k)
            )
            predictions.append(Prediction(scores, fallback))
        return predictions

    def score_all(self, users: Ints) -> Iterator[Block]:
        user_based = self.side == "user"
        all_xs, all_ys = (users, np.arange(self.n_items)) if user_based else (np.arange(self.n_items), users)
        all_xs, all_ys = all_xs.astype(np.int64), all_ys.astype(np.uint32)
        n_lanes = min(_MOST_LANES, max((1 << 24) // self.n_x // 32 * 32, 8))
        step = BLOCK_SCORES // 4 // n_lanes
        for first_x in range(0, len(all_xs), n_lanes):
            xs = all_xs[first_x : first_x + n_lanes]
            for first_y, scores in self._score_lanes(xs, n_lanes, all_ys, step):
                yield Block(scores, first_x, first_y, by_item=True) if user_based else Block(scores, first_y, first_x)

    def _score_lanes(self, xs: Ints, n_lanes: int, all_ys: Ints, step: int) -> Iterator[tuple[int, list[Floats]]]:
        n_lanes = min(n_lanes, -(-len(xs) // 32) * 32)
        weights, in_use = np.zeros((self.n_x, n_lanes)), np.zeros(self.n_x, np.uint8)
        ranks = np.zeros((self.n_x, n_lanes), np.uint16 if self.n_x < 1 << 15 else np.uint32)
        lanes = shares_of(np.arange(len(xs)), self.threads)
        list(
            in_threads(lambda some: fill_lanes(self.similarity, xs, some, weights, ranks, in_use), lanes, self.threads)
        )
        step = min(step, -(-len(all_ys) // self.threads))

        def score(first_y: int) -> tuple[int, list[Floats]]:
            ys, by_size = all_ys[first_y : first_y + step], {}
            for k in self.sizes:
                by_size[k] = np.empty((len(self.names), len(ys), n_lanes)), np.empty((len(ys), n_lanes), ranks.dtype)
                average_for_lanes(weights, ranks, in_use, self.raters, self.centring, min(k, self.n_x), ys, *by_size[k])
            scores = []
            for name, params in self.variants:
                averages, found = by_size[params["k"]][0][..., : len(xs)], by_size[params["k"]][1][:, : len(xs)]
                scores.append(
                    self._finish(name, params["min_k"], xs, ys[:, None], averages[self.names.index(name)], found)[0]
                )
            return first_y, scores

        return in_threads(score, range(0, len(all_ys), step), self.threads)
