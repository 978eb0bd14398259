"""The steps of scoring that start from up to `LANES` users' rows."""

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel
from ncrbench.native.simd import LANES
from ncrbench.native.sparse import Rows

_ROUNDER = 1.5 * 2**20  # adding this and taking it away rounds to a multiple of 2⁻³²


@kernel()
def multiply_profiles(by_item: Rows, profiles: Rows, users: Ints, to: Floats) -> None:
    """Add to `to` (n_users, LANES) a users × items matrix times some users' profiles, one in each lane."""
    for lane, user in enumerate(users):
        for entry in range(profiles.starts[user], profiles.starts[user + 1]):
            item, own = profiles.others[entry], profiles.values[entry]
            for at in range(np.uint64(by_item.starts[item]), np.uint64(by_item.starts[item + 1])):
                to[by_item.others[at], np.uint64(lane)] += own * by_item.values[at]


@kernel()
def round_dots(dots: Floats, to: Floats) -> None:
    """A score that is 0 on paper comes out as 0, and not as the rounding errors of one BLAS or another."""
    for item in range(np.uint64(len(dots))):
        for lane in range(np.uint64(LANES)):
            to[item, lane] = (dots[item, lane] + _ROUNDER) - _ROUNDER
