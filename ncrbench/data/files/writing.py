"""Write rows of ids and numbers for other tools, as CSV, TSV or Parquet."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ncrbench.common.arrays import Ints, Texts
from ncrbench.common.atomic import replacing
from ncrbench.common.errors import InputError

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def refuse_to_replace(path: Path) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise InputError(f"{path}: the name must end in .csv, .tsv or .parquet.")
    if path.exists():
        raise InputError(f"{path} exists already, and was left as it is. Remove it, or give another `--out`.")


def text_array(texts: Iterable[str]) -> pa.Array:
    """Built from its buffers, as Arrow's own conversions would load pandas."""
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return pa.Array.from_buffers(
        pa.large_string(), len(encoded), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    )


def as_arrow(column: Any) -> pa.Array:
    if not isinstance(column, np.ndarray):
        return column
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(column.dtype), len(column), [None, pa.py_buffer(np.ascontiguousarray(column))]
    )


def id_column(ids: Texts | pa.Array, codes: Ints) -> pa.Array:
    return (ids if isinstance(ids, pa.Array) else text_array(ids)).take(as_arrow(codes))


def _open_writer(path: Path, schema: pa.Schema, texts: tuple[Iterable[str], ...]) -> Any:
    if path.suffix.lower() == ".parquet":
        import pyarrow.parquet

        return pyarrow.parquet.ParquetWriter(path, schema)
    import pyarrow.csv

    separator = _SEPARATORS[path.suffix.lower()]
    # Some tools take no quotes, so they are used only if some text needs them.
    needs_quotes = any(re.search(f'[{separator}"\r\n]', "".join(some)) for some in texts)
    options = pyarrow.csv.WriteOptions(
        delimiter=separator, quoting_header="none", quoting_style="needed" if needs_quotes else "none"
    )
    return pyarrow.csv.CSVWriter(path, schema, write_options=options)


@contextmanager
def table_writer(path: Path, *texts: Iterable[str]) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Gives a function that adds rows, which hold no text but `texts`. The file appears once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial, ExitStack() as opened:
        writers: list[Any] = []

        def write(columns: dict[str, Any]) -> None:
            table = pa.Table.from_arrays(list(map(as_arrow, columns.values())), list(columns))
            if not writers:
                writers.append(opened.enter_context(_open_writer(partial, table.schema, texts)))
            writers[0].write_table(table)

        yield write
