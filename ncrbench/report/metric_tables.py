"""One table a metric: long, with the protocols side by side, or wide, as the NCR paper has them."""

from dataclasses import replace
from itertools import product

import numpy as np

from ncrbench.common.wording import listed
from ncrbench.config.methods import LIST_ROWS
from ncrbench.report.document import EMPTY, Entry, Table, change, change_entry, decimals_for, number_text, slug
from ncrbench.stats.results import Cell, Results

PAPER_CAVEAT = (
    "Under the paper protocol each rating method is scored against its own target, most of which is known "
    "before any rating is seen. Those figures reproduce the paper; they are no evidence that a method is better."
)
DIAGNOSTIC_CAVEAT = (
    "A diagnostic sees test ratings on purpose. It is a reference, not a method, and is never ranked or tested."
)


def main_factor(results: Results) -> str:
    """What the tables compare: rating methods if there are several, else algorithms."""
    return "rating" if len(results.levels("rating")) > 1 else "algorithm"


def baseline_of(results: Results, cell: Cell) -> Cell:
    factor = main_factor(results)
    return cell._replace(**{factor: results.baseline[factor]})


def row_label(results: Results, algorithm: str) -> str:
    return f"{algorithm} (diagnostic)" if algorithm in results.diagnostics else algorithm


def algorithms_with(results: Results, metric: str) -> list[str]:
    """Algorithms first, then the reference rows that have this metric."""
    measured = {cell.algorithm for cell, series in results.cells.items() if metric in series.values}
    references = [one for one in results.levels("algorithm") if results.is_reference(one) and one in measured]
    return results.contenders("algorithm") + references


def _is_best(results: Results, cell: Cell, metric: str, mean: float) -> bool:
    factor, direction = main_factor(results), results.metric(metric).direction
    rivals = [results.mean(cell._replace(**{factor: level}), metric) for level in results.contenders(factor)]
    scores = [direction * rival for rival in rivals if rival is not None]
    return not results.is_reference(cell.algorithm) and len(set(scores)) > 1 and direction * mean == max(scores)


def value_entry(results: Results, cell: Cell, metric: str, with_spread: bool = True) -> Entry:
    series = results.cells.get(cell)
    values = list(series.defined(metric).values()) if series else []
    if not values:
        return Entry("failed" if series and series.errors else EMPTY)
    complete = results.mean(cell, metric)
    mean = float(np.mean(values)) if complete is None else complete
    spread = float(np.std(values, ddof=1)) if len(values) > 1 else None
    decimals = 3 if results.metric(metric).in_points else decimals_for(mean)
    text = number_text(mean, decimals=decimals)
    if with_spread and spread is not None:
        text += f" ± {number_text(spread, decimals=decimals)}"
    if complete is None:
        return Entry(f"{text} ({len(values)} of the folds)")
    return Entry(text, mean, spread, _is_best(results, cell, metric, mean))


def cell_change(results: Results, cell: Cell, metric: str) -> float | None:
    baseline = baseline_of(results, cell)
    if cell == baseline or (main_factor(results) == "rating" and cell.algorithm in LIST_ROWS):
        return None
    return change(results.metric(metric), results.mean(cell, metric), results.mean(baseline, metric))


def beats(results: Results, cell: Cell, reference: str, metric: str) -> bool | None:
    """Whether a cell's mean is better than a reference row's beside it; None if either is lacking."""
    own, other = results.mean(cell, metric), results.mean(cell._replace(algorithm=reference), metric)
    return None if own is None or other is None else results.metric(metric).direction * (own - other) > 0


def reference_for(results: Results, metric: str) -> str:
    return "most-popular" if results.metric(metric).ranks_items else "null-model"


def _unbeaten(results: Results, metric: str, protocol: str) -> list[str]:
    reference, places = reference_for(results, metric), []
    for dataset in results.levels("dataset"):
        outcomes = {
            rating: {
                beats(results, Cell(dataset, protocol, rating, one), reference, metric)
                for one in results.contenders("algorithm")
            }
            for rating in results.levels("rating")
        }
        tried = [rating for rating, found in outcomes.items() if found != {None}]
        if ratings := [rating for rating in tried if True not in outcomes[rating]]:
            places.append(dataset if ratings == tried else f"{dataset} with {listed(ratings)}")
    return [f"No model beats {reference} ({protocol}) on {'; '.join(places)}."] if places else []


def _notes(results: Results, name: str, protocols: list[str]) -> list[str]:
    metric = results.metric(name)
    notes = [note for protocol in protocols for note in _unbeaten(results, name, protocol) if metric.direction]
    reasons = {
        (cell.dataset, series.reasons[name]): None for cell, series in results.cells.items() if name in series.reasons
    }
    notes += [f"Some or all folds of {dataset} have no value: {reason}." for dataset, reason in reasons]
    for dataset, about in results.datasets.items() if metric.ranks_items else ():
        relevant = "any test item" if about["relevant"] == "any" else f"a test rating of at least {about['relevant']:g}"
        ranked = results.detail(dataset, "n_ranked") if metric.family == "list" else []
        users = f"; {np.mean(ranked):,.0f} users are ranked a fold" if ranked else ""
        notes.append(f"In {dataset}, {relevant} is relevant{users}.")
    if "paper" in protocols and main_factor(results) == "rating" and not metric.ranks_items:
        notes.append(PAPER_CAVEAT)
    if set(results.diagnostics) & set(algorithms_with(results, name)):
        notes.append(DIAGNOSTIC_CAVEAT)
    return notes


def _caption(results: Results, name: str, protocol: str = "") -> str:
    metric = results.metric(name)
    better = {1: " (higher is better)", -1: " (lower is better)", 0: ""}[metric.direction]
    several = any(len(series.values.get(name, ())) > 1 for series in results.cells.values())
    what = "mean ± standard deviation over folds" if several else "one fold"
    what += ", averaged over users" if results.average == "users" and metric.parts else ""
    return (
        f"{metric.title}{protocol and ', ' + protocol}{better}: {what}, and change against "
        f"{results.baseline[main_factor(results)]}"
    )


def long_table(results: Results, metric: str) -> Table:
    protocols, rows = results.levels("protocol"), []
    varied = [
        name for name in ("dataset", "algorithm", "rating") if name == "algorithm" or len(results.levels(name)) > 1
    ]
    for dataset, algorithm in product(results.levels("dataset"), algorithms_with(results, metric)):
        is_list = algorithm in LIST_ROWS  # the same under every rating method
        for rating in [results.baseline["rating"]] if is_list else results.levels("rating"):
            cells = [Cell(dataset, protocol, rating, algorithm) for protocol in protocols]
            if any(cell in results.cells for cell in cells):
                labels = {
                    "dataset": dataset,
                    "algorithm": row_label(results, algorithm),
                    "rating": "any" if is_list else rating,
                }
                row: list[Entry | str] = [labels[name] for name in varied]
                for cell in cells:
                    row += [
                        value_entry(results, cell, metric),
                        change_entry(results.metric(metric), cell_change(results, cell, metric)),
                    ]
                rows.append(row)
    columns = [name.capitalize() for name in varied] + [
        title for protocol in protocols for title in (protocol, "change")
    ]
    return Table(slug(metric), _caption(results, metric), columns, rows, _notes(results, metric, protocols))


def wide_table(results: Results, metric: str, protocol: str, with_spread: bool = True) -> Table:
    ratings = [one for one in results.levels("rating") if any(cell[1:3] == (protocol, one) for cell in results.cells)]
    several, rows = len(results.levels("dataset")) > 1, []
    for dataset, algorithm in product(results.levels("dataset"), algorithms_with(results, metric)):
        row: list[Entry | str] = [*[dataset] * several, row_label(results, algorithm)]
        for cell in (Cell(dataset, protocol, rating, algorithm) for rating in ratings):
            aside = change_entry(results.metric(metric), cell_change(results, cell, metric)).text
            row.append(replace(value_entry(results, cell, metric, with_spread), aside=aside))
        rows.append(row)
    columns = [*["Dataset"] * several, "Algorithm", *ratings]
    return Table(
        slug(f"{metric}-{protocol}"),
        _caption(results, metric, protocol),
        columns,
        rows,
        _notes(results, metric, [protocol]),
    )


def paper_layout(results: Results, metric: str) -> list[Table]:
    if main_factor(results) == "algorithm":
        return [long_table(results, metric)]
    return [wide_table(results, metric, protocol) for protocol in results.levels("protocol")]
