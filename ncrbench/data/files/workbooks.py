"""Read a spreadsheet into a sheet."""

import io
import warnings
from pathlib import Path
from typing import Any

from ncrbench.common.errors import InputError
from ncrbench.common.wording import unknown
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.sheet import HEAD_ROWS, Sheet, columns_of, find_table


def _cell_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _old_format(path: Path) -> dict[str, list[Any]]:
    """xlrd gives errors, switches and dates as plain numbers, with their type beside them."""
    import xlrd

    book = xlrd.open_workbook(path, logfile=io.StringIO())

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        return cell.value

    return {sheet.name: [list(map(value, row)) for row in sheet.get_rows()] for sheet in book.sheets()}


def _new_format(path: Path) -> dict[str, list[Any]]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which we do not read
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    return {sheet.title: list(sheet.values) for sheet in book.worksheets}


def _holds_table(rows: list[Any]) -> bool:
    return sum(sum(cell not in (None, "") for cell in row) > 1 for row in rows[:HEAD_ROWS]) > 1


def read_workbook(path: Path, spec: DatasetSpec) -> Sheet:
    try:
        sheets = _old_format(path) if path.suffix.lower() == ".xls" else _new_format(path)
    except Exception as error:  # the libraries raise many kinds for a damaged file
        raise InputError(f"{path}: it cannot be read as a workbook ({error}). Save it again, or as CSV.") from None
    if not sheets:
        raise InputError(
            f"{path}: no sheet of it can be read, as happens with Strict Open XML. "
            "Save it as an ordinary Excel workbook, or as CSV."
        )
    if spec.sheet and spec.sheet not in sheets:
        raise InputError(f"{path}: {unknown('sheet', spec.sheet, sheets)}")
    tables = [title for title, rows in sheets.items() if _holds_table(rows)]
    if not spec.sheet and len(tables) > 1:
        raise InputError(f"{path}: sheets {tables} all hold tables. Choose one: `sheet: {tables[0]}`.")
    title = spec.sheet or (tables or list(sheets))[0]
    rows = [list(map(_cell_text, row)) for row in sheets[title]]
    header, skipped = find_table(str(path), rows[:HEAD_ROWS], spec)
    width = max(map(len, rows), default=0)
    return Sheet(
        str(path),
        f"sheet {title!r}",
        header and header + [""] * (width - len(header)),
        columns_of(rows[skipped:], width),
        lambda row: f"{path}, row {skipped + row + 1}",
    )
