"""Write rows of ids and numbers for other tools, as CSV, TSV or Parquet."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from ncrbench.common.arrays import Texts
from ncrbench.common.arrow import as_arrow
from ncrbench.common.atomic import replacing
from ncrbench.common.errors import InputError

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def refuse_to_replace(path: Path) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise InputError(f"{path}: the name must end in .csv, .tsv or .parquet.")
    if path.exists():
        raise InputError(f"{path} exists already, and was left as it is. Remove it, or give another `--out`.")


def _needs_quotes(texts: Texts | pa.Array, separator: str) -> bool:
    characters = bytes(as_arrow(texts).buffers()[2] or b"")
    return any(mark.encode() in characters for mark in f'{separator}"\r\n')


def _open_writer(file: BinaryIO, suffix: str, schema: pa.Schema, texts: tuple[Texts | pa.Array, ...]) -> Any:
    if suffix == ".parquet":
        import pyarrow.parquet

        return pyarrow.parquet.ParquetWriter(file, schema)
    import pyarrow.csv

    separator = _SEPARATORS[suffix]
    # Some tools take no quotes, so they are used only if some text needs them.
    needs_quotes = any(_needs_quotes(some, separator) for some in texts)
    options = pyarrow.csv.WriteOptions(
        delimiter=separator, quoting_header="none", quoting_style="needed" if needs_quotes else "none"
    )
    return pyarrow.csv.CSVWriter(file, schema, write_options=options)


def write_rows(path: Path, tables: Iterable[pa.Table], *texts: Texts | pa.Array) -> int:
    """Write one table or more, which hold no text but `texts`, and count the rows. The file appears once whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    tables, n_rows = iter(tables), 0
    first = next(tables)
    with (
        replacing(path) as partial,
        partial.open("wb") as file,  # Arrow leaves open a CSV file that it opened, which Windows then cannot rename
        _open_writer(file, path.suffix.lower(), first.schema, texts) as writer,
    ):
        for table in chain([first], tables):
            writer.write_table(table)
            n_rows += len(table)
    return n_rows
