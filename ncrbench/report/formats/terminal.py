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
_NARROWEST_TEXT, _LONGEST_WORD = 12, 24


def _wrapped(text: str, width: int) -> list[str]:
    kept = printable(text).replace(" pts", "\0pts").replace("p < ", "p\0<\0")
    return [line.replace("\0", " ") for line in textwrap.wrap(kept, width, break_on_hyphens=False)] or [""]


def _figure(entry: Entry, has_marks: bool, has_brackets: bool) -> str:
    """The digits of a column stay in line, whatever stands after them."""
    text = (f"[{entry.text}]" if entry.bold and has_brackets else entry.text) + entry.mark
    text += " " * (int(has_marks and not entry.mark) + int(has_brackets and not entry.bold))
    return printable(f"{text} ({entry.aside})" if entry.aside else text)


def _longest_word(text: str) -> int:
    words = printable(text).replace(" ↑", "\0↑").replace(" ↓", "\0↓").split()
    return min(max(map(cell_len, words), default=1), _LONGEST_WORD)


class _Layout:
    def __init__(self, table: Table, console: Console) -> None:
        self.table, self.is_plain, self.rows = table, not console.is_terminal, table.shown_rows()
        columns = range(len(table.columns))
        self.numeric = [table.is_numeric(at) for at in columns]
        self.has_marks = [any(row[at].mark for row in self.rows) for at in columns]
        self.has_brackets = [self.is_plain and any(row[at].bold for row in self.rows) for at in columns]
        self.widths = [self._least_width(at) for at in columns]
        self._narrow_texts(console.width)
        for at in columns:  # a title takes one line, if there is room
            more = cell_len(printable(table.columns[at])) - self.widths[at]
            if 0 < more <= console.width - sum(self.widths) - _GAP * len(columns):
                self.widths[at] += more

    def _narrow_texts(self, width: int) -> None:
        """Text wraps as far as lets one line hold the row, or else leaves the figures half of it. Words stay whole."""
        least = {
            at: min(self.widths[at], max(_NARROWEST_TEXT, *(_longest_word(row[at].text) for row in self.rows)))
            for at, is_numeric in enumerate(self.numeric)
            if not is_numeric and self.rows
        }
        figures = sum(one + _GAP for at, one in enumerate(self.widths) if at not in least)
        room = width - figures - _GAP * len(least)
        if room < sum(least.values()):
            room = max(width // 2 - _GAP * len(least), sum(least.values()))
        while sum(self.widths[at] for at in least) > room:
            self.widths[max((at for at in least if self.widths[at] > least[at]), key=self.widths.__getitem__)] -= 1

    def _text(self, at: int, entry: Entry) -> str:
        return _figure(entry, self.has_marks[at], self.has_brackets[at]) if self.numeric[at] else printable(entry.text)

    def _least_width(self, at: int) -> int:
        return max([_longest_word(self.table.columns[at]), *(cell_len(self._text(at, row[at])) for row in self.rows)])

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
    for note in [*table.notes, *table.remarks, *(["Bold is shown as [brackets]."] if any(whole.has_brackets) else [])]:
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
