"""Run other people's code in processes of its own, so that a crash costs one job."""

import multiprocessing.resource_tracker
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
import psutil
from loky.backend import get_context, resource_tracker

from ncrbench.common.progress import notice
from ncrbench.common.threads import Work
from ncrbench.evaluate.jobs import Finished, Job, Setup
from ncrbench.splitters.folds import Folds
from ncrbench.study import guardian

KILLED = "its worker process died, twice: it crashed or ran out of memory. Try `--jobs 1`, or less data"


@contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """The parent handles it. A child inherits the mask, and so prints no traceback even while it is starting."""
    if sys.platform == "win32":
        yield
        return
    for tracker in (resource_tracker, multiprocessing.resource_tracker):
        tracker.ensure_running()  # starting one lifts the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(connection: Any, setup: Setup) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no masks
    from ncrbench.evaluate.worker import Worker

    with suppress(OSError):
        os.dup2(2, 1)  # a model's prints must not mix with the results
    worker, folds = Worker(setup), None
    with suppress(EOFError, OSError):
        while True:
            job, new_folds, work = pickle.loads(connection.recv_bytes())
            folds = new_folds or folds
            finished = worker.run(job, folds, work)  # type: ignore[arg-type]  # the first job brings one
            if sys.stdout:
                sys.stdout.flush()
            connection.send_bytes(cloudpickle.dumps(finished))
    os._exit(0)  # a plug-in may have left a thread running


class _Child:
    """The ratings reach it through a pipe, so that no copy of them can stay behind on disk."""

    def __init__(self, setup: Setup) -> None:
        context = get_context("loky")  # unlike `spawn`, it does not run the user's script again
        self.connection, theirs = context.Pipe()
        self.process, self.dataset = context.Process(target=_serve, args=(theirs, setup)), ""
        with _children_deaf_to_ctrl_c():
            self.process.start()
        theirs.close()

    def run(self, job: Job, folds: Folds, work: Work) -> Finished:
        is_new, self.dataset = job.dataset != self.dataset, job.dataset
        self.connection.send_bytes(cloudpickle.dumps((job, folds if is_new else None, work)))
        return pickle.loads(self.connection.recv_bytes())

    def stop(self) -> None:
        with suppress(psutil.Error):
            guardian.kill_tree(psutil.Process(self.process.pid))
        self.process.join()


class Processes:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.lock, self.is_closed = setup, threading.Lock(), False
        self.children, self.idle = list[_Child](), list[_Child]()
        line = [sys.executable, "-P", guardian.__file__]
        with _children_deaf_to_ctrl_c():
            self.guardian = subprocess.Popen(line, stdin=subprocess.PIPE, text=True)

    def _take(self, may_reuse: bool) -> _Child | None:
        with self.lock:
            if self.is_closed:
                return None
            if may_reuse and self.idle:
                return self.idle.pop()
            self.children.append(child := _Child(self.setup))
            print(child.process.pid, file=self.guardian.stdin, flush=True)
            return child

    def run(self, job: Job, folds: Folds, work: Work) -> Finished:
        for is_first_try in (True, False):
            if not (child := self._take(may_reuse=is_first_try)):
                break
            try:
                finished = child.run(job, folds, work)
            except (EOFError, OSError):
                if is_first_try and not self.is_closed:
                    notice(f"The worker for {job.lead.algorithm.label}, fold {job.fold}, died. Trying once more.")
            else:
                self.idle.append(child)
                return finished
        return job.failed(KILLED)

    def close(self) -> None:
        with self.lock:
            self.is_closed = True
        for child in self.children:
            child.stop()
        self.guardian.communicate()
