"""The PS-CF paper's four tables: samples, errors by sample, the settings chosen, and coverage."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.config.parameters import SETTINGS
from ncrbench.report.document import Block, Entry, Table, change, change_entry, figure
from ncrbench.report.metric_tables import DIAGNOSTIC_CAVEAT, algorithms_with, row_label, value_entry
from ncrbench.stats.results import Cell, Results
from ncrbench.tallies import ratio_by_user

_STATISTICS = {
    "items": "Items",
    "ratings": "Ratings",
    "users": "Users",
    "ratings_per_user": "Ratings a user",
    "mean": "Mean rating",
    "mean_of_user_means": "Mean of user means",
    "mean_of_item_means": "Mean of item means",
    "std": "Standard deviation",
}


def are_samples(results: Results) -> bool:
    """Whether the datasets share one scale, so that a mean over them makes sense."""
    origins = {about.get("sample_of", name) for name, about in results.datasets.items()}
    return len(results.levels("dataset")) > 1 and len(origins) <= 1


def lead_cell(results: Results, dataset: str, algorithm: str) -> Cell:
    protocol = "held-out" if "held-out" in results.levels("protocol") else "paper"
    return Cell(dataset, protocol, results.baseline["rating"], algorithm)


def mean_over(results: Results, cells: list[Cell], metric: str) -> float | None:
    means = [results.mean(cell, metric) for cell in cells]
    return None if not means or None in means else float(np.mean(np.array(means)))


def chosen_settings(results: Results) -> Iterator[tuple[Cell, str, Floats]]:
    """Each user's setting, averaged over their test ratings; NaN for a user who had none."""
    for cell, series in results.cells.items():
        for setting in SETTINGS:
            if f"setting:{setting}" in series.pooled:
                yield cell, setting, ratio_by_user(series.pooled[f"setting:{setting}"], series.pooled["settings"])


def lead_settings(results: Results) -> dict[tuple[str, str], Floats]:
    """By algorithm and setting, the values of all the datasets' users."""
    found: dict[tuple[str, str], list[Floats]] = {}
    for cell, setting, values in chosen_settings(results):
        if cell == lead_cell(results, cell.dataset, cell.algorithm) and np.isfinite(values).any():
            found.setdefault((cell.algorithm, setting), []).append(values[np.isfinite(values)])
    return {key: np.concatenate(parts) for key, parts in found.items()}


def _samples_table(results: Results) -> list[Block]:
    profiles: dict[str, Any] = {}
    for name, about in results.datasets.items():
        if "full" in about:
            profiles.setdefault(f"all of {about['sample_of']}", about["full"])
            profiles[name] = about["profile"]
    rows: list[list[Entry | str]] = [
        [name, *(figure(profile[key]) for key in _STATISTICS)] for name, profile in profiles.items()
    ]
    return [Table("samples", "Samples against the full data", ["Data", *_STATISTICS.values()], rows)] if rows else []


def _by_sample(results: Results, name: str) -> Table:
    metric, baseline = results.metric(name), results.baseline["algorithm"]
    algorithms, datasets = algorithms_with(results, name), results.levels("dataset")
    rows: list[list[Entry | str]] = []
    for label, covered in [(one, [one]) for one in datasets] + [("Mean", datasets)] * are_samples(results):
        means = {
            one: mean_over(results, [lead_cell(results, dataset, one) for dataset in covered], name)
            for one in algorithms
        }
        row: list[Entry | str] = [label]
        for one in algorithms:
            entry = (
                figure(means[one])
                if len(covered) > 1
                else value_entry(results, lead_cell(results, label, one), name, with_spread=False)
            )
            amount = None if one == baseline else change(metric, means[one], means[baseline])
            row.append(
                replace(
                    entry,
                    bold=entry.bold and len(results.levels("rating")) == 1,
                    aside=change_entry(metric, amount).text,
                )
            )
        rows.append(row)
    notes = [DIAGNOSTIC_CAVEAT] if results.diagnostics else []
    columns = ["Sample", *(row_label(results, one) for one in algorithms)]
    return Table(
        f"{name}-by-sample", f"{metric.title} by sample, and the change against {baseline}", columns, rows, notes
    )


def _settings_table(results: Results) -> list[Block]:
    rows: list[list[Entry | str]] = [
        [
            row_label(results, algorithm),
            setting,
            *(figure(float(one)) for one in (values.mean(), values.std(), *np.percentile(values, [0, 50, 100]))),
        ]
        for (algorithm, setting), values in lead_settings(results).items()
    ]
    columns = ["Algorithm", "Setting", "Mean", "Standard deviation", "Least", "Median", "Most"]
    notes = [
        (
            "A user's setting is its mean over their test ratings; for blend, the weighted "
            "mean. settings.csv has every user's."
        )
    ]
    return [Table("settings", "The settings chosen, over users", columns, rows, notes)] if rows else []


def sample_tables(results: Results) -> list[Block]:
    settings = _settings_table(results)
    by_sample = settings or (are_samples(results) and len(results.contenders("algorithm")) > 1)
    errors: list[Block] = [
        _by_sample(results, name) for name in ("mae", "rmse") if name in results.metrics and by_sample
    ]
    coverage: list[Block] = [_by_sample(results, "coverage")] if by_sample and "coverage" in results.metrics else []
    return _samples_table(results) + errors + settings + coverage
