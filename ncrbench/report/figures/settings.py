"""Figures of neighbourhood sizes and personal settings."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ncrbench.common.wording import printable
from ncrbench.models.algorithm import Role
from ncrbench.report.content.evidence import Evidence
from ncrbench.report.content.metric_tables import row_label
from ncrbench.report.content.sample_tables import lead_cell, lead_settings
from ncrbench.report.document import slug
from ncrbench.report.figures.drawing import COLOURS, Drawn, add_legend, canvas, styles_of
from ncrbench.trials import SizeCurve


def _curves_across_entries(evidence: Evidence, dataset: str) -> dict[str, SizeCurve]:
    """Of entries that differ only in `k`."""
    results, by_size = evidence.results, defaultdict[tuple[str, str], dict[float, float]](dict)
    for metric in evidence.lead_metrics[:1]:
        for label in results.contenders("algorithm", metric):
            facts, mean = results.algorithms[label], results.mean(lead_cell(evidence, dataset, label), metric)
            if isinstance(facts.params.get("k"), int) and not facts.is_tuned and mean is not None:
                by_size[facts.name, repr(facts.params | {"k": 0})][facts.params["k"]] = mean
    return {
        f"{name}{f' {number}' if len(by_size) > 1 else ''}": SizeCurve(
            sorted(means), [means[k] for k in sorted(means)], evidence.lead_metrics[0], "test"
        )
        for number, ((name, _), means) in enumerate(by_size.items(), 1)
        if len(means) > 1
    }


def _size_curves(evidence: Evidence, dataset: str) -> dict[str, SizeCurve]:
    results, curves = evidence.results, _curves_across_entries(evidence, dataset)
    for algorithm in results.levels("algorithm"):
        series = results.cells.get(lead_cell(evidence, dataset, algorithm))
        if series and (found := [details.size_curve for details in series.details.values() if details.size_curve]):
            errors = np.mean([one.errors for one in found if one.sizes == found[0].sizes], axis=0).tolist()
            if all(errors != curve.errors for curve in curves.values()):
                curves[row_label(results, algorithm)] = SizeCurve(found[0].sizes, errors, found[0].metric, found[0].on)
    return curves


def size_errors(evidence: Evidence, dataset: str) -> Iterator[Drawn]:
    groups: dict[tuple[str, bool], dict[str, SizeCurve]] = defaultdict(dict)
    for label, curve in _size_curves(evidence, dataset).items():
        groups[curve.metric, max(curve.sizes) < 1][f"{label}, on {curve.on} ratings"] = curve
    for (metric, by_threshold), curves in groups.items():
        figure, (axes,) = canvas(3.2)
        handles, title = {}, evidence.results.metric(metric).title
        for (label, curve), (colour, marker) in zip(curves.items(), styles_of(curves).values(), strict=True):
            every = max(len(curve.sizes) // 10, 1)
            (handles[label],) = axes.plot(
                curve.sizes, curve.errors, color=colour, marker=marker, markersize=4, markevery=every
            )
        setting = "Similarity threshold" if by_threshold else "Neighbourhood size"
        axes.set(xlabel=setting, ylabel=title, title=printable(dataset))
        add_legend(figure, handles)
        caption = f"{title} on {dataset} when everyone has the same {setting.lower()}."
        yield Drawn(f"{slug(setting)}-{slug(metric)}-{slug(dataset)}", caption, figure)


def setting_spreads(evidence: Evidence) -> Iterator[Drawn]:
    found = {
        key: values
        for key, values in lead_settings(evidence).items()
        if evidence.results.role(key[0]) is Role.CONTENDER
    }
    if found:
        columns = min(len(found), 3)
        figure, panels = canvas(2 * -(-len(found) // columns), columns, -(-len(found) // columns))
        for axes, ((algorithm, setting), values) in zip(panels, found.items(), strict=False):
            axes.hist(values, bins=20, range=(min(values.min(), 0), max(values.max(), 1)), color=COLOURS[0])
            axes.set(title=printable(algorithm), xlabel=setting, ylabel="Users")
        for axes in panels[len(found) :]:
            axes.remove()
        yield Drawn("personal-settings", "The spread of the settings that were chosen for each user.", figure)
