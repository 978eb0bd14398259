"""How the lower layers tell a caller what is going on, without printing."""

import logging
from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much of it is finished, and the total."""

notice = logging.getLogger("ncrbench").info


def silent(task: str, done: int, total: int) -> None:
    """The default `Progress`, which shows nothing."""
