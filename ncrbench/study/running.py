"""Plan a study, compute what its folder lacks, and record the run."""

import math
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.util import find_spec
from typing import Any, cast

from ncrbench.common.errors import InputError
from ncrbench.common.progress import Progress, notice
from ncrbench.common.wording import counted
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.jobs import Finished, Job, Row, Setup
from ncrbench.store import RunFolder
from ncrbench.study.memory import GB, Budget, available_memory, fit_in_memory
from ncrbench.study.planning import list_trials, plan_jobs
from ncrbench.study.record import build_record
from ncrbench.trials import Trial


@dataclass(frozen=True)
class Machine:
    cores: int
    memory_gb: float | None = None
    scheduler: str | None = None


@dataclass(frozen=True)
class Plan:
    setup: Setup
    datasets: dict[str, Dataset]
    trials: list[Trial]
    jobs: list[Job]
    budget: Budget

    @property
    def missing(self) -> set[str]:
        return {trial.key for job in self.jobs for trial in job.trials}


def make_plan(setup: Setup, datasets: dict[str, Dataset], folder: RunFolder, machine: Machine, fresh: bool) -> Plan:
    def is_done(trial: Trial, row: Row) -> bool:
        return not fresh and folder.holds(trial.key, setup.saves_predictions_of(row))

    trials = list_trials(setup, datasets)
    jobs = plan_jobs(setup, trials, is_done)
    limit = machine.memory_gb * GB if machine.memory_gb else math.inf if machine.scheduler else available_memory()
    return Plan(setup, datasets, trials, jobs, fit_in_memory(setup, jobs, datasets, machine.cores, limit))


def _start(plan: Plan, machine: Machine) -> Any:
    if machine.scheduler:
        if not find_spec("distributed"):
            raise InputError("--scheduler needs Dask. Install it: `pip install distributed`.")
        from ncrbench.study.cluster import run_on_cluster

        return run_on_cluster(plan.setup, plan.jobs, plan.datasets, machine.scheduler)
    from ncrbench.study.local import run_locally

    if plan.budget.workers < min(machine.cores, len(plan.jobs)):
        notice(f"Using {counted(plan.budget.workers, 'worker')}, to stay within memory.")
    return run_locally(plan.setup, plan.jobs, plan.datasets, plan.budget.workers, machine.cores)


def carry_out(plan: Plan, folder: RunFolder, machine: Machine, progress: Progress) -> dict[str, Any]:
    """Store each trial as it finishes. Returns the run's record."""
    started, total, done = time.perf_counter(), len(plan.missing), 0
    errors = {}
    if total < len(plan.trials):
        notice(f"{len(plan.trials) - total:,} of {counted(len(plan.trials), 'trial')} are stored already.")
    if plan.jobs:
        progress("Running trials", 0, total)
        with closing(cast(Generator[Finished], _start(plan, machine))) as results:
            for finished in results:
                for trial, outcome in finished:
                    if outcome.error is None:
                        folder.save(trial.key, outcome)
                    else:
                        errors[trial.key] = outcome.error
                done += len(finished)
                progress("Running trials", done, total)
    for dataset in plan.datasets.values():
        folder.save_user_ids(dataset.digest, dataset.ratings.user_ids)
    folder.show_predictions({trial.key for trial in plan.trials} - set(errors))
    timings = {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(time.perf_counter() - started, 2),
        "trials_computed": total,
    }
    return {"timings": timings} | build_record(plan.setup, plan.datasets, plan.trials, errors)
