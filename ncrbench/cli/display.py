"""Results go to standard output; progress and notices to standard error."""

import logging
import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ncrbench.common.progress import Progress
from ncrbench.common.wording import printable

if TYPE_CHECKING:
    from ncrbench.report.document import Section

_PATIENCE, _LONGEST_SILENCE = 3.0, 10.0  # seconds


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


class _Log:
    """A line for each quarter, and one after each long silence; for work of unknown length, one if it lasts."""

    def __init__(self) -> None:
        self.quarters, self.timers = dict[str, int](), dict[str, threading.Timer]()
        self.last_line = time.monotonic()

    def __call__(self, task: str, done: int, total: int, detail: str = "") -> None:
        if total and task in self.timers:
            self.timers.pop(task).cancel()
        elif total and (
            4 * done // total > self.quarters.get(task, -1) or time.monotonic() - self.last_line > _LONGEST_SILENCE
        ):
            self.quarters[task], self.last_line = 4 * done // total, time.monotonic()
            tell(f"{task}: {done:,} of {total:,}" + (f"; {detail}" if detail and done < total else ""))
        elif not total and task not in self.timers:
            self.timers[task] = timer = threading.Timer(_PATIENCE, tell, [f"{task}..."])
            timer.daemon = True
            timer.start()


@contextmanager
def progress_shown() -> Iterator[Progress]:
    """Bars on a terminal, and lines in a log."""
    if not sys.stderr.isatty():
        yield _Log()
        return

    from rich import console, markup, progress

    bars: dict[str, progress.TaskID] = {}
    columns: tuple[Any, ...] = (
        *progress.Progress.get_default_columns()[:3],
        progress.TimeElapsedColumn(),
        "{task.fields[detail]}",
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, refresh_per_second=4
    ) as display:

        def update(task: str, done: int, total: int, detail: str = "") -> None:
            if task not in bars:
                bars[task] = display.add_task(markup.escape(printable(task)), total=total or None, detail="")
            display.update(
                bars[task],
                completed=done,
                total=total or None,
                visible=not 0 < total == done,
                detail=markup.escape(printable(detail)),
            )

        yield update
