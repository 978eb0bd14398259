"""Groups of users or of items, for which every metric is also given."""

import hashlib
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ncrbench.common.arrays import Flags, Ints

GROUPED = ("users", "items")
COLD = "cold"
_HEAD_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Grouping:
    names: list[str]

    def members(self, counts: Ints) -> Flags:
        """(n_groups, n): who is in each group, in a fold that gives the n users or items these numbers of ratings."""
        raise NotImplementedError

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr([type(self).__name__, self.names]).encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class ByCount(Grouping):
    starts: list[int]  # the least count of each group

    @classmethod
    def at(cls, edges: list[int]) -> "ByCount":
        starts = [0, *edges]
        names = [f"{low}-{high - 1}" if high - low > 1 else str(low) for low, high in zip(starts, edges, strict=False)]
        return cls([*names, f"{starts[-1]}+"], starts)

    @classmethod
    def quarters(cls, counts: Ints) -> "ByCount":
        """The cold users, and four groups that divide the other `counts` as evenly as their ties allow."""
        levels, sizes = np.unique(counts[counts > 0], return_counts=True)
        below = np.cumsum(sizes) - sizes
        edges = {int(levels[np.abs(below - sizes.sum() * part / 4).argmin()]) for part in (1, 2, 3) if len(levels)}
        grouping = cls.at(sorted({1} | edges - set(levels[:1].tolist())))
        return cls([COLD, *grouping.names[1:]], grouping.starts)

    def members(self, counts: Ints) -> Flags:
        return np.searchsorted(self.starts, counts, side="right") - 1 == np.arange(len(self.names))[:, None]


@dataclass(frozen=True, eq=False)
class HeadAndTail(Grouping):
    """The fifth of the training items with the most ratings, and the rest. A tie goes to the earlier item."""

    names: list[str] = field(default_factory=lambda: ["head", "tail"])

    def members(self, counts: Ints) -> Flags:
        is_head, size = np.zeros(len(counts), bool), math.ceil(round(_HEAD_SHARE * np.count_nonzero(counts), 6))
        is_head[np.argsort(-counts.astype(np.int64), kind="stable")[:size]] = True
        return np.array([is_head, ~is_head])


@dataclass(frozen=True, eq=False)
class ByLabel(Grouping):
    """The user's own. One may be in several groups, as a film has several genres, or in none."""

    has_label: Flags

    def members(self, counts: Ints) -> Flags:
        return self.has_label

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.names).encode() + np.packbits(self.has_label).tobytes()).hexdigest()[:16]


GROUPINGS: dict[str, Any] = {kind.__name__: kind for kind in (ByCount, HeadAndTail, ByLabel)}
