"""How a metric depends on a parameter: on validation data for one that was tuned, and on test data for a sweep."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.common.wording import printable
from ncrbench.models.algorithm import Role
from ncrbench.report.content.evidence import Evidence
from ncrbench.report.content.sweeps import sweeps
from ncrbench.report.content.tuning_tables import choices_of, searches
from ncrbench.report.document import slug
from ncrbench.report.figures.drawing import (
    COLOURS,
    NARROW,
    WIDE,
    Drawn,
    add_legend,
    canvas,
    scale_parameter_axis,
    styles_of,
    wrapped,
)
from ncrbench.results.results import Results
from ncrbench.trials import Cell, Search

_MOST_DATASETS, _MOST_PARAMETERS, _MOST_FIGURES = 4, 6, 12
_MOST_MARKED = 20  # values on a curve; more would run together


def _parameter_axis(axes: Any, tried: list[Any]) -> Floats:
    """Set the x axis up for these values of a parameter, and give their places on it."""
    if all(type(one) in (int, float) for one in tried):
        scale_parameter_axis(axes, tried)
        return np.array(tried, float)
    names = list(dict.fromkeys(map(str, tried)))
    axes.set_xticks(range(len(names)), list(map(printable, names)), rotation=20 if len(names) > 2 else 0)
    axes.set_xlim(-0.5, len(names) - 0.5)
    return np.array([names.index(str(one)) for one in tried], float)


def _draw_panel(axes: Any, tried: list[Any], values: Floats, direction: int) -> None:
    xs, best = _parameter_axis(axes, tried), np.argmax(direction * values)
    axes.plot(xs, values, "o", color=COLOURS[0], markersize=3)
    axes.plot(xs[best], values[best], "*", color=COLOURS[3], markersize=9)


def _figure(results: Results, cells: dict[Cell, list[Search]]) -> Drawn:
    first = next(iter(cells))
    choices, metric = choices_of(results, first), results.metric(cells[first][0].metric)
    keys = list(dict.fromkeys(key for choice in choices for key in choice))[:_MOST_PARAMETERS]
    figure, panels = canvas(
        0.85 + 0.95 * len(cells), len(keys), len(cells), NARROW if len(keys) == 1 else WIDE, sharey="row", sharex="col"
    )
    for row, (cell, found) in zip(panels.reshape(len(cells), -1), cells.items(), strict=True):
        means = np.array([search.values for search in found], dtype=float).mean(axis=0)
        for axes, key in zip(row, keys, strict=True):
            if shown := [at for at, choice in enumerate(choices) if key in choice and np.isfinite(means[at])]:
                _draw_panel(axes, [choices[at][key] for at in shown], means[shown], metric.direction)
        row[0].set_ylabel(wrapped(cell.dataset, 18))
    for axes, key in zip(panels[-len(keys) :], keys, strict=True):
        axes.set_xlabel(printable(key))
    name = results.model_name(first)
    figure.suptitle(wrapped(f"{name}: validation {metric.title}", 48), fontsize="medium")
    figure.align_ylabels()
    caption = f"Validation {metric.title} of each candidate for {name}, as a mean over folds. The star is the best."
    return Drawn(f"tuning-{slug(name)}", caption, figure)


def sensitivities(results: Results) -> Iterator[Drawn]:
    """One figure for each tuned algorithm, under the baseline rating method and under each that is tuned itself."""
    models: dict[tuple[str, str], dict[Cell, list[Search]]] = defaultdict(dict)
    for cell, by_fold in searches(results):
        is_shown = cell.rating == results.baseline["rating"] or results.ratings[cell.rating].choices
        if is_shown and results.role(cell.algorithm) is Role.CONTENDER and all(one.values for one in by_fold.values()):
            cells = models[cell.algorithm, cell.rating]
            if len(cells) < _MOST_DATASETS and all(other.dataset != cell.dataset for other in cells):
                cells[cell] = list(by_fold.values())
    return (_figure(results, cells) for cells in list(models.values())[:_MOST_FIGURES])


def sweep_curves(evidence: Evidence, metric: str) -> Iterator[Drawn]:
    """One figure for each entry that has `vary`, with a panel for each dataset."""
    for (label, key), curves in list(sweeps(evidence, metric).items())[:_MOST_FIGURES]:
        datasets, title, handles = list(curves)[:_MOST_DATASETS], evidence.title(metric), {}
        styles = styles_of(other for by_other in curves.values() for other in by_other)
        figure, panels = canvas(0.6 + 1.5 * len(datasets), rows=len(datasets), width=NARROW)
        for axes, dataset in zip(panels, datasets, strict=True):
            for other, points in curves[dataset].items():
                xs, (colour, marker) = _parameter_axis(axes, [point.value for point in points]), styles[other]
                means, lows, highs = np.array([point[1:] for point in points])[np.argsort(xs)].T
                errors, every = (means - lows, highs - means), math.ceil(len(xs) / _MOST_MARKED)
                marks = {"marker": marker, "ms": 3, "capsize": 2, "markevery": every, "errorevery": every}
                handles[other] = axes.errorbar(np.sort(xs), means, errors, c=colour, lw=1, **marks)
            axes.set(title=wrapped(f"{label} on {dataset}", 44), ylabel=printable(title))
        panels[-1].set_xlabel(printable(key))
        if len(handles) > 1:
            add_legend(figure, handles)
        caption = f"{title} of {label} on the test data at each value of {key}, with 95% intervals. "
        caption += "All values share their test data, so their differences are known more closely than these suggest."
        yield Drawn(f"sweep-{slug(label)}-{slug(metric)}", caption, figure)
