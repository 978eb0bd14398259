"""The figure that answers the question: each method's change against the baseline, with its interval."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ncrbench.common.wording import printable
from ncrbench.metrics.groups import GROUPED
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import MARKS, Evidence
from ncrbench.report.document import slug
from ncrbench.report.figures.drawing import (
    NARROW,
    Drawn,
    add_legend,
    canvas,
    row_height,
    styles_of,
    wrapped,
)
from ncrbench.report.numbers import change
from ncrbench.results.results import Factor
from ncrbench.store.comparisons import Comparison

_MOST_PANELS = 6
_KEY = "with 95% intervals. A filled mark is significant after Holm's correction."


def _interval(evidence: Evidence, test: Comparison) -> list[float] | None:
    """Its low end, the estimate and its high end, as changes."""
    result, baseline = test.result, evidence.means_of(test)[1]
    if baseline is None or result.estimate is None:
        return None
    ends = (result.estimate if end is None else end for end in (result.ci_low, result.estimate, result.ci_high))
    amounts = [change(evidence.results.metric(test.metric), baseline + end, baseline) for end in ends]
    return None if None in amounts else amounts  # type: ignore[return-value]


class _Mark(NamedTuple):
    """Where a comparison is drawn."""

    test: Comparison
    panel: str
    row: str
    style: str


def _draw_panel(axes: Any, evidence: Evidence, marks: list[_Mark], styles: dict[str, Any]) -> None:
    rows = list(dict.fromkeys(mark.row for mark in marks))
    for position, (name, (colour, marker)) in enumerate(styles.items()):
        shift = 0.7 * ((position + 0.5) / len(styles) - 0.5)
        if own := [mark for mark in marks if mark.style == name]:
            places = [rows.index(mark.row) + shift for mark in own]
            low, middle, high = np.transpose([_interval(evidence, mark.test) or [] for mark in own])
            axes.hlines(places, low, high, colour, linewidth=1)
            faces = [colour if mark.test.verdict in MARKS else "white" for mark in own]
            axes.scatter(middle, places, 12, faces, marker=marker, edgecolors=colour, linewidths=0.8, zorder=3)
    axes.axvline(0, color="black", linewidth=0.8)
    for row in range(0, len(rows), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", linewidth=0, zorder=0)
    axes.set_yticks(range(len(rows)), list(map(wrapped, rows)))
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set_ylim(len(rows) - 0.5, -0.5)


def _figure(evidence: Evidence, marks: list[_Mark], name: str, baseline: str) -> Figure:
    metric, styles = evidence.results.metric(name), styles_of(mark.style for mark in marks)
    titles = list(dict.fromkeys(mark.panel for mark in marks))[:_MOST_PANELS]
    panels = [[mark for mark in marks if mark.panel == title] for title in titles]
    row = max(0.06 * len(styles) + 0.04, row_height([mark.row for mark in marks]))
    heights = [0.3 + row * len({mark.row for mark in panel}) for panel in panels]
    figure, all_axes = canvas(sum(heights) + 0.55, rows=len(panels), width=NARROW, height_ratios=heights)
    for axes, title, panel in zip(all_axes, titles, panels, strict=True):
        _draw_panel(axes, evidence, panel, styles)
        axes.set_title(wrapped(title, 36))
    unit, side = "points" if metric.in_points else "%", "higher" if metric.direction > 0 else "lower"
    change_in = printable(f"Change in {evidence.title(name)} ({unit})")
    all_axes[-1].set_xlabel(f"{change_in}\n" + wrapped(f"against {baseline}; {side} is better", 44), loc="right")
    if list(styles) != titles:
        lines = (
            Line2D([], [], color=colour, marker=marker, markersize=4, linewidth=0) for colour, marker in styles.values()
        )
        add_legend(figure, dict(zip(styles, lines, strict=True)))
    return figure


def baseline_differences(evidence: Evidence, name: str, factor: Factor) -> Iterator[Drawn]:
    """Rating methods for each algorithm, or algorithms with the baseline rating method."""
    results, protocol = evidence.results, evidence.lead_protocol(name)
    tests = (test for some in evidence.subjects(protocol, name, factor).values() for test in some)
    cells = [(test, test.cells[0]) for test in tests if test.cells and _interval(evidence, test)]
    if not cells or not PROTOCOLS[protocol].gives_verdicts:
        return
    if factor == "rating" and len({cell.algorithm for _, cell in cells}) > 1:
        marks = [_Mark(test, cell.dataset, test.a, cell.algorithm) for test, cell in cells]
    else:
        title = cells[0][1].dataset if len({cell.dataset for _, cell in cells}) == 1 else ""
        marks = [_Mark(test, title, test.a, cell.dataset) for test, cell in cells]
    baseline, leads = results.baseline_level(factor, name), factor == results.main_factor
    caption = f"Change in {evidence.title(name)} against {baseline}{evidence.held_fixed(factor)}, {_KEY}"
    figure = _figure(evidence, marks, name, baseline)
    yield Drawn(f"differences-{slug(name)}{'' if leads else '-algorithms'}", caption, figure, leads)


def group_differences(evidence: Evidence, name: str, dataset: str) -> Iterator[Drawn]:
    """The same within each group. Rating methods are shown with the baseline algorithm."""
    results, marks = evidence.results, []
    factor, algorithm = results.main_factor, results.baseline_level("algorithm", name)
    for by in GROUPED:
        for test in evidence.family(evidence.lead_protocol(name), name, by):
            assert test.cells is not None
            cell = test.cells[0]
            is_shown = cell.algorithm == algorithm if factor == "rating" else not results.is_swept(cell)
            if cell.dataset == dataset and is_shown and test.p_holm is not None and _interval(evidence, test):
                marks.append(_Mark(test, f"Groups of {by}", test.group, getattr(cell, factor)))
    if marks:
        order = [group for by in GROUPED for group in results.datasets[dataset].groups[by]]
        marks.sort(key=lambda mark: order.index(mark.row))
        baseline = results.baseline_level(factor, name) + (f" with {algorithm}" if factor == "rating" else "")
        caption = f"Change in {evidence.title(name)} against {baseline} in each group of {dataset}, {_KEY}"
        yield Drawn(f"groups-{slug(name)}-{slug(dataset)}", caption, _figure(evidence, marks, name, baseline))
