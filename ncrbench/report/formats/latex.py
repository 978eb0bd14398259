"""Tables, text and references as LaTeX, ready for `\\input` into a paper of one column or two."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby

from ncrbench.common.wording import printable
from ncrbench.report import citations
from ncrbench.report.document import Entry, Prose, Table

_MOST_LINES, _HEAD_LINES = 51, 5  # of one float, and of a table's headings and rules
_LONGEST_LINE = 26  # characters, after which a label wraps
# In points, at \footnotesize, in the standard two-column article.
_CHARACTER, _CAPITAL, _NARROW, _PADDING, _COLUMN, _PAGE = 4.3, 6.3, 2.6, 6, 229, 469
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
        "“": "``",
        "”": "''",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
    }
)
_MARKS = {"": "", "*": r"\rlap{$^{*}$}", "†": r"\rlap{$^{\dagger}$}"}  # they take no room, so that digits line up


def escape(text: str) -> str:
    return printable(text).replace("--", "-\0-").translate(_ESCAPES).replace("\0", "{}")


def _with_minus_signs(text: str) -> str:
    return re.sub(r"(^|(?<= ))-(?=\d)", "$-$", escape(text))


def _breakable(text: str) -> str:
    return escape(text).replace(r"\_", r"\_\allowbreak{}")


def _prose(text: str, labels: Mapping[str, str]) -> str:
    if not isinstance(text, Prose):
        return escape(text)
    return "".join(
        _breakable(plain)
        + (labels.get(label) or _breakable(label))
        + (rf"~\cite{{{','.join(map(citations.key, works))}}}" if works else "")
        for plain, label, works in text.parts
    )


def to_paragraph(prose: Prose, labels: Mapping[str, str]) -> str:
    """One sentence a line, which is easy to edit. `labels` has the LaTeX of the labels that were given one."""
    return "% Its citations are in references.bib.\n" + re.sub(r"\. (?=[A-Z])", ".\n", _prose(prose, labels)) + "\n"


def to_bibtex(prose: Prose) -> str:
    return "\n".join(
        citations.bibtex(work, escape) for work in {citations.key(one): one for one in prose.works}.values()
    )


def _lines(text: str, longest: int = _LONGEST_LINE) -> list[str]:
    return (textwrap.wrap(text, longest) if len(text) > longest else []) or [text]


def _stacked(lines: list[str], side: str, anchor: str = "t") -> str:
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}" if len(lines) > 1 else body


def _cell(entry: Entry, is_number: bool, labels: Mapping[str, str]) -> str:
    if not is_number:
        first, *rest = map(escape, _lines(entry.text))
        return labels.get(entry.text) or _stacked([first, *(rf"\quad {line}" for line in rest)], "l")
    mean, _, spread = map(_with_minus_signs, entry.text.partition(" ± "))
    text = rf"\textbf{{{mean}}}" if entry.bold else rf"\underline{{{mean}}}" if entry.underlined else mean
    text += (rf"\,{{\scriptsize$\pm${spread}}}" if spread else "") + _MARKS[entry.mark]
    return _stacked([text, rf"[-1pt]\scriptsize {_with_minus_signs(entry.aside)}"], "r") if entry.aside else text


def _width(lines: list[str]) -> float:
    """An estimate, which decides where a table is cut. LaTeX itself sees to it that each part fits."""
    return max(
        sum(_CAPITAL if one.isupper() or one == "@" else _NARROW if one in " .,il" else _CHARACTER for one in line)
        for line in lines or [""]
    )


def _title_lines(title: str, is_tight: bool) -> list[str]:
    """Where room is tight, nDCG@10 ↑ is broken before the @."""
    if is_tight and (found := re.fullmatch(r"(.+?)(@.*| [↑↓])", title)):
        return [*_lines(found[1], 10), found[2].strip()]
    return _lines(title, 12 if is_tight else _LONGEST_LINE)


def _widths(table: Table, is_tight: bool) -> list[float]:
    widths = []
    for title, entries in zip(table.columns, zip(*table.shown_rows(), strict=True), strict=True):
        lines = [line for entry in entries for line in _lines(entry.text.replace(" ± ", "±"))]
        asides = 0.9 * _width([entry.aside for entry in entries])
        widths.append(_PADDING + max(_width(lines + _title_lines(title, is_tight)), asides))
    return widths


def _head(table: Table, labels: Mapping[str, str], is_tight: bool) -> list[str]:
    lines, widths = [], _widths(table, is_tight)
    if any(table.groups):
        spans, rules, start = [], [], 0
        for group, members in groupby(table.groups):
            size = len(list(members))
            name = _lines(group, max(int(sum(widths[start : start + size]) / _CHARACTER) - 2, 10))
            spans.append(rf"\multicolumn{{{size}}}{{c}}{{{_stacked([*map(escape, name)], 'c', 'b')}}}")
            rules += [rf"\cmidrule(lr){{{start + 1}-{start + size}}}"] if group else []
            start += size
        lines = [" & ".join(spans) + r" \\", "".join(rules)]
    titles = (
        labels.get(title) or _stacked([*map(escape, _title_lines(title, is_tight))], side, "b")
        for title, side in zip(table.columns, _sides(table), strict=True)
    )
    return [*lines, " & ".join(titles) + r" \\"]


def _sides(table: Table) -> str:
    return "".join("r" if table.is_numeric(at) else "l" for at in range(len(table.columns)))


def _tabular(table: Table, labels: Mapping[str, str], is_tight: bool) -> list[str]:
    sides, body = _sides(table), []
    for position, row in enumerate(table.shown_rows()):
        body += [r"\midrule"] if not position or position in table.rules_before else []
        body.append(" & ".join(_cell(entry, sides[at] == "r", labels) for at, entry in enumerate(row)) + r" \\")
    return [
        r"\def\rows{\toprule",
        *_head(table, labels, is_tight),
        *body,
        r"\bottomrule}",
        "% Stretch the table to the width of the text, or shrink it if it is wider.",
        rf"\par\medskip\sbox0{{\begin{{tabular}}{{{sides}}}\rows\end{{tabular}}}}",
        r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else",
        rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}\hspace{{\tabcolsep}}}}{sides}}}\rows\end{{tabular*}}\fi",
    ]


def _height(table: Table) -> int:
    """In lines."""
    rows = table.shown_rows()
    return _HEAD_LINES + sum(max(len(_lines(one.text)) + bool(one.aside) for one in row) for row in rows)


def _one_below_another(table: Table) -> list[Table]:
    n_parts = -(-_height(table) // _MOST_LINES)
    size = -(-len(table.rows) // n_parts)
    return [
        replace(
            table,
            rows=table.rows[start : start + size],
            rules_before=frozenset(at - start for at in table.rules_before),
        )
        for start in range(0, len(table.rows), size)
    ]


def _spread_below(entry: Entry | str) -> Entry | str:
    if isinstance(entry, str) or entry.spread is None or entry.aside:
        return entry
    mean, _, spread = entry.text.partition(" ± ")
    return replace(entry, text=mean, aside=f"±{spread}")


def to_latex(table: Table, labels: Mapping[str, str]) -> str:
    """A float for one column or for both. `labels` has the LaTeX of the labels that were given one.

    A wide table is cut into parts, one below another. What a page cannot hold goes on under the same number.
    """
    squeezed = replace(table, rows=[[*map(_spread_below, row)] for row in table.rows])
    layouts = [
        (one.side_by_side(_widths(one, is_tight), _PAGE), is_tight)
        for one, is_tight in ((table, False), (table, True), (squeezed, True))
    ]
    side_by_side, is_tight = min(layouts, key=lambda layout: len(layout[0]))
    kind = "table" if sum(_widths(table, False)) <= _COLUMN else "table*"
    parts = [part for beside in side_by_side for part in _one_below_another(beside)]
    n_a_page = max(_MOST_LINES // max(map(_height, parts)), 1)
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for first in range(0, len(parts), n_a_page):
        caption = rf"\caption{{{_prose(table.caption, labels)}.}}\label{{tab:{table.name}}}"
        if first:
            caption = r"\addtocounter{table}{-1}\caption[]{Continued.}"
        lines += [rf"\begin{{{kind}}}[tp]", r"\centering", caption, r"\footnotesize\setlength{\tabcolsep}{3pt}"]
        for part in parts[first : first + n_a_page]:
            lines += _tabular(part, labels, is_tight)
        if first + n_a_page >= len(parts):
            lines += [rf"\par\smallskip\parbox{{\linewidth}}{{{_prose(note, labels)}}}" for note in table.notes]
        lines.append(rf"\end{{{kind}}}")
    return "\n".join(lines) + "\n"
