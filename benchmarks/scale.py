"""One fold on large data: whole process, all cores, with the estimate that `--dry-run` gives."""

from typing import Any

from benchmarks import inputs, measuring
from ncrbench.api.studies import plan

_ITEM_KNN = {"name": "KNNWithMeans", "params": {"sim_options": {"user_based": False}}}


def _one_fold(title: str, dataset: Any, algorithm: Any) -> None:
    config = {
        "datasets": [dataset],
        "split": {"kind": "holdout", "share": 0.1},
        "ratings": ["original"],
        "algorithms": [algorithm],
    }
    cost = measuring.study(**config)
    measuring.row(title, *cost, plan("study.yaml", fresh=True).budget.peak / 1e9)


def main() -> None:
    measuring.compile_kernels()
    measuring.command("data", "fetch", "jester")
    measuring.heading("One fold, with the default metrics", "Seconds", "Peak, GB", "Estimated, GB")
    _one_fold("User KNN, all 73,421 Jester users", "jester", "KNNWithMeans")
    for n in (2_500_000, 25_000_000):
        path = str(inputs.long_tailed(n))
        _one_fold(f"SVD, {n:,} generated ratings", path, "SVD")
        _one_fold(f"Item KNN, {n:,} generated ratings", path, _ITEM_KNN)
        for ranker in ("RP3beta", "iALS"):
            _one_fold(f"{ranker}, {n:,} generated interactions", {"path": path, "rating": "ignore"}, ranker)
