"""Run jobs on this machine: our kernels in threads, and other people's code in processes."""

import queue
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

from ncrbench.evaluate.jobs import Finished, Job, Setup
from ncrbench.evaluate.worker import Worker
from ncrbench.splitters.folds import Folds


def run_locally(
    setup: Setup, jobs: list[Job], folds: dict[str, Folds], workers: int, cores: int
) -> Generator[Finished, None, None]:
    last_models = [at for at, job in enumerate(jobs) if not job.lead.algorithm.declared.is_reference][-workers:]
    with ExitStack() as cleanup:
        run_here = run_isolated = Worker(setup).run
        if any(job.lead.isolations for job in jobs):
            from ncrbench.study.processes import Processes

            run_isolated = cleanup.enter_context(closing(Processes(setup))).run

        def run(position: int) -> Finished:
            job = jobs[position]
            # No model waits behind the last ones, so they may spread over the cores that fall idle.
            threads = cores if position in last_models else cores // workers
            return (run_isolated if job.lead.isolations else run_here)(job, folds[job.dataset], threads)

        pool, done = ThreadPoolExecutor(workers), queue.SimpleQueue[Future[Finished]]()
        cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)
        for position in range(len(jobs)):
            pool.submit(run, position).add_done_callback(done.put)
        for _ in jobs:
            future = None
            while future is None:
                with suppress(queue.Empty):  # on Windows, a wait without a time-out does not wake for Ctrl-C
                    future = done.get(timeout=0.2)
            yield future.result()
