"""What makes a stored trial stale, and what does not."""

from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest

import ncrbench
from ncrbench.api.studies import plan
from ncrbench.study import planning
from ncrbench.study.planning import TrialSpec
from tests.helpers import computed, generated

FRAME = generated()
KNN = {"name": "KNNBasic", "tune": {"grid": {"k": [5, 10]}, "metric": "mae"}}
STUDY = {"split": {"folds": 3}, "ratings": ["ncr-wr"], "algorithms": [KNN], "metrics": ["rmse"]}
CHANGES = {
    "fold": [
        {"data": FRAME.assign(rating=6 - FRAME.rating)},
        {"data": FRAME.assign(item="other-" + FRAME["item"])},
        {"dataset": {"relevant": 3}},
        {"dataset": {"scale": [0, 5]}},
        {"split": {"folds": 4}},
        {"split": {"kind": "holdout", "repeats": 3}},
        {"seed": 1},
        {"top_n": {"users": 40}},
    ],
    "protocol": [{"protocols": ["calibrated"]}],
    "n_seeds": [],  # a KNN draws no random number, so see test_seeds.py
    "rescale": [{"rescale": True}],
    "algorithm": [
        {"algorithms": [KNN | {"name": "KNNWithMeans"}]},
        {"algorithms": [KNN | {"params": {"min_k": 2}}]},
        {"algorithms": [KNN | {"tune": KNN["tune"] | {"grid": {"k": [5, 11]}}}]},
    ],
    "rating": [
        {"ratings": ["ncr-mean"]},
        {"ratings": [{"name": "ncr-wr", "params": {"percentile": 50}}]},
        {"ratings": [{"name": "ncr-wr", "tune": {"percentile": [90, 50]}}]},
    ],
    "on_surprise": [{"engine": "surprise"}],
    "only_similarities": [{"ratings": [{"name": "ncr-wr", "use": "similarity"}]}],
    "tuning": [
        {"algorithms": [KNN | {"tune": KNN["tune"] | {"metric": "rmse"}}]},
        {"algorithms": [KNN | {"tune": KNN["tune"] | {"validation": 0.3}}]},
        {"average": "users"},
    ],
}


def keys(data=FRAME, **changes):
    trials = plan(data, **STUDY | changes).trials
    return [trial.key for trial in trials if not trial.recipe.algorithm.declared.is_reference]


def test_every_field_of_the_spec_has_a_test():
    assert {field.name for field in fields(TrialSpec)} == {*CHANGES, "file"}


@pytest.mark.parametrize("change", [one for some in CHANGES.values() for one in some])
def test_whatever_decides_a_trial_changes_its_key(change):
    assert len(set(keys())) == 3
    assert not set(keys()) & set(keys(**change))


def test_other_times_change_the_key():
    assert keys(split="temporal") != keys(FRAME.assign(timestamp=FRAME.timestamp[::-1].to_numpy()), split="temporal")


def test_other_code_changes_the_key(monkeypatch):
    before = keys()
    monkeypatch.setattr(planning, "code_fingerprint", lambda: "a later release")
    assert not set(before) & set(keys())


def test_another_file_of_predictions_changes_the_key_and_another_label_does_not():
    found = []
    for label, estimate in (("A", 3), ("B", 3), ("A", 4)):
        Path("theirs.csv").write_text(f"user,item,estimate\nu1,i1,{estimate}\n")
        found.append(keys(split="holdout", algorithms=[{"label": label, "from": "theirs.csv"}]))
    assert found[0] == found[1] != found[2]


def test_new_labels_fit_nothing_and_reach_every_file():
    first = ncrbench.run(FRAME, out="run", save_predictions=True, **STUDY)
    values, estimates = first.results.value.tolist(), sorted(first.predictions.estimate)
    labels = {"algorithms": [KNN | {"label": "Mine"}], "ratings": [{"name": "ncr-wr", "label": "New"}]}

    run = ncrbench.run(FRAME, out="run", dataset={"name": "shop"}, **STUDY | labels)

    assert (computed("run"), run.results.value.tolist(), sorted(run.predictions.estimate)) == (0, values, estimates)
    for table in (pd.read_csv("run/results.csv"), run.predictions):
        assert set(zip(table.dataset, table.rating, table.algorithm, strict=True)) == {
            ("shop", "New", "Mine"),
            ("shop", "New", "null-model"),
        }


def test_two_labels_for_one_model_each_get_its_values():
    run = ncrbench.run(FRAME, **STUDY | {"algorithms": ["SVD", {"name": "SVD", "label": "Twin"}]})
    values = run.results.groupby("algorithm").value.agg(list)
    assert (len(values["SVD"]), values["SVD"]) == (3, values["Twin"])


def test_the_number_of_seeds_changes_the_key_of_a_seeded_model():
    study = {"ratings": ["original"], "algorithms": ["SVD"], "split": "holdout"}
    assert plan(generated(), seeds=2, **study).trials[0].key != plan(generated(), seeds=3, **study).trials[0].key
