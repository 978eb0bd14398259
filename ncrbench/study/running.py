"""Plan a study, and fit what its folder lacks."""

import math
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec

from ncrbench.common.errors import Failure, InputError
from ncrbench.common.memory import available_memory
from ncrbench.common.progress import Progress, notice
from ncrbench.common.wording import counted
from ncrbench.evaluate.jobs import Finished, Job, Setup, Trial
from ncrbench.metrics.catalogue import metric_named
from ncrbench.metrics.scoring import suffices
from ncrbench.store.trials import TrialStore
from ncrbench.study.memory import GB, Budget, fit_in_memory
from ncrbench.study.planning import list_trials, plan_jobs
from ncrbench.study.preparing import Prepared
from ncrbench.trials import Outcome


@dataclass(frozen=True)
class Machine:
    cores: int
    memory_gb: float | None = None
    scheduler: str | None = None


@dataclass(frozen=True)
class Plan:
    prepared: Prepared
    setup: Setup
    trials: list[Trial]
    stored: dict[str, bool]  # the keys that need no fit, and whether each holds its predictions
    jobs: list[Job]
    budget: Budget

    @property
    def n_missing(self) -> int:
        return sum(trial.key not in self.stored for trial in self.trials)


def _can_reuse(outcome: Outcome, setup: Setup, trial: Trial) -> bool:
    read = zip(trial.recipe.isolations, outcome.files_read, strict=True)
    return (
        all(isolation.are_unchanged(files) for isolation, files in read)
        and all(suffices(outcome, metric_named(name)) for name in setup.metrics_of(trial))
        and (bool(outcome.predictions) or not setup.saves_predictions_of(trial.recipe))
    )


def make_plan(prepared: Prepared, save_predictions: bool, store: TrialStore, machine: Machine, fresh: bool) -> Plan:
    setup, trials = Setup(prepared.study.rules, prepared.study.metrics, save_predictions), list(list_trials(prepared))
    stored, missing = dict[str, bool](), dict[str, Trial]()
    for trial in trials:
        if trial.key in stored or trial.key in missing:
            continue
        if not fresh and (outcome := store.load(trial.key)) and _can_reuse(outcome, setup, trial):
            stored[trial.key] = bool(outcome.predictions)
        else:
            missing[trial.key] = trial
    jobs = plan_jobs(setup, list(missing.values()), prepared.folds)
    limit = machine.memory_gb * GB if machine.memory_gb else math.inf if machine.scheduler else available_memory()
    return Plan(
        prepared, setup, trials, stored, jobs, fit_in_memory(setup, jobs, prepared.datasets, machine.cores, limit)
    )


def _start(plan: Plan, machine: Machine) -> Generator[Finished, None, None]:
    """A model that is read from files is scored here, where the files are."""
    here, folds = plan.jobs, plan.prepared.folds
    if machine.scheduler:
        if not find_spec("distributed"):
            raise InputError("--scheduler needs Dask. Install it: `pip install distributed`.")
        from ncrbench.study.cluster import run_on_cluster

        here = [job for job in plan.jobs if not job.lead.algorithm.declared.is_trained_here]
        there = [job for job in plan.jobs if job.lead.algorithm.declared.is_trained_here]
        yield from run_on_cluster(plan.setup, there, folds, machine.scheduler)
    if here:
        from ncrbench.study.local import run_locally

        if plan.budget.workers < min(machine.cores, len(here)):
            notice(f"Using {counted(plan.budget.workers, 'worker')}, to stay within memory.")
        yield from run_locally(plan.setup, here, folds, plan.budget.workers, machine.cores)


def fit_missing(plan: Plan, store: TrialStore, machine: Machine, progress: Progress) -> dict[str, Failure]:
    """Store each trial as it finishes. Returns why the others failed, by key."""
    total, done, failures = plan.n_missing, 0, dict[str, Failure]()
    if total < len(plan.trials):
        notice(f"{len(plan.trials) - total:,} of {counted(len(plan.trials), 'trial')} are stored already.")
    if not plan.jobs:
        return failures
    progress("Running trials", 0, total)
    n_sharing = Counter(trial.key for trial in plan.trials)
    with closing(_start(plan, machine)) as results:
        for finished in results:
            for key, outcome in finished.items():
                if isinstance(outcome, Failure):
                    failures[key] = outcome
                else:
                    store.save(key, outcome)
                done += n_sharing[key]
            progress("Running trials", done, total)
    return failures
