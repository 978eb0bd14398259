"""How the validation value depends on each tuned parameter."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ncrbench.common.wording import printable
from ncrbench.models.algorithm import Role
from ncrbench.report.content.tuning_tables import choices_of, searches
from ncrbench.report.document import slug
from ncrbench.report.figures.drawing import COLOURS, NARROW, WIDE, Drawn, canvas, scale_parameter_axis, wrapped
from ncrbench.results.results import Results
from ncrbench.trials import Cell, Search

_MOST_DATASETS, _MOST_PARAMETERS, _MOST_FIGURES = 4, 6, 12


def _draw_panel(axes: Any, tried: list[Any], values: np.ndarray, direction: int) -> None:
    are_numbers = all(type(one) in (int, float) for one in tried)
    names = list(dict.fromkeys(map(str, tried)))
    xs = np.array(tried if are_numbers else [names.index(str(one)) for one in tried], dtype=float)
    axes.plot(xs, values, "o", color=COLOURS[0], markersize=3)
    best = np.argmax(direction * values)
    axes.plot(xs[best], values[best], "*", color=COLOURS[3], markersize=9)
    if not are_numbers:
        axes.set_xticks(range(len(names)), list(map(printable, names)), rotation=20 if len(names) > 2 else 0)
        axes.set_xlim(-0.5, len(names) - 0.5)
    else:
        scale_parameter_axis(axes, xs.tolist())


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
