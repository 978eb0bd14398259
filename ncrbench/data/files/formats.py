"""Open a user's file, or a DataFrame, as a sheet."""

import gzip
import io
import re
import zipfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from ncrbench.common.decoding import as_utf8
from ncrbench.common.errors import InputError
from ncrbench.common.memory import available_memory
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.json_records import holds_json, read_json
from ncrbench.data.files.sheet import Sheet, cell_text, check_width
from ncrbench.data.files.text import read_text
from ncrbench.data.files.user_lists import read_lists
from ncrbench.data.files.workbooks import read_workbook

LARGEST_FILE = 4 << 30
_PIECE = 1 << 24
_FILM = re.compile(rb"(?m)^(\d+):(?=\r?$)")
TO_FIT_IN_MEMORY = "Reading takes up to six times the size of the text. Use more memory, or fewer rows or columns."
_PARQUET, _WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xls")


def open_sheet(path: Path, spec: DatasetSpec) -> Sheet:
    if not path.is_file():
        cause = "this is a folder" if path.is_dir() else "there is no such file"
        raise InputError(f"{path}: {cause}. Give a ratings file; in a config, paths are relative to the config.")
    suffix = path.suffix.lower()
    if spec.layout == "lists" and suffix in _PARQUET + _WORKBOOKS:
        raise InputError(f"{path}: `layout: lists` is for text files. Save it as text, or remove `layout`.")
    try:
        if suffix in _PARQUET:
            import pyarrow.parquet

            check_width(str(path), len(pyarrow.parquet.read_schema(path)), spec)
            return _from_arrow(str(path), "Parquet", pyarrow.parquet.read_table(path))
        if suffix in _WORKBOOKS:
            return read_workbook(path, spec)
        raw = _unpacked(path)
        if spec.layout == "lists":
            return read_lists(str(path), raw)
        if _FILM.match(raw):
            raw = _from_film_blocks(raw)
        return read_json(str(path), raw, spec) if holds_json(raw) else read_text(str(path), raw, spec)
    except MemoryError:  # Arrow's is an ArrowException too
        raise
    except PermissionError as error:
        raise InputError(
            f"{path}: it may not be read ({error.strerror}). Close any program that has it open."
        ) from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"{path}: it cannot be read as a {suffix} file ({error}). Save or copy it again.") from None


def _from_film_blocks(raw: bytes) -> bytes:
    """The Netflix Prize's files, where a line such as `17:` precedes a film's ratings, as CSV with the same lines."""
    _, *parts = _FILM.split(raw)
    blocks = (re.sub(rb"(?m)^(?=\d)", film + b",", rows) for film, rows in zip(parts[::2], parts[1::2], strict=True))
    return b"item,user,rating,date" + b"".join(blocks)


def _unpacked(path: Path) -> bytes:
    """A system that runs out of memory may kill the process without a word, so the need is checked first."""
    room = cache(available_memory)

    def check(size: int, n_lines: int = 0, has_emoji: bool = False) -> None:
        if size > LARGEST_FILE:
            raise InputError(f"{path}: the limit is {LARGEST_FILE >> 30} GB of text. Save it as Parquet instead.")
        # As measured. One emoji makes Python keep every character in four bytes.
        need = 6 * size if has_emoji else min(6 * size, 4 * size + 80 * n_lines)
        if size > _PIECE and need > room():
            raise InputError(
                f"{path}: it is too large for the {room() / 1e9:.1f} GB of free memory. {TO_FIT_IN_MEMORY}"
            )

    check(path.stat().st_size)
    unpacked, n_lines, has_emoji = io.BytesIO(), 0, False
    with _opened(path) as stream:
        while piece := stream.read(_PIECE):
            n_lines += 64 * piece.count(b"\n", 0, len(piece) // 64)  # an estimate will do
            has_emoji = has_emoji or b"\xf0\x9f" in piece
            check(unpacked.tell() + len(piece), n_lines, has_emoji)
            unpacked.write(piece)
    return unpacked.getvalue()


def _opened(path: Path) -> Any:
    if path.suffix.lower() == ".gz":
        return gzip.open(path)
    if path.suffix.lower() != ".zip":
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        files = [one for one in archive.infolist() if not one.is_dir() and not Path(one.filename).name.startswith(".")]
        likely = [one for one in files if "rating" in Path(one.filename).name.lower()] or [
            one for one in files if "readme" not in one.filename.lower()
        ]
        if len(likely) != 1 or likely[0].flag_bits & 1 or likely[0].filename.lower().endswith(_WORKBOOKS):
            names = ", ".join(one.filename for one in files[:8]) or "nothing"
            raise InputError(
                f"{path}: expected one text file of ratings with no password, but it holds {names}. "
                "Unpack it and give the file."
            )
        return archive.open(likely[0])  # it keeps the file open


def _from_arrow(name: str, form: str, table: pa.Table) -> Sheet:
    columns = [one.cast(one.type.value_type) if pa.types.is_dictionary(one.type) else one for one in table.columns]
    columns = [one.cast(pa.float32()) if pa.types.is_float16(one.type) else one for one in columns]
    return Sheet(name, form, table.column_names, columns, lambda row: f"{name}, row {row + 1}")


def _from_series(column: Any) -> pa.Array:
    """Numbers, dates and what Arrow holds already keep their type. All else is read as its text."""
    if hasattr(column, "sparse"):
        column = column.sparse.to_dense()
    dtype = column.cat.categories.dtype if hasattr(column, "cat") else column.dtype
    if dtype.kind in "biufM" or hasattr(dtype, "storage"):
        with suppress(pa.ArrowException, UnicodeError):  # such as a long double
            return pa.array(column, from_pandas=True)
    cells = column.astype(object)
    try:
        return pa.array(cells.astype("string"), from_pandas=True)
    except UnicodeError:  # such as binary ids
        return pa.array([as_utf8(cell_text(cell)) for cell in cells.where(cells.notna(), None)], pa.large_string())


def frame_sheet(frame: Any, spec: DatasetSpec) -> Sheet:
    if spec.layout == "lists":
        raise InputError("`layout: lists` is for text files. Give the DataFrame a row for each pair, with `explode`.")
    name = f"DataFrame {spec.name!r}"
    check_width(name, frame.shape[1], spec)
    if spec.layout == "wide" and frame.index.dtype.kind != "i" and not any(frame.index.names):
        frame = frame.rename_axis("").reset_index()
    elif any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    arrays = [_from_series(column) for _, column in frame.items()]
    return _from_arrow(name, "a table", pa.table(arrays, list(map(str, frame.columns))))
