"""A report as plain text and numbers, which each format escapes in its own way."""

import re
from dataclasses import dataclass, field, replace
from typing import Self

from ncrbench.common.wording import printable
from ncrbench.report import citations

_LABEL, _CITATION = "\x01", "\x02"  # `printable` removes them from labels


def named(label: str) -> str:
    """Mark a label in the text of a `Prose`, so that LaTeX can use the label's `latex`."""
    return f"{_LABEL}{printable(label)}{_LABEL}"


def cited(citation: str) -> str:
    """Mark a citation in the text of a `Prose`. It brings its own leading space."""
    return f"{_CITATION}{citation}{_CITATION}" if citation else ""


class Prose(str):
    """Text with `named` labels and `cited` works. As a string it is plain; `parts` keeps the marks."""

    parts: list[tuple[str, str, list[str]]]  # text, and then a label or some works

    def __new__(cls, marked: str) -> Self:
        pieces = [*re.split(f"{_LABEL}(.*?){_LABEL}|{_CITATION}(.*?){_CITATION}", marked), "", ""]
        triples = zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
        parts = [(text, label or "", citations.works(citation)) for text, label, citation in triples]
        plain = (
            text + label + (f" ({'; '.join(map(citations.in_text, works))})" if works else "")
            for text, label, works in parts
        )
        prose = super().__new__(cls, "".join(plain))
        prose.parts = parts
        return prose

    @property
    def works(self) -> list[str]:
        return list(dict.fromkeys(work for *_, works in self.parts for work in works))


@dataclass(frozen=True)
class Entry:
    """A number in a table. Spreadsheets get `number` and `spread`; people get the text."""

    text: str
    number: float | None = None
    spread: float | None = None
    bold: bool = False  # always: the best model on its dataset
    underlined: bool = False  # the second best
    mark: str = ""  # of significance
    aside: str = ""  # a change, shown small


Row = list[Entry | str]


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    columns: list[str]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)  # which a reader of a paper needs
    remarks: list[str] = field(default_factory=list)  # for whoever runs the study, and left out of LaTeX
    groups: list[str] = field(default_factory=list)  # a heading above each column's own, shared by neighbours
    rules_before: frozenset[int] = frozenset()  # rows that start a part

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Entry) for row in self.rows)

    @property
    def n_labels(self) -> int:
        """The leading columns that say what a row is."""
        return next((column for column in range(len(self.columns)) if self.is_numeric(column)), 1)

    @property
    def full_columns(self) -> list[str]:
        groups = self.groups or [""] * len(self.columns)
        return [f"{group} {column}".strip() for group, column in zip(groups, self.columns, strict=True)]

    def shown_rows(self) -> list[list[Entry]]:
        """The rows for people to read: a leading label that repeats the one above is left blank."""
        shown, n_groups = [], self.n_labels - 1
        for above, row in zip([None, *self.rows], self.rows, strict=False):
            n_same = next((at for at in range(n_groups) if not above or above[at] != row[at]), max(n_groups, 0))
            shown.append(
                [one if isinstance(one, Entry) else Entry("" if at < n_same else one) for at, one in enumerate(row)]
            )
        return shown

    def lengths(self) -> list[int]:
        """Of each column's longest entry."""
        return [max(len(one.text) for one in column) for column in zip(*self.shown_rows(), strict=True)]

    def with_columns(self, columns: list[int]) -> "Table":
        return replace(
            self,
            columns=[self.columns[at] for at in columns],
            groups=[self.groups[at] for at in columns] if self.groups else [],
            rows=[[row[at] for at in columns] for row in self.rows],
        )

    def side_by_side(self, widths: list[float], room: float) -> list["Table"]:
        """As few parts as fit the room, of even width. Each repeats the labels; a group stays whole if it can."""
        labels, units = list(range(self.n_labels)), list[list[int]]()
        room -= sum(widths[: self.n_labels])
        for at in range(self.n_labels, len(self.columns)):
            joins = self.groups and units and self.groups[at] == self.groups[at - 1]
            if joins and sum(widths[one] for one in [*units[-1], at]) <= room:
                units[-1].append(at)
            else:
                units.append([at])

        def packed(limit: float) -> list[list[int]]:
            parts: list[list[int]] = [[]]
            for unit in units:
                if parts[-1] and sum(widths[at] for at in parts[-1] + unit) > limit:
                    parts.append([])
                parts[-1] += unit
            return parts

        n_parts = len(packed(room))
        parts = next(one for share in range(10, 21) if len(one := packed(room * share / 20)) == n_parts)
        return [self.with_columns(labels + part) for part in parts]


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    pdf: bytes
    is_narrow: bool = False  # made for one column of a two-column paper
    leads: bool = False  # it stands beside the findings


@dataclass(frozen=True)
class Listing:
    text: str


Block = str | list[str] | Table | Picture | Listing
"""A paragraph, a list, and so on."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]
    is_detail: bool = False  # a page folds it away, and the terminal shows it only on request


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:60] or "x"
