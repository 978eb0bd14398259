"""How the lower layers tell a caller what is going on, without printing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much of it is finished, and the total, which is 0 while it is unknown."""

notice = logging.getLogger("ncrbench").info


def silent(task: str, done: int, total: int) -> None:
    """The default `Progress`, which shows nothing."""


@contextmanager
def stage(progress: Progress, task: str) -> Iterator[None]:
    """Work of unknown length."""
    progress(task, 0, 0)
    try:
        yield
    finally:
        progress(task, 1, 1)
