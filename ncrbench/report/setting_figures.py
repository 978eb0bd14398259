"""Figures of neighbourhood sizes and personal settings."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np

from ncrbench.common.wording import printable
from ncrbench.report.document import slug
from ncrbench.report.drawing import COLOURS, MARKERS, Drawn, add_legend, canvas
from ncrbench.report.metric_tables import row_label
from ncrbench.report.sample_tables import lead_cell, lead_settings
from ncrbench.stats.results import Results


def _size_curves(results: Results, dataset: str) -> dict[str, tuple[Any, Any, str]]:
    curves: dict[str, Any] = {}
    by_size: dict[tuple[str, str], dict[int, float]] = {}
    for algorithm, spec in results.specs("algorithms").items():
        mean = results.mean(lead_cell(results, dataset, algorithm), "rmse")
        if "k" in spec["params"] and "tune" not in spec and mean is not None:
            family = spec["name"], repr(spec["params"] | {"k": 0})
            by_size.setdefault(family, {})[spec["params"]["k"]] = mean
    for number, ((name, _), errors) in enumerate(by_size.items()):
        if len(errors) > 1:
            curves[f"{name}{f' {number + 1}' if len(by_size) > 1 else ''} (test)"] = (
                *zip(*sorted(errors.items()), strict=True),
                "rmse",
            )
    for algorithm in results.levels("algorithm"):
        series = results.cells.get(lead_cell(results, dataset, algorithm))
        found = (
            [details["size_curve"] for details in series.details.values() if "size_curve" in details] if series else []
        )
        if found:
            errors = np.mean([one["errors"] for one in found if one["sizes"] == found[0]["sizes"]], axis=0)
            if not any(np.array_equal(errors, curve[1]) for curve in curves.values()):
                curves[f"{row_label(results, algorithm)}, on {found[0]['on']} ratings"] = (
                    found[0]["sizes"],
                    errors,
                    found[0]["metric"],
                )
    return curves


def size_errors(results: Results, dataset: str) -> Iterator[Drawn]:
    groups: dict[tuple[str, bool], dict[str, Any]] = {}
    for label, (sizes, errors, metric) in _size_curves(results, dataset).items():
        groups.setdefault((metric, max(sizes) < 1), {})[label] = sizes, errors
    for (metric, by_threshold), curves in groups.items():
        figure, (axes,) = canvas(3.4)
        handles = {}
        for (label, (sizes, errors)), colour, marker in zip(
            curves.items(), cycle(COLOURS), cycle(MARKERS), strict=False
        ):
            (handles[label],) = axes.plot(
                sizes, errors, color=colour, marker=marker, markersize=4, markevery=max(len(sizes) // 10, 1)
            )
        setting = "Similarity threshold" if by_threshold else "Neighbourhood size"
        axes.set(xlabel=setting, ylabel=results.metric(metric).title, title=printable(dataset))
        add_legend(figure, handles)
        yield (
            f"{slug(setting)}-{slug(metric)}-{slug(dataset)}",
            f"{results.metric(metric).title} on {dataset} when everyone has the same {setting.lower()}.",
            figure,
        )


def setting_spreads(results: Results) -> Iterator[Drawn]:
    found = {key: values for key, values in lead_settings(results).items() if key[0] not in results.diagnostics}
    if found:
        columns = min(len(found), 3)
        figure, panels = canvas(2 * -(-len(found) // columns), columns, -(-len(found) // columns))
        for axes, ((algorithm, setting), values) in zip(panels, found.items(), strict=False):
            axes.hist(values, bins=20, range=(min(values.min(), 0), max(values.max(), 1)), color=COLOURS[0])
            axes.set(title=printable(algorithm), xlabel=setting, ylabel="Users")
        for axes in panels[len(found) :]:
            axes.remove()
        yield "personal-settings", "The spread of the settings that were chosen for each user.", figure
