"""A small process that outlives a killed run, to stop its workers: one that is busy in C code cannot stop itself.

It reads a process id from each line of its input. However the run ends, the system then closes that input.
"""

import signal
import sys
from contextlib import suppress

import psutil


def kill_tree(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.Error):
                member.kill()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    workers = []
    for line in sys.stdin:
        with suppress(psutil.Error):
            workers.append(psutil.Process(int(line)))  # it knows its start time, so a reused id is safe
    for worker in workers:
        kill_tree(worker)


if __name__ == "__main__":
    main()
