"""Decide which column holds the users, the items, the ratings and the times."""

import re
from itertools import pairwise

from ncrbench.common.errors import InputError
from ncrbench.common.wording import listed, unknown
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.sheet import HEAD_ROWS, MISSING, Sheet, columns_named_for, is_number, plain

_ROW_NUMBERS = re.compile(
    r"|unnamed0|id|index|row|rowid|indexlevel0|(order|invoice|transaction|review|rating|event)(id|no|nr|number)"
)
_NEVER_A_RATING = re.compile(
    "ids?|idx|index|row|line|no|nr|num|number|key|code|sku|ean|zip|postcode|order|invoice|transaction|session"
    "|date|time|timestamp|year|month|week|day|hour|age|lat|lon|latitude|longitude"
    "|price|cost|amount|total|subtotal|revenue|spend|paid|fee|tax|discount|usd|eur|gbp",
    re.IGNORECASE,
)
_RUN_TOGETHER = re.compile(r".{3,}(id|date|time|price|cost)")
# Text that grades an item. It must be refused as a rating, or each dislike would count as an interaction.
_GRADE = re.compile(
    r"yes|no|true|false|(dis|un)?liked?|good|bad|(thumbs.?)?(up|down)|[★*]+☆*|[\d.,]+\s*(stars?|/\s*\d+|%)"
)
_FEWEST_FOR_A_SHAPE = 8


def counts_rows(sheet: Sheet, spec: DatasetSpec) -> bool:
    """Whether a pair's rating is its number of rows. A real column named `count` is still a column."""
    has_column = "count" in map(plain, sheet.header or [])
    return spec.rating == "count" or (spec.columns.rating == "count" and not has_column)


def _first_cells(sheet: Sheet, column: int) -> list[str]:
    cells = (sheet.cell(column, row).strip() for row in range(min(HEAD_ROWS, len(sheet.columns[column]))))
    return [cell for cell in cells if cell.casefold() not in MISSING]


def _looks_like_times(cells: list[str]) -> bool:
    moment = r"\d{9,19}(\.\d*)?$|(19|20)\d\d[01]\d[0-3]\d$|\d{1,4}[-/. ]\w+[-/. ]\d{2,4}"
    return bool(cells) and all(re.match(moment, one) for one in cells)


def _is_named_as_no_rating(title: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", title)
    if any(word.lower() in ("rating", "score", "stars", "plays", "count") for word in words[-1:]):
        return False
    return bool(
        any(map(_NEVER_A_RATING.fullmatch, words))
        or _RUN_TOGETHER.fullmatch(plain(title))
        or re.search("[$€£¥#]", title)
    )


def _is_shaped_as_no_rating(cells: list[str]) -> bool:
    """Like ids, row numbers or prices."""
    if len(cells) < _FEWEST_FOR_A_SHAPE:
        return False
    if all(map(str.isdecimal, cells)):
        numbers = list(map(int, cells))
        ascends = all(a <= b for a, b in pairwise(numbers)) and len(set(numbers)) >= max(len(numbers) / 4, 8)
        return ascends or (len(set(map(len, cells))) == 1 and len(cells[0]) >= 4)
    return 2 * sum(bool(re.fullmatch(r"\d+[.,](99|95|49)", cell)) for cell in cells) > len(cells)


def _could_be_rating(title: str | None, cells: list[str]) -> bool:
    if title is not None and (_ROW_NUMBERS.fullmatch(plain(title)) or _is_named_as_no_rating(title)):
        return False
    if _looks_like_times(cells) or _is_shaped_as_no_rating(cells):
        return False
    return any(map(is_number, cells)) or all(_GRADE.fullmatch(cell.casefold()) for cell in cells)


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
        advice = f"Choose one: `columns: {{{role}: {choice}}}`, or `--columns {role}={choice}`."
        if role == "rating":
            advice += " If none is, set `rating: ignore`."
        if len(found) > 3:
            advice += " If it is a user × item matrix, use `layout: wide`."
        raise InputError(f"{sheet.name}: {listed(names)} could each be the {role}. {advice}")
    return found[0]


def _by_name(sheet: Sheet, spec: DatasetSpec, roles: list[str]) -> dict[str, int]:
    found = {role: _given(sheet, role, name) for role, name in spec.columns if role in roles and name is not None}
    if len(set(found.values())) < len(found):
        raise InputError(f"{sheet.name}: `columns` gives one column two roles. Give each role its own.")
    for role in roles:
        named = [one for one in columns_named_for(role, sheet.header or []) if one not in found.values()]
        if named and role not in found:
            found[role] = named[0] if role == "time" else _only(sheet, role, named)
    return found


def find_columns(sheet: Sheet, spec: DatasetSpec) -> dict[str, int]:
    """Take the columns that the user gave, then those with usual names, then the rest by position.

    A table of interactions has no `rating`.
    """
    has_rating = spec.rating == "value" and not counts_rows(sheet, spec)
    roles = ["user", "item", "rating", "time"] if has_rating else ["user", "item", "time"]
    found, header = _by_name(sheet, spec, roles), sheet.header
    unnamed = [role for role in roles[:-1] if role not in found]
    cells = {at: _first_cells(sheet, at) for at in range(len(sheet.columns)) if at not in found.values()}
    spare = [column for column in cells if cells[column]]
    sides = [role for role in unnamed if role != "rating"]
    if header and len(spare) > len(sides):
        spare = [column for column in spare if not _ROW_NUMBERS.fullmatch(plain(header[column]))]
    for role in sides:
        if not spare:
            raise InputError(
                f"{sheet.name}: found no {role} column in {listed(map(sheet.title, range(len(sheet.columns))))}. "
                f"Name it: `columns: {{{role}: NAME}}`."
            )
        found[role] = spare.pop(0)
    if "rating" in unnamed:
        options = [at for at in spare if _could_be_rating(header[at] if header else None, cells[at])]
        if not header and len(sheet.columns) <= 6:
            options = options[:1]
        if options:
            found["rating"] = _only(sheet, "rating", options)
            spare.remove(found["rating"])
    if "time" not in found:
        times = [column for column in spare if _looks_like_times(cells[column])]
        by_position = not header and spare == [len(roles) - 1] and all(map(is_number, cells[spare[0]]))
        if by_position or (len(times) == 1 and (not header or unnamed)):
            found["time"] = (times or spare)[0]
    return {role: found[role] for role in roles if role in found}
