"""What each model needs in memory, beyond its ratings and its answers. The contract tests measure these."""

from typing import Any, NamedTuple

from ncrbench.config import parameters

_STOCK_MATRICES = {"msd": 3, "cosine": 5, "pearson_baseline": 5, "pearson": 7}
MOST_DECOMPOSED = 6000  # items; EASE's eigenvectors take five times the memory of its inverse
MOST_HELD_ROWS = 6500  # a KNN keeps half of a similarity matrix this small
_POSITIVES = 56  # bytes a rating
_STOCK_TRAINSET = 420  # bytes a rating, as Python tuples


class Shape(NamedTuple):
    users: int
    items: int
    ratings: int


class Need(NamedTuple):
    bytes: float
    instead: str = ""  # what to use if that is too much
    own: float = 0.0  # more bytes, which variants of one fit do not share


def little(params: Any, shape: Shape) -> Need:
    return Need(100 * (shape.users + shape.items))


def knn(params: parameters.KNN, shape: Shape) -> Need:
    n = shape.users if params.sim_options.user_based else shape.items
    return Need(1500 * (shape.users + shape.items) + 32 * shape.ratings + (4 * n**2 if n <= MOST_HELD_ROWS else 0))


def slope_one(params: Any, shape: Shape) -> Need:
    return Need(1500 * (shape.users + shape.items) + 24 * shape.ratings)


def factors(params: Any, shape: Shape) -> Need:
    return Need(40 * (params.n_factors + 8) * (shape.users + shape.items))


def ease(params: parameters.EASE, shape: Shape) -> Need:
    n = min(shape.users, shape.items)
    instead = f"RP3beta, ItemKNN or iALS, which keep no {n:,} × {n:,} matrix"
    return Need(8 * n**2 + _POSITIVES * shape.ratings + 1500 * (shape.users + shape.items) + 60e6, instead)


def ease_candidates(params: parameters.EASE, shape: Shape) -> Need:
    n, (alone, instead, _) = min(shape.users, shape.items), ease(params, shape)
    return Need(alone + 8 * n**2 * (5 if shape.items <= min(shape.users, MOST_DECOMPOSED) else 1) + 100e6, instead)


def links(params: parameters.RP3beta | parameters.ItemKNN, shape: Shape) -> Need:
    n_links = shape.items * min(params.k, shape.items)
    shared = _POSITIVES * shape.ratings + 12 * n_links + 200 * (shape.users + shape.items)
    return Need(shared, "a smaller `k`", own=24 * n_links + 400 * shape.items + 4e6)


def ials(params: parameters.IALS, shape: Shape) -> Need:
    return Need(_POSITIVES * shape.ratings + 16 * (params.n_factors + 8) * (shape.users + shape.items))


def ps_cf(params: Any, shape: Shape) -> Need:
    return Need((60 + 16 * len(params.values("timing"))) * shape.ratings + 2800 * shape.users + 1000 * shape.items)


def bayesian_fm(params: parameters.BayesianFM, shape: Shape) -> Need:
    return Need(5 * min(8 * params.rank * params.n_iter * (shape.users + shape.items), 2**29) + 100 * shape.ratings)


def stock(params: parameters.Parameters, shape: Shape) -> Need:
    """A user's class may have any value under a name that Surprise's classes use."""
    n_factors = params.keywords().get("n_factors")
    of_factors = 32 * n_factors * (shape.users + shape.items) if isinstance(n_factors, int) else 0
    return Need(_STOCK_TRAINSET * shape.ratings + of_factors)


def stock_knn(params: parameters.Parameters, shape: Shape) -> Need:
    options = params.keywords().get("sim_options")
    options = options if isinstance(options, dict) else {}
    n = shape.users if options.get("user_based", True) else shape.items
    matrices = _STOCK_MATRICES.get(str(options.get("name", "msd")).lower(), max(_STOCK_MATRICES.values()))
    instead = f"a built-in KNN on `--engine fast`, which keeps no {n:,} × {n:,} matrix"
    return Need(stock(params, shape).bytes + 8 * n**2 * matrices, instead)


def stock_slope_one(params: parameters.Parameters, shape: Shape) -> Need:
    instead = f"the built-in SlopeOne on `--engine fast`, which keeps no {shape.items:,} × {shape.items:,} matrix"
    return Need(stock(params, shape).bytes + 16 * shape.items**2, instead)
