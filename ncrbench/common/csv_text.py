"""Rows as CSV: exact for programs, or safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

_FORMULA, _SIGNED_NUMBER = re.compile(r"\s*[=+\-@]|[\t\r]"), re.compile(r"[-+][\d.]+%?")


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text such as `=1+1` as a formula; a leading apostrophe keeps it text."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def csv_lines(rows: Iterable[Sequence[Any]], for_spreadsheets: bool = True) -> Iterator[str]:
    as_line = csv.writer(SimpleNamespace(write=str), lineterminator="\n").writerow  # it returns what `write` does
    return (as_line(map(_inert, row) if for_spreadsheets else row) for row in rows)


def to_csv(header: Sequence[str], rows: Iterable[Sequence[Any]], for_spreadsheets: bool = False) -> str:
    return "".join(csv_lines([header, *rows], for_spreadsheets))
