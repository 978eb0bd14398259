"""Turn a column's cells into ids or numbers. Python sees each distinct value at most once."""

import re
import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ncrbench.common.arrays import Floats, Ints, Texts, texts
from ncrbench.common.arrow import taken
from ncrbench.common.errors import InputError
from ncrbench.data.files.sheet import MISSING, Sheet, cell_text

_LARGEST = 1e100
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}({re.escape(mark)}\d{{3}})+") for mark in "., "}


def to_numpy(column: pa.Array | pa.ChunkedArray) -> Any:
    """View a column of numbers with no nulls. Arrow's own `to_numpy` would load pandas."""
    if isinstance(column, pa.ChunkedArray):
        return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])
    return np.from_dlpack(column)


def distinct(column: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Each row's code, and the distinct values in order of first appearance."""
    if not len(column):
        return np.empty(0, np.int32), pa.nulls(0, pa.string())
    if isinstance(column.type, pa.BaseExtensionType) or pa.types.is_nested(column.type):  # such as UUIDs
        column = pa.chunked_array([list(map(cell_text, column.to_pylist()))], pa.string())
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    codes = np.concatenate([to_numpy(chunk.indices) for chunk in encoded.chunks if len(chunk)])
    values = encoded.chunks[-1].dictionary
    if "binary" in str(values.type):
        return codes, pa.array(map(cell_text, values.to_pylist()), pa.string())
    return codes, values.cast(pa.string())


def as_texts(column: pa.ChunkedArray) -> pa.Array:
    if column.type not in (pa.string(), pa.large_string()):
        codes, values = distinct(column)
        column = pa.chunked_array([taken(values, codes)])
    column = column.cast(pa.large_string()).combine_chunks()
    return column.fill_null("") if column.null_count else column


def tidy_id(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().strip("\0"))


def read_ids(column: pa.ChunkedArray) -> tuple[Ints, Texts]:
    """Ids stay text; only the space around them and the spelling of accents are evened out."""
    if pa.types.is_floating(column.type) and pc.all(pc.equal(pc.floor(column), column)).as_py():
        column = column.cast(pa.int64(), safe=False)  # pandas turns whole ids into floats when one is missing
    codes, values = distinct(column)
    found = values.to_pylist()
    if not values.null_count and not pc.any(pc.match_substring_regex(values, r"^\s|\s$|[^ -~]")).as_py():
        return codes, texts(found)
    numbers: dict[str, int] = {}
    merged = np.array([numbers.setdefault(tidy_id(text or ""), len(numbers)) for text in found], dtype=np.int32)
    return merged[codes], texts(numbers)


def _decimal_mark(values: list[str], separator: str) -> str | None:
    """The decimal mark that the values show, or None if all that have a mark look like 1,234 or 1.234."""
    for mark, other in (".,", ",."):
        for value in values:
            if mark in value and other not in value[value.rfind(mark) :] and not _GROUPED[mark].fullmatch(value):
                return mark
            if value.count(other) > 1 and _GROUPED[other].fullmatch(value):
                return mark
    # Where semicolons separate the fields, a point may group thousands.
    doubtful = ",." if separator == ";" else ","
    return None if any(mark in value for value in values for mark in doubtful) else "."


def _as_number(text: str, mark: str) -> float:
    other = "," if mark == "." else "."
    whole, point, fraction = text.partition(mark)
    for grouping in (other, " "):
        if _GROUPED[grouping].fullmatch(whole):
            whole = whole.replace(grouping, "")
    if "_" in text or other in whole:
        raise ValueError(text)
    return float(f"{whole}.{fraction}" if point else whole)


def _plain_numbers(values: pa.Array) -> Floats | None:
    """None unless each is empty, or a usable number as programs write it. A model's scores are too many for Python."""
    values = values.fill_null("") if values.null_count else values
    lengths, numbers = pc.binary_length(values), np.full(len(values), np.nan)
    try:
        numbers[to_numpy(lengths) > 0] = to_numpy(values.filter(lengths.cast(pa.bool_())).cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return None if (np.abs(numbers) >= _LARGEST).any() else numbers


def read_numbers(sheet: Sheet, column: int, decimal: str, noun: str = "rating") -> Floats:
    """A column of ratings, with NaN where there is none."""
    cells = sheet.columns[column]
    if pa.types.is_integer(cells.type) or pa.types.is_float64(cells.type):
        numbers = cells.to_numpy().astype(np.float64)
        if not np.isinf(numbers).any():
            return numbers
    codes, values = distinct(cells)
    has_points = decimal == "." or (decimal == "auto" and sheet.separator != ";")
    if has_points and (plain := _plain_numbers(values)) is not None:
        return plain[codes]

    def fault(code: int, problem: str) -> InputError:
        row = int(np.argmax(codes == code))
        return InputError(f"{sheet.place(row)}: the {noun} {sheet.cell(column, row)!r:.80} {problem}")

    cleaned = [unicodedata.normalize("NFKC", one or "").strip().replace("−", "-") for one in values.to_pylist()]
    mark = _decimal_mark(cleaned, sheet.separator) if decimal == "auto" else decimal
    if mark is None:
        raise fault(
            next(code for code, text in enumerate(cleaned) if "," in text or "." in text),
            'could have decimals or thousands. Say which mark starts the decimals: `decimal: "."` or `decimal: ","`.',
        )
    numbers = np.full(len(cleaned), np.nan)
    for code, text in enumerate(cleaned):
        if text.casefold() not in MISSING:
            try:
                numbers[code] = _as_number(text, mark)
            except ValueError:
                raise fault(code, "is not a number. Correct it, or leave the cell empty to skip the row.") from None
            if not abs(numbers[code]) < _LARGEST:
                raise fault(code, "is not a usable number. Correct it, or leave the cell empty to skip the row.")
    return numbers[codes]
