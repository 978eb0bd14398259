"""Save figures as PNG and PDF on several cores. matplotlib holds Python's lock, so that takes other processes.

They run this file as a script, and need nothing else of ncrbench.
"""

import io
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.layout_engine import ConstrainedLayoutEngine

Saved = tuple[bytes, bytes]  # the PNG and the PDF

_FIGURES_A_PROCESS = 5  # fewer would not repay its start


def _saved(figure: Figure) -> Saved:
    png, pdf = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")  # labels in other scripts, or very long ones
        FigureCanvasAgg(figure)  # one canvas, so that text is measured once
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine("none")  # or it is worked out again for each format
        figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def _saved_in_a_process(task: bytes) -> list[Saved]:
    done = subprocess.run([sys.executable, "-P", __file__], input=task, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"a process that saves figures failed:\n{done.stderr.decode(errors='replace')}")
    return pickle.loads(done.stdout)


def save_figures(figures: list[Figure], cores: int) -> list[Saved]:
    """The bytes do not depend on the number of cores."""
    n = max(min(cores, len(figures) // _FIGURES_A_PROCESS), 1)
    saved: list[Any] = [None] * len(figures)
    style = {key: matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"}
    # matplotlib is not safe in threads, so only this one touches it.
    tasks = (pickle.dumps((style, fontManager.ttflist, figures[first::n])) for first in range(1, n))
    with ThreadPoolExecutor(n) as pool:
        elsewhere = [pool.submit(_saved_in_a_process, task) for task in tasks]
        saved[::n] = map(_saved, figures[::n])
        for first, share in enumerate(elsewhere, 1):
            saved[first::n] = share.result()
    return saved


if __name__ == "__main__":
    style, fontManager.ttflist, share = pickle.load(sys.stdin.buffer)
    with matplotlib.rc_context(style):
        pickle.dump(list(map(_saved, share)), sys.stdout.buffer)
