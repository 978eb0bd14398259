"""Compare a run's results with stored ones, for CI."""

import math
from dataclasses import dataclass
from pathlib import Path

from ncrbench.common.atomic import write_text
from ncrbench.common.errors import InputError
from ncrbench.report.opening import open_run
from ncrbench.report.spreadsheets import results_csv
from ncrbench.report.tidy import Key, read_values
from ncrbench.stats.results import Cell
from ncrbench.store import RunFolder


@dataclass(frozen=True)
class Check:
    """Each list has a line for each finding."""

    n_values: int
    differing: list[str]
    missing: list[str]
    extra: list[str]
    failed: list[str]

    @property
    def passed(self) -> bool:
        return not (self.differing or self.missing or self.extra or self.failed)


def _name(key: Key) -> str:
    return f"{', '.join(key[0])}, fold {key[1]}, {key[2]}"


def _agree(found: float | None, stored: float | None, rtol: float, atol: float) -> bool:
    if found is None or stored is None:
        return found is stored
    return math.fabs(found - stored) <= atol + rtol * math.fabs(stored)


def check_run(folder: RunFolder, against: Path, rtol: float, atol: float, update: bool) -> Check:
    results = open_run(folder)
    found = {(Cell(*row[:4]), row[4], row[5]): row[6] for row in results.rows()}
    failed = [
        f"{', '.join(cell)}, fold {fold}: {error}"
        for cell, series in results.cells.items()
        for fold, error in series.errors.items()
    ]
    if update:
        if against.exists() and against.stat().st_size:
            read_values(against)  # refuses to write over a file that is not a table of results
        if not failed:
            against.parent.mkdir(parents=True, exist_ok=True)
            write_text(against, results_csv(results))
        return Check(len(found), [], [], [], failed)
    if not against.exists():
        raise InputError(f"{against}: there is no such file. Add `--update` to create it from this run.")
    stored = read_values(against)
    return Check(
        len(found),
        [
            f"{_name(key)}: {value!r}, stored {stored[key]!r}".replace("None", "empty")
            for key, value in found.items()
            if key in stored and not _agree(value, stored[key], rtol, atol)
        ],
        [_name(key) for key in stored if key not in found],
        [_name(key) for key in found if key not in stored],
        failed,
    )
