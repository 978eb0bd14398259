"""Read a table of results: `results.csv`, or the like from any tool."""

from pathlib import Path

import numpy as np

from ncrbench.common.errors import InputError
from ncrbench.common.progress import notice
from ncrbench.config.datasets import DatasetSpec
from ncrbench.config.metrics import Metric, metric_named
from ncrbench.data.files.cells import read_ids, read_numbers
from ncrbench.data.files.formats import open_sheet
from ncrbench.data.files.sheet import Sheet, plain
from ncrbench.stats.results import Cell, Results, Series

Key = tuple[Cell, int, str]
_COLUMNS = {
    "dataset": ("dataset", "sample", "data"),
    "protocol": ("protocol",),
    "rating": ("rating", "ratingmethod"),
    "algorithm": ("algorithm", "method", "model", "algo"),
    "fold": ("fold", "split", "run", "repeat"),
    "metric": ("metric", "measure"),
    "value": ("value", "score", "result"),
}
_DEFAULTS = {"dataset": "data", "protocol": "held-out", "rating": "original", "algorithm": "model", "fold": "0"}


def _our_name(metric: str) -> str | None:
    name = metric.strip().lower().removeprefix("test_")  # as in Surprise's cross_validate
    try:
        metric_named(name)
    except ValueError:
        return None
    return name


def _labels(sheet: Sheet, column: int) -> list[str]:
    codes, labels = read_ids(sheet.columns[column])
    return labels[codes].tolist()


def read_values(path: Path) -> dict[Key, float | None]:
    """The table has `metric` and `value` columns, or else a column for each metric."""
    sheet = open_sheet(path, DatasetSpec(name="results"))
    header = sheet.header or []
    names = list(map(plain, header))
    at = {role: next((names.index(one) for one in aliases if one in names), None) for role, aliases in _COLUMNS.items()}
    metric_columns = [column for column, title in enumerate(header) if _our_name(title)]
    is_long = at["metric"] is not None and at["value"] is not None
    if (
        (at["algorithm"] is None and at["rating"] is None)
        or not (is_long or metric_columns)
        or not len(sheet.columns[0])
    ):
        raise InputError(
            f"{path}: this is not a table of results. It needs rows under a header with `algorithm` (or `rating`), "
            "and either `metric` and `value` or columns such as `rmse`; `dataset` and `fold` are optional."
        )
    n = len(sheet.columns[0])
    labels = {
        role: [default] * n if (column := at[role]) is None else _labels(sheet, column)
        for role, default in _DEFAULTS.items()
    }
    folds = {name: int(name) if name.isdecimal() else None for name in labels["fold"]}
    numbers = {name: position if None in folds.values() else folds[name] or 0 for position, name in enumerate(folds)}
    found: dict[Key, float | None] = {}
    for column in [at["value"] or 0] if is_long else metric_columns:
        metrics = _labels(sheet, at["metric"] or 0) if is_long else [header[column]] * n
        renamed = {name: _our_name(name) or name for name in set(metrics)}
        for row, value in enumerate(read_numbers(sheet, column, "auto", "value")):
            cell = Cell(*(labels[role][row] for role in Cell._fields))
            if np.isnan(value) and not (metrics[row] and cell.algorithm):
                continue  # an empty row
            if cell.protocol not in ("held-out", "paper"):
                raise InputError(f"{sheet.place(row)}: the protocol {cell.protocol!r} must be held-out or paper.")
            key = cell, numbers[labels["fold"][row]], renamed[metrics[row]]
            if key in found:
                raise InputError(
                    f"{sheet.place(row)}: {cell.algorithm!r} has a second {key[2]} here. "
                    "Tell the rows apart with a `dataset` or `fold` column, or remove one."
                )
            found[key] = None if np.isnan(value) else float(value)
    return found


def read_table(path: Path) -> Results:
    cells: dict[Cell, Series] = {}
    foreign = {}
    for (cell, fold, metric), value in read_values(path).items():
        cells.setdefault(cell, Series()).values.setdefault(metric, {})[fold] = value
        if not _our_name(metric):
            foreign[metric] = Metric(metric, "order", 0, None)
    for metric in foreign:
        notice(f"{path}: it is not known whether a higher {metric} is better, so it is shown but not tested.")
    results = Results(path.stem, cells, {}, foreign_metrics=foreign)
    ratings, algorithms = results.contenders("rating"), results.contenders("algorithm")
    if not algorithms:
        raise InputError(f"{path}: it has no results but reference rows. Add an algorithm's.")
    results.baseline |= {"rating": "original" if "original" in ratings else ratings[0], "algorithm": algorithms[0]}
    return results
