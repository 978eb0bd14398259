"""Large data: whole process, all cores, with the estimate that `--dry-run` gives."""

import os
import re
import subprocess
import sys
import tempfile
from typing import Any
from unittest import mock

from benchmarks import inputs, measuring

_DRY_RUN = [sys.executable, "-m", "ncrbench", "run", "study.yaml", "--fresh", "--dry-run"]
_ITEM_KNN = {"name": "KNNWithMeans", "params": {"sim_options": {"user_based": False}}}
_ONE_FOLD = {"split": {"kind": "holdout", "share": 0.1}, "ratings": ["original"], "seeds": 1}
_OF_A_LOG = {
    "RP3beta in five windows": {},
    "RP3beta, tuned": {"split": "temporal", "tune": 4},
    "RP3beta, `leave-last-out`": {"split": "leave-last-out"},
    "PureSVD, `new-users`": {"split": "new-users", "algorithms": ["PureSVD"]},
    "Transitions, `leave-last-out`": {"split": "leave-last-out", "algorithms": ["Transitions"]},
}


def _measure(title: str, dataset: Any, **config: Any) -> None:
    measuring.write_study(datasets=[dataset], **config)
    plan = subprocess.check_output(_DRY_RUN, stderr=subprocess.DEVNULL, text=True)
    estimate = float(re.findall(r"about\s+([\d.]+)\s+GB", plan)[-1])
    seconds, peak = measuring.command("run", "study.yaml", "--fresh")
    measuring.row(title, seconds, peak, estimate, estimate / peak)


def main(sizes: tuple[int, ...] = (2_500_000, 25_000_000)) -> None:
    measuring.compile_kernels()
    measuring.command("data", "fetch", "jester")
    measuring.heading("Work", "Seconds", "Peak, GB", "Estimated, GB", "Ratio")
    _measure("The default study on 100K", str(inputs.real("100K")))
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
        _measure("The same, with nothing compiled yet", str(inputs.real("100K")))
    _measure("The same on 1M, with two folds", str(inputs.real("1M")), split={"folds": 2})
    _measure("User KNN, all 73,421 Jester users", "jester", algorithms=["KNNWithMeans"], **_ONE_FOLD)
    log = {"path": str(inputs.long_tailed(3_000_000, 20_000)), "rating": "ignore"}
    for title, changes in _OF_A_LOG.items():
        _measure(f"3,000,000 interactions, {title}", log, **{"algorithms": ["RP3beta"]} | changes)
    sparse = str(inputs.long_tailed(1_500_000, 5000, of_a_user=4))
    _measure(
        "Five rating methods, 1,500,000 ratings, 4 a user", sparse, algorithms=["BaselineOnly"], split={"folds": 3}
    )
    for n in sizes:
        path = str(inputs.long_tailed(n))
        _measure(f"SVD, {n:,} generated ratings", path, algorithms=["SVD"], **_ONE_FOLD)
        _measure(f"Item KNN, {n:,} generated ratings", path, algorithms=[_ITEM_KNN], **_ONE_FOLD)
        for ranker in ("RP3beta", "iALS"):
            log = {"path": path, "rating": "ignore"}
            _measure(f"{ranker}, {n:,} generated interactions", log, algorithms=[ranker], **_ONE_FOLD)
