"""Studies of the next item and of new users, from the config to the lists."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ncrbench
from tests.helpers import generated, write_config
from tests.models import ranker_oracle as oracle

LOG = generated(users=120, items=60, density=0.15).drop(columns="rating")
LOG = LOG.assign(timestamp=10**9 + np.arange(len(LOG)))


def test_a_study_of_lists_in_their_order_has_the_hit_rate_of_the_formula():
    sequences = [items for items in LOG.groupby("user", sort=False)["item"].agg(list) if len(items) >= 3]
    Path("lists.txt").write_text("".join(f"{user} {' '.join(items)}\n" for user, items in enumerate(sequences)))
    run = ncrbench.run(
        "lists.txt",
        dataset={"layout": "lists"},
        split="leave-last-out",
        algorithms=["Transitions"],
        metrics=["hit_rate@3"],
    )

    trained = dict.fromkeys(item for items in sequences for item in items[:-2])
    number = {item: at for at, item in enumerate(trained | dict.fromkeys(LOG["item"]))}
    coded = [[number[item] for item in items] for items in sequences]
    scores = oracle.transitions([one[:-2] for one in coded], [one[:-1] for one in coded], len(trained))
    hits = [
        items[-1] in [one for one in np.argsort(-row) if one not in items[:-1]][:3]
        for row, items in zip(scores, coded, strict=True)
    ]
    assert run.results.value[0] == pytest.approx(np.mean(hits))
    assert "The file has no times, so it cannot be known" in " ".join(run.findings)


def test_the_findings_give_the_share_of_ties_and_of_training_data_from_the_future():
    rows = [
        (user, item, 10**9 + 100 * user + (item if user % 4 else min(item, 2)))
        for user in range(40)
        for item in range(4)
    ]
    frame = pd.DataFrame(rows, columns=["user", "item", "timestamp"]).assign(
        item=lambda rows: rows["item"] + rows.user % 7
    )
    findings = " ".join(ncrbench.run(frame, split="leave-last-out", algorithms=["Transitions"]).findings)
    assert "25% of the test items have the same time" in findings
    assert f"{np.mean([(39 - user) / 40 for user in range(40)]):.0%} of the training data is later" in findings


@pytest.mark.parametrize("split", ["leave-last-out", {"kind": "new-users", "share": 0.4}])
def test_a_model_trained_elsewhere_on_the_written_fold_is_judged_like_its_twin(command, split):
    LOG.to_csv("log.csv", index=False)
    study = {"datasets": ["log.csv"], "split": split, "metrics": ["ndcg"]}
    assert command("splits", write_config(algorithms=["Transitions"], **study), "--out", "folds").status == 0
    train, history = (pd.read_csv(f"folds/log/0/{part}.csv") for part in ("train", "history"))
    known, items = pd.concat([train, history]), pd.Index(train["item"].unique())
    codes = pd.Series(pd.factorize(known["item"])[0])
    sequences, users = codes.groupby(known.user.to_numpy()).agg(list), train.user.to_numpy()
    scores = oracle.transitions(list(codes[: len(train)].groupby(users).agg(list)), list(sequences), len(items))
    pd.DataFrame(scores, sequences.index, items).stack().rename_axis(["user", "item"]).rename("score").to_csv(
        "theirs.csv"
    )

    run = ncrbench.run(study, algorithms=["Transitions", {"label": "theirs", "from": "theirs.csv"}])

    assert run.results.value[1] == pytest.approx(run.results.value[0], rel=1e-9)


def test_recommend_follows_a_users_latest_items_whatever_the_order_of_the_rows():
    paths = [["a", "b", "c"]] * 3 + [["x", "y", "z"]] * 3 + [["x", "b"], ["b", "x"]]
    rows = [(user, item, 10**9 + at) for user, items in enumerate(paths) for at, item in enumerate(items)]
    frame = pd.DataFrame(rows[::-1], columns=["user", "item", "timestamp"])
    assert [ncrbench.recommend(frame, user, algorithm="Transitions", top=1)["item"][0] for user in (6, 7)] == ["c", "y"]


@pytest.mark.parametrize(
    ("split", "name", "cause"),
    [
        ("new-users", "BPR", "can score only the users that it was trained on"),
        ("kfold", "Transitions", "would break up"),
    ],
)
def test_a_model_that_cannot_serve_the_split_is_refused_before_anything_runs(split, name, cause):
    with pytest.raises(ncrbench.InputError, match=cause):
        ncrbench.run(LOG, split=split, algorithms=[name])
    assert not Path("results").exists()


def test_the_corrected_test_counts_all_that_a_fold_keeps_from_training():
    split = {"kind": "new-users", "share": 0.2, "repeats": 3}
    run = ncrbench.run(LOG, split=split, algorithms=["EASE", "ItemKNN"], metrics=["ndcg"])
    n_trained = sum(len(fold.train) for fold in ncrbench.splits(LOG, split=split))
    values = run.results.pivot(index="fold", columns="algorithm", values="value")
    gaps = values.ItemKNN - values.EASE
    over_folds = abs(gaps.mean()) / (gaps.std() * np.sqrt(1 / 3 + (3 * len(LOG) - n_trained) / n_trained))
    assert abs(run.stats.statistic[0]) == pytest.approx(over_folds)
