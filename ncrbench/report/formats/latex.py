"""A table as booktabs LaTeX, ready for `\\input` into a paper of one column or two."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby

from ncrbench.common.wording import printable
from ncrbench.report.document import Entry, Table

_MOST_ROWS, _MOST_TALL_ROWS = 44, 20
_LONG_TEXT = 30
# In points, at \footnotesize, in the standard two-column article.
_CHARACTER, _PADDING, _PARAGRAPH, _COLUMN, _PAGE = 4.3, 9, 115, 229, 469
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
        "†": r"$\dagger$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
    }
)
_MARKS = {"": "", "*": r"\rlap{$^{*}$}", "†": r"\rlap{$^{\dagger}$}"}  # they take no room, so that digits line up


def escape(text: str) -> str:
    return printable(text).replace("--", "-\0-").translate(_ESCAPES).replace("\0", "{}")


def _with_minus_signs(text: str) -> str:
    return re.sub(r"(^|(?<= ))-(?=\d)", "$-$", escape(text))


def _cell(entry: Entry, is_figure: bool, labels: Mapping[str, str]) -> str:
    if not is_figure:
        return labels.get(entry.text) or escape(entry.text)
    text = _with_minus_signs(entry.text)
    text = rf"\textbf{{{text}}}" if entry.bold else rf"\underline{{{text}}}" if entry.underlined else text
    text += _MARKS[entry.mark]
    if not entry.aside:
        return text
    return (
        rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\[-2pt]\scriptsize {_with_minus_signs(entry.aside)}\end{{tabular}}"
    )


def _lengths(table: Table) -> list[int]:
    return [max(len(one.text) for one in column) for column in zip(*table.shown_rows(), strict=True)]


def _widths(table: Table) -> list[float]:
    widths = []
    for at, length in enumerate(_lengths(table)):
        is_paragraph = length > _LONG_TEXT and not table.is_numeric(at)
        widths.append(_PADDING + (_PARAGRAPH if is_paragraph else _CHARACTER * max(length, len(table.columns[at]))))
    return widths


def _head(table: Table, labels: Mapping[str, str]) -> list[str]:
    lines = []
    if any(table.groups):
        spans, rules, start = [], [], 1
        for group, members in groupby(table.groups):
            size = len(list(members))
            spans.append(rf"\multicolumn{{{size}}}{{c}}{{{escape(group)}}}")
            rules += [rf"\cmidrule(lr){{{start}-{start + size - 1}}}"] if group else []
            start += size
        lines = [" & ".join(spans) + r" \\", "".join(rules)]
    return [*lines, " & ".join(labels.get(title) or escape(title) for title in table.columns) + r" \\"]


def _float(table: Table, kind: str, caption: str, labels: Mapping[str, str]) -> list[str]:
    numeric = [table.is_numeric(at) for at in range(len(table.columns))]
    paragraph = rf"p{{{_PARAGRAPH}pt}}"
    columns = (
        "r" if numeric[at] else paragraph if length > _LONG_TEXT else "l" for at, length in enumerate(_lengths(table))
    )
    body = []
    for position, row in enumerate(table.shown_rows()):
        body += [r"\midrule"] if not position or position in table.rules_before else []
        body.append(" & ".join(_cell(entry, numeric[at], labels) for at, entry in enumerate(row)) + r" \\")
    return [
        rf"\begin{{{kind}}}[tp]",
        r"\centering",
        caption,
        r"\smallskip\footnotesize\setlength{\tabcolsep}{4.5pt}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",  # shrinks, and never enlarges
        rf"\begin{{tabular}}{{{''.join(columns)}}}",
        r"\toprule",
        *_head(table, labels),
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        *(rf"\par\smallskip\parbox{{\linewidth}}{{{escape(note)}}}" for note in table.notes),
        rf"\end{{{kind}}}",
    ]


def _one_below_another(table: Table) -> list[Table]:
    is_tall = any(one.aside or len(one.text) > _LONG_TEXT for row in table.shown_rows() for one in row)
    n_parts = -(-len(table.rows) // (_MOST_TALL_ROWS if is_tall else _MOST_ROWS))
    size = -(-len(table.rows) // n_parts)
    return [
        replace(
            table,
            rows=table.rows[start : start + size],
            rules_before=frozenset(at - start for at in table.rules_before),
        )
        for start in range(0, len(table.rows), size)
    ]


def to_latex(table: Table, labels: Mapping[str, str]) -> str:
    """A table too large for a page goes on in further floats, under the same number. `labels` are already LaTeX."""
    widths = _widths(table)
    kind = "table" if sum(widths) <= _COLUMN else "table*"
    parts = [part for beside in table.side_by_side(widths, _PAGE) for part in _one_below_another(beside)]
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for position, part in enumerate(parts):
        caption = rf"\caption{{{escape(table.caption)}.}}\label{{tab:{table.name}}}"
        if position:
            caption = r"\addtocounter{table}{-1}\caption[]{Continued.}"
        lines += _float(part if part is parts[-1] else replace(part, notes=[]), kind, caption, labels)
    return "\n".join(lines) + "\n"
