"""Every algorithm, metric, split and command, on data of several shapes: where is the worst gap?"""

from functools import partial
from typing import Any

import ncrbench
from benchmarks import inputs, measuring
from ncrbench.models.catalogue import ALGORITHMS

_RANKING = ["hit_rate", "precision", "recall", "ndcg", "mrr", "catalogue_coverage", "popularity", "novelty", "gini"]
_OTHERS = ["mse", "mae", "fcp", "fcp_surprise", "coverage", "hit_rate_test"]
_ITEM_KNN = {"name": "KNNBaseline", "params": {"sim_options": {"name": "pearson_baseline", "user_based": False}}}


def _seconds(dataset: dict[str, Any], **changes: Any) -> float | str:
    config = {
        "datasets": [dataset],
        "split": {"kind": "holdout", "share": 0.1},
        "ratings": ["original"],
        "algorithms": ["BaselineOnly"],
        "metrics": ["rmse"],
    }
    try:
        return measuring.quickest(partial(ncrbench.run, config | changes, out="survey", fresh=True, memory_gb=16), 1)
    except ncrbench.InputError as error:
        if "timestamps" not in str(error):
            raise
        return "no times"


def _studies(datasets: dict[str, Any]) -> None:
    cases: dict[str, dict[str, Any]] = {name: {"algorithms": [name]} for name in ALGORITHMS if name != "BayesianFM"}
    cases["Item KNN"] = {"algorithms": [_ITEM_KNN]}
    measuring.heading("One fold: seconds for RMSE / with all ranking metrics", *datasets)
    for name, case in cases.items():
        only_ranks = name in ALGORITHMS and not ALGORITHMS[name].gives_ratings
        all_metrics = [_RANKING] if only_ranks else [["rmse"], ["rmse", *_RANKING]]
        pairs = (
            [_seconds(dataset, **case, metrics=metrics) for metrics in all_metrics] for dataset in datasets.values()
        )
        measuring.row(
            name, *(" / ".join(one if isinstance(one, str) else f"{one:.2f}" for one in pair) for pair in pairs)
        )
    cases = {
        "The other six metrics": {"metrics": _OTHERS},
        "`calibrated`": {"protocols": ["calibrated"]},
        "`tune: true`": {"algorithms": [{"name": "BaselineOnly", "tune": True}]},
        "The four NCR ratings": {"ratings": ["ncr-wr", "ncr-median", "ncr-mean", "ncr-nrf"]},
        "5 folds, twice": {"split": {"folds": 5, "repeats": 2}},
        "Holdout, 1 a user": {"split": {"kind": "holdout", "per_user": 1}},
        "Temporal, last 1": {"split": {"kind": "temporal", "per_user": 1}},
        "All-but-one, 1 a user (PS-CF)": {
            "split": {"kind": "all-but-one", "per_user": 1},
            "algorithms": ["PersonalizedKNN"],
        },
    }
    measuring.heading("BaselineOnly, seconds", *datasets)
    for name, case in cases.items():
        measuring.row(name, *(_seconds(dataset, **case) for dataset in datasets.values()))


def _commands(paths: dict[str, Any]) -> None:
    commands = {
        "--help": "--help",
        "data describe": "data describe {path}",
        "run --dry-run": "run {path} --dry-run",
        "run (the default study)": "run {path} --out {name}",
        "run, with nothing to do": "run {path} --out {name}",
        "report": "report {name}",
        "check --update": "check {name} --against {name}.csv --update",
        "transform": "transform {path} --rating ncr-nrf --out {name}.tsv",
        "recommend": "recommend {path} --user 1",
    }
    measuring.heading("Command, seconds", *paths)
    for title, line in commands.items():
        runs = ([word.format(path=path, name=name) for word in line.split()] for name, path in paths.items())
        measuring.row(f"`{title}`", *(measuring.command(*words).seconds for words in runs))


def main() -> None:
    measuring.compile_kernels()
    measuring.command("data", "fetch", "jester")
    generated = inputs.long_tailed(1_000_000, 10_000)
    datasets = {
        "100K": {"path": inputs.real("100K")},
        "Jester, 10,000 users": {"name": "jester", "sample": {"users": 10_000}},
        "Last.fm": {"path": inputs.real("Last.fm"), "log": True, "relevant": "any"},
        "Book-Crossing": {"path": inputs.real("Book-Crossing"), "scale": [0, 10]},
        "Generated, 1M": {"path": generated},
    }
    everything = [name for name in ALGORITHMS if name != "BayesianFM"] + [_ITEM_KNN | {"label": "item-knn"}]
    for dataset in (datasets["100K"], datasets["Last.fm"]):  # compiles the kernels for dense and for sparse data
        _seconds(dataset, algorithms=everything, metrics=_RANKING + _OTHERS)
    _studies(datasets)
    _commands({"100K": inputs.real("100K"), "Generated": generated})
