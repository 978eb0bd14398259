"""The NCR grid, whole process on two cores, against a plain Surprise script.

NCRBENCH_BASELINE names another script, with the same arguments, to time as well.
"""

import os
from pathlib import Path

from benchmarks import inputs, measuring

# The baseline takes hours on 1M, so part of its grid is timed, and scaled to the 100 fits of each algorithm.
_PARTS = {"100K": (["--first", 2], 5), "1M": (["--first", 1, "--ratings", "ncr-wr"], 50)}


def main() -> None:
    scripts = [Path(__file__).with_name("plain_surprise.py"), *filter(None, [os.environ.get("NCRBENCH_BASELINE")])]
    measuring.compile_kernels()
    measuring.heading(
        "MovieLens", "Plain Surprise, s", "ncrbench, s", "Times faster", "With hit rate, s", "Times slower"
    )
    for name, (part, scale) in _PARTS.items():
        inputs.table(name).to_csv("ratings.csv", index=False)
        grid = {"datasets": ["ratings.csv"], "protocols": ["held-out", "paper"], "repeats": 3 if name == "100K" else 1}
        ours = measuring.study("--jobs", 2, metrics=["rmse", "mse", "mae", "fcp"], **grid).seconds
        with_hits = measuring.study("--jobs", 2, **grid).seconds
        for script in scripts:
            baseline = measuring.python(script, "ratings.csv", *part).seconds * scale
            measuring.row(f"{name}, {Path(script).name}", baseline, ours, baseline / ours, with_hits, with_hits / ours)
