"""Count how often items come near each other in users' sequences, one item's row at a time."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.models.item_links.kernels import Links
from ncrbench.native.compiling import kernel


class Events(NamedTuple):
    """The users' sequences end to end. An event's place is its position in `items`."""

    items: Ints
    n_before: Ints  # of the same user's events, within the window
    n_after: Ints
    starts: Ints  # item i has the places `places[starts[i] : starts[i + 1]]`
    places: Ints


@kernel()
def count_transitions(events: Events, by_offset: Floats, of_columns: Floats, sums: Floats, links: Links) -> None:
    """Fill `links`. The middle of `by_offset` weighs an event itself, and the next entry the event that follows it.

    `of_columns` weighs the item that a link leads to. `sums` (n_items,) is all 0.
    `links` needs room for one more link than it gets.
    """
    n, middle = np.uint64(0), len(by_offset) // 2
    for item in range(len(sums)):
        first = n
        for place in events.places[events.starts[item] : events.starts[item + 1]]:
            for offset in range(-events.n_before[place], events.n_after[place] + 1):
                other, weight = events.items[np.uint64(place + offset)], by_offset[np.uint64(middle + offset)]
                links.others[n] = other
                n += np.uint64((sums[other] == 0) & (weight > 0))
                sums[other] += weight
        for at in range(first, n):
            linked = links.others[at]
            links.weights[at], sums[linked] = of_columns[linked] * sums[linked], 0.0
        links.starts[item], links.ends[item] = first, n
