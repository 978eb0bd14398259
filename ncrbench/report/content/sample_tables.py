"""The PS-CF paper's four tables: samples, errors by sample, the settings chosen, and coverage."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.data.ratings import Profile
from ncrbench.metrics.metric import COVERAGE, ERROR
from ncrbench.metrics.tallies import ratio_by_user
from ncrbench.models.algorithm import Role
from ncrbench.models.ps_cf.spec import SETTINGS
from ncrbench.report.content.evidence import Evidence
from ncrbench.report.content.metric_tables import DIAGNOSTICS, algorithms_with, bold_note, row_label, value_entry
from ncrbench.report.document import Block, Entry, Prose, Row, Table, named, slug
from ncrbench.report.numbers import EMPTY, change, change_text, number_entry
from ncrbench.results.results import Results
from ncrbench.trials import Cell

_STATISTICS = {
    "items": "Items",
    "ratings": "Ratings",
    "users": "Users",
    "ratings_per_user": "Ratings per user",
    "mean": "Mean rating",
    "mean_of_user_means": "Mean of user means",
    "mean_of_item_means": "Mean of item means",
    "std": "Standard deviation",
}


def lead_cell(evidence: Evidence, dataset: str, algorithm: str) -> Cell:
    """An algorithm with the baseline rating method, under the protocol of the main table."""
    results = evidence.results
    return Cell(dataset, evidence.lead_protocol(results.metrics[0]), results.baseline["rating"], algorithm)


def _mean_over(results: Results, cells: list[Cell], metric: str) -> float | None:
    means = [results.mean(cell, metric) for cell in cells]
    return None if not means or None in means else float(np.mean(np.array(means)))


def chosen_settings(results: Results) -> Iterator[tuple[Cell, str, Floats]]:
    """Each user's setting, averaged over their test ratings; NaN for a user who had none."""
    for cell, series in results.cells.items():
        for setting in SETTINGS if results.algorithms[cell.algorithm].has_settings else ():
            if f"setting:{setting}" in series.pooled:
                yield cell, setting, ratio_by_user(series.pooled[f"setting:{setting}"], series.pooled["settings"])


def _lead_settings(evidence: Evidence) -> Iterator[tuple[Cell, str, Floats]]:
    for cell, setting, values in chosen_settings(evidence.results):
        if cell == lead_cell(evidence, cell.dataset, cell.algorithm) and np.isfinite(values).any():
            yield cell, setting, values[np.isfinite(values)]


def lead_settings(evidence: Evidence) -> dict[tuple[str, str], Floats]:
    """By algorithm and setting, the values of all the datasets' users."""
    found = defaultdict(list)
    for cell, setting, values in _lead_settings(evidence):
        found[cell.algorithm, setting].append(values)
    return {key: np.concatenate(parts) for key, parts in found.items()}


def _samples_table(results: Results) -> list[Block]:
    profiles: dict[str, Profile] = {}
    for name, facts in results.datasets.items():
        if facts.sample_of:
            profiles.setdefault(f"all of {facts.sample_of.name}", facts.sample_of.profile)
            profiles[name] = facts.profile
    rows: list[Row] = [
        [name, *(number_entry(getattr(one, key)) for key in _STATISTICS)] for name, one in profiles.items()
    ]
    caption = "The samples, beside the data that they were drawn from"
    return [Table("samples", caption, ["Data", *_STATISTICS.values()], rows)] if rows else []


def _by_sample(evidence: Evidence, name: str) -> Table:
    results, protocol, rows = evidence.results, evidence.lead_protocol(name), list[Row]()
    metric, baseline = results.metric(name), results.baseline_level("algorithm", name)
    algorithms, datasets = algorithms_with(results, name), results.levels("dataset")
    groups = [(one, [one]) for one in datasets] + ([("Mean", datasets)] if evidence.dataset_noun == "sample" else [])
    for label, covered in groups:
        cells = {
            one: [Cell(dataset, protocol, results.baseline["rating"], one) for dataset in covered] for one in algorithms
        }
        means = {one: _mean_over(results, cells[one], name) for one in algorithms}
        row: Row = [label]
        for one in algorithms:
            entry = (
                number_entry(means[one])
                if len(covered) > 1
                else value_entry(results, cells[one][0], name, with_spread=False)
            )
            amount = None if one == baseline else change(metric, means[one], means.get(baseline))
            row.append(replace(entry, aside=change_text(metric, amount)))
        rows.append(row)
    notes = bold_note(rows) + ([DIAGNOSTICS] if results.with_role(Role.DIAGNOSTIC, name) else [])
    columns = [evidence.dataset_noun.capitalize(), *(row_label(results, one) for one in algorithms)]
    caption = Prose(f"{evidence.title(name)} by {evidence.dataset_noun}, and the change from {named(baseline)}")
    return Table(slug(f"{name}-by-sample"), caption, columns, rows, notes)


def _settings_table(evidence: Evidence) -> list[Block]:
    rows: list[Row] = [
        [
            row_label(evidence.results, algorithm),
            setting,
            *(number_entry(float(one)) for one in (values.mean(), values.std(), *np.percentile(values, [0, 50, 100]))),
        ]
        for (algorithm, setting), values in lead_settings(evidence).items()
    ]
    columns = ["Algorithm", "Setting", "Mean", "Standard deviation", "Minimum", "Median", "Maximum"]
    note = (
        "Size is the number of neighbours, and significance the number of items that a neighbour must share with "
        "the user. Each user counts once, with the mean of the settings used for their test ratings."
    )
    caption, remark = "The settings that were chosen for the users", "settings.csv has every user's settings."
    return [Table("settings", caption, columns, rows, [note], [remark])] if rows else []


def _settings_by_sample(evidence: Evidence) -> list[Block]:
    results, means = evidence.results, defaultdict[tuple[str, str], dict[str, float]](dict)
    for cell, setting, values in _lead_settings(evidence):
        means[row_label(results, cell.algorithm), setting][cell.dataset] = float(values.mean())
    datasets, noun = results.levels("dataset"), evidence.dataset_noun
    if not means or len(datasets) == 1:
        return []
    by_row = {name: [one.get(name) for one in means.values()] for name in datasets}
    by_row["Mean"] = [fmean(one.values()) for one in means.values()]
    rows: list[Row] = [
        [name, *(Entry(EMPTY if one is None else f"{one:.{1 if abs(one) >= 1 else 2}f}", one) for one in values)]
        for name, values in by_row.items()
    ]
    columns, groups = [noun.capitalize(), *(setting for _, setting in means)], ["", *(label for label, _ in means)]
    caption = f"The settings that were chosen in each {noun}, as means over its users"
    return [Table("settings-by-sample", caption, columns, rows, groups=groups, rules_before=frozenset({len(datasets)}))]


def sample_tables(evidence: Evidence) -> list[Block]:
    results, settings = evidence.results, _settings_table(evidence)
    compares_samples = evidence.dataset_noun == "sample" and len(results.contenders("algorithm")) > 1
    names = [name for name in results.metrics if results.metric(name).kind in (ERROR, COVERAGE)]
    by_sample: list[Block] = [_by_sample(evidence, name) for name in names if settings or compares_samples]
    return _samples_table(results) + by_sample + settings + _settings_by_sample(evidence)
