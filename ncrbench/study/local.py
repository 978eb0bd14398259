"""Run jobs on this machine: our kernels in threads, and other people's code in processes of its own."""

import os
import queue
import shutil
import signal
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import psutil

from ncrbench.common.memo import Memo
from ncrbench.common.progress import notice
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.jobs import Finished, Job, Setup
from ncrbench.evaluate.worker import Worker

KILLED = "its worker process died, twice: it crashed or ran out of memory. Try `--jobs 1`, or less data"
_in_child: dict[str, Worker] = {}


def _start_child(setup: Setup, parent_id: int, scratch: str) -> None:
    def leave_with_parent() -> None:
        """A parent that was killed cannot stop its workers or remove its copy of the data."""
        with suppress(psutil.Error):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    os.dup2(2, 1)  # a model's prints must not mix with the results
    threading.Thread(target=leave_with_parent, daemon=True).start()
    _in_child["worker"] = Worker(setup)


@cache
def _mapped(path: Path) -> Dataset:
    import joblib

    return joblib.load(path, mmap_mode="r")


def _run_in_child(job: Job, dataset: Path, threads: int) -> Finished:
    return _in_child["worker"].run(job, _mapped(dataset), threads)


class _Processes:
    """Each process has a pool to itself, so that its death costs one job, and we know which."""

    def __init__(self, setup: Setup, cleanup: ExitStack) -> None:
        self.setup, self.cleanup, self.files = setup, cleanup, Memo()
        self.idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.starting, self.closed, self.all_done = threading.Lock(), False, False

    @cached_property
    def scratch(self) -> str:
        return self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ncrbench-", ignore_cleanup_errors=True))

    def _share(self, dataset: Dataset) -> Path:
        import joblib

        joblib.dump(dataset, path := Path(self.scratch, uuid.uuid4().hex))
        return path

    def run(self, job: Job, dataset: Dataset, threads: int) -> Finished:
        from loky import ProcessPoolExecutor

        for attempt in range(2):
            with self.starting:
                if self.closed:
                    break
                path = self.files.get(dataset.name, lambda: self._share(dataset))
                if attempt or self.idle.empty():
                    pool = ProcessPoolExecutor(
                        1, initializer=_start_child, initargs=(self.setup, os.getpid(), self.scratch)
                    )
                    self.cleanup.callback(self._stop, pool)
                else:
                    pool = self.idle.get()
            try:
                finished = pool.submit(_run_in_child, job, path, threads).result()
            except BrokenExecutor:
                if not attempt and not self.closed:
                    notice(f"The worker for {job.lead.label}, fold {job.fold}, died. Trying once more.")
            else:
                self.idle.put(pool)
                return finished
        return job.failed(KILLED)

    def _stop(self, pool: Any) -> None:
        pool.shutdown(kill_workers=not self.all_done)

    def close(self) -> None:
        with self.starting:
            self.closed = True


def run_locally(
    setup: Setup, jobs: list[Job], datasets: dict[str, Dataset], workers: int, cores: int
) -> Iterator[Finished]:
    worker = Worker(setup)
    last_models = [position for position, job in enumerate(jobs) if job.lead.spec][-workers:]
    with ExitStack() as cleanup:
        processes = _Processes(setup, cleanup)

        def run(position: int) -> Finished:
            job = jobs[position]
            # No model waits behind the last ones, so they may spread over the cores that fall idle.
            threads = cores if position in last_models else cores // workers
            runner = processes if job.needs_own_process(setup.catalogue) else worker
            return runner.run(job, datasets[job.dataset], threads)

        pool = ThreadPoolExecutor(workers)
        try:
            for future in as_completed([pool.submit(run, position) for position in range(len(jobs))]):
                yield future.result()
                future.result().clear()  # or every outcome would stay in memory until the end
            processes.all_done = True
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            processes.close()
