"""A report on a terminal. Labels wrap and a wide table goes on below, so that no number is ever cut."""

import textwrap
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ncrbench.common.wording import printable
from ncrbench.report.document import Entry, Listing, Section, Table

_GAP = 2
_WIDEST_PROSE = 110
_NARROWEST_TEXT = 12


def _wrapped(text: str, width: int) -> list[str]:
    kept = printable(text).replace(" pts", "\0pts").replace("p < ", "p\0<\0")
    return [line.replace("\0", " ") for line in textwrap.wrap(kept, width, break_on_hyphens=False)] or [""]


def _figure(entry: Entry, has_marks: bool, is_plain: bool) -> str:
    text = f"[{entry.text}]" if entry.bold and is_plain else entry.text
    if has_marks:
        text += entry.mark or " "
    return printable(f"{text} ({entry.aside})" if entry.aside else text)


class _Layout:
    def __init__(self, table: Table, console: Console) -> None:
        self.table, self.is_plain, self.rows = table, not console.is_terminal, table.shown_rows()
        self.numeric = [table.is_numeric(at) for at in range(len(table.columns))]
        self.has_marks = [any(row[at].mark for row in self.rows) for at in range(len(table.columns))]
        self.widths = [self._least_width(at) for at in range(len(table.columns))]
        texts = [at for at, is_numeric in enumerate(self.numeric) if not is_numeric]
        # Text gives way first, as long as that lets one line hold the row, or leaves the figures half of it.
        figures = sum(width + _GAP for at, width in enumerate(self.widths) if at not in texts)
        room = console.width - figures - _GAP * len(texts)
        if room < sum(min(self.widths[at], _NARROWEST_TEXT) for at in texts):
            room = max(console.width // 2 - _GAP * len(texts), _NARROWEST_TEXT * len(texts))
        while sum(self.widths[at] for at in texts) > room:
            self.widths[max(texts, key=self.widths.__getitem__)] -= 1

    def _text(self, at: int, entry: Entry) -> str:
        return _figure(entry, self.has_marks[at], self.is_plain) if self.numeric[at] else printable(entry.text)

    def _least_width(self, at: int) -> int:
        words = printable(self.table.columns[at]).replace(" ↑", "\0↑").replace(" ↓", "\0↓").split() or [""]
        return max(
            *(cell_len(self._text(at, row[at])) for row in self.rows), *(min(len(word), 24) for word in words), 1
        )

    def _lines(self, cells: list[list[str]], styles: list[str]) -> Text:
        lines = Text()
        for parts in zip_longest(*cells, fillvalue=""):
            line = Text()
            for at, (part, style) in enumerate(zip(parts, styles, strict=True)):
                padding = " " * (self.widths[at] - cell_len(part))
                line.append(" " * _GAP + (padding if self.numeric[at] else "")).append(part, style)
                line.append("" if self.numeric[at] else padding)
            line.rstrip()
            lines.append_text(line).append("\n")
        return lines

    def _group_line(self) -> str:
        line, groups, start = "", self.table.groups, 0
        for at, group in enumerate(groups):
            if group and (not at or group != groups[at - 1]):
                line = f"{line:<{start + _GAP - 1}} {printable(group)}"
            start += self.widths[at] + _GAP
        return f"{line}\n" if line else ""

    def text(self) -> Text:
        heads = [_wrapped(title, width) for title, width in zip(self.table.columns, self.widths, strict=True)]
        rule = " " * _GAP + "─" * (sum(self.widths) + _GAP * (len(self.widths) - 1)) + "\n"
        text = Text(self._group_line()) + self._lines(heads, [""] * len(heads)) + Text(rule)
        for row in self.rows:
            cells = [
                [self._text(at, entry)] if self.numeric[at] else _wrapped(entry.text, self.widths[at])
                for at, entry in enumerate(row)
            ]
            text.append_text(
                self._lines(cells, ["bold" if one.bold else "underline" if one.underlined else "" for one in row])
            )
        return text


def _print_prose(console: Console, text: str, style: str = "", bullet: str = "") -> None:
    lines = _wrapped(text, min(console.width, _WIDEST_PROSE) - len(bullet))
    console.print(Text(bullet + f"\n{' ' * len(bullet)}".join(lines), style=style), soft_wrap=True)


def _print_table(console: Console, table: Table) -> None:
    _print_prose(console, table.caption, "italic")
    whole = _Layout(table, console)
    for position, part in enumerate(table.side_by_side([width + _GAP for width in whole.widths], console.width)):
        console.print(Text("\n" if position else "") + _Layout(part, console).text(), soft_wrap=True, end="")
    has_brackets = whole.is_plain and any(entry.bold for row in whole.rows for entry in row)
    for note in [*table.notes, *table.remarks, *(["Bold is shown as [brackets]."] if has_brackets else [])]:
        _print_prose(console, note, "dim")


def print_report(console: Console, sections: list[Section]) -> None:
    for section in sections:
        _print_prose(console, section.title, "bold underline")
        for block in section.blocks:
            if isinstance(block, Table):
                _print_table(console, block)
            elif isinstance(block, Listing):
                console.print(Text(block.text.rstrip()))
            elif isinstance(block, str):
                _print_prose(console, block)
            elif isinstance(block, list):
                for line in block:
                    _print_prose(console, line, bullet="- ")
            else:
                continue  # a picture
            console.print()
