"""A table of cells from any kind of file, and where its header and its columns are."""

import re
import unicodedata
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from ncrbench.common.errors import InputError
from ncrbench.config.datasets import DatasetSpec

HEAD_ROWS = 100
MOST_COLUMNS, MOST_MATRIX_COLUMNS = 1_000, 50_000
MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "-", "?", "#n/a", "<na>", "\\n"})
_ID = r"(id|ids|idx|no|nr|key|code|name|number)?"
# For each role, the usual names; a column that matches an earlier pattern wins.
_USUAL_NAMES = {
    "user": (r"uid|(user|customer|cust|reviewer|member|client|visitor|rater|person|reader|buyer|shopper)"
             r"(id|idx|no|key)", "u",
             rf"(user|customer|reviewer|member|client|visitor|rater|person|reader|student|account|buyer|shopper){_ID}"),
    "item": (r"iid|sku|asin|isbn|(item|movie|product|book|artist|song|track|joke|place|business|game|film|anime"
             r"|recipe|restaurant|article)(id|idx|no|key)", "i",
             rf"(item|movie|product|book|artist|song|track|joke|place|business|game|film|anime|restaurant){_ID}",
             "title|parentasin|stockcode"),
    "rating": ("ratings?", r"stars?|score|overall|(book|movie|user|star|review)(rating|score)",
               "r|rate|grade|vote|value|weight|plays|playcount|count"),
    "time": ("timestamp|unixreviewtime|ratedat",
             "date|time|datetime|ts|createdat|(rating|review|order|purchase|invoice|event)(date|time)"),
}  # fmt: skip
_DAY, _MONTH = r"[0-3]?\d", r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"([a-z]+day,? |[a-z]{{3}},? )?((19|20)\d\d[-/. ]([01]?\d|{_MONTH})[-/. ]{_DAY}"
    rf"|({_DAY}[-/. ]+({_DAY}|{_MONTH})|{_MONTH}[-/. ]+{_DAY})[-/., ]+(19|20)?\d\d)($|[T ,:_]+\d.*)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sheet:
    name: str
    form: str  # how it was read, in words
    header: list[str] | None
    columns: list[pa.ChunkedArray]
    place: Callable[[int], str]  # from a row to the file and line
    separator: str = ""

    def title(self, column: int) -> str:
        return repr(self.header[column]) if self.header and self.header[column] else f"column {column + 1}"

    def cell(self, column: int, row: int) -> str:
        value = self.columns[column][int(row)].as_py()
        return cell_text(value)

    def keep_only(self, *columns: int | None) -> None:
        """Empty the other columns, to free their memory."""
        is_large = pa.total_allocated_bytes() > 1 << 26  # small pieces are quicker to reuse than to give back
        for at in set(range(len(self.columns))) - set(columns):
            self.columns[at] = pa.chunked_array([], pa.string())
        if is_large:
            pa.default_memory_pool().release_unused()


def cell_text(value: object) -> str:
    if isinstance(value, bytes):
        if value.isascii() and value.decode().isprintable():
            return value.decode()
        return str(uuid.UUID(bytes=value)) if len(value) == 16 else value.hex()
    return "" if value is None else str(value)


def plain(name: object) -> str:
    """A column name without its case, spaces and punctuation, or a suffix such as `(1-5)` or `:token`."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"[\W_]", "", re.sub(r"(?<=\w)\s*(\(.*\)|\[.*\]|:(token|float))\s*$", "", text))


def columns_named_for(role: str, header: list[str]) -> list[int]:
    for pattern in _USUAL_NAMES[role]:
        if found := [column for column, name in enumerate(header) if re.fullmatch(pattern, plain(name))]:
            return found
    return []


def roles_named(row: list[str], spec: DatasetSpec) -> int:
    """How many of user, item, rating and time this row names, as a header would."""
    given = {role: plain(name) for role, name in spec.columns if isinstance(name, str)}
    cells = [cell for cell in row[:MOST_COLUMNS] if len(cell) < 100]
    return sum(
        given.get(role) in set(map(plain, cells)) or bool(columns_named_for(role, cells)) for role in _USUAL_NAMES
    )


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*", cell))


def is_date(cell: str) -> bool:
    """Whether it is spelt as only a date is. A plain number could be an id too."""
    return bool(_DATE.fullmatch(cell.strip()))


def check_width(name: str, n_columns: int, spec: DatasetSpec, n_filled: int | None = None) -> None:
    """Each column takes time and memory, however few rows there are. A spreadsheet may add many empty ones."""
    n_filled = n_columns if n_filled is None else n_filled
    if n_columns > MOST_MATRIX_COLUMNS or (n_filled > MOST_COLUMNS and spec.layout != "wide"):
        raise InputError(
            f"{name}: it has at least {n_columns:,} fields in a row. The limit is {MOST_COLUMNS:,}, or "
            f"{MOST_MATRIX_COLUMNS:,} for a user × item matrix with `layout: wide`. If each line is a user and then "
            "their items, set `layout: lists`. Otherwise save it with a row for each rating."
        )


def usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells among rows that have several, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(0, 0))


def find_table(name: str, head: list[list[str]], spec: DatasetSpec) -> tuple[list[str] | None, int]:
    """Look past titles and comments for the header, if there is one, and the first row of data."""
    for row in head:
        check_width(name, len(row), spec, len(row) - row.count(""))
    named = (at for at, row in enumerate(head) if roles_named(row, spec) >= 2 and not any(map(is_number, row)))
    first = next(named, None) if spec.layout == "long" else None
    if first is None:
        width = min(usual_width(head)[0], 3)
        filled = (
            at
            for at, row in enumerate(head)
            if len(row) >= width and sum(map(bool, map(str.strip, row))) > 1 and not row[0].startswith("# ")
        )
        first = next(filled, len(head))
        if first == len(head) or (spec.layout == "long" and not _is_header(head[first], head[first + 1 :], spec)):
            _refuse_lists(name, head[first:])
            return None, first
    header = [cell.strip() for cell in head[first]]
    if header[0] == "#" and len(header) > usual_width(head)[0]:  # a header written as a comment
        header = header[1:]
    return header, first + 1


def _refuse_lists(name: str, rows: list[list[str]]) -> None:
    """Rows of many lengths, each led by its own id or its length, would pass for a user, an item and a rating."""
    filled = [row for row in rows if "".join(row).strip()]
    lengths = {max(at for at, cell in enumerate(row, 1) if cell.strip()) for row in filled}
    is_ragged = len(lengths) > 2 or (len(lengths) == 2 and max(lengths) > 4)
    are_counted = len(lengths) > 1 and all(row[0] == str(len(row) - row.count("") - 1) for row in filled)
    if are_counted or (is_ragged and len({row[0] for row in filled}) == len(filled)):
        raise InputError(
            f"{name}: its rows have from {min(lengths)} to {max(lengths)} fields, so they are not user, item and "
            "rating. If each is a user and then their items, set `layout: lists`. Otherwise add a header."
        )


def _is_header(row: list[str], below: list[list[str]], spec: DatasetSpec) -> bool:
    """Judge a first row that has few of the usual names. A header has no numbers, dates or ids in it."""
    if any(is_number(cell) or is_date(cell) for cell in row) or any(
        cell.strip().casefold() in MISSING for cell in row[2:3]
    ):
        return False
    if any(cell == other for later in below for cell, other in zip(row[:2], later, strict=False) if cell):
        return False
    return roles_named(row, spec) > 0 or any(is_number(cell) for later in below for cell in later)


def columns_of(rows: list[list[str]], width: int) -> list[pa.ChunkedArray]:
    cells = ([row[at] if at < len(row) else "" for row in rows] for at in range(width))
    return [pa.chunked_array([column], pa.string()) for column in cells]
