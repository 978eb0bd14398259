"""Results go to standard output; progress and notices to standard error."""

import logging
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ncrbench.common.progress import Progress
from ncrbench.common.wording import printable

if TYPE_CHECKING:
    from ncrbench.report.document import Section


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)  # looked up now, as a progress bar redirects it


def shell_word(path: object) -> str:
    """A path as it must be typed here: Windows knows no single quotes."""
    return subprocess.list2cmdline([str(path)]) if os.name == "nt" else shlex.quote(str(path))


def show_notices() -> None:
    logger = logging.getLogger("ncrbench")
    logger.handlers, logger.propagate = [_Notices()], False
    logger.setLevel(logging.INFO)


def show(sections: "list[Section]") -> None:
    from rich.console import Console

    from ncrbench.report.formats.terminal import print_report

    print_report(Console(highlight=False), sections)


@contextmanager
def progress_shown() -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line for each quarter."""
    if not sys.stderr.isatty():
        quarters: dict[str, int] = {}

        def log(task: str, done: int, total: int) -> None:
            if total and 4 * done // total > quarters.get(task, -1):
                quarters[task] = 4 * done // total
                tell(f"{task}: {done:,} of {total:,}")

        yield log
        return

    from rich import console, progress

    bars: dict[str, progress.TaskID] = {}
    columns = *progress.Progress.get_default_columns(), progress.TimeElapsedColumn()
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, refresh_per_second=4
    ) as display:

        def update(task: str, done: int, total: int) -> None:
            if task not in bars:
                bars[task] = display.add_task(task)
            display.update(bars[task], completed=done, total=total or None)

        yield update
