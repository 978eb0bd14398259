"""A report as one self-contained HTML page."""

import base64
from itertools import groupby

import jinja2

from ncrbench.common.wording import printable
from ncrbench.report.document import Section, Table, slug

_CHARACTERS_A_LINE, _PADDING = 120, 3


def _parts(table: Table) -> list[Table]:
    """A wide table's groups go one below another, so that none is scrolled out of sight or cut from a printout."""
    if not table.groups:
        return [table]
    widths = [_PADDING + max(length, len(title)) for length, title in zip(table.lengths(), table.columns, strict=True)]
    return table.side_by_side([*map(float, widths)], _CHARACTERS_A_LINE)


def to_html(title: str, sections: list[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ncrbench.report.formats", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "slug": slug,
        "parts": _parts,
        "spans": lambda groups: [(group, len(list(members))) for group, members in groupby(groups)],
        "printable": printable,
        "base64": lambda content: base64.b64encode(content).decode(),
        "kind": lambda block: type(block).__name__,
    }
    return environment.get_template("page.html").render(title=title, sections=sections)
