"""Folds out, lists out and predictions in, on data of several shapes and sizes. Whole processes on two cores."""

from pathlib import Path

import pandas as pd
import yaml

from benchmarks import inputs, measuring


def _costs(name, dataset):
    def config(algorithm, metric):
        study = {"datasets": [dataset | {"name": "data"}], "split": {"kind": "holdout"}, "top_n": "all"}
        study |= {"name": name, "ratings": ["original"], "algorithms": [algorithm], "metrics": [metric]}
        Path("study.yaml").write_text(yaml.safe_dump(study))
        return "study.yaml"

    ranker, lists, estimates = "RP3beta", f"{name}-lists.csv", f"{name}-estimates.csv"
    yield "`splits`", measuring.command("splits", config(ranker, "ndcg"), "--out", name)
    line = "recommend", "study.yaml", "--fold", 0, "--all-users", "--top", 100, "--out", lists
    yield "`recommend --all-users --top 100`, RP3beta", measuring.command(*line)
    yield "`run`, with those lists", measuring.command("run", config({"label": "x", "from": lists}, "ndcg"))
    test, mean = (
        pd.read_csv(f"{name}/data/0/test.csv", dtype=str),
        pd.read_csv(f"{name}/data/0/train.csv").rating.mean(),
    )
    test[["user", "item"]].assign(estimate=mean + test.index / len(test) / 10).to_csv(estimates, index=False)
    yield "`run`, with estimates", measuring.command("run", config({"label": "x", "from": estimates}, "rmse"))
    yield "`report`", measuring.command("report", f"results/{name}")


def main():
    measuring.compile_kernels()
    measuring.command("data", "fetch", "jester")
    measuring.command("transform", "jester", "--rating", "original", "--out", "jester.csv")
    datasets = {
        "100K": {"path": str(inputs.real("100K"))},
        "Book-Crossing": {"path": str(inputs.real("Book-Crossing")), "missing": 0},
        "1M": {"path": str(inputs.real("1M"))},
        "Jester, 4M": {"path": "jester.csv"},
        "Generated, 10M": {"path": str(inputs.long_tailed(10_000_000))},
    }
    costs = [dict(_costs(f"data{number}", dataset)) for number, dataset in enumerate(datasets.values())]
    measuring.heading("One fold: seconds (peak GB)", *datasets)
    for title in costs[0]:
        measuring.row(title, *(f"{one[title].seconds:.3g} ({one[title].gb:.2f})" for one in costs))
