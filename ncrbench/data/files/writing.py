"""Write rows of ids and numbers for other tools, as CSV, TSV or Parquet."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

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


def _open_writer(path: Path, schema: pa.Schema, texts: tuple[Texts | pa.Array, ...]) -> Any:
    if path.suffix.lower() == ".parquet":
        import pyarrow.parquet

        return pyarrow.parquet.ParquetWriter(path, schema)
    import pyarrow.csv

    separator = _SEPARATORS[path.suffix.lower()]
    # Some tools take no quotes, so they are used only if some text needs them.
    needs_quotes = any(_needs_quotes(some, separator) for some in texts)
    options = pyarrow.csv.WriteOptions(
        delimiter=separator, quoting_header="none", quoting_style="needed" if needs_quotes else "none"
    )
    return pyarrow.csv.CSVWriter(path, schema, write_options=options)


@contextmanager
def table_writer(path: Path, *texts: Texts | pa.Array) -> Iterator[Callable[[dict[str, Any]], None]]:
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
