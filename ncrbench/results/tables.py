"""Read a table of results: `results.csv`, or the like from any tool."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ncrbench.common.csv_text import to_csv
from ncrbench.common.errors import InputError
from ncrbench.common.progress import notice
from ncrbench.common.wording import unknown
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.cells import read_ids, read_numbers
from ncrbench.data.files.formats import open_sheet
from ncrbench.data.files.sheet import Sheet, plain
from ncrbench.metrics.catalogue import metric_named
from ncrbench.metrics.metric import Kind, Metric, Output
from ncrbench.models.references.spec import REFERENCES
from ncrbench.protocols import PLAIN_PROTOCOL, PROTOCOLS
from ncrbench.rating_methods.catalogue import PLAIN_RATING
from ncrbench.results.results import Results, Series
from ncrbench.splitters.split import Split
from ncrbench.store.record import AlgorithmFacts, RatingFacts
from ncrbench.trials import Cell

RESULT_COLUMNS = (*Cell._fields, "fold", "metric", "value")
GROUP_COLUMNS, SEED_COLUMNS = (*RESULT_COLUMNS, "by", "group", "n"), (*RESULT_COLUMNS, "seed")
Key = tuple[Cell, int, str]
Values = dict[Key, float | None]
_COLUMNS = {
    "dataset": ("dataset", "sample", "data"),
    "protocol": ("protocol",),
    "rating": ("rating", "ratingmethod"),
    "algorithm": ("algorithm", "method", "model", "algo"),
    "fold": ("fold", "split", "run", "repeat"),
    "metric": ("metric", "measure"),
    "value": ("value", "score", "result"),
}
_DEFAULTS = {"dataset": "data", "protocol": PLAIN_PROTOCOL, "rating": PLAIN_RATING, "algorithm": "model", "fold": "0"}
_UNKNOWN = Kind("unknown", Output.RATINGS)


def results_csv(results: Results) -> str:
    return to_csv(RESULT_COLUMNS, results.rows())


def read_own_form(path: Path) -> Values | None:
    """The values, with their labels exactly as written, if the file is just what `results_csv` writes."""
    with path.open("rb") as file:
        if file.readline(200).rstrip(b"\r\n") != ",".join(RESULT_COLUMNS).encode():
            return None
    try:
        with path.open(encoding="utf-8", newline="") as text:
            _, *rows = csv.reader(text)
        found = {(Cell(*row[:4]), int(row[4]), row[5]): float(row[6]) if row[6] else None for row in rows}
    except (ValueError, IndexError, TypeError, csv.Error):
        return None
    is_ours = all(len(row) == 7 and row[1] in PROTOCOLS and _our_name(row[5]) in (row[5], None) for row in rows)
    are_finite = np.isfinite([one or 0 for one in found.values()]).all()
    return found if is_ours and are_finite and len(found) == len(rows) else None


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


def _fold_numbers(names: list[str]) -> dict[str, int]:
    """`3` and `fold 3` are fold 3. Other names are numbered in turn."""
    digits = {name: re.fullmatch(r"\D*(\d+)(\.0)?", name) for name in dict.fromkeys(names)}
    numbers = {name: int(found[1]) for name, found in digits.items() if found}
    return numbers if len(set(numbers.values())) == len(digits) else {name: at for at, name in enumerate(digits)}


def read_values(path: Path, defaults: dict[str, str] | None = None) -> Values:
    """The table has `metric` and `value` columns, or else a column for each metric."""
    if path.is_file() and (own := read_own_form(path)):
        return own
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
        for role, default in (_DEFAULTS | (defaults or {})).items()
    }
    numbers = _fold_numbers([name for name in labels["fold"] if name])
    found: Values = {}
    for column in [at["value"] or 0] if is_long else metric_columns:
        metrics = _labels(sheet, at["metric"] or 0) if is_long else [header[column]] * n
        renamed = {name: _our_name(name) or name for name in set(metrics)}
        for row, value in enumerate(read_numbers(sheet, column, "auto", "value")):
            cell, fold = Cell(*(labels[role][row] for role in Cell._fields)), labels["fold"][row]
            if np.isnan(value) and not (metrics[row] and cell.algorithm and fold and is_long):
                continue  # an empty row, or a metric that this model lacks
            if cell.protocol not in PROTOCOLS:
                raise InputError(f"{sheet.place(row)}: {unknown('protocol', cell.protocol, PROTOCOLS)}")
            if not fold or re.fullmatch("mean|average|avg|std|sd|total", fold.lower()):
                raise InputError(f"{sheet.place(row)}: {fold!r} is no fold. Remove the rows that sum up others.")
            key = cell, numbers[fold], renamed[metrics[row]]
            if key in found:
                raise InputError(
                    f"{sheet.place(row)}: {cell.algorithm!r} has a second {key[2]} here. "
                    "Tell the rows apart with a `dataset` or `fold` column, or remove one."
                )
            found[key] = None if np.isnan(value) else float(value)
    return found


def _same_metrics(names: set[str], known: list[str]) -> dict[str, str]:
    """`ndcg@10` is a run's `ndcg`."""
    by_title = {metric_named(name).title: name for name in known if _our_name(name)}
    return {name: by_title.get(metric_named(name).title, name) if _our_name(name) else name for name in names}


def read_table(path: Path, beside: Results | None = None) -> Results:
    """A column that it lacks takes its value from the run that it is to stand `beside`."""
    defaults = {}
    if beside:
        defaults = {"rating": beside.baseline["rating"]}
        if len(beside.levels("dataset")) == 1:
            defaults["dataset"] = beside.levels("dataset")[0]
    values, cells = read_values(path, defaults), dict[Cell, Series]()
    renamed = _same_metrics({metric for *_, metric in values}, beside.metrics if beside else [])
    for (cell, fold, metric), value in values.items():
        cells.setdefault(cell, Series()).values.setdefault(renamed[metric], {})[fold] = value
    metrics = list(dict.fromkeys(renamed[metric] for *_, metric in values))
    foreign = {name: Metric(name, _UNKNOWN, 0, lambda *_: None) for name in metrics if not _our_name(name)}
    for name in foreign:
        notice(f"{path}: it is not known whether a higher {name} is better, so it is shown but not tested.")
    algorithms = {}
    for label in dict.fromkeys(cell.algorithm for cell in cells):
        own = {name for cell, series in cells.items() if cell.algorithm == label for name in series.values}
        facts = AlgorithmFacts(gives=sorted({(foreign.get(one) or metric_named(one)).kind.needs for one in own}))
        if declared := REFERENCES.get(label):
            facts = replace(facts, role=declared.role, uses_ratings=declared.params().uses_ratings)
        algorithms[label] = facts
    ratings = {cell.rating: RatingFacts() for cell in cells}
    if not (models := [label for label in algorithms if label not in REFERENCES]):
        raise InputError(f"{path}: it has no results but reference rows. Add an algorithm's.")
    rating = PLAIN_RATING if PLAIN_RATING in ratings else next(iter(ratings))
    return Results(
        path.stem,
        cells,
        metrics,
        {"rating": rating, "algorithm": models[0]},
        ratings,
        algorithms,
        foreign_metrics=foreign,
        are_samples="sample" in map(plain, open_sheet(path, DatasetSpec(name="results")).header or []),
    )


def with_design_of(table: Results, run: Results) -> Results:
    """What the run beside a table says of its folds, its baseline and its rows."""
    known = {"rating": set(table.ratings), "algorithm": set(table.algorithms)}
    return replace(
        table,
        baseline=table.baseline | {factor: label for factor, label in run.baseline.items() if label in known[factor]},
        ratings={label: run.ratings.get(label, facts) for label, facts in table.ratings.items()},
        algorithms={label: run.algorithms.get(label, facts) for label, facts in table.algorithms.items()},
        datasets={name: facts for name, facts in run.datasets.items() if name in table.levels("dataset")},
        test_to_train=run.test_to_train,
        average=run.average,
    )


def with_split(table: Results, split: Split) -> Results:
    if split.test_to_train is None:
        raise InputError(
            f"--split: {split.in_words} does not say how much is tested. Give `{{kind: holdout, share: ...}}`."
        )
    n_folds = max(len(folds) for series in table.cells.values() for folds in series.values.values())
    if n_folds != split.n_folds:
        raise InputError(
            f"--split: {split.in_words} makes {split.n_folds:,}, but {table.name} has {n_folds:,} folds. "
            "Give `folds` and `repeats`, as in `{folds: 5, repeats: 2}`."
        )
    return replace(table, test_to_train=dict.fromkeys(table.levels("dataset"), split.test_to_train))
