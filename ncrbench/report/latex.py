"""A table as booktabs LaTeX, ready for `\\input`."""

from dataclasses import replace

from ncrbench.common.wording import printable
from ncrbench.report.document import Entry, Table

_MOST_ROWS, _MOST_TALL_ROWS = 40, 20
_LONG_TEXT = 30
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after a line break it would open an optional argument
        "*": "{*}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "χ": r"$\chi$",
        "²": r"$^2$",
        "−": "$-$",
        "–": "--",
    }
)


def escape(text: str) -> str:
    return printable(text).replace("--", "-\0-").translate(_ESCAPES).replace("\0", "{}")


def _cell(entry: Entry) -> str:
    text = escape(entry.text)
    if entry.number is not None and text.startswith("-"):
        text = f"$-${text[1:]}"
    text = rf"\textbf{{{text}}}" if entry.bold else text
    aside = escape(entry.aside).replace("-", "$-$")
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\[-2pt]\scriptsize {aside}\end{{tabular}}" if aside else text


def _float(table: Table, caption: str, notes: list[str]) -> list[str]:
    rows = table.shown_rows()
    widths = [max(len(one.text) for one in column) for column in zip(*rows, strict=True)]
    columns = (
        "r" if table.is_numeric(at) else "p{13em}" if width > _LONG_TEXT else "l" for at, width in enumerate(widths)
    )
    return [
        r"\begin{table}[htbp]",
        r"\centering\small",
        caption,
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",  # shrinks, and never enlarges
        rf"\begin{{tabular}}{{{''.join(columns)}}}",
        r"\toprule",
        " & ".join(map(escape, table.columns)) + r" \\",
        r"\midrule",
        *(" & ".join(map(_cell, row)) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}}",
        *(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {escape(note)}}}" for note in notes),
        r"\end{table}",
    ]


def to_latex(table: Table) -> str:
    """A table too long for a page goes on in further floats, under the same number."""
    is_tall = any(one.aside or len(one.text) > _LONG_TEXT for row in table.shown_rows() for one in row)
    n_parts = -(-len(table.rows) // (_MOST_TALL_ROWS if is_tall else _MOST_ROWS))
    size = -(-len(table.rows) // n_parts)
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for start in range(0, len(table.rows), size):
        caption = rf"\caption{{{escape(table.caption)}.}}\label{{tab:{table.name}}}"
        caption = r"\addtocounter{table}{-1}\caption[]{Continued.}" if start else caption
        is_last = start + size >= len(table.rows)
        lines += _float(replace(table, rows=table.rows[start : start + size]), caption, table.notes * is_last)
    return "\n".join(lines) + "\n"
