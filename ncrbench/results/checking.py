"""Compare a run's results with stored ones, for CI."""

import math
from dataclasses import dataclass
from pathlib import Path

from ncrbench.common.atomic import write_whole
from ncrbench.common.errors import InputError
from ncrbench.common.paths import as_path
from ncrbench.config.loading import checked_argument
from ncrbench.config.schema import NonNegative
from ncrbench.results.opening import open_folder
from ncrbench.results.tables import Key, read_own_form, read_values, results_csv
from ncrbench.trials import Cell

_OTHER_FORMATS = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq", ".gz", ".zip", ".json", ".jsonl")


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


def _refuse_to_replace(path: Path) -> None:
    if path.exists() and (not path.is_file() or (path.stat().st_size and read_own_form(path) is None)):
        raise InputError(f"{path} is not a file that `--update` wrote, so it was left as it is. Give a new .csv file.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path}: `--update` writes CSV. Give a name that ends in .csv.")


def check(
    folder: str | Path, against: str | Path, *, rtol: float = 1e-6, atol: float = 1e-9, update: bool = False
) -> Check:
    """Compare a run with a stored table of results or, with `update`, store it there."""
    rtol, atol = checked_argument("rtol", NonNegative, rtol), checked_argument("atol", NonNegative, atol)
    results, against = open_folder(as_path(folder))[0], as_path(against)
    found = {(Cell(*row[:4]), row[4], row[5]): row[6] for row in results.rows()}
    failed = [
        f"{', '.join(cell)}, fold {fold}: {error}"
        for cell, series in results.cells.items()
        for fold, error in series.errors.items()
    ]
    if update:
        _refuse_to_replace(against)
        if not failed:
            against.parent.mkdir(parents=True, exist_ok=True)
            write_whole(against, results_csv(results))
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
