"""Run jobs on this machine: our kernels in threads, and other people's code in processes."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from typing import Any

from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.jobs import Finished, Job, Setup
from ncrbench.evaluate.worker import Worker


def _keep_freed_memory() -> None:
    """glibc maps each large array afresh, page by page, until it has seen a larger one freed (see mallopt(3))."""
    bytes(31 << 20)


def run_locally(
    setup: Setup, jobs: list[Job], datasets: dict[str, Dataset], workers: int, cores: int
) -> Generator[Finished, None, None]:
    _keep_freed_memory()
    last_models = [position for position, job in enumerate(jobs) if not job.lead.row.algorithm.is_reference][-workers:]
    with ExitStack() as cleanup:
        runners: dict[bool, Any] = {False: Worker(setup)}
        if any(job.lead.is_foreign for job in jobs):
            from ncrbench.study.processes import Processes

            runners[True] = cleanup.enter_context(closing(Processes(setup)))

        def run(position: int) -> Finished:
            job = jobs[position]
            # No model waits behind the last ones, so they may spread over the cores that fall idle.
            threads = cores if position in last_models else cores // workers
            return runners[job.lead.is_foreign].run(job, datasets[job.dataset], threads)

        pool = ThreadPoolExecutor(workers)
        cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)
        for future in as_completed([pool.submit(run, position) for position in range(len(jobs))]):
            yield future.result()
            future.result().clear()  # or every outcome would stay in memory until the end
