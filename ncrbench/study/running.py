"""Plan a study, and fit what its folder lacks."""

import math
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from importlib.util import find_spec

from ncrbench.common.errors import Failure, InputError
from ncrbench.common.memory import available_memory
from ncrbench.common.progress import Progress, notice
from ncrbench.common.wording import counted, listed
from ncrbench.evaluate.jobs import Finished, Job, Setup, Trial
from ncrbench.evaluate.recipes import Recipe
from ncrbench.metrics.scoring import suffices
from ncrbench.store.record import Record
from ncrbench.store.trials import TrialStore
from ncrbench.study.memory import GB, Budget, fit_in_memory
from ncrbench.study.planning import list_trials, plan_jobs, scored_digest
from ncrbench.study.preparing import Prepared
from ncrbench.study.schedule import Schedule
from ncrbench.study.scoring_memory import scoring_need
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
    scored: str  # the `scored_digest`
    reused: Record | None  # the folder's record, if nothing has changed that would need scoring

    @property
    def n_missing(self) -> int:
        return sum(trial.key not in self.stored for trial in self.trials)


def _can_reuse(outcomes: list[Outcome], setup: Setup, trial: Trial) -> bool:
    first, last = outcomes[0], outcomes[-1]
    return (
        all(one.are_unchanged(files) for one, files in zip(trial.recipe.isolations, last.files_read, strict=True))
        and all(suffices(last, metric) for metric in setup.metrics_of(trial))
        and first.item_groups in ("", setup.item_groups[trial.cell.dataset].digest)
        and (bool(first.predictions) or not setup.saves_predictions_of(trial.recipe))
    )


def _without_oversized(prepared: Prepared, setup: Setup, limit: float) -> Prepared:
    """The default study leaves out the models that would not fit in memory, so long as one is left."""
    study, models = prepared.study, {model.label: model for model in prepared.algorithms}
    too_large = []
    for entry in study.algorithms if prepared.has_default_rankers else ():
        jobs = [Job(name, 0, {Recipe.of(models[entry.label], prepared.ratings[0]): []}) for name in prepared.folds]
        try:
            fit_in_memory(setup, jobs, prepared.folds, 1, limit)
        except InputError:
            too_large.append(entry.label)
    if not too_large or len(too_large) == len(study.algorithms):
        return prepared
    notice(remark := f"{listed(too_large)} would not fit in {limit / GB:,.1f} GB of memory, so the study does without.")
    return replace(
        prepared,
        study=study.model_copy(update={"algorithms": [one for one in study.algorithms if one.label not in too_large]}),
        algorithms=[model for model in prepared.algorithms if model.label not in too_large],
        remarks=[*prepared.remarks, remark],
    )


def make_plan(
    prepared: Prepared, save_predictions: bool, store: TrialStore, earlier: Record | None, machine: Machine, fresh: bool
) -> Plan:
    """`earlier` is the record of the folder's latest run, if that finished."""
    limit = machine.memory_gb * GB if machine.memory_gb else math.inf if machine.scheduler else available_memory()
    setup = Setup(prepared.study.rules, prepared.metrics, save_predictions, prepared.item_groups)
    prepared = _without_oversized(prepared, setup, limit)
    trials = list(list_trials(prepared))
    stored, missing = dict[str, bool](), dict[str, Trial]()
    for trial in trials:
        if trial.key in stored or trial.key in missing:
            continue
        if not fresh and (outcomes := store.load(trial.key)) and _can_reuse(outcomes, setup, trial):
            stored[trial.key] = bool(outcomes[0].predictions)
        else:
            missing[trial.key] = trial
    jobs = plan_jobs(setup, list(missing.values()), prepared.folds)
    scored, groups, scoring = scored_digest(prepared, trials), prepared.user_groups, 0.0
    if not earlier or earlier.scored != scored or earlier.failures or jobs or prepared.user_metrics:
        earlier = None
        scoring = sum(scoring_need(setup, trials, folds, groups.get(name)) for name, folds in prepared.folds.items())
    budget = fit_in_memory(setup, jobs, prepared.folds, machine.cores, limit, scoring)
    return Plan(prepared, setup, trials, stored, jobs, budget, scored, earlier)


def _start(plan: Plan, machine: Machine, schedule: Schedule) -> Generator[Finished, None, None]:
    folds = plan.prepared.folds
    if machine.scheduler:
        if not find_spec("distributed"):
            raise InputError("--scheduler needs Dask. Install it: `pip install distributed`.")
        from ncrbench.study.cluster import run_on_cluster

        there = [job for job in plan.jobs if job.lead.algorithm.declared.is_trained_here]
        yield from run_on_cluster(plan.setup, there, folds, machine.scheduler)
    if schedule.jobs:
        from ncrbench.study.local import run_locally

        if plan.budget.workers < min(machine.cores, len(schedule.jobs)):
            notice(f"Using {counted(plan.budget.workers, 'worker')}, to stay within memory.")
        yield from run_locally(plan.setup, schedule, folds)


def _detail(schedule: Schedule) -> str:
    """Such as: fitting EASE and iALS, about 2 min left."""
    labels, seconds = schedule.status()
    if not labels:
        return ""
    text = f"fitting {listed(labels if len(labels) <= 3 else [*labels[:2], f'{len(labels) - 2} more'])}"
    if seconds is None:
        return text
    return f"{text}, about {f'{seconds / 60:,.0f} min' if seconds > 100 else f'{math.ceil(seconds)} s'} left"


def fit_missing(plan: Plan, store: TrialStore, machine: Machine, progress: Progress) -> dict[str, Failure]:
    """Store each trial as it finishes. Returns why the others failed, by key."""
    total, done, failures = plan.n_missing, 0, dict[str, Failure]()
    if total < len(plan.trials):
        notice(f"{len(plan.trials) - total:,} of {counted(len(plan.trials), 'trial')} are stored already.")
    if not plan.jobs:
        return failures
    progress("Running trials", 0, total)
    # A model that is read from files is scored here, where the files are.
    here = [job for job in plan.jobs if not (machine.scheduler and job.lead.algorithm.declared.is_trained_here)]
    schedule = Schedule(plan.setup, here, plan.prepared.folds, plan.budget.workers, plan.budget.cores)
    n_sharing = Counter(trial.key for trial in plan.trials)
    with closing(_start(plan, machine, schedule)) as results:
        for finished in results:
            for key, outcomes in finished.items():
                if isinstance(outcomes, Failure):
                    failures[key] = outcomes
                else:
                    store.save(key, outcomes)
                done += n_sharing[key]
            progress("Running trials", done, total, _detail(schedule))
    return failures
