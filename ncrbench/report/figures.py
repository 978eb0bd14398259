"""The figures, in Okabe and Ito's colours. Marker shapes differ too, for readers who see no colour."""

import io
import warnings
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ncrbench.errors import printable
from ncrbench.report.document import Picture, slug
from ncrbench.report.findings import lead_metrics
from ncrbench.report.metric_tables import main_factor, row_label
from ncrbench.report.sample_tables import lead_cell, lead_settings
from ncrbench.stats.comparisons import ACROSS, Comparison, verdict
from ncrbench.stats.results import Cell, Results
from ncrbench.stats.significance import critical_difference, ranks
from ncrbench.tallies import by_user

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
_MARKERS = "os^Dv<>PX"
_VERDICTS = {"better": ("#0072B2", "o"), "worse": ("#D55E00", "s"), "inconclusive": ("#777777", "D")}
_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a $ in a label is text
    "text.usetex": False,
}
Drawn = tuple[str, str, Figure]


def _canvas(height: float, columns: int = 1, rows: int = 1, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((6.4, height), dpi=180, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def _legend(figure: Figure, handles: dict[str, Any]) -> None:
    labels = [f" {printable(label)}" for label in handles]  # matplotlib would hide one that starts with _
    columns = min(len(labels), max(90 // (max(map(len, labels)) + 3), 1))
    figure.legend(
        list(handles.values()), labels, loc="outside lower center", ncols=columns, handletextpad=0, columnspacing=1
    )


def _label_categories(axes: Any, labels: list[str]) -> None:
    axes.set_xticks(range(len(labels)), list(map(printable, labels)), rotation=30, ha="right", rotation_mode="anchor")


def _shown_datasets(results: Results) -> list[str]:
    """One of each set of samples is enough."""
    origins = {
        results.datasets.get(name, {}).get("sample_of", name): name for name in reversed(results.levels("dataset"))
    }
    return list(origins.values())[::-1][:8]


def _boxes(results: Results, dataset: str) -> Iterator[Drawn]:
    boxes = results.datasets.get(dataset, {}).get("quantiles", {})
    if len(boxes) > 1:
        figure, (axes,) = _canvas(3)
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
            boxprops={"facecolor": _COLOURS[5]},
            medianprops={"color": "black", "linewidth": 2.5},
        )
        _label_categories(axes, list(boxes))
        axes.set(ylabel="Rating, on the 1–5 scale", title=printable(dataset))
        yield (
            f"ratings-{slug(dataset)}",
            f"The ratings of {dataset} under each method. Circles mark the extremes beyond the whiskers.",
            figure,
        )


def _protocols(results: Results, dataset: str, metric: str) -> Iterator[Drawn]:
    protocols, ratings = sorted(results.levels("protocol"), reverse=True), results.levels("rating")
    algorithms, title = results.contenders("algorithm"), results.metric(metric).title
    if len(ratings) < 2:
        return
    figure, panels = _canvas(3.3, len(protocols))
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
        for at, (algorithm, colour, marker) in enumerate(
            zip(algorithms, cycle(_COLOURS), cycle(_MARKERS), strict=False)
        ):
            shift = 0.6 * ((at + 0.5) / len(algorithms) - 0.5)
            (handles[algorithm],) = axes.plot(positions + shift, means(algorithm), marker, color=colour, markersize=4.5)
        _label_categories(axes, ratings)
        target = "its own target" if protocol == "paper" else "real ratings"
        axes.set(title=f"{protocol}: against {target}", ylabel=f"{title} on {printable(dataset)}")
    _legend(figure, handles)
    yield (
        f"protocols-{slug(dataset)}",
        f"{title} on {dataset} by rating method. The dashed line is the null model, which knows nothing of taste.",
        figure,
    )


def _differences(results: Results, comparisons: list[Comparison], dataset: str, name: str) -> Iterator[Drawn]:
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
    figure, (axes,) = _canvas(1.2 + 0.17 * len(tests))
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
    _legend(figure, handles)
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


def _critical_difference(results: Results, comparisons: list[Comparison], metric: str) -> Iterator[Drawn]:
    mean_ranks, n_blocks, blocks = _mean_ranks(results, comparisons, metric)
    if len(mean_ranks) < 2 or "held-out" not in results.levels("protocol"):
        return
    names = sorted(mean_ranks, key=mean_ranks.__getitem__)
    values, k = np.array([mean_ranks[name] for name in names]), len(names)
    reach = critical_difference(k, n_blocks)
    figure, (axes,) = _canvas(1.1 + 0.3 * k)
    axes.vlines(values, -1, range(k), "#777777", linewidth=0.8)
    axes.hlines(range(k), 0.9, values, "#777777", linewidth=0.8)
    axes.plot(values, range(k), "o", color=_COLOURS[0])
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


def _sizes(results: Results, dataset: str) -> Iterator[Drawn]:
    groups: dict[tuple[str, bool], dict[str, Any]] = {}
    for label, (sizes, errors, metric) in _size_curves(results, dataset).items():
        groups.setdefault((metric, max(sizes) < 1), {})[label] = sizes, errors
    for (metric, by_threshold), curves in groups.items():
        figure, (axes,) = _canvas(3.4)
        handles = {}
        for (label, (sizes, errors)), colour, marker in zip(
            curves.items(), cycle(_COLOURS), cycle(_MARKERS), strict=False
        ):
            (handles[label],) = axes.plot(
                sizes, errors, color=colour, marker=marker, markersize=4, markevery=max(len(sizes) // 10, 1)
            )
        setting = "Similarity threshold" if by_threshold else "Neighbourhood size"
        axes.set(xlabel=setting, ylabel=results.metric(metric).title, title=printable(dataset))
        _legend(figure, handles)
        yield (
            f"{slug(setting)}-{slug(metric)}-{slug(dataset)}",
            f"{results.metric(metric).title} on {dataset} when everyone has the same {setting.lower()}.",
            figure,
        )


def _settings(results: Results) -> Iterator[Drawn]:
    found = {key: values for key, values in lead_settings(results).items() if key[0] not in results.diagnostics}
    if found:
        columns = min(len(found), 3)
        figure, panels = _canvas(2 * -(-len(found) // columns), columns, -(-len(found) // columns))
        for axes, ((algorithm, setting), values) in zip(panels, found.items(), strict=False):
            axes.hist(values, bins=20, range=(min(values.min(), 0), max(values.max(), 1)), color=_COLOURS[0])
            axes.set(title=printable(algorithm), xlabel=setting, ylabel="Users")
        for axes in panels[len(found) :]:
            axes.remove()
        yield "personal-settings", "The spread of the settings that were chosen for each user.", figure


def _all(results: Results, comparisons: list[Comparison]) -> Iterator[Drawn]:
    leads, datasets = lead_metrics(results), _shown_datasets(results)
    for dataset in datasets:
        for metric in leads[:1]:
            yield from _protocols(results, dataset, metric)
            yield from _differences(results, comparisons, dataset, metric)
        yield from _boxes(results, dataset)
        yield from _sizes(results, dataset)
    for metric in leads[:1]:
        yield from _critical_difference(results, comparisons, metric)
    yield from _settings(results)


def draw_figures(results: Results, comparisons: list[Comparison]) -> list[Picture]:
    pictures = []
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")  # labels in other scripts, or very long ones
        for name, caption, figure in _all(results, comparisons):
            png, pdf = io.BytesIO(), io.BytesIO()
            FigureCanvasAgg(figure)  # one canvas, so that text is measured once
            ConstrainedLayoutEngine().execute(figure)
            figure.set_layout_engine("none")  # or it is worked out again for each format
            figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
            pictures.append(Picture(name, caption, png.getvalue(), pdf.getvalue()))
    return pictures
