"""What all our `AlgoBase` classes share: from Surprise's trainset to ours, and a whole test set in one pass."""

import gc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats, Ints, texts
from ncrbench.common.surprise_import import surprise
from ncrbench.config.parameters import Parameters
from ncrbench.data.ratings import Ratings
from ncrbench.models.model import Model, Pairs, Prediction
from ncrbench.models.trainset import RatingIndex, Side, Trainset

FITTING = ("compute_similarities", "compute_baselines", "compute_averages", "sgd")
_ESTIMATING = ("estimate", "predict", "default_prediction")


def keywords_of(algo: Any, params: type[Parameters]) -> dict[str, Any]:
    """An instance's parameters, as a config would give them."""
    if isinstance(getattr(algo, "params", None), Parameters):
        return algo.params.keywords()
    found = {
        key: value
        for key in params.model_fields
        if key != "verbose" and (value := getattr(algo, key, None)) is not None
    }
    for kind in (
        ("lr", "reg") if "lr_all" in params.model_fields else ()
    ):  # Surprise keeps each rate, but not the common one
        rates = {key: found.pop(key) for key in list(found) if key.startswith(f"{kind}_")}
        found |= {f"{kind}_all": rates[f"{kind}_pu"]} if len(set(rates.values())) == 1 else rates
    return found


@contextmanager
def _without_collections() -> Iterator[None]:
    """Making many tuples sets off passes over all of a trainset's, which take longer than the work."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _entries(lists: Mapping[int, list[tuple[int, float]]], n_rows: int, n: int) -> tuple[Ints, Ints, Floats]:
    """Each entry's row, other side and rating."""
    rows = [lists[row] for row in range(n_rows)]
    flat = np.fromiter(chain.from_iterable(chain.from_iterable(rows)), np.float64, 2 * n)
    return (
        np.repeat(np.arange(n_rows, dtype=np.int32), list(map(len, rows))),
        flat[::2].astype(np.int32),
        flat[1::2].copy(),
    )


def _inner(raw_ids: tuple[Any, ...], known: Mapping[Any, int]) -> Ints:
    return np.fromiter(map(known.get, raw_ids, repeat(-1)), np.int64, len(raw_ids))


class _SurpriseIndex(RatingIndex):
    """Its rows go user by user, which loses the order of an item's raters. That order settles ties."""

    trainset: Any

    def in_training_order(self, side: Side) -> tuple[Ints, Ints]:
        starts, rows = super().in_training_order(side)
        if side == "item" and self.trainset is not None:
            items, users, _ = _entries(self.trainset.ir, self.size("item"), len(rows))
            rows[np.argsort(items.astype(np.int64) * self.size("user") + users)] = rows.copy()
        return starts, rows


def from_surprise(trainset: Any, needs_item_order: bool = True) -> Trainset | None:
    """None if it has a user and item more than once, which our kernels do not allow for."""
    users, items, values = _entries(trainset.ur, trainset.n_users, trainset.n_ratings)
    user_ids, item_ids = (
        texts(sorted(ids, key=ids.get)) for ids in (trainset._raw2inner_id_users, trainset._raw2inner_id_items)
    )
    ratings = Ratings(users, items, values, user_ids, item_ids)
    if not np.diff(np.sort(ratings.pair_keys())).all():
        return None
    index = _SurpriseIndex(ratings)
    index.trainset = trainset if needs_item_order else None
    train = Trainset(index, values, tuple(trainset.rating_scale))
    trainset._global_mean = np.float64(train.mean)  # Surprise would walk the ratings again for it
    return train


class FastAlgorithm(surprise.AlgoBase):
    _model: Model | None = None
    _impossible = "User and/or item is unknown."

    def _inherits(self, methods: tuple[str, ...]) -> bool:
        """Where a subclass has a method of its own, Surprise's code must run, so that it is called."""
        ours = next(cls for cls in type(self).__mro__ if cls.__module__.startswith(__package__))
        return all(
            getattr(type(self), name, None) is getattr(ours, name, None) and name not in vars(self) for name in methods
        )

    def _are_impossible(self, pairs: Pairs, found: Prediction) -> Any:
        return ~pairs.known

    def _details(self, pairs: Pairs, found: Prediction) -> list[dict[str, Any]]:
        impossible = self._are_impossible(pairs, found).tolist()
        return [
            {"was_impossible": True, "reason": self._impossible} if one else {"was_impossible": False}
            for one in impossible
        ]

    def _clipped(self, scores: Floats) -> Floats:
        return np.clip(scores, *self.trainset.rating_scale)

    def _current_model(self) -> Model | None:
        return self._model

    def test(self, testset: Iterable[Any], verbose: bool = False) -> list[Any]:
        """As in Surprise, but all the estimates are computed in one pass."""
        model, testset = self._current_model(), list(testset)
        if verbose or model is None or not testset or not self._inherits(_ESTIMATING):
            return super().test(testset, verbose)
        with _without_collections():
            users, items, ratings = zip(*testset, strict=True)
            known = self.trainset._raw2inner_id_users, self.trainset._raw2inner_id_items
            pairs = Pairs(_inner(users, known[0]), _inner(items, known[1]))
            (found,) = model.predict(pairs)
            rows = zip(
                users, items, ratings, self._clipped(found.scores).tolist(), self._details(pairs, found), strict=True
            )
            return list(map(tuple.__new__, repeat(surprise.Prediction), rows))
