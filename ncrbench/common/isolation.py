"""What it takes to run other people's code."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple


class Isolation(NamedTuple):
    """Other people's code holds the GIL, uses global state and may crash, so it runs in a process of its own."""

    fingerprint: str = ""  # a hash of a plug-in's code
    surroundings: Callable[[], AbstractContextManager[Any]] = nullcontext  # in which that code runs
    package: str = ""  # one that must be installed besides ours
    # The user's files that the code has read in this process so far, each with a hash of what it read.
    # Call it within the `surroundings`, and store the result with the trial.
    files_read: Callable[[], dict[str, str]] = dict
    # Whether a stored result of `files_read` still holds, so that its trial may be reused.
    are_unchanged: Callable[[dict[str, str]], bool] = lambda files: True
