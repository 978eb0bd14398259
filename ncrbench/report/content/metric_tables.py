"""One table for each metric and protocol, with spreads and changes."""

from dataclasses import replace
from itertools import product
from statistics import fmean, stdev

from ncrbench.common.wording import listed
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import grouped
from ncrbench.report.document import Entry, Prose, Row, Table, named, slug
from ncrbench.report.numbers import EMPTY, change, change_entry, change_text, decimals_for, number_text
from ncrbench.results.results import Results
from ncrbench.trials import Cell

OWN_TARGETS = (
    "The paper protocol scores each rating method on its own values, not on the real ratings. That reproduces the "
    "NCR paper, and does not show that a method predicts better."
)
FAILED = "failed"
CALIBRATED = "after mapping predictions back to ratings by a fitted regression"
DIAGNOSTICS = "A diagnostic sees test ratings on purpose, to show what that would gain. It is not ranked or tested."


def row_label(results: Results, algorithm: str) -> str:
    return f"{algorithm} (diagnostic)" if results.role(algorithm) is Role.DIAGNOSTIC else algorithm


def algorithms_with(results: Results, metric: str) -> list[str]:
    """The algorithms that give a metric, with the ranked ones first."""
    roles = Role.CONTENDER, Role.DIAGNOSTIC, Role.REFERENCE, Role.CHANCE
    return [label for role in roles for label in results.with_role(role, metric)]


def places(results: Results, cell: Cell, metric: str) -> tuple[float | None, float | None]:
    """The best and second-best means on the cell's dataset; None where models cannot be ranked."""
    if not results.metric(metric).direction or (
        results.main_factor == "rating" and not PROTOCOLS[cell.protocol].gives_verdicts
    ):
        return None, None
    means = list(
        dict.fromkeys(results.mean(one, metric) for one in results.ranking(cell.dataset, cell.protocol, metric))
    )
    return (means[0] if len(means) > 1 else None), (means[1] if len(means) > 2 else None)


def column_decimals(results: Results, dataset: str, protocol: str, metric: str) -> int:
    """The same for all models, so that a column lines up."""
    leaders = [results.mean(one, metric) or 0 for one in results.ranking(dataset, protocol, metric)[:2]]
    typical = abs(leaders[0]) if leaders else 1
    decimals = (4 if 0 < typical < 0.1 else 3) if results.metric(metric).in_points else decimals_for(typical)
    if len({round(one, decimals) for one in leaders}) < len(set(leaders)):  # the best should not read like the second
        return decimals + 1
    return decimals


def value_entry(
    results: Results, cell: Cell, metric: str, with_spread: bool = True, decimals: int | None = None
) -> Entry:
    """A model's mean over folds, in bold if it is the best."""
    if not results.has(cell, metric):
        return Entry(EMPTY)
    series = results.cells[cell]
    if not (values := list(series.defined(metric).values())):
        return Entry(FAILED if series.errors else EMPTY)
    complete = results.mean(cell, metric)
    mean = fmean(values) if complete is None else complete
    spread = stdev(values) if with_spread and len(values) > 1 else None
    if decimals is None:
        decimals = column_decimals(results, cell.dataset, cell.protocol, metric)
    text = number_text(mean, decimals=decimals)
    if spread is not None:
        text += f" ± {number_text(spread, decimals=decimals)}"
    if complete is None:
        return Entry(f"{text} ({len(values)} of the folds)")
    is_best = results.role(cell.algorithm) is Role.CONTENDER and mean == places(results, cell, metric)[0]
    return Entry(text, mean, spread, is_best)


def cell_change(results: Results, cell: Cell, metric: str) -> float | None:
    """From the baseline rating method if the study has several, and else from the baseline algorithm."""
    baseline = results.baseline_of(cell, metric)
    is_compared = results.main_factor == "algorithm" or baseline.algorithm == cell.algorithm
    if cell == baseline or not is_compared or results.is_repeat(cell):
        return None
    return change(results.metric(metric), results.mean(cell, metric), results.mean(baseline, metric))


def bold_note(rows: list[Row]) -> list[str]:
    has_bold = any(isinstance(entry, Entry) and entry.bold for row in rows for entry in row)
    return ["Bold: the best model on its dataset."] if has_bold else []


def relevance(results: Results) -> list[str]:
    def rule(least: float | str) -> str:
        return "every test item" if least == "any" else f"a test item rated at least {least:.4g}"

    by_rule = grouped((rule(facts.relevant), results.origin(name)) for name, facts in results.datasets.items())
    return [f"In {listed(datasets)}, {text} is relevant." for text, datasets in by_rule.items()]


def _notes(results: Results, name: str, protocol: str) -> list[str]:
    metric = results.metric(name)
    notes = relevance(results) if metric.kind.ranks_items else []
    if PROTOCOLS[protocol].fits_on_all and results.main_factor == "rating" and not metric.kind.ranks_items:
        notes.append(OWN_TARGETS)
    if results.with_role(Role.DIAGNOSTIC, name):
        notes.append(DIAGNOSTICS)
    return [" ".join(notes)] if notes else []


def _caption(results: Results, name: str, protocol: str) -> str:
    metric = results.metric(name)
    better = {1: " (higher is better)", -1: " (lower is better)", 0: ""}[metric.direction]
    several = any(len(series.values.get(name, ())) > 1 for series in results.cells.values())
    what = "mean ± standard deviation over folds" if several else "the value on the test set"
    if results.average == "users" and metric.parts:
        what += ", averaged over users"
    baseline = named(results.baseline_level(results.main_factor, name))
    return Prose(f"{metric.title}{better} under the {protocol} protocol: {what}, and the change from {baseline}")


def _entries(results: Results, cells: list[Cell], metric: str) -> list[Entry]:
    """With several rating methods, each change is under its value, as in the NCR paper; with one, beside it."""
    declared = results.metric(metric)
    if results.main_factor == "algorithm":
        return [value_entry(results, cells[0], metric), change_entry(declared, cell_change(results, cells[0], metric))]
    return [
        replace(value_entry(results, cell, metric), aside=change_text(declared, cell_change(results, cell, metric)))
        for cell in cells
    ]


def metric_table(results: Results, metric: str, protocol: str) -> Table | None:
    having = [cell for cell in results.cells if cell.protocol == protocol and results.has(cell, metric)]
    ratings = [one for one in results.levels("rating") if any(cell.rating == one for cell in having)]
    several, rows = len(results.levels("dataset")) > 1, list[Row]()
    for dataset, algorithm in product(results.levels("dataset"), algorithms_with(results, metric)):
        cells = [Cell(dataset, protocol, rating, algorithm) for rating in ratings]
        if any(results.has(cell, metric) for cell in cells):
            labels = [dataset, row_label(results, algorithm)]
            rows.append([*(labels if several else labels[1:]), *_entries(results, cells, metric)])
    if not rows:
        return None
    values = ratings if results.main_factor == "rating" else [protocol, "change"]
    reasons = {
        (cell.dataset, results.cells[cell].reasons[metric]): None
        for cell in having
        if metric in results.cells[cell].reasons
    }
    is_alone = results.main_factor == "algorithm" and len(results.levels("protocol")) == 1
    return Table(
        slug(metric if is_alone else f"{metric}-{protocol}"),
        _caption(results, metric, protocol),
        [*(["Dataset"] if several else []), "Algorithm", *values],
        rows,
        bold_note(rows) + _notes(results, metric, protocol),
        [f"Some or all folds of {dataset} have no value: {reason}." for dataset, reason in reasons],
    )
