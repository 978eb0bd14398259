"""The tables of docs/reproduction.md for Gowalla and for the next item, from the shipped configs."""

import json

import ncrbench
from benchmarks import inputs, measuring


def _gowalla() -> None:
    files = {key: inputs.real("Gowalla") / f"{part}.txt.gz" for key, part in (("path", "train"), ("test_path", "test"))}
    run = ncrbench.run("gowalla", datasets=[{"name": "gowalla", "layout": "lists", **files}])
    record = json.loads((run.folder / "run.json").read_text())
    published = {(claim["of"][0], claim["metric"]): claim["paper"] for claim in record["config"]["claims"]}
    measuring.heading("Recall@20 / nDCG@20", "Published", "Ours")
    for model, rows in run.results.groupby("algorithm", sort=False):
        theirs = " / ".join(f"{published[model, one]:.4f}" for one in rows.metric if (model, one) in published)
        measuring.row(model, theirs, " / ".join(f"{one:.4f}" for one in rows.value))


def _next_item() -> None:
    log = [{"name": "beauty-log", "path": inputs.real("Beauty log")}]
    measuring.heading("Hit rate@10 / nDCG@10", "most-popular", "ItemKNN", "Transitions")
    for title, datasets, split in (
        ("Beauty", ["amazon-beauty"], {}),
        ("Beauty, with `refit`", ["amazon-beauty"], {"refit": True}),
        ("Beauty as a dated log, `ties: file`", log, {"ties": "file"}),
        ("Beauty as a dated log, ties shuffled", log, {}),
        ("Sports", ["amazon-sports"], {}),
        ("Sports, with `refit`", ["amazon-sports"], {"refit": True}),
    ):
        run = ncrbench.run("next-item", datasets=datasets, split={"kind": "leave-last-out", **split})
        values = run.results.pivot(index="algorithm", columns="metric", values="value")
        models = values.loc[["most-popular", "ItemKNN", "Transitions"]].itertuples()
        measuring.row(title, *(f"{one.hit_rate:.4f} / {one.ndcg:.4f}" for one in models))


def main() -> None:
    _next_item()
    _gowalla()
