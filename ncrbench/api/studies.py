"""Run a study, report on it, and check it."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ncrbench.api.sources import Data, resolve_study
from ncrbench.common.errors import InputError
from ncrbench.common.progress import Progress, silent
from ncrbench.common.wording import unknown
from ncrbench.config.loading import shipped_configs
from ncrbench.config.study import Engine

if TYPE_CHECKING:
    from pandas import DataFrame

    from ncrbench.data.dataset import Dataset
    from ncrbench.evaluate.jobs import Setup
    from ncrbench.report.checking import Check
    from ncrbench.report.document import Section
    from ncrbench.stats.comparisons import Comparison
    from ncrbench.stats.results import Results
    from ncrbench.store import RunFolder
    from ncrbench.study.running import Plan

RESULTS = Path("results")


@dataclass(frozen=True)
class Run:
    """A finished study. Each table is a fresh DataFrame, with the columns of the file of that name."""

    folder: Path
    _results: "Results" = field(repr=False)
    _comparisons: "list[Comparison]" = field(repr=False)
    _user_ids: dict[str, list[str]] = field(repr=False)
    sections: "list[Section]" = field(repr=False)

    @property
    def results(self) -> "DataFrame":
        from ncrbench.report.spreadsheets import RESULT_COLUMNS

        return _frame(self._results.rows(), RESULT_COLUMNS).astype({"value": float})

    @property
    def stats(self) -> "DataFrame":
        from ncrbench.report.spreadsheets import STATS_COLUMNS, stats_rows

        figures = dict.fromkeys(STATS_COLUMNS[8:-1], float)
        return _frame(stats_rows(self._results, self._comparisons), STATS_COLUMNS).astype(figures)

    @property
    def per_user(self) -> "DataFrame":
        from ncrbench.report.spreadsheets import PER_USER_COLUMNS, per_user_rows

        return _frame(per_user_rows(self._results, self._user_ids), PER_USER_COLUMNS)

    @property
    def settings(self) -> "DataFrame":
        from ncrbench.report.spreadsheets import SETTINGS_COLUMNS, settings_rows

        return _frame(settings_rows(self._results, self._user_ids), SETTINGS_COLUMNS)

    @property
    def predictions(self) -> "DataFrame":
        import pandas as pd

        if not any((self.folder / "predictions").glob("*.parquet")):
            raise InputError(f"{self.folder} has no predictions. Run the study with `save_predictions=True`.")
        return pd.read_parquet(self.folder / "predictions")

    @property
    def findings(self) -> list[str]:
        from ncrbench.report.findings import findings

        return findings(self._results, self._comparisons)

    @property
    def failures(self) -> list[str]:
        from ncrbench.report.study_tables import failure_lines

        return failure_lines(self._results)

    def summary(self) -> "list[Section]":
        from ncrbench.report.assembling import summary

        return summary(self._results, self._comparisons)


def _frame(rows: Any, columns: Any) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows), columns=list(columns))


def _cores(jobs: int | None) -> int:
    """As in joblib, -1 is every core and -2 all but one."""
    from loky import cpu_count  # it heeds a container's limit

    if jobs is None:
        return cpu_count()
    if not isinstance(jobs, Integral) or not 0 < abs(jobs) <= 1024:
        raise InputError(f"jobs: {jobs!r} is no number of cores. Give 1 to 1024, or -1 for all.")
    return int(jobs) if jobs > 0 else max(cpu_count() + 1 + int(jobs), 1)


def _prepare(
    study: Any,
    out: Any = None,
    dataset: Any = None,
    engine: Engine = "fast",
    save_predictions: bool = False,
    progress: Progress = silent,
    **settings: Any,
) -> "tuple[Setup, dict[str, Dataset], RunFolder]":
    config, origin, frames = resolve_study(study, dataset or {}, settings)
    if engine not in ("fast", "surprise"):
        raise InputError(unknown("engine", engine, ["fast", "surprise"]))

    from ncrbench.evaluate.jobs import Setup
    from ncrbench.models.catalogue import Catalogue
    from ncrbench.store import RunFolder
    from ncrbench.study.preparing import find_plugins, load_study_data

    folder = RunFolder(Path(out) if out else RESULTS / config.name)
    folder.refuse_if_foreign()
    setup = Setup(config, Catalogue(engine, config.seed, find_plugins(config, origin)), save_predictions)
    return setup, load_study_data(config, origin, frames, progress), folder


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
) -> Run:
    """Run a study, computing only what its folder lacks.

    `study` is a YAML file, a shipped config's name or a mapping; or data, which gets the default study and
    is read with the options in `dataset`. Other keywords override the config's keys. A failed trial does not
    raise: see `Run.failures`.
    """
    setup, datasets, folder = _prepare(study, out, dataset, engine, save_predictions, progress, **settings)

    from ncrbench.report.opening import open_run
    from ncrbench.study.record import with_outcomes
    from ncrbench.study.running import Machine, carry_out, make_plan

    machine = Machine(_cores(jobs), memory_gb, scheduler)
    with folder.locked():
        record = carry_out(make_plan(setup, datasets, folder, machine, fresh), folder, machine, progress)
        results = open_run(folder, record)
        folder.write_record(with_outcomes(record, results))
        user_ids = {name: list(one.ratings.user_ids) for name, one in datasets.items()}
        return _reported(folder, results, user_ids, for_paper=False)


def plan(
    study: Any,
    *,
    jobs: int | None = None,
    fresh: bool = False,
    memory_gb: float | None = None,
    scheduler: str | None = None,
    **others: Any,
) -> "Plan":
    """What `run` would do with the same arguments. Nothing is trained, and the run's folder is not touched."""
    setup, datasets, folder = _prepare(study, **others)

    from ncrbench.study.running import Machine, make_plan

    return make_plan(setup, datasets, folder, Machine(_cores(jobs), memory_gb, scheduler), fresh)


def _reported(
    folder: "RunFolder", results: "Results", user_ids: dict[str, list[str]], for_paper: bool, per_user: bool = False
) -> Run:
    from ncrbench.report.writing import write_files
    from ncrbench.stats.comparisons import compare

    comparisons = compare(results)
    sections = write_files(folder, results, comparisons, user_ids, for_paper, per_user)
    return Run(folder.path, results, comparisons, user_ids, sections)


def _latest_run() -> Path:
    records = sorted(RESULTS.glob("*/run.json"), key=lambda path: path.stat().st_mtime)
    if not records:
        raise InputError(
            f"there is no run under {RESULTS}/. Give a run's folder, or start with `ncrbench run quickstart`."
        )
    return records[-1].parent


def write_report(*sources: str | Path, out: str | Path | None = None, per_user: bool = False) -> Run:
    """Write the full report of a run (by default the latest), of several joined, or of a table of results."""
    from ncrbench.report.opening import join, open_run
    from ncrbench.store import RunFolder

    paths = [Path(source) for source in sources] or [_latest_run()]
    user_ids: dict[str, list[str]] = {}
    if any(path.is_file() for path in paths):
        if len(paths) > 1:
            raise InputError(
                "a table of results cannot be joined, as its folds are unknown. Give it alone, or give run folders."
            )
        from ncrbench.report.tidy import read_table

        results, home = read_table(paths[0]), RESULTS / f"{paths[0].stem}-report"
    else:
        runs = [open_run(RunFolder(path)) for path in paths]
        for path, one in zip(paths, runs, strict=True):
            user_ids |= {name: RunFolder(path).load_user_ids(about["digest"]) for name, about in one.datasets.items()}
        results = join(runs)
        home = paths[0] if len(paths) == 1 else RESULTS / results.name
    folder = RunFolder(Path(out) if out else home)
    if (folder.path / "run.json").exists() and [path.resolve() for path in paths] != [folder.path.resolve()]:
        raise InputError(f"{folder.path} holds another run, whose report this would replace. Give another `--out`.")
    folder.refuse_if_foreign()
    with folder.locked():
        return _reported(folder, results, user_ids, for_paper=True, per_user=per_user)


def check(
    folder: str | Path, against: str | Path, *, rtol: float = 1e-6, atol: float = 1e-9, update: bool = False
) -> "Check":
    """Compare a run with a stored table of results or, with `update`, store it there."""
    from ncrbench.report.checking import check_run
    from ncrbench.store import RunFolder

    return check_run(RunFolder(Path(folder)), Path(against), rtol, atol, update)


def init(name: str = "compare-algorithms", folder: str | Path = ".") -> Path:
    """Copy a shipped config into a folder, to edit. An existing file is never replaced."""
    name = name.removesuffix(".yaml")
    if name not in shipped_configs():
        raise InputError(unknown("config", name, shipped_configs()))
    target = Path(folder) / f"{name}.yaml"
    if target.exists():
        raise InputError(f"{target} exists already, and was left as it is. Rename or remove it first.")
    return Path(shutil.copyfile(shipped_configs()[name], target))
