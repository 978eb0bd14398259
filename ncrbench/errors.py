"""The errors that users see, and the wording that they share."""

import difflib
import re
import traceback
from collections.abc import Iterable
from pathlib import Path

from ncrbench.files import PACKAGE


class InputError(Exception):
    """Bad config, data or arguments. The message gives the place, the cause and the fix."""


class TrialError(Exception):
    """A model or rating method failed in a way that we can explain."""


def describe(error: BaseException) -> str:
    """One line on why a trial failed, with the place in a user's own code if it lies there."""
    if isinstance(error, TrialError | InputError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [one for one in frames if "site-packages" not in one.filename and not one.filename.startswith(str(PACKAGE))]
    place = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{place}"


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
    """Spell out control characters, with which a label could restyle a terminal or break a table."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)
