"""One budget for all, sweeps, and the defaults that depend on the data."""

import pytest

import ncrbench
from ncrbench.api.studies import plan
from tests.helpers import generated

FRAME = generated()
LOG = FRAME.drop(columns="rating")


def points_of(planned):
    return {one.label: len(one.candidates) for one in planned.prepared.algorithms if not one.declared.is_reference}


@pytest.mark.parametrize(("tune", "n"), [(7, 7), (True, 20), ({"sample": 4, "validation": 0.2}, 4)])
def test_the_studys_budget_goes_to_each_algorithm_that_has_no_tune_of_its_own(tune, n):
    algorithms = [
        "SVD",
        "EASE",
        {"name": "NMF", "tune": False},
        {"name": "KNNBasic", "tune": {"k": [5, 9]}},
        "SlopeOne",
    ]
    planned = plan(FRAME, tune=tune, algorithms=[*algorithms, {"name": "RP3beta", "params": {"k": 5}}])
    assert points_of(planned) == {"SVD": n, "EASE": n, "NMF": 1, "KNNBasic": 2, "SlopeOne": 1, "RP3beta": n}
    assert {params.k for _, params in planned.prepared.algorithms[5].candidates} == {5}


def test_the_default_study_of_interactions_is_tuned_with_one_budget_and_ranks_every_user():
    planned = plan(LOG)
    assert (set(points_of(planned).values()), planned.setup.rules.top_n.users) == ({8}, "all")
    assert (
        set(points_of(plan(LOG, tune=False)).values()) == set(points_of(plan(LOG, algorithms=["EASE"])).values()) == {1}
    )
    assert plan(FRAME, algorithms=["EASE", "KNNBasic"]).setup.rules.top_n.users == 1000


def test_windows_share_the_search_that_precedes_the_first():
    study = {"algorithms": [{"name": "EASE", "tune": {"reg": [1, 30, 1000]}}], "metrics": ["ndcg"]}
    searches = ncrbench.run(LOG, **study).tuning.groupby("fold").value.agg(list).tolist()
    alone = ncrbench.run(LOG, split="temporal", out="alone", **study).tuning.value.tolist()
    assert searches == [alone] * 5


def test_the_default_study_leaves_out_and_names_a_model_that_would_not_fit():
    wide = generated(users=9000, items=9000, density=0.0004).drop(columns="rating")
    planned = plan(wide, memory_gb=0.75, split="holdout")
    assert "EASE" not in points_of(planned)
    assert planned.prepared.study.baseline_algorithm in points_of(planned)
    assert "EASE would not fit" in planned.prepared.remarks[0]
    with pytest.raises(ncrbench.InputError, match="EASE on data would need"):
        plan(wide, memory_gb=0.75, split="holdout", algorithms=["EASE", "ItemKNN"])


def test_a_sweep_has_a_row_for_each_value_and_none_is_the_best_model():
    study = {"split": {"folds": 2}, "ratings": ["original"], "metrics": ["rmse"]}
    swept = {"name": "KNNWithMeans", "params": {"k": 9}, "vary": {"sim_options.min_support": [1, 4]}}
    single = {"name": "KNNWithMeans", "params": {"k": 9, "sim_options": {"min_support": 4}}}

    run = ncrbench.run(FRAME, algorithms=[swept, "NormalPredictor", {"name": "NormalPredictor", "label": "B"}], **study)

    values = run.results.groupby("algorithm").value.agg(list)
    assert (
        values["KNNWithMeans (sim_options.min_support=4)"]
        == ncrbench.run(FRAME, algorithms=[single], out="one", **study).results.value[:2].tolist()
    )
    assert max(values["KNNWithMeans (sim_options.min_support=1)"]) < min(values["B"])
    assert run.stats.query("factor == 'best'")[["a", "b"]].to_numpy().tolist() == [["NormalPredictor", "B"]]
    assert set(run.stats.query("factor == 'algorithm' and test == 'corrected-t'").b) == {"NormalPredictor"}


def test_a_sweep_under_a_budget_tunes_the_other_parameters():
    first, second = plan(LOG, tune=3, algorithms=[{"name": "ItemKNN", "vary": {"k": [5, 50]}}]).prepared.algorithms[:2]
    assert [[params.k for _, params in one.candidates] for one in (first, second)] == [[5] * 3, [50] * 3]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"vary": {"rge": [1, 2]}}, "Did you mean 'reg'"),
        ({"vary": {"reg": [1, -2]}}, "greater than 0"),
        ({"vary": {"reg": [1, 1]}}, "each once"),
        ({"vary": {"reg": [1, 2], "feedback": ["any"]}}, "name one parameter"),
        ({"vary": {"reg": {"log": [1, 9]}}}, "list its values"),
        ({"vary": {"reg": [1, 2]}, "params": {"reg": 3}}, "cannot also be"),
        ({"vary": {"reg": [1, 2]}, "tune": {"reg": [3, 4]}}, "cannot also be"),
    ],
)
def test_a_bad_sweep_is_refused_with_its_place(entry, cause):
    with pytest.raises(ncrbench.InputError, match=rf"algorithms\[2\].vary.*{cause}"):
        plan(LOG, algorithms=["ItemKNN", {"name": "EASE", **entry}])
