"""A finished run: look at it, and report on it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ncrbench.common.errors import InputError
from ncrbench.common.paths import as_path
from ncrbench.common.progress import Progress, notice, silent, stage
from ncrbench.common.wording import file_name
from ncrbench.config.loading import Origin
from ncrbench.config.schema import Misfit
from ncrbench.report.content.assembling import first_screen
from ncrbench.report.content.evidence import Evidence
from ncrbench.report.content.findings import findings
from ncrbench.report.content.study_tables import failure_lines
from ncrbench.report.content.tuning_tables import candidate_rows
from ncrbench.report.document import Section
from ncrbench.report.formats.spreadsheets import (
    PER_USER_COLUMNS,
    SETTINGS_COLUMNS,
    STATS_COLUMNS,
    STATS_FIGURES,
    UserValues,
    metrics_by_user,
    settings_by_user,
    stats_rows,
)
from ncrbench.report.writing import write_files
from ncrbench.results.joining import join
from ncrbench.results.opening import UserIds, open_folder
from ncrbench.results.results import Results
from ncrbench.results.tables import GROUP_COLUMNS, RESULT_COLUMNS, SEED_COLUMNS, read_table, with_design_of, with_split
from ncrbench.splitters.catalogue import split_from
from ncrbench.stats.comparisons import compare
from ncrbench.store.folder import RESULTS, RunFolder

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Run:
    """A finished study. Each table is a fresh DataFrame, with the columns of the file of that name."""

    folder: Path
    sections: list[Section] = field(repr=False)
    _evidence: Evidence = field(repr=False)
    _user_ids: UserIds = field(repr=False)
    _errors_in_full: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def results(self) -> "DataFrame":
        return _frame(RESULT_COLUMNS, self._evidence.results.rows()).astype({"value": float})

    @property
    def groups(self) -> "DataFrame":
        return _frame(GROUP_COLUMNS, self._evidence.results.group_rows())

    @property
    def seeds(self) -> "DataFrame":
        return _frame(SEED_COLUMNS, self._evidence.results.seed_rows()).astype({"value": float})

    @property
    def stats(self) -> "DataFrame":
        figures = dict.fromkeys((*STATS_FIGURES, "equal_within"), float)
        return _frame(STATS_COLUMNS, stats_rows(self._evidence)).astype(figures)

    @property
    def per_user(self) -> "DataFrame":
        return self._by_user(PER_USER_COLUMNS, metrics_by_user(self._evidence.results, self._user_ids))

    @property
    def settings(self) -> "DataFrame":
        return self._by_user(SETTINGS_COLUMNS, settings_by_user(self._evidence.results, self._user_ids))

    @property
    def tuning(self) -> "DataFrame":
        return _frame(*candidate_rows(self._evidence.results))

    @property
    def predictions(self) -> "DataFrame":
        import pandas as pd

        if not any((self.folder / "predictions").glob("*.parquet")):
            raise InputError(f"{self.folder} has no predictions. Run the study with `save_predictions=True`.")
        return pd.read_parquet(self.folder / "predictions")

    @property
    def findings(self) -> list[str]:
        return findings(self._evidence, self._errors_in_full)

    @property
    def failures(self) -> list[str]:
        return failure_lines(self._evidence.results, self._errors_in_full)

    def summary(self) -> Section:
        return first_screen(self._evidence, self._errors_in_full) if self._errors_in_full else self.sections[0]

    def _by_user(self, columns: Sequence[str], found: Iterable[UserValues]) -> "DataFrame":
        import pandas as pd

        ids = {name: pd.Index(some) for name, some in self._user_ids.items()}
        pieces = [
            pd.DataFrame(dict(zip(columns, (*cell, ids[cell.dataset][users], name, values), strict=True)))
            for cell, name, users, values in found
        ]
        return pd.concat(pieces, ignore_index=True) if pieces else _frame(columns, [])


def _frame(columns: Any, rows: Any) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows), columns=list(columns))


def _latest_run() -> Path:
    records = sorted(RESULTS.glob("*/run.json"), key=lambda path: path.stat().st_mtime)
    if not records:
        raise InputError(
            f"there is no run under {RESULTS}/. Give a run's folder, or start with `ncrbench run quickstart`."
        )
    return records[-1].parent


def _open_table(path: Path, split: Any) -> Results:
    """No fold is tested on a design that is only assumed."""
    table = read_table(path)
    if split is not None:
        try:
            return with_split(table, split_from(split))
        except ValueError as error:
            raise Origin("--split").error(error if isinstance(error, Misfit) else Misfit(str(error))) from None
    if path.with_name("run.json").is_file():
        run, _ = open_folder(path.parent)
        if list(table.rows()) == list(run.rows()):
            return run
        table = with_design_of(table, run)
    if any(
        len(folds) > 1
        for cell, one in table.cells.items()
        if cell.dataset not in table.test_to_train
        for folds in one.values.values()
    ):
        notice(
            f"{path} does not say how its folds were made, so they are not tested. "
            "Give that as in `--split '{folds: 5}'`."
        )
    return table


def _evidence_of(results: Results, has_users: bool) -> Evidence:
    """A folder that was shared without its private files has the tests that were made with them."""
    is_one_run = len(results.records) == 1 and results.name == results.records[0].config.name
    stored = results.records[0].comparisons if is_one_run and not has_users else None
    return Evidence(results, compare(results) if stored is None else stored)


def write_report(
    *sources: str | Path,
    out: str | Path | None = None,
    per_user: bool = False,
    split: str | Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Run:
    """Write the full report of a run (by default the latest), of a table of results, or of several of both joined.

    `split` says how a lone table's folds were made, as under `split` in a config.
    """
    paths = [as_path(source) for source in sources] or [_latest_run()]
    if absent := next((path for path in paths if not path.exists()), None):
        raise InputError(
            f"{absent}: there is no run here. Give a folder that `ncrbench run` wrote, or a table of results."
        )
    runs, tables = [open_folder(path) for path in paths if path.is_dir()], [path for path in paths if path.is_file()]
    user_ids = {name: ids for _, of_run in runs for name, ids in of_run.items()}
    if runs and split is not None:
        raise InputError("--split is for a table by itself: a run knows how its folds were made. Remove it.")
    if runs:
        results = join([run for run, _ in runs], [read_table(path, beside=runs[0][0]) for path in tables])
        home = paths[0] if len(paths) == 1 else RESULTS / file_name(results.name)
    elif len(tables) == 1:
        results, home = _open_table(tables[0], split), RESULTS / f"{tables[0].stem}-report"
    else:
        raise InputError(
            "tables can be joined only with a run, which knows their folds. Add one, or put them in one table."
        )
    if per_user and not user_ids:
        raise InputError("--per-user needs a run's folder with its trials/, which has each user's values.")
    folder = RunFolder(as_path(out) if out else home)
    if folder.holds_run and [path.resolve() for path in paths] != [folder.path.resolve()]:
        raise InputError(f"{folder.path} holds another run, whose report this would replace. Give another `--out`.")
    folder.refuse_if_foreign()
    with stage(progress, "Testing the differences"):
        evidence = _evidence_of(results, bool(user_ids))
    with folder.locked(), stage(progress, "Drawing figures and tables"):
        sections = write_files(folder.path, evidence, user_ids, for_paper=True, per_user=per_user)
    return Run(folder.path, sections, evidence, user_ids)
