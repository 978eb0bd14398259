"""CSV: exact files for programs, and tables that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ncrbench.report.document import EMPTY, Entry, Table
from ncrbench.report.sample_tables import chosen_settings
from ncrbench.report.sentences import sentence
from ncrbench.stats.comparisons import Comparison
from ncrbench.stats.results import Cell, Results
from ncrbench.tallies import by_user

RESULT_COLUMNS = (*Cell._fields, "fold", "metric", "value")
STATS_COLUMNS = (
    *("protocol", "metric", "factor", "scope", "test", "a", "b", "n"),
    *("statistic", "estimate", "ci_low", "ci_high", "p", "p_holm", "note"),
)
PER_USER_COLUMNS = (*Cell._fields, "user", "metric", "value")
SETTINGS_COLUMNS = (*Cell._fields, "user", "setting", "value")


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text such as `=1+1` as a formula; a leading apostrophe keeps it text."""
    is_formula = (
        isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) and not re.fullmatch(r"[-+][\d.]+%?", cell)
    )
    return f"'{cell}" if is_formula else cell


def to_csv(header: Sequence[str], rows: Iterable[Sequence[Any]], for_spreadsheets: bool = False) -> str:
    text = io.StringIO()
    lines = ([_inert(cell) for cell in row] for row in [header, *rows]) if for_spreadsheets else [header, *rows]
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()


def results_csv(results: Results) -> str:
    return to_csv(RESULT_COLUMNS, results.rows())


def stats_rows(results: Results, comparisons: list[Comparison]) -> Iterator[list[Any]]:
    for test in comparisons:
        found = test.result
        figures = [found.n, found.statistic, found.estimate, found.ci_low, found.ci_high, found.p, test.p_holm]
        yield [
            test.protocol,
            test.metric,
            test.factor,
            test.scope,
            test.test,
            test.a,
            test.b,
            *figures,
            sentence(results, test),
        ]


def _by_user_rows(found: Iterable[tuple[Cell, str, Any]], user_ids: dict[str, list[str]]) -> Iterator[tuple[Any, ...]]:
    for cell, name, values in found:
        for user in np.flatnonzero(np.isfinite(values)) if values is not None else ():
            yield *cell, user_ids[cell.dataset][user], name, float(values[user])


def per_user_rows(results: Results, user_ids: dict[str, list[str]]) -> Iterator[tuple[Any, ...]]:
    cells = results.cells.items()
    return _by_user_rows(
        ((cell, name, by_user(results.metric(name), one.pooled)) for cell, one in cells for name in one.values),
        user_ids,
    )


def settings_rows(results: Results, user_ids: dict[str, list[str]]) -> Iterator[tuple[Any, ...]]:
    return _by_user_rows(chosen_settings(results), user_ids)


def table_csv(table: Table) -> str:
    """Figures are plain numbers; a spread or a change gets a column of its own."""
    header: list[str] = []
    columns: list[list[Any]] = []
    for title, cells in zip(table.columns, zip(*table.rows, strict=True), strict=False):
        entries = [cell if isinstance(cell, Entry) else Entry(cell) for cell in cells]
        parts: dict[str, list[Any]] = {
            title: [
                entry.text.replace(EMPTY, "", entry.text == EMPTY) if entry.number is None else entry.number
                for entry in entries
            ],
            f"{title} sd": [entry.spread for entry in entries],
            f"{title} change": [entry.aside.removesuffix(" pts").replace(",", "") or None for entry in entries],
        }
        for name, values in parts.items():
            if name == title or any(value is not None for value in values):
                header.append(name)
                columns.append(values)
    return to_csv(header, zip(*columns, strict=True), for_spreadsheets=True)
