"""Draw every figure that the results allow, as PNG and PDF."""

import io
import warnings
from collections.abc import Iterator

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ncrbench.report.comparison_figures import baseline_differences, protocol_errors, rank_diagram, rating_boxes
from ncrbench.report.document import Picture
from ncrbench.report.drawing import Drawn
from ncrbench.report.findings import lead_metrics
from ncrbench.report.setting_figures import setting_spreads, size_errors
from ncrbench.stats.comparisons import Comparison
from ncrbench.stats.results import Results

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


def _shown_datasets(results: Results) -> list[str]:
    """One of each set of samples is enough."""
    origins = {
        results.datasets.get(name, {}).get("sample_of", name): name for name in reversed(results.levels("dataset"))
    }
    return list(origins.values())[::-1][:8]


def _all(results: Results, comparisons: list[Comparison]) -> Iterator[Drawn]:
    leads, datasets = lead_metrics(results), _shown_datasets(results)
    for dataset in datasets:
        for metric in leads[:1]:
            yield from protocol_errors(results, dataset, metric)
            yield from baseline_differences(results, comparisons, dataset, metric)
        yield from rating_boxes(results, dataset)
        yield from size_errors(results, dataset)
    for metric in leads[:1]:
        yield from rank_diagram(results, comparisons, metric)
    yield from setting_spreads(results)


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
