"""What all our `AlgoBase` classes share: their parameters as a config has them, and a whole test set in one pass."""

import gc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import numpy as np

from ncrbench.as_surprise.names import built_in_name
from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.surprise_import import surprise
from ncrbench.config.schema import Parameters
from ncrbench.models.model import Model, Pairs, Prediction

_ESTIMATING = ("estimate", "predict", "default_prediction", "switch")
_UNREAD_BY_METHOD = {"als": ("reg", "learning_rate"), "sgd": ("reg_u", "reg_i")}


def keywords_of(algo: Any, params: type[Parameters]) -> dict[str, Any]:
    """An instance's parameters as Surprise reads them, spelt as a config would."""
    if isinstance(getattr(algo, "params", None), Parameters):
        return algo.params.keywords()
    found = {key: getattr(algo, key) for key in params.model_fields if key != "verbose" and hasattr(algo, key)}
    # Surprise takes any value as true or false, so that "False" is true.
    if "biased" in found:
        found["biased"] = bool(found["biased"])
    if "user_based" in found.get("sim_options", {}):
        found["sim_options"] = {**found["sim_options"], "user_based": bool(found["sim_options"]["user_based"])}
    if options := found.get("bsl_options"):  # a grid crosses each method with the options of both
        unread = _UNREAD_BY_METHOD.get(options.get("method", "als"), ())
        found["bsl_options"] = {key: value for key, value in options.items() if key not in unread}
    if "lr_all" in params.model_fields:  # Surprise keeps each rate, but not the common one
        for kind in ("lr", "reg"):
            rates = {key: found.pop(key) for key in list(found) if key.startswith(f"{kind}_")}
            found |= {f"{kind}_all": rates[f"{kind}_pu"]} if len(set(rates.values())) == 1 else rates
    return {key: value for key, value in found.items() if value is not None}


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


def _inner(raw_ids: tuple[Any, ...], known: Mapping[Any, int]) -> Ints:
    return np.fromiter(map(known.get, raw_ids, repeat(-1)), np.int64, len(raw_ids))


class FastAlgorithm(surprise.AlgoBase):
    _model: Model | None = None
    _impossible = "User and/or item is unknown."

    @property
    def _built_in(self) -> str:
        """The name of the algorithm that this class is, or inherits from."""
        return next(filter(None, map(built_in_name, type(self).__mro__)))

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

    def _current_model(self, n_pairs: int) -> Model | None:
        """What estimates so many pairs at once, just as `estimate` would now. None leaves them to `estimate`."""
        return self._model

    def _sizes(self) -> tuple[int, int]:
        """How many users and items the current model has."""
        raise NotImplementedError

    def test(self, testset: Iterable[Any], verbose: bool = False) -> list[Any]:
        """As in Surprise, but all the estimates are computed in one pass."""
        testset = list(testset)
        model = self._current_model(len(testset)) if testset and not verbose and self._inherits(_ESTIMATING) else None
        if model is None:
            return super().test(testset, verbose)
        with _without_collections():
            users, items, ratings = zip(*testset, strict=True)
            known = self.trainset._raw2inner_id_users, self.trainset._raw2inner_id_items
            pairs = Pairs(_inner(users, known[0]), _inner(items, known[1]))
            if not all(-1 <= ids.min() <= ids.max() < n for ids, n in zip(pairs[:2], self._sizes(), strict=True)):
                return super().test(testset)  # a script has added ids to the trainset
            (found,) = model.predict(pairs)
            rows = zip(
                users, items, ratings, self._clipped(found.scores).tolist(), self._details(pairs, found), strict=True
            )
            return list(map(tuple.__new__, repeat(surprise.Prediction), rows))
