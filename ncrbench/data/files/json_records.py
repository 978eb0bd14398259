"""Read JSON Lines, or one JSON list of records, into a sheet."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ncrbench.common.decoding import as_text, as_utf8
from ncrbench.common.errors import InputError
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.sheet import Sheet, check_width

_LONGEST_CELL = 1000  # a review's text is never needed
_RECORDS_A_CHUNK = 20_000  # as Python's strings, cells take several times their size
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).raw_decode  # ids stay as written
_BETWEEN = re.compile(r"[\s,\[\]]*")


def holds_json(raw: bytes) -> bool:
    return bool(re.match(r'(\s*(#|//|```).*\n)*[\s\[]*\{\s*["\'][^"\'\n]*["\']\s*:', as_text(raw[:400])))


def _records(name: str, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record, with where it starts in the text."""
    end = 0
    while (start := _BETWEEN.match(text, end).end()) < len(text):  # type: ignore[union-attr]  # it always matches
        try:
            record, end = _decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"{name}:{error.lineno}: this is not valid JSON: {error.msg}. Correct it.") from None
        if not isinstance(record, dict):
            raise InputError(f"{name}:{_line(text, start)}: expected a record in braces. Correct it.")
        yield start, record


def _line(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def read_json(name: str, raw: bytes, spec: DatasetSpec) -> Sheet:
    text, starts = as_text(raw), list[int]()
    latest: dict[str, list[bytes | None]] = {}  # the cells that are not yet in `chunks`
    chunks: dict[str, list[pa.Array]] = {}
    n_latest = 0

    def end_chunk() -> None:
        for key, cells in latest.items():
            earlier = chunks.setdefault(key, [pa.nulls(len(starts) - n_latest, pa.string())])
            earlier.append(pa.array(cells + [None] * (n_latest - len(cells)), pa.string()))
            cells.clear()

    for start, record in _records(name, text):
        for key, value in record.items():
            if isinstance(value, str | bool):
                cells = latest.setdefault(key, [])
                if len(cells) < n_latest:
                    cells.extend([None] * (n_latest - len(cells)))
                cells.append(as_utf8(str(value)[:_LONGEST_CELL]))
        check_width(name, len(latest), spec)
        starts.append(start)
        n_latest += 1
        if n_latest == _RECORDS_A_CHUNK:
            end_chunk()
            n_latest = 0
    end_chunk()
    columns = list(map(pa.chunked_array, chunks.values()))
    return Sheet(name, "JSON records", list(chunks), columns, lambda row: f"{name}:{_line(text, starts[row])}")
