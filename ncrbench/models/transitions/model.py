"""Transitions. `n_i` is item i's number of training events.

C[i,j]  = Σ decay^(gap - 1), over each time that j comes `gap` ≤ window places after i for one user
W[i,j]  = n_i^-alpha · (C[i,j] + backward · C[j,i]) · n_j^-beta
score_j = Σ recency^k · W[the user's k-th last item, j], for k from 0 to window - 1
"""

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.portable import power
from ncrbench.models.item_links.kernels import Links
from ncrbench.models.item_links.products import SparseProducts, as_links
from ncrbench.models.model import Fitting
from ncrbench.models.positives import without_zeros
from ncrbench.models.trainset import Grouping, RatingIndex
from ncrbench.models.transitions import kernels, spec
from ncrbench.native.sparse import Rows, group_rows


def _n_before_and_after(sequences: Grouping) -> tuple[Ints, Ints]:
    """For each event, how many of its user's events precede it, and how many follow it."""
    counts = sequences.counts
    n_before = np.arange(len(sequences.others)) - np.repeat(sequences.starts[:-1], counts)
    return n_before, np.repeat(counts - 1, counts) - n_before


def _powers(base: float, n: int) -> Floats:
    """1, base, base² and so on."""
    return np.cumprod(np.append(1.0, np.full(n - 1, base)))


def _links(index: RatingIndex, params: spec.Transitions, window: int, n_events: Floats) -> Links:
    """W, but for the factor n_i^-alpha."""
    sequences, n_items = index.sequences(), index.size("item")
    n_before, n_after = (np.minimum(n, window) for n in _n_before_and_after(sequences))
    events = kernels.Events(sequences.others, n_before, n_after, *group_rows(sequences.others, n_items))
    room = min(2 * int(n_after.sum()), n_items**2) + 1
    links = Links(np.empty(n_items, np.int64), np.empty(n_items, np.int64), np.empty(room, np.uint32), np.empty(room))
    by_gap = _powers(params.decay, window)
    by_offset = np.r_[params.backward * by_gap[::-1], 0.0, by_gap]
    kernels.count_transitions(events, by_offset, power(n_events, -params.beta), np.zeros(n_items), links)
    return links._replace(others=links.others[: links.ends[-1]], weights=links.weights[: links.ends[-1]])


def fit_transitions(fitting: Fitting) -> SparseProducts:
    """The variants share the links. An item that only a history has keeps its place there, and adds nothing."""
    index, sequences = fitting.train.index, fitting.known.index.sequences()
    window = min(fitting.params.window, int(sequences.counts.max()))
    n_events = np.bincount(index.codes("item")).astype(float)
    links, n_after = _links(index, fitting.params, window, n_events), _n_before_and_after(sequences)[1]
    is_read = (n_after < window) & (sequences.others < len(n_events))
    factors = []
    for params in fitting.variants:
        weights = np.zeros(len(n_after))
        weights[is_read] = _powers(params.recency, window)[n_after[is_read]]
        weights[is_read] *= power(n_events, -params.alpha)[sequences.others[is_read]]
        latest = as_links(without_zeros(Rows(sequences.starts, sequences.others, weights)))
        factors.append((latest, links))
    return SparseProducts(factors, len(n_events), fitting.threads)
