"""Figures that compare rating methods or algorithms."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np

from ncrbench.common.wording import printable
from ncrbench.report.document import slug
from ncrbench.report.drawing import COLOURS, MARKERS, Drawn, add_legend, canvas, label_categories
from ncrbench.report.metric_tables import main_factor
from ncrbench.report.sample_tables import lead_cell
from ncrbench.stats.comparisons import ACROSS, Comparison, verdict
from ncrbench.stats.results import Cell, Results
from ncrbench.stats.significance import critical_difference, ranks
from ncrbench.tallies import by_user

_VERDICTS = {"better": ("#0072B2", "o"), "worse": ("#D55E00", "s"), "inconclusive": ("#777777", "D")}


def rating_boxes(results: Results, dataset: str) -> Iterator[Drawn]:
    boxes = results.datasets.get(dataset, {}).get("quantiles", {})
    if len(boxes) > 1:
        figure, (axes,) = canvas(3)
        keys = {"med": "median", "q1": "q1", "q3": "q3", "whislo": "low", "whishi": "high"}
        stats = [
            {theirs: box[ours] for theirs, ours in keys.items()}
            | {"fliers": [box[end] for end in ("min", "max") if not box["low"] <= box[end] <= box["high"]]}
            for box in boxes.values()
        ]
        axes.bxp(
            stats,
            range(len(stats)),
            patch_artist=True,
            boxprops={"facecolor": COLOURS[5]},
            medianprops={"color": "black", "linewidth": 2.5},
        )
        label_categories(axes, list(boxes))
        axes.set(ylabel="Rating, on the 1–5 scale", title=printable(dataset))
        yield (
            f"ratings-{slug(dataset)}",
            f"The ratings of {dataset} under each method. Circles mark the extremes beyond the whiskers.",
            figure,
        )


def protocol_errors(results: Results, dataset: str, metric: str) -> Iterator[Drawn]:
    protocols, ratings = sorted(results.levels("protocol"), reverse=True), results.levels("rating")
    algorithms, title = results.contenders("algorithm"), results.metric(metric).title
    if len(ratings) < 2:
        return
    figure, panels = canvas(3.3, len(protocols))
    handles = {}
    for axes, protocol in zip(panels, protocols, strict=True):

        def means(algorithm: str, protocol: str = protocol) -> Any:
            return np.array(
                [results.mean(Cell(dataset, protocol, rating, algorithm), metric) for rating in ratings], dtype=float
            )

        positions = np.arange(len(ratings))
        if np.isfinite(null := means("null-model")).any():
            handles["null-model"] = axes.hlines(
                null, positions - 0.4, positions + 0.4, "black", "dashed", linewidth=1.2
            )
        for at, (algorithm, colour, marker) in enumerate(zip(algorithms, cycle(COLOURS), cycle(MARKERS), strict=False)):
            shift = 0.6 * ((at + 0.5) / len(algorithms) - 0.5)
            (handles[algorithm],) = axes.plot(positions + shift, means(algorithm), marker, color=colour, markersize=4.5)
        label_categories(axes, ratings)
        target = "its own target" if protocol == "paper" else "real ratings"
        axes.set(title=f"{protocol}: against {target}", ylabel=f"{title} on {printable(dataset)}")
    add_legend(figure, handles)
    yield (
        f"protocols-{slug(dataset)}",
        f"{title} on {dataset} by rating method. The dashed line is the null model, which knows nothing of taste.",
        figure,
    )


def baseline_differences(results: Results, comparisons: list[Comparison], dataset: str, name: str) -> Iterator[Drawn]:
    factor, metric = main_factor(results), results.metric(name)
    tests = [
        test
        for test in comparisons
        if test.cells
        and test.cells[0][:2] == (dataset, "held-out")
        and (test.metric, test.factor) == (name, factor)
        and test.result.ci_low is not None
    ]
    if not tests:
        return
    figure, (axes,) = canvas(1.2 + 0.17 * len(tests))
    handles = {}
    for outcome, (colour, marker) in _VERDICTS.items():
        rows = [row for row, test in enumerate(tests) if verdict(test.result, metric.direction) == outcome]
        if rows:
            found = [tests[row].result for row in rows]
            axes.hlines(rows, [one.ci_low for one in found], [one.ci_high for one in found], colour)
            (handles[outcome],) = axes.plot([one.estimate for one in found], rows, marker, color=colour, markersize=4)
    axes.axvline(0, color="black", linewidth=0.8)
    labels = [f"{test.cells[0].algorithm}, {test.a}" if factor == "rating" and test.cells else test.a for test in tests]
    axes.set_yticks(range(len(tests)), list(map(printable, labels)), fontsize=8)
    axes.set(
        ylim=(len(tests) - 0.5, -0.5),
        xlabel=printable(f"{metric.title} on {dataset}, less that of {results.baseline[factor]}"),
    )
    add_legend(figure, handles)
    yield (
        f"differences-{slug(name)}-{slug(dataset)}",
        f"Held-out {metric.title} on {dataset}: differences from the baseline, with 95% intervals.",
        figure,
    )


def _mean_ranks(results: Results, comparisons: list[Comparison], metric: str) -> tuple[dict[str, float], int, str]:
    """Over datasets if there are several; else over the users of the one."""
    factor, lead = main_factor(results), lead_cell(results, results.levels("dataset")[0], results.baseline["algorithm"])
    across = [
        test
        for test in comparisons
        if (test.protocol, test.metric, test.factor, test.scope, test.test)
        == (lead.protocol, metric, factor, ACROSS, "mean-rank")
    ]
    if across:
        return {test.a: test.result.estimate or 0 for test in across}, across[0].result.n, "datasets"
    cells = {level: lead._replace(**{factor: level}) for level in results.contenders(factor)}
    values = {
        level: by_user(results.metric(metric), results.cells[cell].pooled)
        for level, cell in cells.items()
        if results.mean(cell, metric) is not None
    }
    known = {level: found for level, found in values.items() if found is not None}
    if len(known) < 2:
        return {}, 0, ""
    table = np.column_stack(list(known.values()))
    table = -results.metric(metric).direction * table[np.isfinite(table).all(axis=1)]
    return (
        dict(zip(known, ranks(table).mean(axis=0), strict=True)),
        len(table),
        f"users, with {lead.algorithm if factor == 'rating' else lead.rating}",
    )


def rank_diagram(results: Results, comparisons: list[Comparison], metric: str) -> Iterator[Drawn]:
    mean_ranks, n_blocks, blocks = _mean_ranks(results, comparisons, metric)
    if len(mean_ranks) < 2 or "held-out" not in results.levels("protocol"):
        return
    names = sorted(mean_ranks, key=mean_ranks.__getitem__)
    values, k = np.array([mean_ranks[name] for name in names]), len(names)
    reach = critical_difference(k, n_blocks)
    figure, (axes,) = canvas(1.1 + 0.3 * k)
    axes.vlines(values, -1, range(k), "#777777", linewidth=0.8)
    axes.hlines(range(k), 0.9, values, "#777777", linewidth=0.8)
    axes.plot(values, range(k), "o", color=COLOURS[0])
    last_joined = np.searchsorted(values, values + reach) - 1
    for first, last in enumerate(last_joined):
        if last > first and (not first or last > last_joined[first - 1]):
            axes.hlines(first - 0.4, values[first] - 0.02, values[last] + 0.02, "black", linewidth=3)
    axes.set_yticks(range(k), [f"{printable(name)} ({mean_ranks[name]:.2f})" for name in names])
    axes.set(
        xlim=(0.9, k + 0.1),
        ylim=(k - 0.5, -1),
        xticks=range(1, k + 1),
        xlabel=f"Mean rank (1 is best); critical difference {reach:.2f}",
    )
    axes.xaxis.tick_top()
    axes.xaxis.set_label_position("top")
    axes.spines[["top", "bottom", "left"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    title = results.metric(metric).title
    yield (
        "critical-difference",
        (
            f"Mean ranks on held-out {title} over {n_blocks:,} {blocks}. A bar joins methods "
            "that Nemenyi's test cannot tell apart."
        ),
        figure,
    )
