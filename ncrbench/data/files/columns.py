"""Decide which column holds the users, the items, the ratings and the times."""

import re
from itertools import pairwise

from ncrbench.common.errors import InputError
from ncrbench.common.wording import listed, unknown
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.cells import distinct
from ncrbench.data.files.sheet import HEAD_ROWS, MISSING, Sheet, columns_named_for, is_date, is_number, plain

_ROW_NUMBERS = re.compile(
    r"|unnamed0|id|index|row|rowid|indexlevel0|(order|invoice|transaction|review|rating|event)(id|no|nr|number)"
)
# Words in a column's name. A measure is no user, item or rating, and an identifier is no rating or time.
_MEASURE = re.compile(
    "(date|time|timestamp|year|month|week|day|hour|hr|minute|min|second|sec|milli(second)?|msec)s?|ms|dow|age"
    "|duration|dwell|elapsed|length|watched|progress|lat|lon|lng|latitude|longitude|position|rank|reordered"
    "|quantity|quantities|qty|units?|pieces|pcs|volume|menge|anzahl|cantidad|quantit"
    "|price|cost|amount|total|subtotal|revenue|sales|spend|paid|fee|tax|discount|usd|eur|gbp"
    "|.{3,}((?<!candi)date|time|price|cost|quantity|qty|duration)|time(frame|spent|played|on.+)"
)
_IDENTIFIER = re.compile(
    "ids?|idx|index|row|line|no|nr|num|number|key|code|sku|ean|zip|postcode|order|invoice|transaction|session|.{3,}id"
)
_RATING_WORDS = ("rating", "score", "stars", "plays", "count")
_OTHER_DATE = re.compile("birth|release|publi|signup|regist|join|expir")
# Seconds down to nanoseconds from 1995 to 2033, or 20240131. An id can look the same.
_NUMERIC_DATE = re.compile(r"([89]\d{8}|1\d{9})(\d{3}){0,3}(\.\d*)?|(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?")
_CLOCK_OR_COORDINATE = re.compile(r"\d\d?:\d\d(:[\d.]+)?|-?1?\d?\d\.\d{4,}")
_LARGEST_GUESSED = 100  # no usual scale goes higher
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


def _some_values(sheet: Sheet, column: int) -> set[str]:
    """Up to a thousand different values from the whole column."""
    return {(one or "").strip().casefold() for one in distinct(sheet.columns[column])[1][:1000].to_pylist()} - MISSING


def _are_dates(cells: list[str]) -> bool:
    return 2 * sum(map(is_date, cells)) > len(cells)


def _are_clocks_or_coordinates(cells: list[str]) -> bool:
    return 2 * sum(bool(_CLOCK_OR_COORDINATE.fullmatch(cell)) for cell in cells) > len(cells)


def _words(title: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", title)] or [""]


def _could_be_time(title: str, cells: list[str]) -> bool:
    if _OTHER_DATE.search(plain(title)):
        return False
    is_identifier = _IDENTIFIER.fullmatch(_words(title)[-1])
    return _are_dates(cells) or (all(map(_NUMERIC_DATE.fullmatch, cells)) and not is_identifier)


def _could_be_id(title: str, cells: list[str]) -> bool:
    if _are_dates(cells) or _are_clocks_or_coordinates(cells):
        return False
    is_a_place_in_line = re.fullmatch(".+order", plain(title))
    return not is_a_place_in_line and not _MEASURE.fullmatch(_words(title)[-1])


def _is_named_as_no_rating(title: str) -> bool:
    if _ROW_NUMBERS.fullmatch(plain(title)) or re.search("[$€£¥#]", title):
        return True
    return any(_MEASURE.fullmatch(word) or _IDENTIFIER.fullmatch(word) for word in _words(title))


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
    if title is not None and _words(title)[-1] not in _RATING_WORDS:
        is_large = 10 * sum(cell.isdecimal() and float(cell) > _LARGEST_GUESSED for cell in cells) > len(cells)
        if _is_named_as_no_rating(title) or is_large:
            return False
    if _are_dates(cells) or all(re.match(r"\d{8}", cell) for cell in cells) or _is_shaped_as_no_rating(cells):
        return False
    return 10 * sum(map(is_number, cells)) >= len(cells) or all(_GRADE.fullmatch(cell.casefold()) for cell in cells)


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
    """Take the columns that the user gave, then those with usual names, then the rest by position and content.

    A table of interactions has no `rating`.
    """
    has_rating = spec.rating == "value" and not counts_rows(sheet, spec)
    roles = ["user", "item", "rating", "time"] if has_rating else ["user", "item", "time"]
    found = _by_name(sheet, spec, roles)
    is_all_named = found.keys() >= {"user", "item", "rating"}
    titles = sheet.header or [""] * len(sheet.columns)
    cells = [_first_cells(sheet, at) for at in range(len(sheet.columns))]

    if "time" in found and not cells[found["time"]] and not _some_values(sheet, found["time"]):
        del found["time"]

    def spare() -> list[int]:
        return [at for at, first in enumerate(cells) if first and at not in found.values()]

    sides = [role for role in ("user", "item") if role not in found]
    ids = [at for at in spare() if _could_be_id(titles[at], cells[at])] if sides else []
    if sheet.header and len(ids) > len(sides):
        ids = [at for at in ids if not _ROW_NUMBERS.fullmatch(plain(titles[at]))]
    for role in sides:
        if not ids:
            raise InputError(
                f"{sheet.name}: found no {role} column in {listed(map(sheet.title, range(len(sheet.columns))))}. "
                f"Name it: `columns: {{{role}: NAME}}`."
            )
        found[role] = ids.pop(0)
    if "time" not in found and not (sheet.header and is_all_named):
        times = [at for at in spare() if _could_be_time(titles[at], cells[at])]
        if len(times) == 1:
            found["time"] = times[0]
        elif not sheet.header and len(cells) == 4 and 3 in spare() and _is_fourth_a_time(cells):
            found["time"] = 3
    for role in ("user", "item"):
        at = found[role]
        # A number is in doubt only where another column could take its role, and none is the time.
        is_in_doubt = role in sides and ids and "time" not in found and not _are_serial(cells[at])
        is_time = _could_be_time(titles[at], cells[at]) if is_in_doubt else _are_dates(cells[at])
        if is_time and getattr(spec.columns, role) is None:
            raise InputError(
                f"{sheet.place(0)}: {sheet.title(at)} would be the {role}, but {cells[at][0]!r} looks like a time. "
                "Say which column is which, as in `columns: {user: 1, item: 3, time: 2}`."
            )
    if has_rating and "rating" not in found:
        options = [at for at in spare() if _could_be_rating(titles[at] if sheet.header else None, cells[at])]
        if not sheet.header and options:
            options = _by_position(sheet, found, options)
        if options:
            found["rating"] = _only(sheet, "rating", options)
    return {role: found[role] for role in roles if role in found}


def _are_serial(cells: list[str]) -> bool:
    """Like ids that are counted from 1000000000."""
    return all(cell.startswith("1000") for cell in cells)


def _is_fourth_a_time(cells: list[list[str]]) -> bool:
    """It follows a rating. Times in any unit are large, or all different; counts are small and often equal."""
    if not all(map(is_number, cells[2] + cells[3])):
        return False
    return all(re.match(r"\d{4}", cell) for cell in cells[3]) or len(set(cells[3])) == len(cells[3])


def _by_position(sheet: Sheet, found: dict[str, int], options: list[int]) -> list[int]:
    """Without names, a rating follows the user and the item. Numbers elsewhere may as well be prices or hours."""
    usual = max(found["user"], found["item"]) + 1
    if usual in options and found.get("time", usual) >= usual:
        return options if len(sheet.columns) > 6 else [usual]
    coordinates = [at for at in options if _are_clocks_or_coordinates(_first_cells(sheet, at))]
    if len(coordinates) == 2:
        options = [at for at in options if at not in coordinates]
    for at in options:
        values = _some_values(sheet, at)
        if len(values) > 1 and all(is_number(one) or _GRADE.fullmatch(one) for one in values):
            raise InputError(
                f"{sheet.name}: it has no header, and column {at + 1} could be a rating, or a quantity or the like. "
                f"If it is the rating, set `columns: {{rating: {at + 1}}}`. If there is none, set `rating: ignore`."
            )
    return []
