"""Read separated text into a sheet. Arrow parses regular files; the csv module takes the rest."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from ncrbench.common.decoding import as_text
from ncrbench.common.errors import InputError
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.sheet import HEAD_ROWS, Sheet, columns_of, find_table, roles_named, usual_width

_DOUBLE_COLON = "\x1f"  # parsers take one character, so `::` is swapped for this
_SEPARATORS = {_DOUBLE_COLON: "::", "\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_HEAD_BYTES, _PIECE_BYTES = 1 << 20, 1 << 24
_BATCH_CELLS = 1 << 20  # as Python's strings, cells take ten times their size
csv.field_size_limit(_HEAD_BYTES)


def _with_separator(data: bytes, separator: str) -> bytes:
    if separator == _DOUBLE_COLON:
        return data.replace(b"::", separator.encode())
    if separator == " ":
        data = data.replace(b"\t", b" ")
        while b"  " in data:
            data = data.replace(b"  ", b" ")
        return data.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")
    return data


def _records(name: str, data: bytes, separator: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not an empty line, with the line on which it starts."""
    quoting: Any = csv.QUOTE_NONE if separator == _DOUBLE_COLON else csv.QUOTE_MINIMAL
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="ignore", newline="")
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=separator != " ", strict=strict)
    line = 1
    try:
        for cells in reader:
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{name}:{line}: a quote (") on this line is not closed properly ({error}). Close it, or remove it.'
        ) from None


def _head(name: str, data: bytes, separator: str) -> list[tuple[int, list[str]]]:
    return list(islice(_records(name, _with_separator(data[:_HEAD_BYTES], separator), separator), HEAD_ROWS))


def _find_separator(name: str, data: bytes, spec: DatasetSpec) -> str:
    def fit(separator: str) -> tuple[bool, bool, int]:
        rows = [cells for _, cells in _head(name, data, separator)]
        width, agreeing = usual_width(rows)
        most_agree = 2 * agreeing >= len(rows)
        has_header = any(len(row) == width and roles_named(row, spec) >= 2 for row in rows[:10])
        return has_header and most_agree, width >= 3 and most_agree, agreeing

    head = data[:_HEAD_BYTES]
    return max(
        (one for one in _SEPARATORS if (b"::" if one == _DOUBLE_COLON else one.encode()) in head), key=fit, default=","
    )


def arrow_copy(data: bytes | memoryview) -> pa.Buffer:
    """Arrow's threads may let go of their input late. If Python owned it and was exiting, that would abort."""
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer


def _parse_regular(data: bytes, first_line: int, separator: str, width: int) -> list[pa.ChunkedArray] | None:
    """None if a row is too short or too long, or a quoted value runs over a line end."""
    names, tables = [str(number) for number in range(width)], []
    above = re.match(rb"(?:.*\n){%d}" % (first_line - 1), data)
    start = body = above.end() if above else 0
    while start < len(data):
        stop = data.find(b"\n", start + _PIECE_BYTES) + 1 or len(data)
        try:
            table = pyarrow.csv.read_csv(
                arrow_copy(memoryview(data)[start:stop]),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(delimiter=separator, quote_char=separator != _DOUBLE_COLON and '"'),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        tables.append(table)
        start = stop
    # Arrow lets an unclosed quote swallow the lines after it, so count them.
    if data.find(b'"', body) >= 0 and sum(map(len, tables)) != data.count(b"\n", body, len(data.rstrip())) + 1:
        return None
    return pa.concat_tables(tables).columns


def _parse_ragged(
    name: str, records: Iterator[tuple[int, list[str]]], width: int, has_header: bool
) -> list[pa.ChunkedArray]:
    pieces = []
    while batch := list(islice(records, _BATCH_CELLS // (width + 1))):
        for line, cells in batch:
            if "".join(cells[width:]).strip():
                lists = "" if has_header else " If each line is a user and then their items, set `layout: lists`."
                raise InputError(
                    f"{name}:{line}: {cells[:40]!r:.120} has {len(cells):,} fields where the table has {width}. "
                    f"Put quotes around a value that contains the separator, or correct the row.{lists}"
                )
        pieces.append(columns_of([cells for _, cells in batch], width))
    return [pa.chunked_array([piece[at].chunk(0) for piece in pieces], pa.string()) for at in range(width)]


def read_text(name: str, raw: bytes, spec: DatasetSpec) -> Sheet:
    data = raw if raw.isascii() else as_text(raw).encode()
    del raw
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    separator = _find_separator(name, data, spec)
    head = _head(name, data, separator)
    data = _with_separator(data, separator)
    rows = [cells for _, cells in head]
    header, skipped = find_table(name, rows, spec)
    width = len(header) if header else usual_width(rows[skipped:])[0]

    spaced_quotes = separator != " " and f'{separator} "'.encode() in data[:_HEAD_BYTES]
    columns = (
        None if skipped >= len(head) or spaced_quotes else _parse_regular(data, head[skipped][0], separator, width)
    )
    if columns is None:
        records = islice(_records(name, data, separator, strict=True), skipped, None)
        columns = _parse_ragged(name, records, width, bool(header))

    first_line = head[skipped][0] if skipped < len(head) else 1
    is_large = len(data) > 4 * _PIECE_BYTES and bool(columns)
    if is_large and first_line + len(columns[0]) - 1 == data.count(b"\n") + (not data.endswith(b"\n")):
        data = b""  # each row is a line, so its place is known without keeping the text

    def place(row: int) -> str:
        line = next(islice(_records(name, data, separator), skipped + row, None))[0] if data else first_line + row
        return f"{name}:{line}"

    form = f"text separated by {_SEPARATORS[separator]}"
    if skipped > bool(header) and skipped < len(head):
        form += f", from line {head[skipped - bool(header)][0]}"
    return Sheet(name, form, header, columns, place, separator)
