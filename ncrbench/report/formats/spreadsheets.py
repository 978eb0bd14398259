"""CSV: exact files for programs, and tables that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ncrbench.metrics.tallies import by_user
from ncrbench.report.content.evidence import MARKS, Evidence
from ncrbench.report.content.sample_tables import chosen_settings
from ncrbench.report.content.sentences import sentence
from ncrbench.report.document import Entry, Table
from ncrbench.report.numbers import EMPTY
from ncrbench.results.results import Results
from ncrbench.trials import Cell

STATS_FIGURES = ("statistic", "estimate", "ci_low", "ci_high", "p", "p_holm")
_STATS_PLACE = ("protocol", "metric", "factor", "scope", "test", "a", "b")
STATS_COLUMNS = (*_STATS_PLACE, "n", *STATS_FIGURES, "note", "verdict", "equal_within")
PER_USER_COLUMNS = (*Cell._fields, "user", "metric", "value")
SETTINGS_COLUMNS = (*Cell._fields, "user", "setting", "value")
_FORMULA, _SIGNED_NUMBER = re.compile(r"\s*[=+\-@]|[\t\r]"), re.compile(r"[-+][\d.]+%?")
_VERDICT_OF_MARK = {mark: str(verdict) for verdict, mark in MARKS.items()}


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text such as `=1+1` as a formula; a leading apostrophe keeps it text."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def to_csv(header: Sequence[str], rows: Iterable[Sequence[Any]], for_spreadsheets: bool = False) -> str:
    text = io.StringIO()
    lines = ([_inert(cell) for cell in row] for row in [header, *rows]) if for_spreadsheets else [header, *rows]
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()


def stats_rows(evidence: Evidence) -> Iterator[list[Any]]:
    for test in evidence.comparisons:
        found, place = test.result, [getattr(test, name) for name in _STATS_PLACE]
        figures = [found.n, found.statistic, found.estimate, found.ci_low, found.ci_high, found.p, test.p_holm]
        yield [*place, *figures, sentence(evidence.results, test), str(test.verdict or ""), test.equal_within]


def _by_user_rows(found: Iterable[tuple[Cell, str, Any]], user_ids: dict[str, list[str]]) -> Iterator[tuple[Any, ...]]:
    for cell, name, values in found:
        for user in np.flatnonzero(np.isfinite(values)) if values is not None else ():
            yield *cell, user_ids[cell.dataset][user], name, float(values[user])


def per_user_rows(results: Results, user_ids: dict[str, list[str]]) -> Iterator[tuple[Any, ...]]:
    found = (
        (cell, name, by_user(results.metric(name), one.pooled))
        for cell, one in results.cells.items()
        for name in one.values
    )
    return _by_user_rows(found, user_ids)


def settings_rows(results: Results, user_ids: dict[str, list[str]]) -> Iterator[tuple[Any, ...]]:
    return _by_user_rows(chosen_settings(results), user_ids)


def _plain(entry: Entry) -> float | str:
    if entry.number is not None:
        return entry.number
    return "" if entry.text == EMPTY else entry.text


def table_csv(table: Table) -> str:
    """Figures are plain numbers; a spread, a change or a verdict gets a column of its own."""
    header: list[str] = []
    columns: list[list[Any]] = []
    for title, cells in zip(table.full_columns, zip(*table.rows, strict=True), strict=False):
        entries, title = [cell if isinstance(cell, Entry) else Entry(cell) for cell in cells], title.rstrip(" ↑↓")
        header.append(title)
        columns.append(list(map(_plain, entries)))
        further: dict[str, list[Any]] = {
            "sd": [entry.spread for entry in entries],
            "change": [entry.aside.removesuffix(" pts").replace(",", "") or None for entry in entries],
            "verdict": [_VERDICT_OF_MARK.get(entry.mark) for entry in entries],
        }
        for name, values in further.items():
            if any(value is not None for value in values):
                header.append(f"{title} {name}")
                columns.append(values)
    return to_csv(header, zip(*columns, strict=True), for_spreadsheets=True)
