"""Run jobs on a Dask cluster. Workers need the same ncrbench, and no shared disk."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import distributed

from ncrbench.common.errors import InputError, describe
from ncrbench.common.progress import notice
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.jobs import Finished, Job, Setup
from ncrbench.study.planning import code_fingerprint

_CONNECT_SECONDS = 10


class _Study(distributed.WorkerPlugin):
    """The scheduler hands a plug-in to each worker once, also to one that joins or restarts later."""

    def __init__(self, setup: Setup, datasets: dict[str, Dataset]) -> None:
        self.study, self.datasets, self.fingerprint = setup, datasets, code_fingerprint()

    def setup(self, worker: Any) -> None:
        from ncrbench.evaluate.worker import Worker

        self.worker = Worker(self.study)


def _run(name: str, job: Job) -> Finished:
    plugin: Any = distributed.get_worker().plugins[name]
    if plugin.fingerprint != code_fingerprint():
        return job.failed("a worker has another version of ncrbench, Surprise, numpy or numba. Install the same on all")
    return plugin.worker.run(job, plugin.datasets[job.dataset], 1)


def run_on_cluster(setup: Setup, jobs: list[Job], datasets: dict[str, Dataset], address: str) -> Iterator[Finished]:
    name = f"ncrbench-{uuid.uuid4().hex}"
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
                client.register_plugin(_Study(setup, datasets), name=name)
            except ImportError as error:
                raise InputError(f"--scheduler {address}: {error}. Install ncrbench on the whole cluster.") from None
            futures = {client.submit(_run, name, job, pure=False, priority=-at): job for at, job in enumerate(jobs)}
            for future in distributed.as_completed(futures, loop=client.loop):
                job = futures.pop(future)
                try:
                    finished = future.result()
                except Exception as error:
                    finished = job.failed(f"the cluster could not run it: {describe(error)}")
                yield finished
        finally:
            with suppress(Exception):  # the scheduler may be gone
                client.unregister_worker_plugin(name)
