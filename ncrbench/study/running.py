"""Plan a study, and compute what its folder lacks."""

import math
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

from ncrbench.common.errors import Failure, InputError
from ncrbench.common.progress import Progress, notice
from ncrbench.common.wording import counted
from ncrbench.evaluate.jobs import Finished, Job, Setup
from ncrbench.evaluate.measuring import follows_from_lists, measure
from ncrbench.store.trials import TrialStore
from ncrbench.study.memory import GB, Budget, available_memory, fit_in_memory
from ncrbench.study.planning import Planned, list_trials, plan_jobs
from ncrbench.study.preparing import Prepared
from ncrbench.trials import Details, Outcome


@dataclass(frozen=True)
class Machine:
    cores: int
    memory_gb: float | None = None
    scheduler: str | None = None


class Summary(NamedTuple):
    """An outcome without its arrays."""

    values: dict[str, float | None]
    reasons: dict[str, str]
    details: Details

    @classmethod
    def of(cls, outcome: Outcome) -> "Summary":
        return cls(outcome.values, outcome.reasons, outcome.details)


@dataclass(frozen=True)
class Plan:
    prepared: Prepared
    setup: Setup
    trials: list[Planned]
    stored: dict[str, Summary]  # by key
    to_add: dict[str, list[str]]  # the metrics that a stored trial lacks, and that follow from its lists
    jobs: list[Job]
    budget: Budget

    @property
    def n_missing(self) -> int:
        return sum(trial.key not in self.stored for trial, _ in self.trials)


def make_plan(prepared: Prepared, setup: Setup, store: TrialStore, machine: Machine, fresh: bool) -> Plan:
    trials, stored, to_add, missing = list_trials(prepared), {}, {}, dict[str, Planned]()
    for planned in trials:
        key, row = planned.trial.key, planned.pairing.row
        if key in stored or key in missing:
            continue
        outcome = None if fresh else store.load(key)
        if outcome and (not setup.saves_predictions_of(row) or store.holds_predictions(key, outcome)):
            lacking = [name for name in setup.metrics_of(row, planned.trial) if name not in outcome.values]
            if not lacking or follows_from_lists(outcome, lacking):
                stored[key], to_add[key] = Summary.of(outcome), lacking
                continue
        missing[key] = planned
    jobs = plan_jobs(setup, list(missing.values()), prepared.datasets)
    limit = machine.memory_gb * GB if machine.memory_gb else math.inf if machine.scheduler else available_memory()
    return Plan(
        prepared,
        setup,
        trials,
        stored,
        to_add,
        jobs,
        fit_in_memory(setup, jobs, prepared.datasets, machine.cores, limit),
    )


def _start(plan: Plan, machine: Machine) -> Generator[Finished, None, None]:
    """A model that is read from files is scored here, where the files are."""
    here, datasets = plan.jobs, plan.prepared.datasets
    if machine.scheduler:
        from ncrbench.study.cluster import run_on_cluster

        here = [job for job in plan.jobs if not job.lead.row.algorithm.is_trained_here]
        there = [job for job in plan.jobs if job.lead.row.algorithm.is_trained_here]
        yield from run_on_cluster(plan.setup, there, datasets, machine.scheduler)
    if here:
        from ncrbench.study.local import run_locally

        if plan.budget.workers < min(machine.cores, len(here)):
            notice(f"Using {counted(plan.budget.workers, 'worker')}, to stay within memory.")
        yield from run_locally(plan.setup, here, datasets, plan.budget.workers, machine.cores)


def _add_metrics(plan: Plan, store: TrialStore, key: str) -> Summary:
    outcome = store.load(key)
    assert outcome is not None
    for name in plan.to_add[key]:
        measure(outcome, name, lambda _: outcome.lists, plan.setup.rules.average)
    store.save(key, outcome)
    return Summary.of(outcome)


def carry_out(plan: Plan, store: TrialStore, machine: Machine, progress: Progress) -> dict[str, Summary | Failure]:
    """Store each trial as it finishes. Returns what came of every trial, by key."""
    if machine.scheduler and not find_spec("distributed"):
        raise InputError("--scheduler needs Dask. Install it: `pip install distributed`.")
    found: dict[str, Summary | Failure] = {
        key: _add_metrics(plan, store, key) if plan.to_add[key] else summary for key, summary in plan.stored.items()
    }
    total, done = plan.n_missing, 0
    if total < len(plan.trials):
        notice(f"{len(plan.trials) - total:,} of {counted(len(plan.trials), 'trial')} are stored already.")
    if plan.jobs:
        progress("Running trials", 0, total)
        n_sharing = Counter(trial.key for trial, _ in plan.trials)
        with closing(_start(plan, machine)) as results:
            for finished in results:
                for trial, outcome in finished:
                    if isinstance(outcome, Outcome):
                        store.save(trial.key, outcome)
                    found[trial.key] = Summary.of(outcome) if isinstance(outcome, Outcome) else outcome
                    done += n_sharing[trial.key]
                progress("Running trials", done, total)
    for dataset in plan.prepared.datasets.values():
        store.save_user_ids(dataset.digest, dataset.ratings.user_ids)
    store.show_predictions({key for key, one in found.items() if isinstance(one, Summary)})
    return found
