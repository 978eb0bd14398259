"""Drawing and saving the figures."""

import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import matplotlib
import pytest

import ncrbench
from ncrbench.report.figures import pictures, saving
from ncrbench.report.figures.drawing import canvas, scale_parameter_axis
from tests.helpers import generated


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([10, 100, 1000], "log"),
        ([0, 1, 100], "symlog"),
        ([10, 50, 100], "linear"),
        ([0.01, 0.25, 0.5, 0.75, 1], "linear"),
        ([-1, 1, 100], "linear"),
        ([0], "linear"),
    ],
)
def test_values_that_would_crowd_at_the_low_end_get_a_logarithmic_axis(values, scale):
    _, (axes,) = canvas(1)
    scale_parameter_axis(axes, values)
    assert axes.get_xscale() == scale


def test_a_long_sweep_leaves_every_figure_legible():
    entry = {"name": "KNNBasic", "vary": {"k": list(range(1, 61))}}
    study = {"ratings": ["original", "ncr-wr"], "algorithms": [entry], "metrics": ["rmse"], "split": {"folds": 2}}
    evidence = ncrbench.run(generated(), **study)._evidence
    with matplotlib.rc_context(pictures._STYLE):
        figures = {drawn.name: drawn.figure for drawn in pictures._all(evidence)}
        protocols, ranks = figures["protocols-data"], figures["critical-difference-algorithms"]
        for figure in (protocols, ranks):
            figure.draw_without_rendering()

        plot, ticks = protocols.axes[0].bbox, [one.get_window_extent() for one in ranks.axes[0].get_xticklabels()]
        assert not plot.overlaps(protocols.legends[0].get_window_extent())
    assert plot.height / protocols.dpi > 1.5
    assert not any(left.overlaps(right) for left, right in pairwise(ticks))
    assert len(figures["sweep-knnbasic-rmse"].axes[0].collections[0].get_segments()) == 20


def test_figures_have_the_same_bytes_on_any_number_of_cores_even_in_the_users_own_style(monkeypatch):
    algorithms = ["BaselineOnly", {"name": "KNNBasic", "tune": {"k": [1, 5, 50]}}]
    study = {"ratings": ["original"], "algorithms": algorithms, "metrics": ["rmse"], "split": {"folds": 2}}
    ncrbench.run(generated(), out="run", **study)
    monkeypatch.setattr(saving, "_FIGURES_A_PROCESS", 1)

    def figures(cores):
        monkeypatch.setattr(pictures, "cpu_count", lambda: cores)
        with matplotlib.rc_context({"font.family": "serif", "savefig.facecolor": "ivory"}):
            ncrbench.write_report("run", out=f"on-{cores}")
        return {path.name: path.read_bytes() for path in Path(f"on-{cores}/figures").iterdir()}

    alone = figures(1)

    assert len(alone) >= 6
    assert figures(3) == alone


def test_a_pdf_has_no_type_3_font():
    """In a process of its own, as the other tests draw with such fonts."""
    ncrbench.run(generated(), out="run", algorithms=["BaselineOnly"], metrics=["rmse"], split={"folds": 2})
    subprocess.run([sys.executable, "-m", "ncrbench", "report", "run"], check=True, capture_output=True)
    pdf = Path("run/figures/differences-rmse.pdf").read_bytes()
    assert (b"/Type3" in pdf, b"/CIDFontType2" in pdf) == (False, True)


def test_a_process_that_fails_to_save_its_figures_gives_its_reason(monkeypatch):
    Path("full.py").write_text("raise MemoryError('no room')")
    monkeypatch.setattr(saving, "__file__", "full.py")
    monkeypatch.setattr(saving, "_FIGURES_A_PROCESS", 1)
    with pytest.raises(RuntimeError, match="no room"):
        saving.save_figures([canvas(1)[0] for _ in range(2)], 2)
