"""The NCR grid, whole process on two cores, against a plain Surprise script.

NCRBENCH_BASELINE names another script, with the same arguments, to time as well.
"""

import os
from functools import partial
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
        grid = partial(measuring.study, "--jobs", 2, datasets=["ratings.csv"], protocols=["held-out", "paper"])
        works = [partial(grid, metrics=["rmse", "mse", "mae", "fcp"], repeats=2), grid]
        works += [partial(measuring.python, script, "ratings.csv", *part) for script in scripts]
        ours, with_hits, *baselines = measuring.in_turns(
            *(lambda work=work: work().seconds for work in works), rounds=2 if name == "100K" else 1
        )
        for script, seconds in zip(scripts, baselines, strict=True):
            baseline = seconds * scale
            measuring.row(f"{name}, {Path(script).name}", baseline, ours, baseline / ours, with_hits, with_hits / ours)
