"""Results on real ratings, against figures that were computed without ncrbench."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ncrbench
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.builtin import lock
from ncrbench.data.loading import load_datasets
from tests.helpers import TESTS, load, triples


@pytest.mark.parametrize("name", ["ml-100k", "ml-latest-small", "lastfm-2k"])
def test_the_ncr_study_matches_stock_surprise(real_datasets, name):
    expected = pd.read_csv(TESTS / f"expected/ncr-{name}.csv")

    results = ncrbench.run(
        name,
        dataset={"log": False},
        protocols=["held-out", "paper"],
        rescale=True,
        algorithms=["KNNBasic", "KNNWithMeans", "KNNWithZScore", {"name": "SVD", "params": {"random_state": 42}}],
        metrics=list(expected.metric.unique()),
        top_n="all",
    ).results

    both = expected.merge(results, on=list(expected.columns[:-1]), how="left", suffixes=("", "_ours"))
    allowed = (both.value * 0 + 1e-6 if name == "ml-100k" else both.value * 1e-3).mask(
        both.algorithm == "most-popular", 0.01
    )
    assert both[~((both.value - both.value_ours).abs() <= allowed)].empty


def test_surprises_published_table_is_matched(real_datasets):
    published = {
        "SVD": (0.934, 0.737),
        "SVDpp": (0.919, 0.721),
        "NMF": (0.963, 0.758),
        "SlopeOne": (0.946, 0.743),
        "KNNBasic": (0.980, 0.774),
        "KNNWithMeans": (0.951, 0.749),
        "KNNBaseline": (0.931, 0.733),
        "CoClustering": (0.963, 0.753),
        "BaselineOnly": (0.944, 0.748),
    }
    seeded = ("SVD", "SVDpp", "NMF", "CoClustering")
    algorithms = [{"name": name, "params": {"random_state": 0} if name in seeded else {}} for name in published]
    run = ncrbench.run(
        "ml-100k", seed=0, split={"folds": 5}, ratings=["original"], algorithms=algorithms, metrics=["rmse", "mae"]
    )

    means = run.results.pivot_table("value", "algorithm", "metric")
    for name, figures in published.items():
        assert tuple(means.loc[name, ["rmse", "mae"]]) == pytest.approx(figures, abs=0.001), name


@pytest.mark.parametrize(("name", "column"), [("ml-100k", 0), ("ml-latest-small", 1)])
def test_ps_cf_matches_an_independent_prototype(real_datasets, name, column):
    prototype = {
        ("global", "size"): (0.9414, 0.8822),
        ("global", "size significance"): (0.9400, 0.8820),
        ("average", "size"): (0.9638, 0.9073),
        ("average", "size significance"): (0.9781, 0.9228),
        ("blend", "size significance"): (0.9352, 0.8765),
    }
    # The prototype gave an unknown item the user's mean, where Surprise gives it the global mean.
    algorithms = [
        {
            "name": "PersonalizedKNN",
            "label": f"{rule} {what}",
            "params": {"choose": rule, "personalize": what.split(), "unknown_items": "user-mean"},
        }
        for rule, what in prototype
    ]
    algorithms[1]["diagnostics"] = ["look-ahead"]

    rmse = (
        ncrbench.run(name, ratings=["original"], algorithms=algorithms, metrics=["rmse"])
        .results.groupby("algorithm")
        .value.mean()
    )

    assert [rmse[" ".join(key)] for key in prototype] == pytest.approx(
        [figures[column] for figures in prototype.values()], abs=0.005
    )
    assert rmse["look-ahead"] == pytest.approx((0.4941, 0.5882)[column], abs=0.005)
    assert rmse["blend size significance"] < rmse["global size significance"]


def test_ncr_as_similarity_matches_an_independent_prototype(real_datasets):
    run = ncrbench.run(
        "ml-100k", ratings=[{"name": "ncr-wr", "use": "similarity"}], algorithms=["KNNWithMeans"], metrics=["rmse"]
    )
    assert run.results.value[0] == pytest.approx(0.953, abs=0.0005)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ml-100k", (943, 1682, 100_000, 5)),
        ("ml-latest-small", (610, 9724, 100_836, 5)),
        ("lastfm-2k", (1892, 17_632, 92_834, 352_698)),
        ("jester", (73_421, 100, 4_136_360, 10)),
    ],
)
def test_built_in_datasets_have_their_published_counts(real_datasets, name, expected):
    found = ncrbench.describe(name, dataset={"log": False})
    assert (found["users"], found["items"], found["ratings"], found["max"]) == expected


def test_movielens_titles_and_last_fm_relevance_are_kept(real_datasets):
    (movies,), (plays,) = (
        load_datasets(DatasetSpec(name="ml-100k"), time_needed_for="the test"),
        load_datasets(DatasetSpec(name="lastfm-2k")),
    )
    assert (movies.titles["543"], movies.years["543"], len(movies.years)) == ("Misérables, Les (1995)", 1995, 1681)
    assert (plays.relevant < 0, plays.is_logarithm) == (True, True)


def test_movielens_1m_is_read_but_a_reordered_copy_is_not_the_built_in(real_data, command):
    path = real_data / "ml-1m/ratings-renumbered.dat.gz"
    assert [ncrbench.describe(path)[key] for key in ("users", "items", "ratings")] == [6040, 3706, 1_000_209]
    assert "not the official" in command("data", "add", "ml-1m", path).err


def test_real_netflix_files_read_alike_in_both_layouts(real_data, command, monkeypatch):
    monkeypatch.setitem(lock.sources(), "netflix", replace(lock.sources()["netflix"], counts={"ratings": 252}))
    found = []
    for path in ("netflix/training_set", "netflix/combined_data_sample.txt", "netflix"):
        assert command("data", "add", "netflix", real_data / path).status == 0
        found.append(load_datasets(DatasetSpec(name="netflix"))[0])
    assert triples(found[0]) == triples(found[1]) == triples(found[2])
    assert triples(found[0])[0] == ("1488844", "1", 3)
    assert (len(found[2].titles), len(found[2].years)) == (17_770, 17_763)


def test_public_files_keep_their_ids_and_take_named_columns(real_data):
    assert load(real_data / "own-files/movietweetings-10k.dat").ratings.item_ids[0] == "0120735"
    assert (
        load(real_data / "own-files/amazon-magazines-noheader.csv", columns={"user": 2, "item": 1}).ratings.n_users
        == 535
    )
    matrix = real_data / "own-files/wide-jester-200.csv"
    assert len(load(matrix, layout="wide").ratings) == pd.read_csv(matrix, index_col=0).count().sum()


def test_a_temporal_split_of_each_users_last_rating_tests_every_user(real_datasets):
    study = {"ratings": ["original"], "algorithms": ["BaselineOnly"], "metrics": ["mae"]}
    for ties, expected in (("test", 943), ("train", 528)):
        run = ncrbench.run("ml-100k", split={"kind": "temporal", "per_user": 1, "ties": ties}, **study)
        assert run.per_user.user.nunique() == expected


def means(run, metric):
    return run.results[run.results.metric == metric].groupby("algorithm").value.mean()


def test_the_rankers_give_the_published_recall_on_the_split_of_ferrari_dacrema_et_al(real_data):
    files = {
        key: real_data / f"published/spectralcf-ml1m/{part}_users.dat"
        for key, part in (("path", "train"), ("test_path", "test"))
    }
    algorithms = [
        {"name": "EASE", "params": {"reg": 292}},
        {"name": "RP3beta", "params": {"k": 537, "alpha": 0.7551, "beta": 0.5412, "normalize": False}},
        {"name": "RP3beta", "label": "P3alpha", "params": {"k": 332, "alpha": 1.0075, "beta": 0}},
    ]
    run = ncrbench.run(
        {"datasets": [files | {"layout": "lists"}]}, algorithms=algorithms, metrics=["recall@20"], top_n="all"
    )
    published = {"most-popular": 0.0382, "EASE": 0.0956, "RP3beta": 0.0916, "P3alpha": 0.1218}
    assert means(run, "recall@20").drop("random").to_dict() == pytest.approx(published, abs=0.0005)


def test_the_rankers_give_the_published_ndcg_on_the_splits_of_anelli_et_al(real_data):
    folders = sorted((real_data / "published/anelli-ml1m").iterdir())
    folds = [{"path": folder / "train.tsv.gz", "test_path": folder / "test.tsv.gz"} for folder in folders]
    algorithms = [
        {"name": "EASE", "params": {"reg": 238.56}},
        {"name": "RP3beta", "params": {"k": 158, "alpha": 1.435, "beta": 0.3266}},
        {"name": "ItemKNN", "params": {"k": 95}},
        "iALS",
    ]
    run = ncrbench.run(
        {"datasets": [{"name": "anelli", "folds": folds}]}, algorithms=algorithms, metrics=["ndcg"], top_n="all"
    )
    found = means(run, "ndcg")
    assert found[["EASE", "RP3beta", "ItemKNN"]].tolist() == pytest.approx([0.336, 0.315, 0.292], abs=0.003)
    assert found["iALS"] >= 0.335


def test_calibrated_errors_on_100k_equal_those_of_a_separate_script(real_datasets):
    algorithms = ["KNNBasic", "KNNWithMeans", "SVD"]
    run = ncrbench.run("ml-100k", protocols=["calibrated"], algorithms=algorithms, metrics=["rmse"])
    table = run.results.query("fold < 5").pivot_table("value", "algorithm", "rating", sort=False).loc[algorithms]
    expected = [
        [0.967, 0.989, 0.992, 0.991, 0.989],
        [0.942, 0.990, 0.980, 0.978, 0.970],
        [0.927, 0.968, 0.980, 0.977, 0.986],
    ]
    np.testing.assert_allclose(table, expected, rtol=0, atol=0.005)


def test_book_crossing_with_its_few_rounded_ids_is_read_and_slope_one_runs_on_it(real_data):
    path, options = real_data / "own-files/bx-semicolon-latin1.csv", {"scale": [0, 10]}
    found = ncrbench.describe(path, dataset=options)
    assert (found["users"], found["items"], found["ratings"]) == (9424, 63_773, 99_978)
    assert any("in 152 rows the item was rounded" in note for note in found["notes"])

    study = {"algorithms": "SlopeOne", "ratings": "original", "split": "holdout", "metrics": "rmse"}
    assert ncrbench.run(path, dataset=options, memory_gb=1, **study).results.value.between(3, 5).all()


@pytest.mark.parametrize(
    ("name", "refit", "expected"),
    [
        ("amazon-beauty", False, [0.0864, 0.0528]),
        ("amazon-beauty", True, [0.0987, 0.0606]),
        ("amazon-sports", False, [0.0572, 0.0349]),
    ],
)
def test_transitions_match_a_separate_script(real_datasets, name, refit, expected):
    split = {"kind": "leave-last-out", "refit": refit}
    run = ncrbench.run(name, split=split, algorithms=["Transitions"], metrics=["hit_rate", "ndcg"])
    assert run.results.value[:2].tolist() == pytest.approx(expected, abs=0.0002)
