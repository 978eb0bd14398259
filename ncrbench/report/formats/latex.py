"""A table as booktabs LaTeX, ready for `\\input` into a paper of one column or two."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby

from ncrbench.common.wording import printable
from ncrbench.report.document import Entry, Table

_MOST_ROWS, _MOST_TALL_ROWS, _HEAD_ROWS = 44, 20, 4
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


def _widths(table: Table) -> list[float]:
    widths = []
    for at, length in enumerate(table.lengths()):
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


def _tabular(table: Table, labels: Mapping[str, str]) -> list[str]:
    numeric = [table.is_numeric(at) for at in range(len(table.columns))]
    paragraph = rf"p{{{_PARAGRAPH}pt}}"
    columns = (
        "r" if numeric[at] else paragraph if length > _LONG_TEXT else "l" for at, length in enumerate(table.lengths())
    )
    body = []
    for position, row in enumerate(table.shown_rows()):
        body += [r"\midrule"] if not position or position in table.rules_before else []
        body.append(" & ".join(_cell(entry, numeric[at], labels) for at, entry in enumerate(row)) + r" \\")
    return [
        r"\par\medskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",  # shrinks, and never enlarges
        rf"\begin{{tabular}}{{{''.join(columns)}}}",
        r"\toprule",
        *_head(table, labels),
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
    ]


def _prose(text: str, labels: Mapping[str, str]) -> str:
    """A label that could be an ordinary word of the text stays as it is."""
    names = [label for label in labels if not (label.isalpha() and label[1:].islower())]
    if not names:
        return escape(text)
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    parts = re.split(rf"(?<![^\s(])({pattern})(?![^\s,.:;)])", text)
    return "".join(labels[part] if position % 2 else escape(part) for position, part in enumerate(parts))


def _most_rows(table: Table) -> int:
    is_tall = any(one.aside or len(one.text) > _LONG_TEXT for row in table.shown_rows() for one in row)
    return _MOST_TALL_ROWS if is_tall else _MOST_ROWS


def _one_below_another(table: Table) -> list[Table]:
    n_parts = -(-len(table.rows) // _most_rows(table))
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
    """A wide table is cut into parts, one below another. What a page cannot hold goes on under the same number.

    `labels` are already LaTeX.
    """
    widths = _widths(table)
    kind = "table" if sum(widths) <= _COLUMN else "table*"
    parts = [part for beside in table.side_by_side(widths, _PAGE) for part in _one_below_another(beside)]
    n_a_page = max(_most_rows(table) // (len(parts[0].rows) + _HEAD_ROWS), 1)
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for first in range(0, len(parts), n_a_page):
        caption = rf"\caption{{{_prose(table.caption, labels)}.}}\label{{tab:{table.name}}}"
        if first:
            caption = r"\addtocounter{table}{-1}\caption[]{Continued.}"
        lines += [rf"\begin{{{kind}}}[tp]", r"\centering", caption, r"\footnotesize\setlength{\tabcolsep}{4.5pt}"]
        for part in parts[first : first + n_a_page]:
            lines += _tabular(part, labels)
        if first + n_a_page >= len(parts):
            lines += [rf"\par\smallskip\parbox{{\linewidth}}{{{_prose(note, labels)}}}" for note in table.notes]
        lines.append(rf"\end{{{kind}}}")
    return "\n".join(lines) + "\n"
