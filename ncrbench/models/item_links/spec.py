"""Parameters, memory and declaration."""

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, NonNegative
from ncrbench.config.tuning import SearchSpace
from ncrbench.models.algorithm import Need, Shape, Sharing
from ncrbench.models.feedback import BYTES_A_POSITIVE, Power, Ranker, ranker

TURNS_OF_COLUMNS = 3  # at most, in which RP3beta cuts its columns, so that their lists take less memory


class RP3beta(Ranker):
    k: Count = 100
    alpha: Power = 1.0
    beta: Power = 0.5
    normalize: bool = True


class ItemKNN(Ranker):
    k: Count = 100
    shrink: NonNegative = 0.0


class UserKNN(ItemKNN):
    pass


def _memory_of_links(n_rows: int, k: int, shape: Shape, of_link: int = 24) -> Need:
    n_links = n_rows * min(k, n_rows)
    shared = (BYTES_A_POSITIVE + 16) * shape.ratings + 100 * (shape.users + shape.items)
    return Need(shared, "a smaller `k`", own=of_link * n_links + 100 * n_rows, of_thread=32 * n_rows)


ALGORITHMS = {
    "RP3beta": ranker(
        RP3beta,
        Lazy(__package__, "fit_rp3beta"),
        lambda params, shape: _memory_of_links(shape.items, params.k, shape, of_link=13 + 24 // TURNS_OF_COLUMNS),
        search=SearchSpace({"k": {"log": [5, 1000]}, "alpha": {"range": [0, 2]}, "beta": {"range": [0, 1]}}, 30),
        citation="B. Paudel, F. Christoffel, C. Newell and A. Bernstein, Updatable, Accurate, Diverse, and Scalable "
        "Recommendations for Interactive Applications, ACM Transactions on Interactive Intelligent Systems "
        "7(1), 2016, doi:10.1145/2955101",
        sharing=Sharing(lambda params: (params.feedback, params.alpha), only_in_tuning=True),
    ),
    "ItemKNN": ranker(
        ItemKNN,
        Lazy(__package__, "fit_item_knn"),
        lambda params, shape: _memory_of_links(shape.items, params.k, shape),
        search=SearchSpace({"k": {"log": [5, 1000]}, "shrink": {"range": [0, 1000]}}),
        citation="M. Deshpande and G. Karypis, Item-Based Top-N Recommendation Algorithms, ACM Transactions on "
        "Information Systems 22(1), 2004, doi:10.1145/963770.963776",
        sharing=Sharing(lambda params: params.feedback, only_in_tuning=True),
    ),
    "UserKNN": ranker(
        UserKNN,
        Lazy(__package__, "fit_user_knn"),
        lambda params, shape: _memory_of_links(shape.users, params.k, shape),
        search=SearchSpace({"k": {"log": [5, 1000]}, "shrink": {"range": [0, 1000]}}),
        sharing=Sharing(lambda params: params.feedback, only_in_tuning=True),
    ),
}
