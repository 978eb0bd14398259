"""A path as a user gives it."""

import os
from pathlib import Path


def as_path(given: str | Path) -> Path:
    """`~` is the home folder, also where no shell has replaced it. `Path`'s own method raises at `~$ratings.xlsx`."""
    return Path(os.path.expanduser(given))  # noqa: PTH111
