"""Open a run's folder as results, and join several."""

from dataclasses import replace
from typing import Any

import numpy as np

from ncrbench.common.errors import InputError
from ncrbench.config.methods import REFERENCE_ROWS
from ncrbench.stats.results import Cell, Results, Series
from ncrbench.store import RunFolder


def open_run(folder: RunFolder, record: dict[str, Any] | None = None) -> Results:
    record = record or folder.read_record()
    config, errors = record["config"], {failure["key"]: failure["error"] for failure in record["failures"]}
    cells: dict[Cell, Series] = {}
    for trial in record["trials"]:
        cell, fold = Cell(*(trial[name] for name in Cell._fields)), trial["fold"]
        series = cells.setdefault(cell, Series())
        if trial["key"] in errors:
            series.errors[fold] = errors[trial["key"]]
            continue
        if (outcome := folder.load(trial["key"])) is None:
            raise folder.damaged(f"the stored trial {trial['key']} ({', '.join(cell)}, fold {fold})")
        for metric, value in outcome.values.items():
            series.values.setdefault(metric, {})[fold] = value
        series.reasons |= outcome.reasons
        series.details[fold] = outcome.details
        users = outcome.tallies.pop("user").astype(np.intp)
        for name, tally in outcome.tallies.items():
            if name not in series.pooled:
                series.pooled[name] = np.zeros(record["datasets"][cell.dataset]["profile"]["users"])
            series.pooled[name][users] += tally
    return Results(
        config["name"],
        cells,
        record["baseline"],
        record["datasets"],
        [record],
        record["diagnostics"],
        seed=config["seed"],
        average=config["average"],
    )


def _check_pairing(a: Results, b: Results) -> None:
    one, other = a.records[0]["config"], b.records[0]["config"]
    shared = [name for name in a.datasets if name in b.datasets]
    differing = [f"`{key}`" for key in ("seed", "split", "top_n") if shared and one[key] != other[key]]
    differing += ["`average`"] * (a.average != b.average)
    digests = ["digest", "times_digest"] if one["split"]["kind"] == "temporal" else ["digest"]
    differing += [
        f"the data of {name}"
        for name in shared
        if any(a.datasets[name][key] != b.datasets[name][key] for key in digests)
    ]
    if differing:
        raise InputError(
            f"{a.name} and {b.name} differ in {', '.join(differing)}, so their folds cannot be paired. "
            "Report them one by one, or run both on the same data with the same settings."
        )


def _new_labels(earlier: Results, run: Results, suffix: str) -> tuple[dict[str, str], dict[str, str]]:
    """A label that means something else in the earlier runs gets the run's name."""
    ratings, algorithms = (
        {label for label, spec in run.specs(key).items() if earlier.specs(key).get(label, spec) != spec}
        for key in ("ratings", "algorithms")
    )
    for cell, series in run.cells.items():
        before = earlier.cells.get(cell, Series()).values
        if cell.rating not in ratings and any(
            before.get(name, values) != values for name, values in series.values.items()
        ):
            algorithms.add(cell.algorithm)
    algorithms -= set(REFERENCE_ROWS)
    return {one: f"{one} ({suffix})" for one in ratings}, {one: f"{one} ({suffix})" for one in algorithms}


def join(runs: list[Results]) -> Results:
    joined = runs[0]
    for position, run in enumerate(runs[1:], 1):
        for earlier in runs[:position]:
            _check_pairing(earlier, run)
        is_unique = [one.name for one in runs].count(run.name) == 1
        ratings, algorithms = _new_labels(joined, run, run.name if is_unique else f"run {position + 1}")
        cells = dict(joined.cells)
        for cell, series in run.cells.items():
            cell = cell._replace(
                rating=ratings.get(cell.rating, cell.rating), algorithm=algorithms.get(cell.algorithm, cell.algorithm)
            )
            before = cells.get(cell, series)
            cells[cell] = replace(before, values=series.values | before.values, pooled=series.pooled | before.pooled)
        config = run.records[0]["config"]
        renamed = {
            key: [spec | {"label": labels.get(spec["label"], spec["label"])} for spec in config[key]]
            for key, labels in (("ratings", ratings), ("algorithms", algorithms))
        }
        datasets = dict(joined.datasets)
        for name, about in run.datasets.items():
            boxes = {ratings.get(label, label): box for label, box in about["quantiles"].items()}
            datasets[name] = about | {"quantiles": datasets.get(name, {}).get("quantiles", {}) | boxes}
        joined = replace(
            joined,
            name=f"{joined.name}+{run.name}",
            cells=cells,
            datasets=datasets,
            records=[*joined.records, run.records[0] | {"config": config | renamed}],
            diagnostics=joined.diagnostics + [algorithms.get(label, label) for label in run.diagnostics],
        )
    return joined
