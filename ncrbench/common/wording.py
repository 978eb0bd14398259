"""Phrases that messages share."""

import difflib
import re
from collections.abc import Iterable


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """Say that a name is not valid, and offer the nearest one that is."""
    by_folded = {choice.casefold(): choice for choice in valid}
    if not by_folded:
        return f"unknown {kind} {name!r}. There are none to choose from: remove it."
    nearest = difflib.get_close_matches(str(name).casefold().strip(), by_folded, n=1, cutoff=0.5)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(by_folded.values())}."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(words: Iterable[str]) -> str:
    *rest, last = words
    return f"{', '.join(rest)} and {last}" if rest else last


def printable(text: str) -> str:
    """Spell out control characters, with which a label could restyle a terminal or break a table or a figure."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufeff]", lambda found: repr(found[0])[1:-1], text)


def file_name(text: str) -> str:
    """A name that every system takes for one file or folder."""
    return re.sub(r'[/\\:*?"<>|\x00-\x1f]|^\.+$', "-", text)
