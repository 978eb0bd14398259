import json
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import ncrbench
from ncrbench.common.surprise_import import surprise
from ncrbench.config.entries import AlgorithmEntry
from ncrbench.evaluate import indexed_fold, tuning
from ncrbench.models.knn import model as knn
from tests.helpers import generated, surprise_data

FRAME = generated(users=150)


def tuned(name, tune, frame=FRAME, **study):
    study = {"split": {"folds": 2}, "ratings": ["original"], "metrics": ["rmse"]} | study
    run = ncrbench.run(frame, algorithms=[{"name": name, "tune": tune}], **study)
    details = [trial.get("details", {}) for trial in json.loads((run.folder / "run.json").read_text())["trials"]]
    return run, [one["search"]["chosen"] for one in details if "search" in one]


def stock_predictions(train, test, **params):
    algo = surprise.KNNWithMeans(verbose=False, **params).fit(surprise_data(train).build_full_trainset())
    return algo.test(list(test.iloc[:, :3].itertuples(index=False, name=None)))


@pytest.mark.parametrize(
    ("metric", "best", "measure"), [("mae", min, surprise.accuracy.mae), ("fcp_surprise", max, surprise.accuracy.fcp)]
)
def test_a_fold_chooses_what_a_search_on_stock_surprise_does(metric, best, measure):
    grid = {"k": [1, 4, 16], "sim_options": {"user_based": [True, False]}}
    run, chosen = tuned("KNNWithMeans", {"grid": grid, "metric": metric, "validation": 0.25})

    test, train = (FRAME.iloc[rows] for rows in np.array_split(np.random.RandomState(42).permutation(len(FRAME)), 2))
    shuffled, cut = train.iloc[np.random.RandomState(42).permutation(len(train))], int(np.ceil(len(train) / 4))
    candidates = [{"k": k, "sim_options": {"user_based": side}} for k in grid["k"] for side in (True, False)]
    winner = best(
        candidates,
        key=lambda params: measure(stock_predictions(shuffled[cut:], shuffled[:cut], **params), verbose=False),
    )
    assert chosen[0] == {"k": winner["k"], "sim_options.user_based": winner["sim_options"]["user_based"]}
    assert run.results.value[0] == pytest.approx(
        surprise.accuracy.rmse(stock_predictions(train, test, **winner), verbose=False)
    )


def test_a_diverging_candidate_never_wins():
    run, chosen = tuned("SVD", {"lr_all": [50, 0.01, 80]})
    assert chosen == [{"lr_all": 0.01}] * 2
    assert run.tuning.value.isna().tolist() == [True, False, True] * 2


def test_the_trial_fails_if_every_candidate_does():
    run, _ = tuned("SVD", {"lr_all": [50, 80]})
    assert "no candidate has a validation rmse: the model diverged" in run.failures[0]


def test_a_choice_inside_the_grid_is_not_called_an_edge():
    run, chosen = tuned("SVD", {"lr_all": [0, 0.01, 80]})
    assert chosen == [{"lr_all": 0.01}] * 2
    assert "edge of a grid" not in (run.folder / "report.md").read_text()


def test_sizes_that_all_tie_are_no_edge():
    run, chosen = tuned("KNNBasic", {"k": [500, 600]})
    assert chosen == [{"k": 500}] * 2
    assert "edge of a grid" not in (run.folder / "report.md").read_text()


def test_sizes_share_one_search():
    with mock.patch.object(knn, "prepare_similarity", wraps=knn.prepare_similarity) as searches:
        tuned("KNNBasic", {"k": list(range(1, 21))})
    assert searches.call_count == 2 * 2  # for each fold, one to tune and one to test


def test_a_sample_of_the_grid_is_seeded():
    from ncrbench.config.tuning import Tuning

    search = Tuning(grid={"a": list(range(1000)), "b": list(range(1000))}, sample=5)
    first, again, other = (search.choices(seed, bool) for seed in (1, 1, 2))
    assert first == again != other
    assert len({tuple(choice.values()) for choice in first}) == 5


def test_tuning_in_a_temporal_split_validates_on_the_latest_past_and_refits_the_method_there():
    with (
        mock.patch.object(tuning, "ask", wraps=tuning.ask) as ask,
        mock.patch.object(indexed_fold, "Target", wraps=indexed_fold.Target) as target,
    ):
        tuned("SVD", {"n_factors": [2]}, split={"kind": "temporal", "share": 0.2}, ratings=["ncr-wr"])

    inner = ask.call_args.args[0]
    assert inner.train.times.max() < inner.test.times.min()
    assert inner.test.times.max() <= FRAME.timestamp.quantile(0.8, interpolation="higher")
    assert any(call.args[1] is inner.train for call in target.call_args_list)


@pytest.mark.parametrize("seed", range(5))
def test_ranges_are_sampled_evenly_and_whole_where_the_parameter_is(seed):
    grid = {"reg_all": {"log": [0.001, 10]}, "init_mean": {"range": [-1, 1]}, "n_factors": {"log": [2, 500]}}
    entry = AlgorithmEntry.model_validate({"name": "SVD", "tune": {"grid": grid, "sample": 8}})

    points = pd.DataFrame([choice for choice, _ in entry.candidates(seed)])

    assert np.diff(np.sort(np.log10(points.reg_all))) == pytest.approx([0.5] * 7, abs=0.01)
    assert np.diff(np.sort(points.init_mean)) == pytest.approx([0.25] * 7, abs=0.011)
    assert (points.n_factors.dtype, points.n_factors.between(2, 500).all()) == (int, True)


def test_a_rating_methods_parameters_are_tuned_with_the_algorithms():
    rating = {"name": "ncr-wr", "tune": {"exponents.rating": [1, 50]}}
    run, chosen = tuned("SVD", {"n_epochs": [0, 20]}, ratings=[rating])
    assert chosen[:2] == [{"rating.exponents.rating": 50, "n_epochs": 20}] * 2
    assert len(run.tuning.query("algorithm == 'SVD'")) == 2 * 4
    fixed = {"name": "ncr-wr", "params": {"exponents": {"rating": 50}}}
    assert tuned("SVD", None, ratings=[fixed])[0].results.value[:2].tolist() == run.results.value[:2].tolist()


@pytest.mark.parametrize(("metric", "n_fits"), [("ndcg", 2), ("rmse", 6)])
def test_candidates_are_split_only_for_the_answers_that_they_keep(metric, n_fits):
    """There is room for 20 candidates' lists, but for only four's predictions."""
    frame = generated(users=900, items=200, density=0.9)
    entry = {"name": "KNNBasic", "tune": {"grid": {"k": list(range(1, 21))}, "metric": metric}}
    study = {"ratings": ["original"], "algorithms": [entry], "split": "holdout", "top_n": {"users": 30}}
    with (
        mock.patch("ncrbench.evaluate.jobs._FOR_ANSWERS", 4.5 * (24 * 0.08 * len(frame) + 9000)),
        mock.patch.object(knn, "prepare_similarity", wraps=knn.prepare_similarity) as searches,
    ):
        assert not ncrbench.run(frame, metrics=[metric], **study).failures
    assert searches.call_count == n_fits


@pytest.mark.parametrize(
    ("rating", "tune"),
    [
        ("original", True),
        ({"name": "ncr-wr", "tune": {"activity": ["log", "rank"]}}, {"n_epochs": [2, 9], "n_factors": [2, 5, 6, 9]}),
    ],
)
def test_candidates_that_are_screened_have_the_winner_and_the_values_of_exact_fits(monkeypatch, rating, tune):
    study = {
        "split": {"folds": 2},
        "ratings": [rating],
        "algorithms": [{"name": "SVD", "tune": tune}],
        "metrics": ["rmse"],
    }
    screened = ncrbench.run(generated(users=200), **study)
    monkeypatch.setattr("ncrbench.evaluate.jobs._FEWEST_SAVED", 1000)
    exact = ncrbench.run(generated(users=200), out="exact", **study)

    assert screened.results.equals(exact.results)
    assert screened.tuning.query("chosen").equals(exact.tuning.query("chosen"))
    assert 0 < (screened.tuning.value / exact.tuning.value - 1).abs().max() < 1e-5


def test_candidates_for_transitions_have_the_same_values_whether_or_not_they_share_a_fit(monkeypatch):
    grid = {key: [0.1, 1] for key in ("decay", "backward", "alpha", "beta", "recency")}
    study = {"split": "leave-last-out", "algorithms": [{"name": "Transitions", "tune": grid}], "metrics": ["ndcg"]}
    shared = ncrbench.run(FRAME, **study).tuning
    monkeypatch.setattr(tuning, "shared_fits", lambda candidates, *_: [[one] for one in candidates])

    assert shared.value.nunique() > 16
    assert shared.equals(ncrbench.run(FRAME, out="alone", **study).tuning)
