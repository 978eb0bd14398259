"""Run jobs on a Dask cluster. Workers need the same ncrbench, and no shared disk."""

import queue
import time
import uuid
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import distributed

from ncrbench.common.errors import Failure, InputError
from ncrbench.common.progress import notice
from ncrbench.common.threads import Work
from ncrbench.evaluate.jobs import Finished, Job, Setup
from ncrbench.splitters.folds import Folds
from ncrbench.study.planning import code_fingerprint

_CONNECT_SECONDS = 10
PAUSED_SECONDS = 30.0


class _Study(distributed.WorkerPlugin):
    """The scheduler hands a plug-in to each worker once, also to one that joins or restarts later."""

    def __init__(self, setup: Setup, folds: dict[str, Folds]) -> None:
        self.study, self.folds, self.fingerprint = setup, folds, code_fingerprint()

    def setup(self, worker: Any) -> None:
        from ncrbench.evaluate.worker import Worker

        self.worker = Worker(self.study)


def _run(name: str, job: Job) -> Finished:
    plugin: Any = distributed.get_worker().plugins[name]
    if plugin.fingerprint != code_fingerprint():
        return job.failed("a worker has another version of ncrbench or of a library. Install the same on all")
    return plugin.worker.run(job, plugin.folds[job.dataset], Work())


def _all_are_paused(client: Any) -> bool:
    """A worker that is short of memory starts no job. If none has one running, nothing will free any."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return bool(workers) and all(
        one["status"] == "paused" and not one["metrics"].get("task_counts", {}).get("executing") for one in workers
    )


def _next_done(done: "queue.SimpleQueue[Any]", client: Any, address: str) -> Any:
    last_seen_working = time.monotonic()
    while time.monotonic() - last_seen_working < PAUSED_SECONDS:
        with suppress(queue.Empty):
            return done.get(timeout=1)
        if not _all_are_paused(client):
            last_seen_working = time.monotonic()
    raise InputError(
        f"--scheduler {address}: every worker is paused for lack of memory. Raise their `--memory-limit`, "
        "or start fewer on each machine, and run again. Finished trials are kept."
    )


def run_on_cluster(
    setup: Setup, jobs: list[Job], folds: dict[str, Folds], address: str
) -> Generator[Finished, None, None]:
    name, done = f"ncrbench-{uuid.uuid4().hex}", queue.SimpleQueue[Any]()
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). Check the address."
        ) from None
    with client:
        try:
            if not client.nthreads():
                notice("The scheduler has no workers yet. Waiting for one.")
            try:
                client.register_plugin(_Study(setup, folds), name=name)
            except ImportError as error:
                raise InputError(f"--scheduler {address}: {error}. Install ncrbench on the whole cluster.") from None
            futures = {client.submit(_run, name, job, pure=False, priority=-at): job for at, job in enumerate(jobs)}
            for future in futures:
                future.add_done_callback(done.put)
            while futures:
                job = futures.pop(future := _next_done(done, client, address))
                try:
                    finished = future.result()
                except Exception as error:
                    finished = job.failed(
                        Failure(*(f"the cluster could not run it: {one}" for one in Failure.of(error)))
                    )
                yield finished
        finally:
            with suppress(Exception):  # the scheduler may be gone
                client.unregister_worker_plugin(name)
