"""Tables about the study: its datasets, failures and tuning, and who gains."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from ncrbench.common.wording import counted, listed
from ncrbench.report.document import EMPTY, Block, Entry, Table, figure, number_text, percent_change
from ncrbench.report.metric_tables import baseline_of
from ncrbench.stats.results import Cell, Results
from ncrbench.trials import ACTIVITY_BOUNDS


def _percent(share: float) -> Entry:
    return Entry(f"{100 * share:.2f}%", 100 * share)


def datasets_table(results: Results) -> list[Block]:
    rows: list[list[Entry | str]] = []
    notes = []
    for name, about in results.datasets.items():
        profile, tested = about["profile"], sum(results.detail(name, "n_test"))
        cold = _percent(sum(results.detail(name, "n_cold")) / tested) if tested else Entry(EMPTY)
        counts = [figure(profile[key]) for key in ("users", "items", "ratings")]
        scale = Entry("{:g} to {:g}".format(*about["scale"]))
        rows.append(
            [name, *counts, _percent(profile["density"]), scale, figure(profile["mean"]), figure(about["folds"]), cold]
        )
        facts = list(about["notes"])
        if "full" in about:
            facts.insert(0, f"a seeded sample of the {about['full']['users']:,} users of {about['sample_of']}")
        notes += [f"{name}: {'; '.join(facts)}."] if facts else []
    notes.insert(
        0, "Cold: the share of test ratings whose user or item has no training rating. They count in every metric."
    )
    columns = ["Dataset", "Users", "Items", "Ratings", "Density", "Scale", "Mean", "Folds", "Cold"]
    return [Table("datasets", "The data, and the folds made of it", columns, rows, notes)] if rows else []


def failure_lines(results: Results) -> list[str]:
    grouped: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell, series in results.cells.items():
        for error in series.errors.values():
            grouped[cell.algorithm, error].append(cell)
    return [
        f"{counted(len(cells), 'trial')} of {algorithm} failed on "
        f"{listed(dict.fromkeys(cell.dataset for cell in cells))} "
        f"with {listed(dict.fromkeys(cell.rating for cell in cells))}: {error.rstrip('.')}."
        for (algorithm, error), cells in grouped.items()
    ]


def edge_lines(results: Results) -> list[str]:
    edges: dict[tuple[str, str, str], int] = defaultdict(int)
    fits: dict[str, int] = defaultdict(int)
    for cell, series in results.cells.items():
        for details in series.details.values():
            fits[cell.algorithm] += 1
            for key in details.get("at_edge", ()):
                edges[cell.algorithm, key, str(details["chosen"][key])] += 1
    found = defaultdict(list)
    for (algorithm, key, value), count in edges.items():
        found[algorithm].append(f"{key} = {value} in {count} of {counted(fits[algorithm], 'trial')}")
    return [
        f"{algorithm} was tuned to the edge of its grid ({', '.join(where)}); a wider grid may do better."
        for algorithm, where in found.items()
    ]


def tuning_table(results: Results) -> list[Block]:
    rows: list[list[Entry | str]] = []
    for cell, series in results.cells.items():
        for fold, details in series.details.items():
            if "chosen" in details:
                chosen = ", ".join(
                    f"{key} = {value}{' (edge)' * (key in details['at_edge'])}"
                    for key, value in details["chosen"].items()
                )
                search = details["validation"]
                score = Entry(f"{search['metric']} {number_text(search['value'])}", search["value"])
                rows.append([*cell, figure(fold), chosen, score, figure(search["failed"])])
    columns = ["Dataset", "Protocol", "Rating", "Algorithm", "Fold", "Chosen", "On validation", "Failed candidates"]
    caption = "What each fold chose, on a validation part of its own training data"
    return [Table("tuning", caption, columns, rows, edge_lines(results))] if rows else []


def _group_errors(results: Results, cell: Cell, side: str) -> tuple[list[int], list[float | None]] | None:
    series = results.cells.get(cell)
    found = (
        [details["by_activity"][side] for details in series.details.values() if "by_activity" in details]
        if series
        else []
    )
    if not series or not found or series.errors:
        return None
    counts, squared = np.sum(found, axis=0)
    return counts.astype(int).tolist(), [
        float(np.sqrt(total / n)) if n else None for n, total in zip(counts, squared, strict=True)
    ]


def who_gains_tables(results: Results) -> list[Block]:
    groups = [
        "0 (cold)",
        *(f"{low}–{high - 1}" for low, high in pairwise(ACTIVITY_BOUNDS[1:])),
        f"{ACTIVITY_BOUNDS[-1]}+",
    ]
    tables: list[Block] = []
    order = results.levels("dataset").index, results.levels("algorithm").index
    cells = sorted(results.cells, key=lambda cell: (order[0](cell.dataset), order[1](cell.algorithm)))
    for side, title in (("user", "user activity"), ("item", "item popularity")):
        rows: list[list[Entry | str]] = []
        for cell in cells:
            if cell.algorithm in results.diagnostics or not (found := _group_errors(results, cell, side)):
                continue
            if not rows or rows[-1][0] != cell.dataset:
                rows.append([cell.dataset, "test ratings", "", *map(figure, found[0])])
            baseline = baseline_of(results, cell)
            against = baseline != cell and _group_errors(results, baseline, side)
            changes = map(percent_change, found[1], against[1] if against else [None] * len(groups))
            entries = [
                Entry(figure(error).text, error, aside="" if amount is None else f"{amount:+z.1f}%")
                for error, amount in zip(found[1], changes, strict=True)
            ]
            rows.append([cell.dataset, cell.algorithm, cell.rating, *entries])
        if rows:
            caption = f"Held-out RMSE by {title} (the {side}'s number of training ratings), pooled over folds"
            tables.append(
                Table(
                    f"errors-by-{side}",
                    caption,
                    ["Dataset", "Algorithm", "Rating", *groups],
                    rows,
                    folded=len(rows) > 30,
                )
            )
    return tables
