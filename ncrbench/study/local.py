"""Run jobs on this machine: our kernels in threads, and other people's code in processes."""

import queue
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from ncrbench.evaluate.jobs import Finished, Setup
from ncrbench.evaluate.worker import Worker
from ncrbench.splitters.folds import Folds
from ncrbench.study.schedule import Schedule

_TICK = 0.2  # seconds. On Windows, a wait without a time-out would not wake for Ctrl-C


def run_locally(setup: Setup, schedule: Schedule, folds: dict[str, Folds]) -> Generator[Finished, None, None]:
    """While no job finishes, it yields an empty result now and then."""
    with ExitStack() as cleanup:
        run_here = run_isolated = Worker(setup).run
        if any(job.lead.isolations for job in schedule.jobs):
            from ncrbench.study.processes import Processes

            run_isolated = cleanup.enter_context(closing(Processes(setup))).run

        def work_through() -> None:
            while taken := schedule.take():
                job, position, work = taken
                done.put((run_isolated if job.lead.isolations else run_here)(job, folds[job.dataset], work))
                schedule.finish(position)

        pool, done, n_left = ThreadPoolExecutor(schedule.workers), queue.SimpleQueue[Finished](), len(schedule.jobs)
        cleanup.callback(pool.shutdown, wait=False)
        cleanup.callback(schedule.cancel)
        workers = [pool.submit(work_through) for _ in range(schedule.workers)]
        while n_left:
            try:
                finished, n_left = done.get(timeout=_TICK), n_left - 1
            except queue.Empty:
                finished = {}
                for worker in filter(lambda one: one.done(), workers):
                    worker.result()  # raises what stopped it
            yield finished
