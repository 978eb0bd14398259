"""Refuse ids that a spreadsheet or a script has spoilt, and note those that only look alike."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np

from ncrbench.common.arrays import Flags, Ints, Texts
from ncrbench.common.errors import InputError
from ncrbench.common.wording import counted
from ncrbench.data.dataset import Note
from ncrbench.data.files.sheet import MISSING

_CORRECT_THE_ROW = "Correct the row, or remove it if it is a total or a note."
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d|\d\.\d+e\+\d\d")
_MOST_ROUNDED = 0.005  # of the rows; some public files have a few such ids, which nobody can restore
_CELL_ERROR = re.compile(r"#(N/A|REF!|NAME\?|VALUE!|DIV/0!|NUM!|NULL!)")
_NOBODY = MISSING | {"-1", "-1.0", "guest", "anon", "anonymous", "unknown", "undefined", "nil", "(not set)", "(null)"}
_FEWEST_OF_NOBODY, _TIMES_ANY_USER = 10, 3


def without_zero_fraction(text: str) -> str:
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)


def _fault(role: str, text: str, all_ids: set[str]) -> str | None:
    if not text and role == "user":
        return (
            'the user is empty. If such rows are of anonymous visitors, set `anonymous: ""` to skip them. '
            "Otherwise correct the row, or remove it."
        )
    if not text:
        return f"the {role} is empty. {_CORRECT_THE_ROW}"
    if "\n" in text:
        return f"the {role} {text!r:.60} runs over two lines. {_CORRECT_THE_ROW}"
    if _CELL_ERROR.fullmatch(text):
        return f"the {role} {text!r} is a spreadsheet's error. Correct the row, or remove it."
    if _ROUNDED.fullmatch(text):
        return f"the {role} {text!r} was rounded as a number, so several may have merged. Export the ids as text."
    if (whole := without_zero_fraction(text)) != text and whole in all_ids:
        return f"the {role} {text!r} is also written {whole!r}, and would count as two. Write ids in one way."
    return None


def check_ids(role: str, codes: Ints, ids: Texts, place: Callable[[int], str]) -> list[Note]:
    """Only ids that some row of `codes` uses count."""
    if not (suspects := [(code, text) for code, text in enumerate(ids) if not text.isalnum()]):
        return []
    rounded = {code for code, text in suspects if _ROUNDED.fullmatch(text)}
    n_rounded, all_ids = int(np.count_nonzero(np.isin(codes, list(rounded)))), set(ids)
    if n_rounded <= _MOST_ROUNDED * len(codes):
        suspects = [(code, text) for code, text in suspects if code not in rounded]
    faults = {code: fault for code, text in suspects if (fault := _fault(role, text, all_ids))}
    if faults and (in_use := np.isin(codes, list(faults))).any():
        at = int(np.argmax(in_use))
        raise InputError(f"{place(at)}: {faults[codes[at]]}")
    if n_rounded:
        return [Note(f"in {counted(n_rounded, 'row')} the {role} was rounded as a number, so some may have merged")]
    return []


def are_anonymous(ids: Texts, anonymous: list[str]) -> Flags:
    """Which ids the user called anonymous, also as pandas leaves them: `-1.0` for `-1`, and nothing for `NA`."""
    spellings = {*anonymous, *(f"{one}.0" for one in anonymous), *(one.removesuffix(".0") for one in anonymous)}
    if any(one.casefold() in MISSING for one in anonymous):
        spellings.add("")
    return np.array([one in spellings for one in ids], dtype=bool)


def refuse_nobody(users: Ints, ids: Texts, anonymous: list[str], place: Callable[[int], str]) -> None:
    """Stop where a word such as `NA` would make one huge user of all visitors who were not logged in."""
    words = _NOBODY if "1" in ids or len(ids) == 1 else _NOBODY | {"0"}  # users may be numbered from 0
    are_words = np.array([one.casefold() in words for one in ids])
    if not are_words.any():
        return
    counts = np.bincount(users, minlength=len(ids))
    most_of_others = counts[~are_words].max(initial=0)
    are_huge = are_words & (counts >= max(_FEWEST_OF_NOBODY, _TIMES_ANY_USER * most_of_others))
    if are_huge.any():
        at = int(np.argmax(are_huge[users]))
        skipped = [f'"{one}"' for one in (*anonymous, *ids[are_huge])]
        value = skipped[0] if len(skipped) == 1 else f"[{', '.join(skipped)}]"
        raise InputError(
            f"{place(at)}: the user {ids[users[at]]!r} has {counts[users[at]]:,} of the {len(users):,} rows, and no "
            f"real user has over {most_of_others:,}. If it stands for anonymous visitors, set `anonymous: {value}` "
            "to skip them. If it is one user, set `anonymous: []`."
        )


def lookalikes(role: str, ids: Texts) -> list[Note]:
    """Ids are text, so `Ana` and `ana.` are two. That is right for codes, but may be a typing slip."""
    seen: dict[str, str] = {}
    for text in ids:
        if text.isdigit():
            continue
        if (other := seen.setdefault(unicodedata.normalize("NFKC", text).casefold().removesuffix("."), text)) != text:
            return [Note(f"some {role}s look alike, but count as two", f"{other!r} and {text!r}")]
    return []


def why_unmatched(role: str, theirs: Texts, known: Texts, other_side: Texts) -> str:
    """Why few of a file's ids are among the `known` ones, as far as their spelling shows."""
    respellings: dict[str, Callable[[str], str]] = {
        "one file writes whole numbers with a fraction": without_zero_fraction,
        "they differ in their leading zeros": lambda text: text.lstrip("0"),
        "they differ in their case": str.casefold,
    }
    for cause, respell in respellings.items():
        respelt = {respell(text): text for text in known}
        matches = [(text, respelt[respell(text)]) for text in theirs if respell(text) in respelt]
        differing = [pair for pair in matches if pair[0] != pair[1]]
        if 2 * len(differing) > len(matches):
            return f"{cause}, and {differing[0][0]!r} is not {differing[0][1]!r}. Write the ids alike in both"
    if 2 * len(set(theirs) & set(other_side)) > len(theirs):
        return "its user and item columns seem to be swapped. Give both files the same columns"
    examples = (", ".join(map(repr, ids[:3])) for ids in (theirs, known))
    return "its {}s look like {}, and the known ones like {}. Use the same ids in both".format(role, *examples)
