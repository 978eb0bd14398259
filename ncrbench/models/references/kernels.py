"""The lists of `random`, without a score for each user and item in memory."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ncrbench.common.arrays import Flags, Ints
from ncrbench.native.compiling import kernel
from ncrbench.native.id_draws import draw, drawn_bits
from ncrbench.native.shortlists import Shortlists, offer, restart
from ncrbench.native.simd import LANES, bits_of, load
from ncrbench.native.sparse_lists import Listing, hand_over, mark_rated

_STEPS = 1 << 30  # a floor is a whole number of these parts of 1, so rounding a draw cannot carry it across one


@kernel()
def list_draws(users: Ints, items: Ints, rows: Ints, listing: Listing, best: Shortlists, is_rated: Flags) -> None:
    """Fill these rows of the listing. `users` and `items` are hashes, and `items` is padded to whole vectors.

    Only draws above a floor are offered. If too few of them are, the floor is lowered.
    """
    n_items, length = len(listing.tie_ranks), listing.items.shape[1]
    for row in rows:
        user, n_expected = users[listing.users[row]], 2 * length
        mark_rated(listing, row, is_rated, True)
        while True:
            floor = max(_STEPS - _STEPS * n_expected // n_items, 0)
            least_bits = np.uint64(max(floor - 1, 0)) << np.uint64(34)
            restart(best.standing, np.uint64(0), floor / _STEPS)
            for start in range(0, n_items, LANES):
                high = np.int64(bits_of(drawn_bits(user, load(items, start, LANES)) >= least_bits))
                while high:
                    item, high = start + trailing_zeros(high), high & high - 1
                    if item < n_items and not is_rated[item]:
                        offer(best, np.uint64(0), draw(user, items[item]), listing.tie_ranks[item])
            if hand_over(best, listing, row) == length or floor == 0:
                break
            n_expected *= 4
        mark_rated(listing, row, is_rated, False)
