"""EASE: scores are X·B, with P = (XᵀX + reg·I)⁻¹, B = -P / diag(P) by columns, and a zero diagonal."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.errors import TrialError
from ncrbench.common.linear_algebra import invert_lower
from ncrbench.common.threads import in_threads
from ncrbench.models.ease import kernels
from ncrbench.models.model import Fitting, Model, Pairs, Prediction, RowModel
from ncrbench.models.positives import Positives, positives
from ncrbench.models.top_lists import Block, ListRequest, TopLists, in_whole_vectors
from ncrbench.native.simd import LANES, aligned_empty, aligned_zeros
from ncrbench.native.sparse import Rows

_BLOCK_SCORES = 1 << 21  # each block reads the whole matrix, so they are large
_USERS_A_STRIP = 1 << 14


def _times(rows: Rows, chosen: Ints, dense: Floats, first: int = 0, width: int | None = None) -> Floats:
    found = aligned_empty(len(chosen), width or dense.shape[1])
    kernels.times_dense(rows, chosen.astype(np.int64), dense, first, aligned_empty(len(dense), LANES), found)
    return found


def _smaller_side(x: Positives) -> tuple[Rows, Rows]:
    return (x.by_item, x.by_user) if x.n_items <= x.n_users else (x.by_user, x.by_item)


def _gram(x: Positives) -> Floats:
    """The lower triangle of XᵀX or XXᵀ, whichever is smaller."""
    rows, columns = _smaller_side(x)
    gram = aligned_zeros(len(rows.starts) - 1, in_whole_vectors(len(rows.starts) - 1))
    kernels.add_lower_gram(rows, columns, columns.starts.copy(), gram)
    return gram


class _OverItems(RowModel):
    """For data with no more items than users: it keeps B."""

    block_scores = _BLOCK_SCORES

    def __init__(self, x: Positives, inverse: Floats, threads: int) -> None:
        self.x, self.n_items, self.threads, self.weights = x, x.n_items, threads, inverse
        self.weights[:, : self.n_items] *= -1 / inverse.diagonal()
        np.fill_diagonal(self.weights, 0.0)

    def score_users(self, users: Ints) -> list[Floats]:
        return [_times(self.x.by_user, users, self.weights)]

    def score_all(self, users: Ints) -> Iterator[Block]:
        def score(task: tuple[int, int]) -> Block:
            first_item, first = task
            some = users[first : first + _USERS_A_STRIP]
            return Block([_times(self.x.by_user, some, self.weights, first_item, LANES)], first, first_item)

        tasks = product(range(0, self.n_items, LANES), range(0, len(users), _USERS_A_STRIP))
        return in_threads(score, tasks, self.threads)


class _OverUsers(RowModel):
    """For data with fewer users than items: it keeps K = (XXᵀ + reg·I)⁻¹.

    Then X·P is K·X, and diag(P) is (1 - diag(Xᵀ·K·X)) / reg.
    """

    def __init__(self, x: Positives, inverse: Floats, reg: float, threads: int) -> None:
        self.x, self.n_items, self.threads, self.inverse = x, x.n_items, threads, inverse
        forms, (starts, users, values) = np.zeros(x.n_items), x.by_item
        kernels.add_quadratic_forms(x.by_user, x.by_item, starts.copy(), inverse, forms)
        self.scaled = Rows(starts, users, values * np.repeat(reg / (forms - 1), np.diff(starts)))

    def _of_unrated(self, users: Ints) -> Floats:
        """Items × users. A rated item's score lacks the user's own value of it."""
        lanes = np.zeros((self.x.n_users, in_whole_vectors(len(users))))
        lanes[:, : len(users)] = self.inverse[users, : self.x.n_users].T
        return _times(self.scaled, np.arange(self.n_items), lanes)

    def score_users(self, users: Ints) -> list[Floats]:
        scores, (starts, items, values) = self._of_unrated(users).T[: len(users)], self.x.by_user
        for row, user in zip(scores, users, strict=True):
            row[items[starts[user] : starts[user + 1]]] += values[starts[user] : starts[user + 1]]
        return [scores]

    def score_all(self, users: Ints) -> Iterator[Block]:
        def score(first: int) -> Block:
            return Block([self._of_unrated(users[first : first + LANES])], first, by_item=True)

        return in_threads(score, range(0, len(users), LANES), self.threads)


def _invert(x: Positives, gram: Floats) -> None:
    """Invert `gram` in place. Rows that are zero off the diagonal, as many are in sparse data, skip LAPACK."""
    columns, diagonal = _smaller_side(x)[1], gram.diagonal().copy()
    counts = np.diff(columns.starts)
    is_linked = np.bincount(columns.others, np.repeat(counts > 1, counts), len(gram)) > 0
    if is_linked.all():
        invert_lower(gram)
        return
    linked = np.flatnonzero(is_linked)
    for at, row in enumerate(linked):
        gram[at, : at + 1] = gram[row, linked[: at + 1]]
    invert_lower(gram[: len(linked)])
    for at, row in reversed(list(enumerate(linked))):
        inverse, gram[row, :row] = gram[at, : at + 1].copy(), 0.0
        gram[row, linked[: at + 1]] = inverse
    for row in np.flatnonzero(~is_linked):
        gram[row, :row], gram[row, row] = 0.0, 1 / diagonal[row]


def _solved(x: Positives, gram: Floats, reg: float, threads: int) -> RowModel:
    """The model for one `reg`. Its matrix takes the place of `gram`."""
    np.fill_diagonal(gram, gram.diagonal() + reg)
    try:
        _invert(x, gram)
    except np.linalg.LinAlgError:
        raise TrialError(f"`reg: {reg:g}` is too small for the inverse to be computed. Raise it") from None
    kernels.mirror_lower(gram)
    return _OverItems(x, gram, threads) if x.n_items <= x.n_users else _OverUsers(x, gram, reg, threads)


class _Candidates(Model):
    """Several values of `reg`, for tuning. They share the Gram matrix."""

    def __init__(self, x: Positives, regs: list[float], threads: int) -> None:
        self.x, self.gram, self.regs, self.threads = x, _gram(x), regs, threads
        self.n_items, self.n_variants = x.n_items, len(regs)

    def _solved(self, reg: float) -> RowModel:
        return _solved(self.x, self.gram.copy(), reg, self.threads)

    def predict(self, pairs: Pairs) -> list[Prediction]:
        return [self._solved(reg).predict(pairs)[0] for reg in self.regs]

    def top_lists(self, request: ListRequest) -> list[TopLists | None]:
        return [self._solved(reg).top_lists(request)[0] for reg in self.regs]


def fit_ease(fitting: Fitting) -> Model:
    x, regs = positives(fitting), [variant.reg for variant in fitting.variants]
    return _solved(x, _gram(x), regs[0], fitting.threads) if len(regs) == 1 else _Candidates(x, regs, fitting.threads)
