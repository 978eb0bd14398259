"""A report as one self-contained HTML page."""

import base64
from itertools import groupby

import jinja2

from ncrbench.common.wording import printable
from ncrbench.report.document import Section, slug


def to_html(title: str, sections: list[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ncrbench.report.formats", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "slug": slug,
        "spans": lambda groups: [(group, len(list(members))) for group, members in groupby(groups)],
        "printable": printable,
        "base64": lambda content: base64.b64encode(content).decode(),
        "kind": lambda block: type(block).__name__,
    }
    return environment.get_template("page.html").render(title=title, sections=sections)
