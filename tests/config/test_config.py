from pathlib import Path

import pytest

from ncrbench.api.sources import resolve_study
from ncrbench.config.loading import shipped_configs
from tests.helpers import generated

BASE = "datasets: [ratings.csv]\n"
FAULTS = {
    "metrcs: [rmse]": ["study.yaml:2", "'metrcs'", "Did you mean 'metrics'"],
    "metrics: [rmse, rsme]": ["metrics[2]", "Did you mean 'rmse'"],
    "metrics: [ndcg@0]": ["from 1 to 1000"],
    "metrics: [rmse@5]": ["no list length"],
    "metrics: []": ["metrics", "at least 1"],
    "protocols: [heldout]": ["protocols[1]", "Did you mean 'held-out'"],
    "ratings: [ncr-wrr]": ["Did you mean 'ncr-wr'"],
    "ratings: [{name: ncr-mean, params: {percentile: 5}}]": ["unknown key 'percentile'"],
    "ratings: [raw]\nprotocols: [paper]": ["held-out only"],
    "ratings: [{name: ncr-wr, use: similarity}]\nalgorithms: [SVD]": ["needs a KNN"],
    "algorithms: [knnbasic]": ["Did you mean 'KNNBasic'"],
    "algorithms:\n  - SVD\n  - name: KNNBasic\n    params:\n      K: 5": [
        "study.yaml:6",
        "algorithms[2].params.K",
        "Did you mean 'k'",
    ],
    "algorithms: [{name: KNNBasic, k: 5}]": ["Write `params: {k: ...}`"],
    "algorithms: [{name: KNNBasic, params: {k: true}}]": ["a number is needed"],
    "algorithms: [{name: KNNBasic, params: {k: 0}}]": ["greater than or equal to 1"],
    "algorithms: [{name: KNNBasic, params: {sim_options: {nmae: msd}}}]": ["Did you mean 'name'"],
    "algorithms: [{name: KNNBasic, params: {sim_options: {name: pearsn}}}]": ["Did you mean 'pearson'"],
    "algorithms: [{name: KNNBaseline, params: {bsl_options: {reg: 1}}}]": ["method 'als' does not use it"],
    "algorithms: [{name: SVD, params: {lr_all: .nan}}]": ["finite"],
    "algorithms: [{name: SVD, tune: {n_factor: [1, 2]}}]": ["Did you mean 'n_factors'"],
    "algorithms: [{name: SVD, tune: {n_factors: 5}}]": ["a list of values"],
    "algorithms: [{name: SVD, tune: {n_factors: [1, -2]}}]": ["-2 is not valid"],
    "algorithms: [{name: SVD, tune: {n_factors.x: [1]}}]": ["algorithms[1].tune"],
    "algorithms: [{name: SVD, label: [mine]}]": ["algorithms[1].label"],
    "algorithms: [SVD, SVD]": ["'SVD' is here twice", "label"],
    "algorithms: [{name: SVD, label: random}]": ["reference row"],
    "algorithms: [{name: SVD, diagnostics: [look-ahead]}]": ["only PersonalizedKNN"],
    "algorithms: [{name: PersonalizedKNN, params: {size: 20}}]": ["size is personalised"],
    "algorithms: [{name: PersonalizedKNN, params: {candidates: {size: [0.5]}}}]": ["size_form: threshold"],
    "algorithms: [nowhere.py:Mine]": ["study.yaml:2", "there is no file"],
    "baseline: {algorithm: SVV}": ["Did you mean 'SVD'"],
    "algorithms: [{name: EASE, params: {feedback: values}}]\nratings: [raw]\nprotocols: [calibrated, paper]": [
        "study.yaml:4",
        "nothing to run",
    ],
    "split: {folds: 1}": ["split.folds"],
    "split: {folds: 2000}\nalgorithms: [SVD]": ["study.yaml:2", "too few for 2,000 folds"],
    "split: {folds: 10, repeats: 1000}": ["200,000 trials", "limit is 100,000"],
    "split: {kind: holdout, folds: 3}": ["Choose from: kind, repeats, share, per_user"],
    "split: {kind: holdout, per_user: 500}": ["leaves nothing to test"],
    "split: all-but-one\nalgorithms: [PersonalizedKNN]": ["ncr-wr would need a refit", "kind: holdout, per_user: 1"],
    "split: all-but-one\nratings: [original]\nalgorithms: [SVD]": [
        "SVD would need a refit",
        "kind: holdout, per_user: 1",
    ],
    "split: temporal\nprotocols: [paper]": ["on the future"],
    "seed: 1\nseed: 2": ["study.yaml:3", "given twice"],
    "name: ../elsewhere": ["names the results folder"],
    "ratings: [original\nseed: 3": ["study.yaml:3", "not valid YAML"],
    "claims: [{text: x, kind: change, metric: rmse, of: ncr-wr}]": ["needs `against`"],
    "datasets: [ml100k]": ["study.yaml:1", "Did you mean 'ml-100k'"],
    "datasets: [gone.csv]": ["study.yaml:1", "no file gone.csv"],
    "datasets: [{path: ratings.csv, colums: {}}]": ["Did you mean 'columns'"],
    "datasets: [{path: ratings.csv, scale: [1, 4]}]": ["ratings.csv:", "rating 5 is outside the scale 1 to 4"],
    "datasets: [{path: ratings.csv, relevant: 8}]": ["outside the scale"],
    "datasets: [{path: ratings.csv, k_core: 500}]": ["`k_core`", "leaves no ratings"],
    "datasets: [{path: ratings.csv, sample: {users: 50, count: 2}}]": ["2 × 50 different users"],
    "datasets: [{name: demo, layout: wide}]": ["for your own files"],
}


@pytest.mark.parametrize("text", FAULTS)
def test_a_fault_is_refused_with_its_place_cause_and_fix(text, command, ratings_csv):
    Path("study.yaml").write_text(text if text.startswith("datasets") else BASE + text)

    done = command("run", "study.yaml")

    assert done.status == 2
    assert [part for part in FAULTS[text] if part not in done.err] == [], done.err
    assert not Path("results").exists()


@pytest.mark.parametrize("step", ["[{}]", "{{<<: [{}]}}"], ids=["lists", "merges"])
def test_an_alias_bomb_is_refused_without_being_expanded(command, step):
    levels = [f"a{n}: &a{n} " + step.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 30)]
    Path("bomb.yaml").write_text("\n".join(["a0: &a0 {x: 1}", *levels]))
    assert "passes the limit" in command("run", "bomb.yaml").err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: &a [*a]", "passes the limit"),
        ("#" * 300_000, "at most 256 KB"),
        ("", "at least `datasets"),
        ("a: " + "[" * 5000, "not valid YAML"),
    ],
    ids=["loop", "large", "empty", "deep"],
)
def test_a_file_that_is_no_config_is_refused(command, text, cause):
    Path("odd.yaml").write_text(text)
    assert cause in command("run", "odd.yaml").err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_values_mean_what_people_type(encoding):
    text = """# Étude
datasets: demo
seed: 010
metrics: RMSE
algorithms:
  - {name: SVD++, label: 007, params: {lr_all: 1e-3}}
  - {name: KNNBasic, label: no, params: {sim_options: {name: MSD, user_based: "false"}}}
  - {name: SVD, label: café}
"""
    Path("typed.yaml").write_text(text, encoding=encoding, newline="\r\n")

    study = resolve_study("typed.yaml", {}, {}).study

    assert (study.name, study.seed, study.metrics) == ("typed", 10, ["rmse"])
    assert [one.label for one in study.algorithms] == ["007", "no", "café"]
    assert study.algorithms[0].params.lr_all == 0.001
    assert study.algorithms[1].params.sim_options.user_based is False


def test_paths_are_relative_to_the_config(command):
    Path("project/data").mkdir(parents=True)
    generated().to_csv("project/data/shop.csv", index=False)
    Path("project/study.yaml").write_text("datasets: [data/shop.csv]")
    assert "350 trials: 35 models" in command("run", "project/study.yaml", "--dry-run").out


@pytest.mark.parametrize("name", shipped_configs())
def test_init_copies_a_valid_config_and_never_replaces_one(name, command):
    assert command("init", name).status == 0
    assert resolve_study(f"{name}.yaml", {}, {}).study == resolve_study(name, {}, {}).study
    Path(f"{name}.yaml").write_text("mine")
    assert command("init", name).status == 2
    assert Path(f"{name}.yaml").read_text() == "mine"
