"""Open a user's file, or a DataFrame, as a sheet."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pyarrow as pa

from ncrbench.common.errors import InputError
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.json_records import holds_json, read_json
from ncrbench.data.files.sheet import Sheet
from ncrbench.data.files.text import read_text
from ncrbench.data.files.user_lists import read_lists
from ncrbench.data.files.workbooks import read_workbook

LARGEST_FILE = 4 << 30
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

            return _from_arrow(str(path), "Parquet", pyarrow.parquet.read_table(path))
        if suffix in _WORKBOOKS:
            return read_workbook(path, spec)
        return _from_bytes(str(path), _unpacked(path), spec)
    except PermissionError as error:
        raise InputError(
            f"{path}: it may not be read ({error.strerror}). Close any program that has it open."
        ) from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"{path}: it cannot be read as a {suffix} file ({error}). Save or copy it again.") from None


def _from_bytes(name: str, raw: bytes, spec: DatasetSpec) -> Sheet:
    if spec.layout == "lists":
        return read_lists(name, raw)
    return read_json(name, raw) if holds_json(raw) else read_text(name, raw, spec)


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
        if len(likely) != 1 or likely[0].flag_bits & 1 or likely[0].filename.lower().endswith(_WORKBOOKS):
            names = ", ".join(one.filename for one in files[:8]) or "nothing"
            raise InputError(
                f"{path}: expected one text file of ratings with no password, but it holds {names}. "
                "Unpack it and give the file."
            )
        check(likely[0].file_size)
        return archive.read(likely[0])


def _from_arrow(name: str, form: str, table: pa.Table) -> Sheet:
    columns = [one.cast(one.type.value_type) if pa.types.is_dictionary(one.type) else one for one in table.columns]
    return Sheet(name, form, table.column_names, columns, lambda row: f"{name}, row {row + 1}")


def frame_sheet(frame: Any, spec: DatasetSpec) -> Sheet:
    if spec.layout == "lists":
        raise InputError("`layout: lists` is for text files. Give the DataFrame a row for each pair, with `explode`.")
    if spec.layout == "wide" and frame.index.dtype.kind != "i" and not any(frame.index.names):
        frame = frame.rename_axis("").reset_index()
    elif any(frame.index.names):
        frame = frame.reset_index()
    columns = [frame.iloc[:, position] for position in range(frame.shape[1])]
    arrays = [pa.array(one.astype("string") if one.dtype == object else one, from_pandas=True) for one in columns]
    return _from_arrow(f"DataFrame {spec.name!r}", "a table", pa.table(arrays, list(map(str, frame.columns))))
