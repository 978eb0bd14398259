"""A report as Markdown."""

import re

from ncrbench.common.wording import printable
from ncrbench.report.document import Entry, Listing, Section, Table


def _escaped(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return re.sub(r"^(\d*)([-+.)=] )", r"\1\\\2", escaped)  # or it would open a list


def _cell(entry: Entry) -> str:
    text = _escaped(entry.text)
    text = f"**{text}**" if entry.bold else f"<ins>{text}</ins>" if entry.underlined else text
    return text + _escaped(entry.mark) + (f" ({entry.aside})" if entry.aside else "")


def markdown_table(table: Table) -> str:
    rule = ["--:" if table.is_numeric(column) else "---" for column in range(len(table.columns))]
    rows = [list(map(_escaped, table.full_columns)), rule, *(list(map(_cell, row)) for row in table.shown_rows())]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([f"{_escaped(table.caption)}:", lines, *map(_escaped, table.notes + table.remarks)])


def to_markdown(title: str, sections: list[Section]) -> str:
    parts = [f"# {_escaped(title)}"]
    for section in sections:
        written = []
        for block in section.blocks:
            if isinstance(block, str):
                written.append(_escaped(block))
            elif isinstance(block, list):
                written.append("\n".join(f"- {_escaped(line)}" for line in block))
            elif isinstance(block, Table):
                written.append(markdown_table(block))
            elif isinstance(block, Listing):
                written.append("\n".join(f"    {line}" for line in block.text.splitlines()))
        parts += [f"## {_escaped(section.title)}", *written] if written else []
    return "\n\n".join(parts) + "\n"
