"""Coordinate descent for the elastic nets of `LANES` target items side by side, in single precision."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.models.item_links.kernels import Links, keep_row
from ncrbench.native.compiling import kernel, part
from ncrbench.native.id_draws import drawn_below
from ncrbench.native.shortlists import Shortlists, offer, restart
from ncrbench.native.simd import LANES, bits_of, like, load, multiply_add, store, where
from ncrbench.native.sparse import Rows

_TOLERANCE = 1e-4  # of a pass's largest step, as a share of the largest weight, as in scikit-learn
_ROUNDING = 2.0**-23  # relative, in single precision
_FULL_EVERY = 4  # passes; it is wasted work to settle the active items while others wait to join them
_WEAKEST = 1e-30


class Problem(NamedTuple):
    """For each target y, minimise ½‖y - X·w‖² + l1·Σw + ½·l2·‖w‖² over w ≥ 0, where y's own weight is 0."""

    by_item: Rows
    by_user: Rows
    squares: Floats  # (n_items,) of each item's values
    l1: float
    l2: float
    most_passes: int


class Space(NamedTuple):
    """One thread's working space."""

    residuals: Floats  # (n_users, LANES)
    weights: Floats  # (n_items, LANES)
    is_near: Flags  # (n_items,) whether an item shares a user with a target. No other can get a weight
    near: Ints
    active: Ints  # those that have a weight in some lane
    best: Shortlists


@part(forceinline=True)
def _pass(problem: Problem, items: Ints, first: int, space: Space) -> tuple[int, bool]:
    """Give each of these items its best weights in turn. Lists the active ones, and says whether all have settled."""
    (starts, users, values), residuals = problem.by_item, space.residuals
    largest_step = largest = zeros = like(load(residuals, 0, LANES), 0)
    n_active = 0
    for item in items:
        entries, old, sums = (
            range(np.uint64(starts[item]), np.uint64(starts[item + 1])),
            load(space.weights, item * LANES, LANES),
            zeros,
        )
        for at in entries:
            sums = multiply_add(load(residuals, users[at] * LANES, LANES), like(zeros, values[at]), sums)
        share = 1 / (problem.squares[item] + problem.l2)
        new = (sums + old * problem.squares[item] - problem.l1) * share
        store(space.weights, item * LANES, where(new > 0, new, zeros))
        if 0 <= item - first < LANES:
            space.weights[item, item - first] = 0
        new = load(space.weights, item * LANES, LANES)
        step = old - new
        size = where(step > 0, step, zeros - step)
        if bits_of(size > 0):
            for at in entries:
                to = users[at] * LANES
                store(residuals, to, multiply_add(step, like(zeros, values[at]), load(residuals, to, LANES)))
        # What rounding can do to a residual, and to a sum near l1, does not count. Tiny weights would never settle.
        size = size - _ROUNDING * (1 + (starts[item + 1] - starts[item]) * problem.l1 * share)
        largest_step, largest = where(size > largest_step, size, largest_step), where(new > largest, new, largest)
        space.active[n_active] = item
        n_active += bits_of(new > 0) != 0
    return n_active, bits_of(largest_step > largest * _TOLERANCE) == 0


@kernel()
def regress(problem: Problem, first: int, space: Space, links: Links) -> None:
    """Fill the rows of `links` for `LANES` targets from the `first`, each with its largest weights."""
    (starts, users, values), by_user, n_near = problem.by_item, problem.by_user, 0
    targets = range(first, min(first + LANES, len(space.weights)))
    space.residuals[:], space.weights[:], space.is_near[:] = 0, 0, False
    for target in targets:
        for at in range(starts[target], starts[target + 1]):
            space.residuals[users[at], target - first] = values[at]
            for item in by_user.others[by_user.starts[users[at]] : by_user.starts[users[at] + 1]]:
                space.is_near[item] = True
    for item in range(len(space.is_near)):
        space.near[n_near] = item
        n_near += space.is_near[item]
    n_active, is_full = 0, True
    for turn in range(problem.most_passes):  # a full pass is over all near items, and the others over the active ones
        items = space.near[:n_near] if is_full else space.active[:n_active]
        for at in range(len(items)):  # where items are correlated, any one order converges far more slowly
            other = drawn_below(np.uint64(turn) << np.uint64(32), np.uint64(at), np.uint64(at + 1))
            items[at], items[other] = items[other], items[at]
        n_active, has_settled = _pass(problem, items, first, space)
        if has_settled and is_full:
            break
        is_full = has_settled or (turn + 1) % _FULL_EVERY == 0
    for target in targets:
        restart(space.best.standing, np.uint64(0), _WEAKEST)
        for item in space.active[:n_active]:
            offer(space.best, np.uint64(0), np.float64(space.weights[item, target - first]), item)
        keep_row(space.best, np.uint64(0), links, target)
