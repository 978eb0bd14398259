"""Folds out, predictions in, and lists out."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ncrbench
from ncrbench.metrics.catalogue import METRICS
from tests.helpers import generated, write_config

LISTS = ["ndcg", "recall@5", "mrr", "hit_rate", "precision", "catalogue_coverage", "popularity", "novelty", "gini"]
OUTSIDE = """
import json, pathlib, pandas as pd, surprise
for folder in pathlib.Path("folds/ratings").iterdir():
    about = json.loads((folder / "fold.json").read_text())
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    reader = surprise.Reader(rating_scale=about["scale"])
    trainset = surprise.Dataset.load_from_df(train[["user", "item", "rating"]], reader).build_full_trainset()
    algo = surprise.SVD(random_state=about["seed"]).fit(trainset)
    pairs = {(user, item) for user, item, _ in trainset.build_anti_testset()} | set(zip(test.user, test["item"]))
    rows = [(user, item, algo.predict(user, item, clip=False).est) for user, item in sorted(pairs)]
    found = pd.DataFrame(rows, columns=["user", "item", "estimate"]).assign(score=lambda rows: rows.estimate)
    found["fallback"] = ~(found.user.isin(train.user) & found["item"].isin(train["item"]))
    found.to_csv(f"theirs-{folder.name}.csv", index=False)
"""


def values(run, label):
    return run.results[run.results.algorithm == label].set_index(["fold", "metric"]).value


def study(*algorithms, metrics=LISTS, **more):
    return write_config(ratings=["original"], algorithms=list(algorithms), metrics=list(metrics), **more)


def test_stock_surprise_on_the_exported_folds_gives_every_metric_of_our_own(command, ratings_csv):
    config = study("SVD", {"label": "outside", "from": "theirs-{fold}.csv"}, metrics=METRICS)
    assert command("splits", config, "--out", "folds").status == 0
    subprocess.run([sys.executable, "-c", OUTSIDE], check=True)

    run = ncrbench.run(config)

    assert values(run, "outside").count() == 3 * len(METRICS)
    np.testing.assert_allclose(values(run, "outside"), values(run, "SVD"), rtol=0, atol=1e-9)
    assert {"corrected-t", "wilcoxon"} <= set(run.stats.test[run.stats.a == "outside"])
    times = pd.read_csv(ncrbench.write_report(run.folder).folder / "tables/times.csv")
    assert "outside" not in set(times.Algorithm)


def test_folds_keep_ids_ratings_and_times_as_written_and_never_replace_other_files(command):
    frame = generated(step=0.5).replace({"user": {"u1": "007"}, "item": {"i1": 'Up, "3D"'}})
    frame["timestamp"] = pd.to_datetime(frame.timestamp, unit="s").dt.strftime("%Y-%m-%d %H:%M")
    frame.to_csv("ratings.csv", index=False)

    assert command("splits", write_config(), "--out", "folds").status == 0

    parts = {path.stem: pd.read_csv(path, dtype={"user": str}) for path in Path("folds/ratings/1").glob("*.csv")}

    def rows(*frames):
        return sorted(row for one in frames for row in one.itertuples(index=False, name=None))

    assert rows(parts["train"], parts["test"]) == rows(frame)
    assert rows(parts["tuning-train"], parts["validation"]) == rows(parts["train"])
    assert rows(ncrbench.splits("study.yaml")[1].validation) == rows(parts["validation"])
    assert command("splits", "study.yaml", "--out", "folds").status == 0
    assert "with other content" in command("splits", write_config(seed=1), "--out", "folds").err
    assert rows(pd.read_csv("folds/ratings/1/test.csv", dtype={"user": str})) == rows(parts["test"])


def exported(config, algorithm, top=10):
    return [ncrbench.recommend(config, all_users=True, algorithm=algorithm, fold=fold, top=top) for fold in range(3)]


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "tsv": lambda frame, path: frame[["item", "rank", "user"]][::-1].to_csv(path, index=False, sep="\t"),
    "run": lambda frame, path: Path(path).write_text(
        "".join(f"{row.user} Q0 {row.item} {row.rank} {-row.rank} tag\n" for row in frame.itertuples())
    ),
}


@pytest.mark.parametrize(("form", "name"), list(zip(WRITERS, ["KNNBasic", "EASE", "SVD", "RP3beta"], strict=True)))
def test_a_tuned_models_exported_lists_give_its_list_metrics_exactly(ratings_csv, form, name):
    entry = {"name": name, "label": "inside", "tune": {"sample": 3, "metric": "ndcg"}}
    generated(users=200).to_csv(ratings_csv, index=False)
    for fold, frame in enumerate(exported(study(entry), "inside")):
        WRITERS[form](frame, f"ratings-{fold}.{form}")

    run = ncrbench.run(study(entry, {"label": "again", "from": f"{{dataset}}-{{fold}}.{form}"}))

    assert values(run, "again").tolist() == values(run, "inside").tolist()


@pytest.mark.parametrize(
    ("change", "cause"),
    [({}, None), ({"fold": [1, 2, 3]}, "folds 1 to 3, and the run has 0 to 2"), ({"dataset": "other"}, "'other'")],
)
def test_another_tools_fold_values_join_a_run_where_the_folds_agree(command, ratings_csv, change, cause):
    run = ncrbench.run(study("SVD", metrics=["rmse"]))
    table = {
        "dataset": "ratings",
        "model": "NeuMF",
        "fold": [0, 1, 2],
        "rmse": values(run, "SVD").to_numpy() - [0.1, 0.11, 0.1],
    }
    pd.DataFrame(table | change).to_csv("neumf.csv", index=False)

    done = command("report", run.folder, "neumf.csv")

    assert (cause or "NeuMF was better than SVD on RMSE") in (done.err if cause else done.out)


def test_lists_for_everyone_are_each_users_own_also_for_interactions(command):
    frame = generated()[["user", "item"]]
    frame.to_csv("orders.csv", index=False)

    assert command("recommend", "orders.csv", "--all-users", "--out", "lists.csv", "--top", 3).status == 0

    lists = pd.read_csv("lists.csv")
    assert (list(lists.columns), set(lists.user)) == (["user", "item", "rank", "score"], set(frame.user))
    assert lists.merge(frame).empty
    assert lists["item"][lists.user == "u5"].tolist() == ncrbench.recommend("orders.csv", "u5", top=3)["item"].tolist()
    assert "exists already" in command("recommend", "orders.csv", "--all-users", "--out", "lists.csv").err


@pytest.mark.parametrize(
    ("algorithm", "split", "fold", "cause"),
    [
        ("KNNBasic", "new-users", 0, "only the users that it was trained on"),
        ({"name": "BaselineOnly", "tune": 2}, "new-users", None, "only the users that it was trained on"),
        ({"name": "Transitions", "tune": 2}, "holdout", None, "learns from the order"),
    ],
)
def test_lists_are_refused_under_a_split_that_a_study_would_refuse(algorithm, split, fold, cause):
    with pytest.raises(ncrbench.InputError, match=cause):
        ncrbench.recommend(generated(), all_users=True, algorithm=algorithm, split=split, fold=fold)
    assert len(ncrbench.recommend(generated(), "u1", algorithm="KNNBasic", split=split)) == 10  # it needs no split


def test_lists_stream_so_that_more_rows_take_no_more_memory():
    frame, peaks = generated(users=8000, items=300, density=0.01), []
    for number, top in enumerate((40, 40, 280)):  # the first compiles
        tracemalloc.start()
        n_rows = ncrbench.recommend(frame, all_users=True, out=f"{number}.parquet", algorithm="BaselineOnly", top=top)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert n_rows > 1_500_000
    assert peaks[2] < 1.2 * peaks[1]
