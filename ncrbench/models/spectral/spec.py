"""Parameters, memory and declaration."""

from functools import partial
from typing import Annotated, ClassVar

from pydantic import Field

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, CountOrZero, NonNegative
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Need, Shape, Sharing
from ncrbench.models.feedback import BYTES_A_POSITIVE, Ranker, ranker


class PureSVD(Ranker):
    n_factors: Count = 32


class GFCF(Ranker):
    n_factors: Count = 256
    weight: NonNegative = 0.3

    # These make BSPM the same model.
    order: ClassVar[int] = 0
    blend: ClassVar[float] = 0.0


class BSPM(Ranker):
    n_factors: Count = 256
    weight: NonNegative = 0.2
    sharpening: NonNegative = 2.5
    order: Annotated[CountOrZero, Field(le=20)] = 4
    blend: Annotated[NonNegative, Field(le=1)] = 0.0


def basis_size(n_wanted: int, size: int) -> int:
    """How many vectors are improved together. Spare ones speed up the last wanted; a small matrix is solved whole."""
    width = (n_wanted * 5 // 4 + 47) // 32 * 32
    return width if 3 * width < size else size


def _memory(params: PureSVD | GFCF | BSPM, shape: Shape, of_rating: int = 32) -> Need:
    size = min(shape.users, shape.items)
    width = basis_size(params.n_factors + 1, size)
    of_vectors = 12 * width * size + 8 * max(width * size, min(params.n_factors, size) * shape.items) + 56 * width**2
    shared = (BYTES_A_POSITIVE + of_rating) * shape.ratings + of_vectors + 1e6
    return Need(shared, "fewer factors", of_thread=400 * (shape.users + size) + 800 * shape.items)


_SHARING = Sharing(lambda params: params.feedback, only_in_tuning=True)
_FACTORS = {"log": [8, 512]}

ALGORITHMS = {
    "PureSVD": ranker(
        PureSVD,
        Lazy(__package__, "fit_pure_svd"),
        partial(_memory, of_rating=8),
        search=SearchSpace({"n_factors": {"log": [4, 512]}}),
        citation="P. Cremonesi, Y. Koren and R. Turrin, Performance of Recommender Algorithms on Top-N "
        "Recommendation Tasks, ACM Conference on Recommender Systems, 2010",
        sharing=_SHARING,
    ),
    "GF-CF": ranker(
        GFCF,
        Lazy(__package__, "GraphFilter"),
        _memory,
        search=SearchSpace({"n_factors": _FACTORS, "weight": {"log": [0.03, 3]}}),
        citation="Y. Shen, Y. Wu, Y. Zhang, C. Shan, J. Zhang, K. B. Letaief and D. Li, How Powerful is Graph "
        "Convolution for Recommendation?, ACM Conference on Information and Knowledge Management, 2021",
        sharing=_SHARING,
    ),
    "BSPM": ranker(
        BSPM,
        Lazy(__package__, "GraphFilter"),
        _memory,
        search=SearchSpace({"n_factors": _FACTORS, "weight": {"log": [0.03, 3]}, "sharpening": {"range": [0, 3]}}, 30),
        citation="J. Choi, S. Hong, N. Park and S.-B. Cho, Blurring-Sharpening Process Models for Collaborative "
        "Filtering, ACM SIGIR Conference on Research and Development in Information Retrieval, 2023",
        sharing=_SHARING,
    ),
}
