"""A report as Markdown, and on a terminal."""

import re
from collections.abc import Callable

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ncrbench.common.wording import printable
from ncrbench.report.document import Entry, Listing, Section, Table


def _with_aside(entry: Entry) -> str:
    return f" ({entry.aside})" if entry.aside else ""


def _markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return re.sub(r"^(\d*)([-+.)=] )", r"\1\\\2", escaped)  # or it would open a list


def _grid(table: Table, write: Callable[[Entry], str]) -> list[list[str]]:
    return [[write(entry) for entry in row] for row in [list(map(Entry, table.columns)), *table.shown_rows()]]


def _markdown_table(table: Table) -> str:
    def write(entry: Entry) -> str:
        return (f"**{_markdown(entry.text)}**" if entry.bold else _markdown(entry.text)) + _with_aside(entry)

    head, *body = _grid(table, write)
    rule = ["--:" if table.is_numeric(column) else "---" for column in range(len(head))]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])
    return "\n\n".join([f"### {_markdown(table.caption)}", lines, *map(_markdown, table.notes)])


def to_markdown(title: str, sections: list[Section]) -> str:
    parts = [f"# {_markdown(title)}"]
    for section in sections:
        parts.append(f"## {_markdown(section.title)}")
        for block in section.blocks:
            if isinstance(block, str):
                parts.append(_markdown(block))
            elif isinstance(block, list):
                parts.append("\n".join(f"- {_markdown(line)}" for line in block))
            elif isinstance(block, Table):
                parts.append(_markdown_table(block))
            elif isinstance(block, Listing):
                parts.append("\n".join(f"    {line}" for line in block.text.splitlines()))
    return "\n\n".join(parts) + "\n"


def _print_table(console: Console, table: Table) -> None:
    """Laid out here, because rich's tables cut figures short on a narrow terminal, and are slow on long ones."""
    marks_best = not console.is_terminal and any(entry.bold for row in table.shown_rows() for entry in row)
    grid = _grid(table, lambda entry: "*" * (entry.bold and marks_best) + printable(entry.text) + _with_aside(entry))
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    numeric = [table.is_numeric(column) for column in range(len(widths))]
    console.print(Text(printable(table.caption) + " (* best)" * marks_best, style="italic"))
    lines = Text()
    for number, (row, entries) in enumerate(zip(grid, [None, *table.shown_rows()], strict=True)):
        for column, text in enumerate(row):
            padding = " " * (widths[column] - cell_len(text))
            lines.append("  " + padding * numeric[column])
            lines.append(text, "bold" if entries and entries[column].bold else "")
            lines.append(padding * (not numeric[column] and column + 1 < len(row)))
        lines.append("\n" + f"  {'─' * (sum(widths) + 2 * len(widths) - 2)}\n" * (not number))
    console.print(lines, soft_wrap=True, end="")
    for note in table.notes:
        console.print(Text(printable(note), style="dim"))


def print_report(console: Console, sections: list[Section]) -> None:
    for section in sections:
        console.print(Text(printable(section.title), style="bold underline"))
        for block in section.blocks:
            if isinstance(block, Table):
                _print_table(console, block)
            elif isinstance(block, Listing):
                console.print(Text(block.text.rstrip()))
            elif isinstance(block, str):
                console.print(Text(printable(block)))
            elif isinstance(block, list):
                for line in block:
                    wrapped = Text(printable(line)).wrap(console, min(console.width, 110) - 2)
                    console.print(Text("- ") + Text("\n  ".join(one.plain.rstrip() for one in wrapped)))
            console.print()
