"""Each model's estimate of its memory follows the parameters, and the shapes of data, that make it grow."""

import json
import tracemalloc
from collections import namedtuple
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import ncrbench
from ncrbench.api.studies import plan
from ncrbench.models.algorithm import Shape
from ncrbench.models.model import Pairs
from ncrbench.report.writing import write_files
from ncrbench.results.opening import open_folder
from ncrbench.store.trials import TrialStore
from ncrbench.study import memory, predictions, recording
from ncrbench.study.memory import of_a_fold
from ncrbench.study.scoring_memory import scoring_need
from tests.helpers import as_trainset, fitting, generated, recipe, write_config

Size = namedtuple("Size", "users items ratings")
KNNS = ["KNNBasic", "KNNWithMeans", "KNNWithZScore", "KNNBaseline"]
TIMED = {"personalize": ["timing"], "candidates": {"timing": [step / 100 for step in range(200)]}}
COMBINED = {"choose": "blend", "personalize": ["significance"], "candidates": {"significance": [*range(1, 20_001)]}}


def frame_of(shape):
    random, rows = np.random.RandomState(0), np.arange(shape.ratings)
    frame = pd.DataFrame({"user": rows % shape.users, "item": random.permutation(rows) % shape.items})
    frame = frame.drop_duplicates()
    return frame.assign(rating=random.randint(1, 6, len(frame)), timestamp=random.randint(10**8, size=len(frame)))


def peak_of(recipes, frame):
    """Of a fit and a few answers, as Python's allocator sees it."""
    train, pairs = as_trainset(frame), Pairs(np.arange(8), np.arange(8))
    for _ in range(2):  # the first pass compiles, and groups the ratings, which a fold does once for all models
        tracemalloc.start()
        recipes[0][0].fit(fitting(train, *recipes)).predict(pairs)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak


@pytest.mark.parametrize(
    ("names", "params", "shape"),
    [
        (["CoClustering"], {"n_cltr_u": 1000, "n_cltr_i": 700, "n_epochs": 2}, Size(50, 50, 500)),
        (["CoClustering"], {"n_epochs": 1}, Size(1000, 1000, 200_000)),
        (["iALS"], {"n_factors": 512, "n_epochs": 1}, Size(20, 20, 100)),
        (["SVDpp"], {"n_factors": 1000, "n_epochs": 1}, Size(20, 1000, 2000)),
        (["SVD"], {"n_epochs": 1}, Size(300, 300, 200_000)),
        (["SVD"], {"n_factors": 1000, "n_epochs": 1}, Size(2000, 2000, 4000)),
        (["SVD"], {"n_factors": 1000, "n_epochs": 1}, Size(3000, 3000, 6000)),
        (["NMF"], {"n_factors": 1000, "n_epochs": 1}, Size(500, 500, 2000)),
        (KNNS, {"k": 10**6, "sim_options": {"name": "pearson_baseline"}}, Size(1000, 1000, 400_000)),
        (["SlopeOne"], {}, Size(1000, 1000, 200_000)),
        (["PersonalizedKNN"], {"validation_items": 1000}, Size(3000, 1000, 3000)),
        (["PersonalizedKNN"], TIMED, Size(100, 300, 10_000)),
        (["PersonalizedKNN"], COMBINED, Size(10, 10, 50)),
        (["ItemKNN"], {"k": 10**6}, Size(50, 800, 10_000)),
        (["RP3beta"], {"k": 600}, Size(50, 800, 10_000)),
        (["EASE"], {}, Size(1000, 1000, 20_000)),
        (["EASE"], {}, Size(1500, 2500, 20_000)),
        (["UserKNN"], {"k": 10**6}, Size(800, 50, 10_000)),
        (["SLIM"], {"k": 10**6}, Size(50, 500, 5000)),
        (["BPR"], {"n_factors": 1000, "n_epochs": 1}, Size(500, 500, 2000)),
        (["BPR"], {"n_epochs": 1}, Size(1000, 1000, 200_000)),
        (["BSPM"], {"n_factors": 100}, Size(700, 3000, 30_000)),
        (["BSPM"], {"n_factors": 16}, Size(30_000, 300, 60_000)),
        (["PureSVD"], {"n_factors": 16}, Size(30_000, 300, 60_000)),
        (["PureSVD"], {"n_factors": 300}, Size(2000, 600, 30_000)),
        (["Transitions"], {"window": 100}, Size(200, 3000, 30_000)),
        (["Transitions"], {"window": 100}, Size(5000, 5000, 100_000)),
    ],
)
def test_the_estimate_covers_the_peak(names, params, shape):
    recipes, frame = [recipe(name, **params) for name in names], frame_of(shape)
    counts = np.bincount(frame.user), np.bincount(frame["item"])
    need = recipes[0][0].memory(recipes[0][1], Shape(shape.users, shape.items, len(frame), (1, 5), lambda: counts))
    assert peak_of(recipes, frame) <= need.bytes + need.own + need.of_thread


def test_the_estimate_covers_an_ease_whose_values_need_double_precision():
    frame, ease = frame_of(Size(2000, 2000, 20_000)), recipe("EASE", feedback="values")
    frame.loc[0, "rating"] = 10_000
    need = ease[0].memory(ease[1], Shape(2000, 2000, len(frame), (1, 10_000), None))
    assert 8 * 2000**2 < peak_of([ease], frame) <= need.bytes + need.of_thread


@pytest.mark.parametrize(
    ("name", "params", "remedy"),
    [
        ("CoClustering", {"n_cltr_u": 5000, "n_cltr_i": 5000}, "fewer clusters"),
        ("iALS", {"n_factors": 4000}, "fewer factors"),
    ],
)
def test_a_model_too_large_for_the_memory_is_refused_with_the_remedy(command, ratings_csv, name, params, remedy):
    study = write_config(algorithms=[{"name": name, "params": params}], ratings=["original"])
    finished = command("run", study, "--memory", 1)
    assert finished.status != 0
    assert remedy in finished.err


def test_the_estimate_counts_a_fold_for_each_worker_where_a_fold_has_only_one_model():
    def planned(n_models):
        models = [{"name": "SVD", "label": f"{n}", "params": {"n_epochs": n + 1}} for n in range(n_models)]
        return plan(generated(), algorithms=models, ratings=["original"], metrics=["rmse"], jobs=4)

    one, four = planned(1), planned(4)
    size = of_a_fold(one.jobs, *one.prepared.folds.values())
    assert one.budget.peak - four.budget.peak == pytest.approx(3 * size)


def test_the_estimate_counts_the_rows_of_saved_lists():
    study = {"algorithms": ["ItemKNN"], "metrics": ["ndcg@1000"], "split": "holdout", "jobs": 1}
    without, saving = (plan(generated(), save_predictions=saves, **study).budget.peak for saves in (False, True))
    assert saving - without > 20 * 1000 * generated().user.nunique()


def test_predictions_are_written_by_no_more_workers_than_fit_in_memory():
    study = {"algorithms": ["SVD"], "metrics": ["rmse"], "split": "holdout", "save_predictions": True}
    ncrbench.run(generated(), **study)  # so that nothing is left to compile
    for_one = plan(generated(), jobs=1, fresh=True, **study).budget.peak / 1e9 + 0.001
    with mock.patch.object(predictions, "in_threads", wraps=predictions.in_threads) as in_threads:
        ncrbench.run(generated(), jobs=8, memory_gb=for_one, fresh=True, **study)
    assert in_threads.call_args.args[-1] == 1


MANY_USERS = frame_of(Size(20_000, 300, 70_000))
QUICK = {"n_factors": 2, "n_epochs": 1}
BY_ITEM = {"sim_options": {"user_based": False}}
MANY_CELLS = {"algorithms": ["BaselineOnly", "SlopeOne"], "metrics": ["rmse", "fcp"], "seeds": 1}


@pytest.mark.parametrize(("split", "most_tallies"), [("holdout", 20), ({"kind": "kfold", "folds": 3}, 30)])
def test_the_estimate_covers_the_tallies_of_many_users(monkeypatch, split, most_tallies):
    """With an entry for every user in every group, a cell would hold over 30 tallies."""
    peaks, record_run = [], recording.record_run

    def measured(*arguments):
        tracemalloc.start()
        found = record_run(*arguments)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        return found

    monkeypatch.setattr(recording, "record_run", measured)
    planned = plan(MANY_USERS, split=split, **MANY_CELLS)
    ncrbench.run(MANY_USERS, split=split, **MANY_CELLS)
    need = scoring_need(planned.setup, planned.trials, *planned.prepared.folds.values(), None)
    assert peaks[0] < need < 2 * peaks[0]
    assert peaks[0] < most_tallies * 8 * 20_000 * len({trial.cell for trial in planned.trials})


@pytest.mark.parametrize(
    "study",
    [
        {"algorithms": [{"name": "SVD", "params": QUICK}], "metrics": ["rmse", "fcp"], "seeds": 20},
        {"algorithms": [{"name": "BPR", "params": QUICK}], "metrics": ["ndcg@200"], "seeds": 6},
        {"algorithms": [{"name": "BPR", "params": QUICK}], "metrics": ["map@300"], "seeds": 1},
        {"algorithms": [{"name": "KNNBasic", "params": BY_ITEM}], "metrics": ["ndcg@1000"], "top_n": "all"},
    ],
)
def test_the_estimate_covers_many_seeds_and_long_lists(monkeypatch, study):
    """Python's allocator does not see the process itself, nor what the system's allocator holds back."""
    for name in ("_PROCESS", "_COMPILER", "_HELD_BACK"):
        monkeypatch.setattr(memory, name, 0)
    study |= {"ratings": ["original"], "split": {"kind": "holdout", "share": 0.5}, "jobs": 1, "fresh": True}
    ncrbench.run(generated(), **study)  # it compiles
    tracemalloc.start()
    ncrbench.run(MANY_USERS, **study)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < plan(MANY_USERS, **study).budget.peak < 2 * peak


def test_a_job_is_not_charged_for_lists_that_it_does_not_make():
    def need(*metrics):
        planned = plan(MANY_USERS, algorithms=["BaselineOnly"], metrics=metrics, top_n="all")
        job = next(job for job in planned.jobs if job.lead.algorithm.label == "null-model")
        return memory.job_need(planned.setup, job, *planned.prepared.folds.values()).bytes

    assert need("rmse", "ndcg@1000") == need("rmse")


def test_lists_are_counted_only_for_users_who_have_a_relevant_test_rating():
    study = {"algorithms": ["ItemKNN"], "metrics": ["ndcg"], "split": "holdout"}
    (folds,), (fold,) = plan(MANY_USERS, **study).prepared.folds.values(), ncrbench.splits(MANY_USERS, **study)
    assert folds.largest.rankable == fold.test.query("rating >= 4").user.nunique() < fold.test.user.nunique()


def test_a_ranker_that_reads_no_ratings_is_scored_once_for_all_rating_methods():
    run = ncrbench.run(generated(), algorithms=["BaselineOnly"], metrics=["ndcg"], split={"folds": 2})
    trials = json.loads((run.folder / "run.json").read_text())["trials"]
    with mock.patch.object(TrialStore, "load", autospec=True, side_effect=TrialStore.load) as load:
        results, _ = open_folder(run.folder)
        assert all(series.pooled for series in results.cells.values())
    assert load.call_count == len({trial["key"] for trial in trials}) < len(trials)
    assert run.results.query("algorithm == 'most-popular'").groupby("rating").value.sum().value_counts().tolist() == [5]


def test_the_file_of_every_users_values_is_never_in_memory_whole():
    run = ncrbench.run(MANY_USERS[:20_000], algorithms=["BaselineOnly"], metrics=["rmse", "mae"], split="holdout")
    tracemalloc.start()
    write_files(run.folder, run._evidence, run._user_ids, per_user=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (run.folder / "per_user.csv").stat().st_size


def test_a_study_whose_tests_would_not_fit_is_refused_before_any_fit():
    models = [{"name": "BaselineOnly", "vary": {"bsl_options.reg_u": [*range(1, 41)]}}]
    with pytest.raises(ncrbench.InputError, match=r"testing the differences would need about \d\.\d GB"):
        plan(MANY_USERS, algorithms=models, metrics=["rmse", "fcp"], memory_gb=0.6)


def test_a_rerun_that_needs_no_fit_is_checked_against_the_memory_too():
    study = {"algorithms": ["BaselineOnly"], "split": "holdout", "out": "stored"}
    ncrbench.run(MANY_USERS, metrics=["rmse"], **study)
    assert not plan(MANY_USERS, metrics=["rmse", "mae"], **study).jobs
    with pytest.raises(ncrbench.InputError, match="testing the differences would need"):
        ncrbench.run(MANY_USERS, metrics=["rmse", "mae"], memory_gb=0.2, **study)


def test_a_rerun_that_scores_nothing_needs_no_memory_for_it():
    study = {"algorithms": ["BaselineOnly"], "split": "holdout", "metrics": ["rmse"], "out": "stored"}
    ncrbench.run(MANY_USERS, **study)
    reusing, scoring = plan(MANY_USERS, **study), plan(MANY_USERS, **study | {"metrics": ["mae"]})
    assert not scoring.jobs
    assert reusing.budget.peak < scoring.budget.peak
