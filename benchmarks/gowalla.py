"""The heavy rankers on Gowalla, as whole processes on all cores.

NCRBENCH_BASELINE names a script that takes the two files and runs both graph filters, to time beside ours.
"""

import os

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import inputs, measuring

_USERS = 29_858
_BSPM = {"name": "BSPM", "params": {"n_factors": 448}}


def _study(*algorithms):
    train, test = (str(inputs.real("Gowalla") / f"{part}.txt.gz") for part in ("train", "test"))
    dataset = {"path": train, "test_path": test, "layout": "lists"}
    return measuring.study(datasets=[dataset], algorithms=list(algorithms), metrics=["recall@20"]), (train, test)


def _matrix_rate():
    """Operations a second in a single-precision product by BLAS, on all cores."""
    matrix, other = np.ones((2, 6000, 6000), np.float32)
    with threadpool_limits(os.cpu_count()):
        return 2 * len(matrix) ** 3 / measuring.quickest(lambda: matrix @ other)


def main():
    measuring.study(datasets=["demo"], algorithms=["GF-CF", "EASE"], split="holdout")  # to compile
    measuring.heading("Work", "Seconds", "Peak, GB", "Beside", "Its seconds", "Ratio")
    (seconds, peak), files = _study("GF-CF", _BSPM)
    script = os.environ.get("NCRBENCH_BASELINE")
    theirs = measuring.python(script, *files, OPENBLAS_NUM_THREADS=str(os.cpu_count())).seconds if script else np.nan
    measuring.row("GF-CF and BSPM", seconds, peak, "The script", theirs, theirs / seconds)
    (seconds, peak), _ = _study({"name": "EASE", "params": {"reg": 80}})
    least = _USERS**3 / _matrix_rate()
    measuring.row("EASE", seconds, peak, "n³ operations at BLAS's rate", least, least / seconds)
