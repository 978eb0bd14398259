"""Draw every figure that the results allow, as PNG and PDF."""

from collections.abc import Iterator
from itertools import product

import matplotlib
from loky import cpu_count

from ncrbench.report.content.evidence import Evidence
from ncrbench.report.document import Picture
from ncrbench.report.figures.comparisons import model_values, protocol_values, rank_diagram, rating_boxes, sample_values
from ncrbench.report.figures.differences import baseline_differences, group_differences
from ncrbench.report.figures.drawing import WIDE, Drawn
from ncrbench.report.figures.saving import save_figures
from ncrbench.report.figures.settings import setting_spreads, size_errors
from ncrbench.report.figures.tuning import sensitivities, sweep_curves
from ncrbench.results.results import FACTORS

_MOST_DATASETS = 8
_STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a $ in a label is text
    "text.usetex": False,
}


def _all(evidence: Evidence) -> Iterator[Drawn]:
    results, leads = evidence.results, evidence.lead_metrics
    for factor, metric in product(FACTORS, leads):
        yield from baseline_differences(evidence, metric, factor)
        if factor == results.main_factor or metric == leads[0]:  # each figure takes time to draw
            yield from rank_diagram(evidence, metric, factor)
    for metric in leads:
        yield from sweep_curves(evidence, metric)
        if evidence.dataset_noun == "sample":
            yield from sample_values(evidence, metric)
        elif results.main_factor == "algorithm":  # else `protocol_values` shows every model
            yield from model_values(evidence, metric)
    yield from sensitivities(results)
    one_of_each = {results.origin(name): name for name in reversed(results.levels("dataset"))}  # set of samples
    for dataset in list(one_of_each.values())[::-1][:_MOST_DATASETS]:
        for metric in leads[:1]:
            yield from protocol_values(evidence, dataset, metric)
            yield from group_differences(evidence, metric, dataset)
        yield from rating_boxes(results, dataset)
        yield from size_errors(evidence, dataset)
    yield from setting_spreads(evidence)


def draw_figures(evidence: Evidence) -> list[Picture]:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        drawn = list(_all(evidence))
        saved = save_figures([one.figure for one in drawn], cpu_count())
    return [
        Picture(name, caption, png, pdf, figure.get_figwidth() < WIDE, leads)
        for (name, caption, figure, leads), (png, pdf) in zip(drawn, saved, strict=True)
    ]
