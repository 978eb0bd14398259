"""A report as plain text and numbers, which each format escapes in its own way."""

import math
import re
from dataclasses import dataclass, field

from ncrbench.config.metrics import Metric

EMPTY = "–"


@dataclass(frozen=True)
class Entry:
    """A figure in a table. Spreadsheets get the numbers; people get the text."""

    text: str
    number: float | None = None
    spread: float | None = None
    bold: bool = False
    aside: str = ""


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    columns: list[str]
    rows: list[list[Entry | str]]
    notes: list[str] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)  # its rows in words
    folded: bool = False  # detail, which a page may tuck away

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Entry) for row in self.rows[:3])

    def shown_rows(self) -> list[list[Entry]]:
        """The rows for people to read: a leading label that repeats the one above is left blank."""
        shown = []
        for above, row in zip([None, *self.rows], self.rows, strict=False):
            repeats, entries = above is not None, []
            for column, entry in enumerate(row):
                is_group = isinstance(entry, str) and column + 1 < len(row) and isinstance(row[column + 1], str)
                repeats = repeats and is_group and above is not None and above[column] == entry
                entries.append(entry if isinstance(entry, Entry) else Entry("" if repeats else entry))
            shown.append(entries)
        return shown


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    pdf: bytes


@dataclass(frozen=True)
class Listing:
    text: str


Block = str | list[str] | Table | Picture | Listing
"""A paragraph, a list, and so on."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:60] or "x"


def decimals_for(value: float) -> int:
    """About four figures, as papers print errors, and three that count for a small value."""
    if not value:
        return 3
    magnitude = math.floor(math.log10(abs(value)))
    return max(3 - magnitude, 0) if magnitude >= 0 else min(2 - magnitude, 4 if magnitude >= -3 else 12)


def number_text(value: float, signed: bool = False, decimals: int | None = None) -> str:
    if abs(value) >= 1e12:
        return f"{value:.3g}"
    return f"{value:{'+' if signed else ''},.{decimals_for(value) if decimals is None else decimals}f}"


def figure(value: float | None, signed: bool = False) -> Entry:
    if value is None:
        return Entry(EMPTY)
    return Entry(f"{value:,}" if isinstance(value, int) else number_text(value, signed), value)


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3g}" if p < 0.01 else f"{p:.3f}"


def p_entry(p: float | None) -> Entry:
    return Entry(EMPTY) if p is None else Entry(p_text(p), p)


def percent_change(value: float | None, baseline: float | None) -> float | None:
    return None if value is None or not baseline else 100 * (value / baseline - 1)


def change(metric: Metric, value: float | None, baseline: float | None) -> float | None:
    """In points for a share, else in percent."""
    if metric.in_points:
        return None if value is None or baseline is None else 100 * (value - baseline)
    return percent_change(value, baseline)


def change_entry(metric: Metric, amount: float | None) -> Entry:
    return Entry("") if amount is None else Entry(f"{amount:+z,.1f}{' pts' if metric.in_points else '%'}", amount)
