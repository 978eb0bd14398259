"""How the lower layers tell a caller what is going on, without printing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Progress(Protocol):
    def __call__(self, task: str, done: int, total: int, detail: str = "") -> None:
        """`total` is 0 while it is unknown. `detail` says what goes on at the moment."""


notice = logging.getLogger("ncrbench").info


def silent(task: str, done: int, total: int, detail: str = "") -> None:
    """The default `Progress`, which shows nothing."""


@contextmanager
def stage(progress: Progress, task: str) -> Iterator[None]:
    """Work of unknown length."""
    progress(task, 0, 0)
    try:
        yield
    finally:
        progress(task, 1, 1)
