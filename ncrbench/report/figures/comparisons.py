"""Figures of the rating methods' values, of the protocols, and of mean ranks."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.common.wording import printable
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.report.content.evidence import Evidence
from ncrbench.report.document import slug
from ncrbench.report.figures.drawing import COLOURS, MARKERS, NARROW, Drawn, add_legend, canvas, label_categories
from ncrbench.results.results import Results
from ncrbench.stats.rank_tests import ACROSS, FRIEDMAN
from ncrbench.stats.significance import critical_difference
from ncrbench.trials import Cell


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

    figure, panels = canvas(3.1, len(protocols))
    handles, positions = {}, np.arange(len(ratings))
    for axes, protocol in zip(panels, protocols, strict=True):
        for reference in results.with_role(Role.REFERENCE, metric):
            handles[reference] = axes.hlines(
                means(protocol, reference), positions - 0.4, positions + 0.4, "black", "dashed", linewidth=1.2
            )
        for at, (algorithm, colour, marker) in enumerate(zip(algorithms, cycle(COLOURS), cycle(MARKERS), strict=False)):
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


def rank_diagram(evidence: Evidence, metric: str) -> Iterator[Drawn]:
    """Over datasets if there are several; else over the users of the one."""
    results, protocol = evidence.results, evidence.lead_protocol(metric)
    place = protocol, metric, results.main_factor, FRIEDMAN
    tests = [
        row
        for row in evidence.comparisons
        if (row.protocol, row.metric, row.factor, row.test) == place and len(row.result.mean_ranks) > 1
    ]
    if not tests or not PROTOCOLS[protocol].gives_verdicts:
        return
    test = next((row for row in tests if row.scope == ACROSS), tests[0])
    mean_ranks, blocks = test.result.mean_ranks, "datasets" if test.scope == ACROSS else f"users of {test.scope}"
    names = sorted(mean_ranks, key=mean_ranks.__getitem__)
    values, k = np.array([mean_ranks[name] for name in names]), len(names)
    reach, title = critical_difference(k, test.result.n), evidence.title(metric)
    figure, (axes,) = canvas(0.8 + 0.22 * k, width=NARROW)
    axes.vlines(values, -1, range(k), "#777777", linewidth=0.8)
    axes.hlines(range(k), 0.9, values, "#777777", linewidth=0.8)
    axes.plot(values, range(k), "o", color=COLOURS[0], markersize=4)
    last_joined = np.searchsorted(values, values + reach) - 1
    for first, last in enumerate(last_joined):
        if last > first and (not first or last > last_joined[first - 1]):
            axes.hlines(first - 0.4, values[first] - 0.02, values[last] + 0.02, "black", linewidth=2.5)
    axes.set_yticks(range(k), [f"{printable(name)} ({mean_ranks[name]:.2f})" for name in names])
    axes.set(xlim=(0.9, k + 0.1), ylim=(k - 0.5, -1), xticks=range(1, k + 1))
    figure.suptitle(f"Mean rank on {title} (1 is best)\nCritical difference {reach:.2f}", fontsize="medium")
    axes.xaxis.tick_top()
    axes.spines[["bottom", "left"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    caption = f"Mean ranks on {title} over {test.result.n:,} {blocks}. "
    caption += "A bar joins methods that Nemenyi's test cannot tell apart."
    is_first = metric == evidence.lead_metrics[0]
    yield Drawn("critical-difference" if is_first else f"critical-difference-{slug(metric)}", caption, figure)
