"""Decide which column holds the users, the items, the ratings and the times."""

import re

from ncrbench.common.errors import InputError
from ncrbench.common.wording import listed, unknown
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.sheet import HEAD_ROWS, MISSING, Sheet, columns_named_for, is_number, plain

_ROW_NUMBERS = re.compile(r"|unnamed0|id|index|row|rowid|indexlevel0")
_COUNT_ROWS = "If each row is one order or play, use `rating: count`."


def counts_rows(sheet: Sheet, spec: DatasetSpec) -> bool:
    """Whether a pair's rating is its number of rows. A real column named `count` is still a column."""
    has_column = "count" in map(plain, sheet.header or [])
    return spec.rating == "count" or (spec.columns.rating == "count" and not has_column)


def _first_cells(sheet: Sheet, column: int) -> list[str]:
    cells = (sheet.cell(column, row).strip() for row in range(min(HEAD_ROWS, len(sheet.columns[column]))))
    return [cell for cell in cells if cell.casefold() not in MISSING]


def _looks_like_times(cells: list[str]) -> bool:
    return bool(cells) and all(re.match(r"\d{9,19}(\.\d*)?$|\d{1,4}[-/. ]\w+[-/. ]\d{2,4}", one) for one in cells)


def _given(sheet: Sheet, role: str, name: int | str) -> int:
    header = sheet.header or []
    if isinstance(name, int):
        if name > len(sheet.columns):
            raise InputError(f"{sheet.name}: `columns` puts {role} at {name}, but it has {len(sheet.columns)} columns.")
        return name - 1
    if not header:
        raise InputError(f"{sheet.name}: no header names {name!r}. Give positions, as in `columns: {{{role}: 1}}`.")
    exact = [column for column, title in enumerate(header) if title == name]
    found = exact or [column for column, title in enumerate(header) if plain(title) == plain(name)]
    if not found:
        raise InputError(f"{sheet.name}: {unknown('column', name, header)}")
    return _only(sheet, role, found)


def _only(sheet: Sheet, role: str, found: list[int]) -> int:
    if len(found) > 1:
        names = [*map(sheet.title, found[:5]), *(["others"] if len(found) > 5 else [])]
        header = sheet.header or []
        choice = header[found[0]] if header and header.count(header[found[0]]) == 1 else found[0] + 1
        matrix = " If it is a user × item matrix, use `layout: wide`." if len(found) > 3 else ""
        raise InputError(
            f"{sheet.name}: {listed(names)} could each be the {role}. "
            f"Choose one: `columns: {{{role}: {choice}}}`, or `--columns {role}={choice}`.{matrix}"
        )
    return found[0]


def find_columns(sheet: Sheet, spec: DatasetSpec) -> dict[str, int]:
    """Take the columns that the user gave, then those with usual names, then the rest by position."""
    roles = ["user", "item", "time"] if counts_rows(sheet, spec) else ["user", "item", "rating", "time"]
    found = {role: _given(sheet, role, name) for role, name in spec.columns if role in roles and name is not None}
    if len(set(found.values())) < len(found):
        raise InputError(f"{sheet.name}: `columns` gives one column two roles. Give each role its own.")
    for role in roles:
        named = [one for one in columns_named_for(role, sheet.header or []) if one not in found.values()]
        if named and role not in found:
            found[role] = named[0] if role == "time" else _only(sheet, role, named)

    spare = [column for column in range(len(sheet.columns)) if column not in found.values()]
    cells = {column: _first_cells(sheet, column) for column in spare}
    spare = [column for column in spare if cells[column]]
    missing = [role for role in roles[:-1] if role not in found]
    if sheet.header and len(spare) > len(missing):
        spare = [column for column in spare if not _ROW_NUMBERS.fullmatch(plain(sheet.header[column]))]
    for role in missing:
        options = spare[:1]
        if role == "rating":
            options = [column for column in spare if not _looks_like_times(cells[column])]
            if not sheet.header:
                options = options[:1] if len(sheet.columns) <= 6 else options
            elif len(options) > 1:
                options = [column for column in options if any(map(is_number, cells[column]))]
        if not options:
            raise InputError(
                f"{sheet.name}: found no {role} column in {listed(map(sheet.title, range(len(sheet.columns))))}. "
                f"Name it: `columns: {{{role}: NAME}}`. {_COUNT_ROWS if role == 'rating' else ''}"
            )
        found[role] = _only(sheet, role, options)
        spare.remove(found[role])
    if "time" not in found:
        times = [column for column in spare if _looks_like_times(cells[column])]
        by_position = not sheet.header and spare == [len(roles) - 1] and all(map(is_number, cells[spare[0]]))
        if by_position or (len(times) == 1 and (not sheet.header or missing)):
            found["time"] = (times or spare)[0]
    return {role: found[role] for role in roles if role in found}
