"""Every ranker under the default study's budget, on five logs: how the default study's models were chosen."""

import json

import ncrbench
from benchmarks import inputs, measuring

_RANKERS = ["EASE", "RP3beta", "ItemKNN", "iALS", "UserKNN", "PureSVD", "GF-CF", "BSPM", "SLIM", "BPR"]
_SPLITS = {
    "Beauty log": "temporal",
    "100K": "holdout",
    "1M": "holdout",
    "latest-small": "holdout",
    "Last.fm": "holdout",
}


def main() -> None:
    columns, seconds = [], dict.fromkeys(_RANKERS, 0.0)
    for name, split in _SPLITS.items():
        dataset = {"name": "log", "path": inputs.real(name), "rating": "ignore"}
        run = ncrbench.run(
            {"datasets": [dataset]}, split=split, algorithms=_RANKERS, tune=8, seeds=1, metrics=["ndcg"], name=name
        )
        columns.append(run.results.set_index("algorithm").value)
        for trial in json.loads((run.folder / "run.json").read_text())["trials"]:
            if trial["algorithm"] in seconds:
                seconds[trial["algorithm"]] += sum(trial["details"]["times"].values())
    measuring.heading("nDCG@10", *_SPLITS, "Seconds for all")
    for model in _RANKERS:
        measuring.row(model, *(f"{column[model]:.4f}" for column in columns), round(seconds[model]))
