"""Figures of the rating methods' values, of each model's results, and of mean ranks."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.common.wording import printable
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import Evidence
from ncrbench.report.content.metric_tables import algorithms_with, row_label
from ncrbench.report.document import slug
from ncrbench.report.figures.drawing import (
    COLOURS,
    NARROW,
    WIDE,
    Drawn,
    add_legend,
    canvas,
    label_categories,
    row_height,
    styles_of,
    wrapped,
)
from ncrbench.results.results import Factor, Results
from ncrbench.stats.rank_tests import ACROSS, FRIEDMAN
from ncrbench.stats.significance import critical_difference
from ncrbench.trials import Cell

_MOST_PANELS, _MOST_TICKS = 6, 8


def rating_boxes(results: Results, dataset: str) -> Iterator[Drawn]:
    boxes = results.datasets[dataset].quantiles if dataset in results.datasets else {}
    if len(boxes) < 2:
        return
    figure, (axes,) = canvas(3)
    stats = [
        {"med": box.median, "q1": box.q1, "q3": box.q3, "whislo": box.low, "whishi": box.high}
        | {"fliers": [end for end in (box.min, box.max) if not box.low <= end <= box.high]}
        for box in boxes.values()
    ]
    style = {"boxprops": {"facecolor": COLOURS[5]}, "medianprops": {"color": "black", "linewidth": 2.5}}
    axes.bxp(stats, range(len(stats)), patch_artist=True, **style)
    label_categories(axes, list(boxes))
    axes.set(ylabel="Rating, on the 1–5 scale", title=printable(dataset))
    caption = f"The ratings of {dataset} under each method. Circles mark the extremes beyond the whiskers."
    yield Drawn(f"ratings-{slug(dataset)}", caption, figure)


def protocol_values(evidence: Evidence, dataset: str, metric: str) -> Iterator[Drawn]:
    results, protocols = evidence.results, evidence.protocols_with(metric)[::-1]
    ratings, algorithms = results.levels("rating"), results.contenders("algorithm", metric)
    title = results.metric(metric).title
    if len(ratings) < 2 or not protocols:
        return

    def means(protocol: str, algorithm: str) -> Floats:
        return np.array(
            [results.mean(Cell(dataset, protocol, rating, algorithm), metric) for rating in ratings], dtype=float
        )

    figure, panels = canvas(2.9, len(protocols))
    handles, positions = {}, np.arange(len(ratings))
    for axes, protocol in zip(panels, protocols, strict=True):
        for reference in results.with_role(Role.REFERENCE, metric):
            handles[reference] = axes.hlines(
                means(protocol, reference), positions - 0.4, positions + 0.4, "black", "dashed", linewidth=1.2
            )
        for at, (algorithm, (colour, marker)) in enumerate(styles_of(algorithms).items()):
            shift = 0.6 * ((at + 0.5) / len(algorithms) - 0.5)
            (handles[algorithm],) = axes.plot(
                positions + shift, means(protocol, algorithm), marker, color=colour, markersize=4
            )
        label_categories(axes, ratings)
        axes.set_title(
            f"{protocol}:\nagainst {'real ratings' if PROTOCOLS[protocol].gives_verdicts else 'its own values'}"
        )
    panels[0].set_ylabel(f"{title} on {printable(dataset)}")
    add_legend(figure, handles)
    yield Drawn(
        f"protocols-{slug(dataset)}",
        f"{title} on {dataset} by rating method. The dashed line is a model that ignores taste.",
        figure,
    )


def model_values(evidence: Evidence, metric: str) -> Iterator[Drawn]:
    """A panel for each dataset, with each algorithm's mean and its spread over folds."""
    results, protocol, title = evidence.results, evidence.lead_protocol(metric), evidence.title(metric)
    labels = results.contenders("algorithm", metric) + results.with_role(Role.REFERENCE, metric)
    datasets = [one for one in results.levels("dataset") if results.ranking(one, protocol, metric)][:_MOST_PANELS]
    if len(results.contenders("algorithm", metric)) < 2 or not datasets:
        return
    columns, has_spread = min(len(datasets), 3), False
    rows = -(-len(datasets) // columns)
    figure, panels = canvas(
        rows * (0.7 + row_height(labels) * len(labels)), columns, rows, WIDE if columns > 1 else NARROW, sharey=True
    )
    for (axes, dataset), (at, label) in product(zip(panels, datasets, strict=False), enumerate(labels)):
        if (folds := results.folds(Cell(dataset, protocol, results.baseline["rating"], label), metric)) is not None:
            has_spread |= len(folds) > 1
            colour = COLOURS[0] if results.role(label) is Role.CONTENDER else "#777777"
            axes.errorbar(folds.mean(), at, None, folds.std(ddof=1) if len(folds) > 1 else None, "o", c=colour, ms=3)
    for axes, dataset in zip(panels, datasets, strict=False):
        axes.set(title=wrapped(dataset), xlabel=printable(title), ylim=(len(labels) - 0.5, -0.5))
        axes.set_yticks(range(len(labels)), list(map(wrapped, labels)))
        axes.locator_params(axis="x", nbins=4)
        axes.grid(axis="y", color="#e5e5e5")
    for axes in panels[len(datasets) :]:
        axes.remove()
    caption = f"{title} of each algorithm"
    caption += ": mean ± standard deviation over folds." if has_spread else "."
    yield Drawn(f"values-{slug(metric)}", caption, figure)


def sample_values(evidence: Evidence, metric: str) -> Iterator[Drawn]:
    """Samples share a scale, so one panel holds them all, as in the PS-CF paper."""
    results, samples, title = evidence.results, evidence.results.levels("dataset"), evidence.title(metric)
    labels = [one for one in algorithms_with(results, metric) if results.role(one) in (Role.CONTENDER, Role.DIAGNOSTIC)]
    if len(labels) < 2:
        return
    figure, (axes,) = canvas(3.1)
    handles = {}
    for label, (colour, marker) in styles_of(labels).items():
        cells = (Cell(one, evidence.lead_protocol(metric), results.baseline["rating"], label) for one in samples)
        means = np.array([results.mean(cell, metric) for cell in cells], dtype=float)
        style = {"linestyle": "dotted", "fillstyle": "none"} if results.role(label) is Role.DIAGNOSTIC else {}
        (handles[row_label(results, label)],) = axes.plot(
            range(1, len(samples) + 1), means, color=colour, marker=marker, markersize=4, linewidth=0.8, **style
        )
    axes.set(xlabel=f"Sample of {printable(results.origin(samples[0]))}", ylabel=printable(title))
    axes.locator_params(axis="x", integer=True)
    add_legend(figure, handles)
    yield Drawn(f"values-{slug(metric)}", f"{title} in each sample{evidence.held_fixed('algorithm')}.", figure)


def rank_diagram(evidence: Evidence, metric: str, factor: Factor) -> Iterator[Drawn]:
    """Over datasets if there are several; else over the users of the one."""
    results, protocol = evidence.results, evidence.lead_protocol(metric)
    place = protocol, metric, factor, FRIEDMAN
    tests = [
        row
        for row in evidence.comparisons
        if (row.protocol, row.metric, row.factor, row.test) == place and len(row.result.mean_ranks) > 1
    ]
    if not tests or not PROTOCOLS[protocol].gives_verdicts:
        return
    test = next((row for row in tests if row.scope == ACROSS), tests[0])
    mean_ranks = test.result.mean_ranks
    blocks = (
        f"{evidence.dataset_noun}s{evidence.held_fixed(factor)}" if test.scope == ACROSS else f"users of {test.scope}"
    )
    names = sorted(mean_ranks, key=mean_ranks.__getitem__)
    values, k = np.array([mean_ranks[name] for name in names]), len(names)
    reach, title = critical_difference(k, test.result.n), evidence.title(metric)
    figure, (axes,) = canvas(0.8 + (0.02 + row_height(names)) * k, width=NARROW)
    axes.vlines(values, -1, range(k), "#777777", linewidth=0.8)
    axes.hlines(range(k), 0.9, values, "#777777", linewidth=0.8)
    axes.plot(values, range(k), "o", color=COLOURS[0], markersize=4)
    last_joined = np.searchsorted(values, values + reach) - 1
    for first, last in enumerate(last_joined):
        if last > first and (not first or last > last_joined[first - 1]):
            axes.hlines(first - 0.4, values[first] - 0.02, values[last] + 0.02, "black", linewidth=2.5)
    axes.set_yticks(range(k), [f"{wrapped(name)} ({mean_ranks[name]:.2f})" for name in names])
    axes.set(xlim=(0.9, k + 0.1), ylim=(k - 0.5, -1), xticks=range(1, k + 1, math.ceil(k / _MOST_TICKS)))
    figure.suptitle(f"Mean rank on {title} (1 is best)\nCritical difference {reach:.2f}", fontsize="medium")
    axes.xaxis.tick_top()
    axes.spines[["bottom", "left"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    caption = f"Mean ranks on {title} over {test.result.n:,} {blocks}. "
    caption += "A bar joins methods that Nemenyi's test cannot tell apart."
    name = "critical-difference" + ("" if metric == evidence.lead_metrics[0] else f"-{slug(metric)}")
    yield Drawn(name if factor == results.main_factor else f"{name}-algorithms", caption, figure)
