"""SLIM: scores are X·W. Column j of W is the elastic net of item j on the others, cut to its `k` largest weights."""

import numpy as np

from ncrbench.common.threads import in_threads, per_thread
from ncrbench.models.item_links.model import room_for_links, scoring_from_items, turned
from ncrbench.models.item_links.products import SparseProducts
from ncrbench.models.model import Fitting
from ncrbench.models.positives import positives, row_sums
from ncrbench.models.slim import kernels
from ncrbench.native.shortlists import new_shortlists
from ncrbench.native.simd import LANES, aligned_empty

_MOST_PASSES = 1000


def fit_slim(fitting: Fitting) -> SparseProducts:
    x, params = positives(fitting), fitting.params
    penalty, by_item = params.alpha * x.n_users, x.by_item.astype(np.float32)
    l1, l2, sizes = penalty * params.l1_ratio, penalty * (1 - params.l1_ratio), np.array([min(params.k, x.n_items)])
    problem = kernels.Problem(by_item, x.by_user, row_sums(x.by_item, 2), l1, l2, _MOST_PASSES)
    columns = room_for_links(x.by_item, x.by_user, sizes)

    @per_thread
    def space() -> kernels.Space:
        lanes = (aligned_empty(n, LANES, dtype=np.float32) for n in (x.n_users, x.n_items))
        near, active = np.empty((2, x.n_items + 1), np.uint32)
        return kernels.Space(next(lanes), next(lanes), np.empty(x.n_items, bool), near, active, new_shortlists(sizes))

    firsts = range(0, x.n_items, LANES)
    list(in_threads(lambda first: kernels.regress(problem, first, space(), columns), firsts, fitting.threads))
    return scoring_from_items(x, [turned(columns)], fitting)
