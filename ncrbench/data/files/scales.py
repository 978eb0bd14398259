"""Check ratings against their scale, and find values that would distort a scale taken from them."""

from collections.abc import Callable
from itertools import product

import numpy as np

from ncrbench.common import portable
from ncrbench.common.arrays import Floats
from ncrbench.common.errors import InputError
from ncrbench.data.ratings import Scale

Place = Callable[[int], str]
_FEWEST_TO_JUDGE = 10
_MOST_CODES_A_SIDE = 2


def check_scale(values: Floats, scale: Scale | None, place: Place) -> None:
    if scale and (off := (values < scale[0]) | (values > scale[1])).any():
        at = int(np.argmax(off))
        raise InputError(
            f"{place(at)}: the rating {values[at]:g} is outside the scale {scale[0]:g} to {scale[1]:g}. "
            "Correct that row, or set `scale`. If the value means unrated, set `missing`."
        )


class Spread:
    """The ratings in order. With `log`, distances are those between their logarithms."""

    def __init__(self, values: Floats, log: bool, place: Place) -> None:
        self.values, self.place, self.log, self.ordered = values, place, log, np.sort(values)
        self.starts = np.flatnonzero(np.append(True, self.ordered[1:] != self.ordered[:-1]))
        self.levels = self.ordered[self.starts]

    def _measured(self, values: Floats) -> Floats:
        return portable.log1p(values) if self.log else values

    def _far_from(self, stray: float, low: float, high: float, remedy: str) -> str:
        return (
            f"{self.place(int(np.argmax(self.values == stray)))}: the rating {stray:g} lies far from the rest "
            f"({low:g} to {high:g}), and would distort the scale. {remedy}; or, if it is real, set "
            f"`scale: [{self.levels[0]:g}, {self.levels[-1]:g}]`, or `log: true` for counts."
        )

    def _has_long_tail(self, ordered: Floats) -> bool:
        ends, bulk = self._measured(ordered[[0, -1]]), self._measured(np.percentile(ordered, [0.1, 99.9]))
        return bool(ends[1] - ends[0] > 2 * (bulk[1] - bulk[0]))

    def code(self) -> str | None:
        """A value such as 99 that stands apart from an otherwise even scale, however many rows have it."""
        levels, measured = self.levels, self._measured(self.levels)
        if len(self.values) < _FEWEST_TO_JUDGE:
            return None
        for n_low, n_high in sorted(product(range(_MOST_CODES_A_SIDE + 1), repeat=2), key=sum)[1:]:
            low, high = n_low, len(levels) - 1 - n_high
            if high <= low or n_low + n_high > high - low:
                continue
            # Two or three levels show little of the scale, so the gap must be wider.
            least_gap = (measured[high] - measured[low]) * (1 if high - low >= 3 else 5)
            is_apart_below = not n_low or measured[low] - measured[low - 1] >= least_gap
            is_apart_above = not n_high or measured[high + 1] - measured[high] >= least_gap
            if is_apart_below and is_apart_above:
                rest = self.ordered[self.starts[low] : np.searchsorted(self.ordered, levels[high], "right")]
                if self._has_long_tail(rest):
                    return None
                codes = [f"{one:g}" for one in (*levels[:low], *levels[high + 1 :])]
                missing = codes[0] if len(codes) == 1 else f"[{', '.join(codes)}]"
                remedy = f"If it means unrated, set `missing: {missing}`. Otherwise correct it"
                return self._far_from(levels[-1] if n_high else levels[0], levels[low], levels[high], remedy)
        return None

    def long_tail(self) -> str | None:
        """A few extreme values would squeeze all the rest into a corner of the scale."""
        if not self._has_long_tail(self.ordered):
            return None
        low, high = np.percentile(self.ordered, [0.1, 99.9])
        is_high = self.levels[-1] - high >= low - self.levels[0]
        return self._far_from(self.levels[-1] if is_high else self.levels[0], low, high, "Correct it")

    def unrated_zeros(self) -> str | None:
        """Zeros that far outnumber the values next to them are no point of the scale."""
        counts, at = np.diff(self.starts, append=len(self.values)), int(np.searchsorted(self.levels, 0))
        if len(self.levels) <= 3 or at == len(self.levels) or self.levels[at] != 0:
            return None
        beside = max(counts[other] for other in (at - 1, at + 1) if 0 <= other < len(counts))
        if 4 * counts[at] <= len(self.values) or counts[at] <= 5 * beside:
            return None
        return (
            f"{self.place(int(np.argmax(self.values == 0)))}: the rating 0 is in {counts[at] / len(self.values):.0%} "
            "of the rows, far more than the value next to it. If 0 means unrated, set `missing: 0`; if it is a "
            f"rating, set `scale: [{self.levels[0]:g}, {self.levels[-1]:g}]`."
        )
