"""One budget for all, sweeps, and the defaults that depend on the data."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import ncrbench
from ncrbench.api.studies import plan
from ncrbench.report.figures.tuning import sweep_curves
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
    wide = pd.DataFrame({"user": np.arange(30_000) // 2, "item": (np.arange(30_000) + 1) // 2})
    planned = plan(wide, memory_gb=1, split="holdout")
    assert "EASE" not in points_of(planned)
    assert planned.prepared.study.baseline_algorithm in points_of(planned)
    assert "EASE would not fit" in planned.prepared.remarks[0]
    with pytest.raises(ncrbench.InputError, match="EASE on data would need"):
        plan(wide, memory_gb=1, split="holdout", algorithms=["EASE", "ItemKNN"])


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


def test_each_row_of_a_sweep_has_the_interval_of_its_users_and_the_curve_has_a_log_axis():
    entry = {"name": "EASE", "vary": {"reg": [1, 30, 1000]}}
    run = ncrbench.run(generated(users=200), split="holdout", algorithms=[entry], metrics=["ndcg"])

    for row in run.stats.query("factor == 'sweep'").itertuples():
        users = run.per_user.query("algorithm == @row.a").value
        assert (row.ci_low, row.ci_high) == pytest.approx(scipy.stats.ttest_1samp(users, 0).confidence_interval())
    (drawn,) = sweep_curves(run._evidence, "ndcg")
    (axes,) = drawn.figure.axes
    bars = np.array(axes.collections[0].get_segments())
    assert (axes.get_xscale(), bars[:, 0, 0].tolist()) == ("log", [1, 30, 1000])
    np.testing.assert_allclose(bars[:, :, 1], run.stats.query("factor == 'sweep'")[["ci_low", "ci_high"]])
    assert any("nDCG@10 of EASE ranges from" in line for line in run.findings)


def test_the_findings_and_the_set_up_say_how_models_were_tuned_and_seeded():
    run = ncrbench.run(
        generated(users=200)[["user", "item", "timestamp"]], algorithms=["EASE", "iALS"], tune=3, seeds=2
    )
    setup = " ".join((ncrbench.write_report(run.folder).folder / "tables/setup.tex").read_text("utf-8").split())
    assert "Every model was tuned on validation data, over 3 settings." in run.findings
    assert "the latest 10\\% of the training data, once, before the first window" in setup
    assert "Each result of iALS is the mean over 2 fits" in setup


def test_the_findings_say_that_dated_ratings_were_split_at_random_and_which_model_does_not_beat_random_lists():
    run = ncrbench.run(
        generated(), split={"folds": 3}, ratings=["original"], algorithms=["EASE", "NormalPredictor"], metrics=["ndcg"]
    )
    assert any(line.startswith("The data has dates, but the folds are random") for line in run.findings)
    assert any("NormalPredictor" in line and "not significantly better than random" in line for line in run.findings)
