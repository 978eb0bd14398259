"""A table as booktabs LaTeX, ready for `\\input`."""

from ncrbench.errors import printable
from ncrbench.report.document import Entry, Table

_MOST_ROWS_OF_A_FLOAT = 32
_LONG_TEXT = 30
_LINE = 85  # characters of small type across a page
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
    return rf"{text} {{\scriptsize({escape(entry.aside).replace('-', '$-$')})}}" if entry.aside else text


def _column_spec(table: Table, rows: list[list[Entry]]) -> str:
    """A float is scaled to fit the page. A longtable cannot be, so if it is wide its columns wrap."""
    cells = list(zip(*rows, strict=True))
    widths = [max(len(one.text) + len(one.aside) for one in column) for column in cells]
    line = sum(max(width, len(title)) + 2 for width, title in zip(widths, table.columns, strict=True))
    if len(rows) <= _MOST_ROWS_OF_A_FLOAT or line <= _LINE:
        return "".join(
            "r" if table.is_numeric(at) else "p{14em}" if width > _LONG_TEXT else "l" for at, width in enumerate(widths)
        )
    shares = [
        max(len(word) + 2 for text in (title, *(one.text for one in column)) for word in text.split()) + width / 4
        for title, column, width in zip(table.columns, cells, widths, strict=True)
    ]
    return "".join(rf"p{{\dimexpr{share / sum(shares):.3f}\linewidth-2\tabcolsep}}" for share in shares)


def to_latex(table: Table) -> str:
    rows = table.shown_rows()
    columns, is_long = _column_spec(table, rows), len(rows) > _MOST_ROWS_OF_A_FLOAT
    head = [r"\toprule", " & ".join(map(escape, table.columns)) + r" \\", r"\midrule"]
    body = [" & ".join(map(_cell, row)) + r" \\" for row in rows]
    caption = rf"\caption{{{escape(table.caption)}.}}\label{{tab:{table.name}}}"
    notes = (
        [rf"\par\smallskip\noindent\parbox{{\linewidth}}{{\footnotesize {escape(' '.join(table.notes))}}}"]
        if table.notes
        else []
    )
    if is_long:
        start = [
            r"% Needs \usepackage{booktabs,longtable}.",
            r"\begingroup\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{longtable}}{{{columns}}}",
        ]
        lines = [
            *start,
            caption + r" \\",
            *head,
            r"\endfirsthead",
            *head,
            r"\endhead",
            *body,
            r"\bottomrule",
            r"\end{longtable}",
            *notes,
            r"\endgroup",
        ]
    else:
        start = [r"% Needs \usepackage{booktabs,graphicx}.", r"\begin{table}[htbp]", r"\centering\small", caption]
        shrink = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        lines = [
            *start,
            shrink,
            rf"\begin{{tabular}}{{{columns}}}",
            *head,
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            *notes,
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"
