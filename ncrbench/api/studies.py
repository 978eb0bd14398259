"""Run a study."""

import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import PositiveFloat

from ncrbench.api.sources import Data, resolve_study
from ncrbench.common.errors import InputError
from ncrbench.common.paths import as_path
from ncrbench.common.progress import Progress, silent, stage
from ncrbench.common.wording import unknown
from ncrbench.config.loading import Request, checked_argument, shipped_configs
from ncrbench.config.study import Engine
from ncrbench.store.ledger import State

if TYPE_CHECKING:
    from ncrbench.api.reports import Run
    from ncrbench.store.folder import RunFolder
    from ncrbench.study.running import Machine, Plan

_SHIPPED, _IN_MEMORY = "a shipped config", "Python code or a built-in dataset"


def cores(jobs: int | None) -> int:
    """As in joblib, -1 is every core and -2 all but one."""
    if jobs is not None and (not isinstance(jobs, Integral) or not 0 < abs(jobs) <= 1024):
        raise InputError(f"jobs: {jobs!r} is no number of cores. Give 1 to 1024, or -1 for all.")
    if jobs and jobs > 0:
        return int(jobs)
    from loky import cpu_count  # it heeds a container's limit

    return max(cpu_count() + 1 + int(jobs or -1), 1)


def _machine(jobs: int | None, memory_gb: float | None, scheduler: str | None) -> "Machine":
    from ncrbench.study.running import Machine

    return Machine(cores(jobs), checked_argument("memory_gb", PositiveFloat | None, memory_gb), scheduler)


def _source(request: Request, folder: Path) -> str:
    """Where a study came from, in a form that stays the same if the whole project is moved."""
    if request.file is None:
        return _SHIPPED if request.origin.is_shipped else _IN_MEMORY
    file = as_path(request.file).resolve()
    with suppress(ValueError):  # on another drive
        file = Path(os.path.relpath(file, folder.resolve()))
    return file.as_posix()


def _folder_of(request: Request, out: str | Path | None) -> "RunFolder":
    from ncrbench.store.folder import RESULTS, RunFolder

    folder = RunFolder(as_path(out) if out else RESULTS / request.study.name)
    folder.refuse_if_foreign()
    earlier = folder.ledger.source
    if not out and earlier not in (None, _SHIPPED, _source(request, folder.path)):  # `init` copies a shipped one
        other = earlier if earlier == _IN_MEMORY else os.path.normpath(folder.path / str(earlier))
        raise InputError(
            f"{folder.path} holds another study, which came from {other}. Give this one its own `name` or `--out`; "
            f"or, to replace that run, `--out {folder.path}`."
        )
    return folder


def plan(
    study: "Data | Mapping[str, Any]",
    *,
    out: str | Path | None = None,
    dataset: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    engine: Engine = "fast",
    save_predictions: bool = False,
    fresh: bool = False,
    memory_gb: float | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> "Plan":
    """What `run` would do with the same arguments. Nothing is trained, and the run's folder is not touched."""
    request = resolve_study(study, dataset or {}, settings)

    from ncrbench.study.preparing import prepare
    from ncrbench.study.running import make_plan

    folder, machine = _folder_of(request, out), _machine(jobs, memory_gb, scheduler)
    fresh, earlier = fresh or folder.ledger.state is State.CLEARING, folder.finished_record()
    return make_plan(prepare(request, engine, progress), save_predictions, folder.trials, earlier, machine, fresh)


def run(
    study: "Data | Mapping[str, Any]",
    *,
    out: str | Path | None = None,
    dataset: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    engine: Engine = "fast",
    save_predictions: bool = False,
    fresh: bool = False,
    memory_gb: float | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> "Run":
    """Run a study, computing only what its folder lacks.

    `study` is a YAML file, a shipped config's name or a mapping; or data, which gets the default study and
    is read with the options in `dataset`. Other keywords override the config's keys. A failed trial does not
    raise: see `Run.failures`.
    """
    request = resolve_study(study, dataset or {}, settings)

    from ncrbench.study.preparing import prepare
    from ncrbench.study.running import make_plan

    folder, machine = _folder_of(request, out), _machine(jobs, memory_gb, scheduler)
    with folder.locked():
        before, earlier = folder.ledger.state, folder.finished_record()
        fresh = fresh or before is State.CLEARING  # an interrupted `--fresh` may have left old trials
        # From the first moment, an earlier run's results must not pass for this one's.
        folder.note(State.CLEARING if fresh else State.RUNNING)
        try:
            prepared = prepare(request, engine, progress)
            planned = make_plan(prepared, save_predictions, folder.trials, earlier, machine, fresh)
        except InputError:
            folder.note(before)
            raise
        if fresh:
            folder.trials.discard(trial.key for trial in planned.trials)
        folder.note(State.RUNNING, _source(request, folder.path))
        done = _carry_out(planned, folder, machine, progress)
        folder.note(State.FINISHED)
        return done


def _carry_out(planned: "Plan", folder: "RunFolder", machine: "Machine", progress: Progress) -> "Run":
    from ncrbench.api.reports import Run
    from ncrbench.report.content.evidence import Evidence
    from ncrbench.report.writing import write_files
    from ncrbench.study.predictions import show_predictions
    from ncrbench.study.recording import record_run
    from ncrbench.study.running import fit_missing

    started = time.perf_counter()
    failures = fit_missing(planned, folder.trials, machine, progress)
    with stage(progress, "Testing the differences"):
        record, results = record_run(planned, folder, failures, time.perf_counter() - started)
        show_predictions(folder, planned, failures)
        evidence = Evidence(results, record.comparisons or [])
        user_ids = {name: list(one.dataset.ratings.user_ids) for name, one in planned.prepared.folds.items()}
        sections = write_files(folder.path, evidence, user_ids, record.as_json())
    return Run(
        folder.path, sections, evidence, user_ids, {one.shareable: one.text for one in reversed(failures.values())}
    )


def init(name: str) -> Path:
    """Copy a shipped config into the working folder, to edit. An existing file is never replaced."""
    name = name.removesuffix(".yaml")
    if name not in shipped_configs():
        raise InputError(unknown("config", name, shipped_configs()))
    target = Path(f"{name}.yaml")
    if target.exists():
        raise InputError(f"{target} exists already, and was left as it is. Rename or remove it first.")
    return Path(shutil.copyfile(shipped_configs()[name], target))
