"""The CSV files of the tests, of each user's values, and of the report's tables."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.csv_text import csv_lines, to_csv
from ncrbench.metrics.tallies import by_user
from ncrbench.report.content.evidence import MARKS, Evidence
from ncrbench.report.content.sample_tables import chosen_settings
from ncrbench.report.content.sentences import sentence
from ncrbench.report.document import Entry, Table
from ncrbench.report.numbers import EMPTY
from ncrbench.results.opening import UserIds
from ncrbench.results.results import Results
from ncrbench.trials import Cell

STATS_FIGURES = ("statistic", "estimate", "ci_low", "ci_high", "p", "p_holm")
_STATS_PLACE = ("protocol", "metric", "factor", "scope", "test", "a", "b")
STATS_COLUMNS = (*_STATS_PLACE, "n", *STATS_FIGURES, "note", "verdict", "equal_within")
PER_USER_COLUMNS = (*Cell._fields, "user", "metric", "value")
SETTINGS_COLUMNS = (*Cell._fields, "user", "setting", "value")
_VERDICT_OF_MARK = {mark: str(verdict) for verdict, mark in MARKS.items()}


def stats_rows(evidence: Evidence) -> Iterator[list[Any]]:
    for test in evidence.comparisons:
        found, place = test.result, [getattr(test, name) for name in _STATS_PLACE]
        figures = [found.n, found.statistic, found.estimate, found.ci_low, found.ci_high, found.p, test.p_holm]
        yield [*place, *figures, sentence(evidence.results, test), str(test.verdict or ""), test.equal_within]


class UserValues(NamedTuple):
    """A cell's values of one metric or setting, for the users who have one."""

    cell: Cell
    name: str
    users: Ints
    values: Floats


def _where_defined(found: Iterable[tuple[Cell, str, Floats | None]], user_ids: UserIds) -> Iterator[UserValues]:
    for cell, name, values in found:
        if cell.dataset in user_ids and values is not None and len(users := np.flatnonzero(np.isfinite(values))):
            yield UserValues(cell, name, users, values[users])


def metrics_by_user(results: Results, user_ids: UserIds) -> Iterator[UserValues]:
    found = (
        (cell, name, by_user(results.metric(name), one.pooled))
        for cell, one in results.cells.items()
        for name in one.values
    )
    return _where_defined(found, user_ids)


def settings_by_user(results: Results, user_ids: UserIds) -> Iterator[UserValues]:
    return _where_defined(chosen_settings(results), user_ids)


def by_user_csv(header: Sequence[str], found: Iterable[UserValues], user_ids: UserIds) -> Iterator[str]:
    """In pieces, as it may have tens of millions of rows. Each id and label is quoted only once."""
    yield from csv_lines([header])
    quoted = {name: [line[:-1] for line in csv_lines(zip(ids))] for name, ids in user_ids.items()}
    for cell, name, users, values in found:
        ids, (before, after) = quoted[cell.dataset], (line[:-1] for line in csv_lines([cell, [name]]))
        rows = zip(users.tolist(), values.tolist(), strict=True)
        yield "".join([f"{before},{ids[user]},{after},{value!r}\n" for user, value in rows])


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
