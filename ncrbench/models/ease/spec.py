"""Parameters, memory and declaration."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import NonNegative
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Need, Shape
from ncrbench.models.feedback import BYTES_A_POSITIVE, Positive, Ranker, ranker
from ncrbench.rating_methods.method import UNIT_SCALE

_MOST_IN_DOUBLE = 1000  # rows
_MOST_SPREAD = 2e5  # of an entry of the Gram matrix over `reg`; past it, single precision would lose `reg` in rounding


class EASE(Ranker):
    reg: Positive = 250.0
    dropout: Annotated[NonNegative, Field(lt=1)] = 0.0


def precision(reg: float, n_users: int, n_items: int, largest: float) -> Any:
    """Of the inverse, given the `largest` entry of X. Single precision halves its time and its memory."""
    if min(n_users, n_items) > _MOST_IN_DOUBLE and max(n_users, n_items) * largest * largest <= _MOST_SPREAD * reg:
        return np.float32
    return np.float64


def _largest_entry(params: EASE, shape: Shape) -> float:
    """At most. An entry is a value over the mean value, on the dataset's scale or, with `rescale`, on 1–5."""
    if not params.uses_ratings:
        return 1.0
    return max(high / low if low > 0 else np.inf for low, high in (shape.scale, UNIT_SCALE))


def _memory(params: EASE, shape: Shape) -> Need:
    n = min(shape.users, shape.items)
    size = np.dtype(precision(params.reg, shape.users, shape.items, _largest_entry(params, shape))).itemsize
    instead = f"RP3beta, ItemKNN or iALS, which keep no {n:,} × {n:,} matrix"
    of_matrix = max(size * n**2, 8 * min(n, _MOST_IN_DOUBLE) ** 2) + 2100 * n
    of_rating = BYTES_A_POSITIVE + (24 if shape.users < shape.items else 0)
    of_thread = 100 * size * shape.users + 400 * n + 800 * shape.items
    return Need(of_matrix + of_rating * shape.ratings, instead, of_thread=of_thread)


ALGORITHMS = {
    "EASE": ranker(
        EASE,
        Lazy(__package__, "fit_ease"),
        _memory,
        search=SearchSpace({"reg": {"log": [1, 100_000]}}),
        citation="H. Steck, Embarrassingly Shallow Autoencoders for Sparse Data, The World Wide Web Conference, 2019, "
        "doi:10.1145/3308558.3313710",
    )
}
