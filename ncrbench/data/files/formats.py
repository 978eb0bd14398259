"""Open a user's file, or a DataFrame, as a sheet."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pyarrow as pa

from ncrbench.common.errors import InputError
from ncrbench.common.wording import unknown
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.sheet import HEAD_ROWS, Sheet, columns_of, find_table
from ncrbench.data.files.text import read_text

LARGEST_FILE = 4 << 30


def open_sheet(path: Path, spec: DatasetSpec) -> Sheet:
    if not path.is_file():
        cause = "this is a folder" if path.is_dir() else "there is no such file"
        raise InputError(f"{path}: {cause}. Give a ratings file; in a config, paths are relative to the config.")
    try:
        suffix = path.suffix.lower()
        if suffix in (".parquet", ".pq"):
            import pyarrow.parquet

            return _from_arrow(str(path), "Parquet", pyarrow.parquet.read_table(path))
        if suffix in (".xlsx", ".xlsm", ".xls"):
            return _from_workbook(path, spec)
        return read_text(str(path), _unpacked(path), spec)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"{path}: it cannot be read as a {suffix} file ({error}). Save or copy it again.") from None


def _unpacked(path: Path) -> bytes:
    def check(size: int) -> None:
        if size > LARGEST_FILE:
            raise InputError(f"{path}: the limit is {LARGEST_FILE >> 30} GB of text. Save it as Parquet instead.")

    check(path.stat().st_size)
    if path.suffix.lower() == ".gz":
        unpacked = io.BytesIO()
        with gzip.open(path) as stream:
            while piece := stream.read(1 << 24):
                check(unpacked.tell() + unpacked.write(piece))
        return unpacked.getvalue()
    if path.suffix.lower() != ".zip":
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        files = [one for one in archive.infolist() if not one.is_dir() and not Path(one.filename).name.startswith(".")]
        likely = [one for one in files if "rating" in Path(one.filename).name.lower()] or [
            one for one in files if "readme" not in one.filename.lower()
        ]
        if len(likely) != 1 or likely[0].flag_bits & 1 or likely[0].filename.lower().endswith((".xls", ".xlsx")):
            names = ", ".join(one.filename for one in files[:8]) or "nothing"
            raise InputError(
                f"{path}: expected one text file of ratings with no password, but it holds {names}. "
                "Unpack it and give the file."
            )
        check(likely[0].file_size)
        return archive.read(likely[0])


def _cell_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _worksheets(path: Path) -> dict[str, list[Any]]:
    if path.suffix.lower() == ".xls":
        import xlrd

        sheets = xlrd.open_workbook(path).sheets()
        return {sheet.name: [sheet.row_values(row) for row in range(sheet.nrows)] for sheet in sheets}
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    return {sheet.title: list(sheet.values) for sheet in book.worksheets}


def _from_workbook(path: Path, spec: DatasetSpec) -> Sheet:
    try:
        sheets = _worksheets(path)
    except Exception as error:  # the libraries raise many kinds for a damaged file
        raise InputError(f"{path}: it cannot be read as a workbook ({error}). Save it again, or as CSV.") from None
    if spec.sheet and spec.sheet not in sheets:
        raise InputError(f"{path}: {unknown('sheet', spec.sheet, sheets)}")
    tables = [title for title, rows in sheets.items() if any(sum(c is not None for c in row) > 1 for row in rows)]
    if not spec.sheet and len(tables) > 1:
        raise InputError(f"{path}: sheets {tables} all hold tables. Choose one: `sheet: {tables[0]}`.")
    title = spec.sheet or (tables or list(sheets))[0]
    rows = [list(map(_cell_text, row)) for row in sheets[title]]
    header, skipped = find_table(rows[:HEAD_ROWS], spec)
    width = max(map(len, rows), default=0)
    return Sheet(
        str(path),
        f"sheet {title!r}",
        header and header + [""] * (width - len(header)),
        columns_of(rows[skipped:], width),
        lambda row: f"{path}, row {skipped + row + 1}",
    )


def _from_arrow(name: str, form: str, table: pa.Table) -> Sheet:
    columns = [one.cast(one.type.value_type) if pa.types.is_dictionary(one.type) else one for one in table.columns]
    return Sheet(name, form, table.column_names, columns, lambda row: f"{name}, row {row + 1}")


def frame_sheet(frame: Any, spec: DatasetSpec) -> Sheet:
    if any(frame.index.names) or (spec.layout == "wide" and frame.index.dtype.kind != "i"):
        frame = frame.reset_index()
    columns = [frame.iloc[:, position] for position in range(frame.shape[1])]
    arrays = [pa.array(one.astype("string") if one.dtype == object else one, from_pandas=True) for one in columns]
    return _from_arrow(f"DataFrame {spec.name!r}", "a table", pa.table(arrays, list(map(str, frame.columns))))
