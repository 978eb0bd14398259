"""The figure that answers the question: each method's change against the baseline, with its interval."""

from collections.abc import Iterator
from typing import Any

from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ncrbench.common.wording import printable
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import MARKS, Evidence
from ncrbench.report.document import slug
from ncrbench.report.figures.drawing import (
    NARROW,
    Drawn,
    add_legend,
    canvas,
    legend_columns,
    row_height,
    styles_of,
    wrapped,
)
from ncrbench.report.numbers import change
from ncrbench.results.results import Factor
from ncrbench.store.comparisons import Comparison

_MOST_PANELS = 6


def _interval(evidence: Evidence, test: Comparison) -> list[float] | None:
    """Its low end, the estimate and its high end, as changes."""
    assert test.cells is not None
    result, baseline = test.result, evidence.results.mean(test.cells[1], test.metric)
    if baseline is None or result.estimate is None:
        return None
    ends = (result.estimate if end is None else end for end in (result.ci_low, result.estimate, result.ci_high))
    amounts = [change(evidence.results.metric(test.metric), baseline + end, baseline) for end in ends]
    return None if None in amounts else amounts  # type: ignore[return-value]


def _draw_panel(
    axes: Any, evidence: Evidence, tests: list[Comparison], methods: list[str], styles: dict[str, Any], by: str
) -> None:
    for position, (name, (colour, marker)) in enumerate(styles.items()):
        shift = 0.7 * ((position + 0.5) / len(styles) - 0.5)
        own = [
            (test, found)
            for test in tests
            if test.cells and getattr(test.cells[0], by) == name and (found := _interval(evidence, test))
        ]
        if own:
            rows, (low, middle, high) = (
                [methods.index(test.a) + shift for test, _ in own],
                zip(*(one for _, one in own), strict=True),
            )
            axes.hlines(rows, low, high, colour, linewidth=1)
            faces = [colour if test.verdict in MARKS else "white" for test, _ in own]
            axes.scatter(middle, rows, 12, faces, marker=marker, edgecolors=colour, linewidths=0.8, zorder=3)
    axes.axvline(0, color="black", linewidth=0.8)
    for row in range(0, len(methods), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", linewidth=0, zorder=0)
    axes.set_yticks(range(len(methods)), list(map(wrapped, methods)))
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set_ylim(len(methods) - 0.5, -0.5)


def baseline_differences(evidence: Evidence, name: str, factor: Factor) -> Iterator[Drawn]:
    """Rating methods for each algorithm, or algorithms with the baseline rating method."""
    results, protocol = evidence.results, evidence.lead_protocol(name)
    subjects = evidence.subjects(protocol, name, factor).values()
    tests = [test for some in subjects for test in some if _interval(evidence, test)]
    if not tests or not PROTOCOLS[protocol].gives_verdicts:
        return
    cells, metric = [test.cells[0] for test in tests if test.cells], results.metric(name)
    by = "algorithm" if len({cell.algorithm for cell in cells}) > 1 and factor == "rating" else "dataset"
    styles = styles_of(getattr(cell, by) for cell in cells)
    panels = list(dict.fromkeys(cell.dataset for cell in cells))[:_MOST_PANELS] if by == "algorithm" else [""]
    methods, has_legend = list(dict.fromkeys(test.a for test in tests)), len(styles) > 1
    height = len(panels) * (0.3 + len(methods) * max(0.06 * len(styles) + 0.04, row_height(methods))) + 0.55
    height += 0.18 * -(-len(styles) // legend_columns(list(styles), NARROW)) if has_legend else 0
    figure, all_axes = canvas(height, rows=len(panels), width=NARROW)
    for axes, dataset in zip(all_axes, panels, strict=True):
        shown = [test for test in tests if test.cells and dataset in ("", test.cells[0].dataset)]
        _draw_panel(axes, evidence, shown, methods, styles, by)
        if dataset or not has_legend:
            axes.set_title(wrapped(dataset or cells[0].dataset))
    baseline, title = results.baseline_level(factor, name), evidence.title(name)
    unit, side = "points" if metric.in_points else "%", "higher" if metric.direction > 0 else "lower"
    all_axes[-1].set_xlabel(
        printable(f"Change in {title}") + f" ({unit})\n" + wrapped(f"against {baseline}; {side} is better", 44),
        loc="right",
    )
    if has_legend:
        add_legend(
            figure,
            {
                label: Line2D([], [], color=colour, marker=marker, markersize=4, linewidth=0)
                for label, (colour, marker) in styles.items()
            },
        )
    caption = f"Change in {title} against {baseline}{evidence.held_fixed(factor)}, with 95% intervals. "
    caption += "A filled mark is significant after Holm's correction."
    leads = factor == results.main_factor
    yield Drawn(f"differences-{slug(name)}{'' if leads else '-algorithms'}", caption, figure, leads)
