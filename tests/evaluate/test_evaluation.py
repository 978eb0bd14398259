"""Rating methods and metrics, each against an independent computation."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

import ncrbench
from ncrbench.common.surprise_import import surprise
from ncrbench.rating_methods.ncr import NCR_METHODS
from tests.helpers import fold_seed, generated, rows_of, small_frames, surprise_data, surprise_scores
from tests.ncr_oracle import ncr_by_pandas


@given(
    small_frames(),
    st.sampled_from(list(NCR_METHODS)),
    st.fixed_dictionaries(
        {},
        optional={
            "activity": st.sampled_from(["log", "rank"]),
            "exponents": st.sampled_from([(0, 1, 1), (2, 0.5, 3)]),
            "percentile": st.just(35),
        },
    ),
)
def test_ncr_equals_pandas_and_inverts(frame, name, params):
    params = {key: value for key, value in params.items() if key != "percentile" or name == "ncr-wr"}
    unseen = generated(1, users=60, items=50).head(40)
    method = ncrbench.fit_rating(frame, {"name": name, "params": params}, dataset={"scale": [1, 5]})

    np.testing.assert_allclose(method.apply().rating, ncr_by_pandas(frame, frame, name, **params), rtol=1e-9)
    np.testing.assert_allclose(method.apply(unseen).rating, ncr_by_pandas(frame, unseen, name, **params), rtol=1e-9)
    np.testing.assert_allclose(method.invert(method.apply(unseen)).rating, unseen.rating, rtol=1e-9)


def given_split(train, test, out, **study):
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    dataset = {"path": "train.csv", "test_path": "test.csv"} | study.pop("dataset", {})
    run = ncrbench.run({"datasets": [dataset], **study}, out=out, save_predictions=True)
    assert not run.failures
    return run


def in_order(run):
    return run.predictions.sort_values(["protocol", "rating", "algorithm", "fold", "user", "item"], ignore_index=True)


LEAK_STUDY = {
    "ratings": ["original", *NCR_METHODS, "raw", {"name": "ncr-wr", "use": "similarity"}],
    "algorithms": [
        "KNNWithZScore",
        {"name": "KNNBaseline", "tune": {"k": [1, 3, 9, 27]}},
        {"name": "SVD", "tune": {"reg_all": [0, 0.1, 1]}},
        {"name": "PersonalizedKNN", "params": {"choose": "blend"}},
    ],
    "metrics": ["rmse"],
}


@pytest.mark.parametrize(
    "split",
    [
        {"folds": 2},
        {"kind": "holdout", "per_user": 2},
        {"kind": "temporal", "share": 0.3},
        {"kind": "temporal", "per_user": 2},
    ],
)
def test_changing_test_ratings_moves_no_held_out_estimate_and_no_choice(split):
    frame = generated()
    changed = frame.copy()
    changed.loc[rows_of(frame, **split)[1], "rating"] = 6 - frame.rating

    runs = [
        ncrbench.run(data, dataset={"scale": [1, 5]}, out=f"run{at}", split=split, save_predictions=True, **LEAK_STUDY)
        for at, data in enumerate((frame, changed))
    ]

    before, after = (in_order(run).query("fold == 0") for run in runs)
    assert (before.truth != after.truth).mean() > 0.5
    assert before.drop(columns="truth").equals(after.drop(columns="truth"))
    searches = [run.tuning.query("fold == 0") for run in runs]
    assert searches[0].equals(searches[1])
    assert searches[0].chosen.any()


def test_the_paper_protocol_does_see_test_ratings():
    frame = generated()
    train, test = frame.head(900), frame.iloc[900:]
    study = {"protocols": ["held-out", "paper"], "ratings": ["ncr-mean"], "algorithms": ["SVD"], "metrics": ["rmse"]}

    before, after = (
        in_order(given_split(train, one, f"run{at}", **study))
        for at, one in enumerate((test, test.assign(rating=6 - test.rating)))
    )

    assert (before.score != after.score).groupby(before.protocol).mean().round().to_dict() == {
        "held-out": 0,
        "paper": 1,
    }
    paper = before.query("protocol == 'paper' and algorithm == 'null-model'").merge(
        test, on=["user", "item"], suffixes=("_method", "")
    )
    np.testing.assert_allclose(paper.truth, ncr_by_pandas(frame, paper, "ncr-mean"))
    np.testing.assert_allclose(paper.score, ncr_by_pandas(frame, paper.assign(rating=train.rating.mean()), "ncr-mean"))


def pairs_by_hand(rows):
    """The summed credit, and the number of pairs."""
    gaps = [
        (a.score - b.score) * np.sign(a.truth - b.truth)
        for a, b in combinations(rows.itertuples(), 2)
        if abs(a.truth - b.truth) > 1e-9
    ]
    return sum(0.5 if abs(gap) <= 1e-9 else gap > 0 for gap in gaps), len(gaps)


@pytest.mark.parametrize("average", ["ratings", "users"])
def test_metrics_equal_those_computed_from_the_saved_predictions(average):
    frame = generated(density=0.15, items=120).assign(rating=lambda frame: frame.rating * 2)
    metrics = ["rmse", "mse", "mae", "fcp", "fcp_surprise", "coverage", "hit_rate_test@2"]
    algorithms = [{"name": "KNNBasic", "params": {"k": 2}}]
    run = ncrbench.run(
        frame,
        split={"folds": 2},
        ratings=["original"],
        algorithms=algorithms,
        metrics=metrics,
        average=average,
        rescale=True,
        save_predictions=True,
    )
    rows = run.predictions.query("algorithm == 'KNNBasic' and fold == 1").assign(
        error=lambda rows: rows.estimate - rows.truth
    )
    groups = [one for _, one in rows.groupby("user")] if average == "users" else [rows]
    pairs = np.array([pairs_by_hand(one) for _, one in rows.groupby("user")])
    turns = dict(
        zip(frame["item"].unique(), np.random.RandomState(42).permutation(frame["item"].nunique()), strict=True)
    )
    top = (
        rows.assign(turn=rows["item"].map(turns), score=-rows.score.round(9))
        .sort_values(["score", "turn"])
        .groupby("user")
        .head(2)
    )
    as_surprise = [(one.user, one.item, one.truth, min(max(one.score, 1), 5), {}) for one in rows.itertuples()]

    ours = run.results.query("algorithm == 'KNNBasic' and fold == 1").set_index("metric").value

    assert ours.to_dict() == pytest.approx({
        "rmse": np.mean([np.sqrt((one.error**2).mean()) for one in groups]),
        "mse": np.mean([(one.error**2).mean() for one in groups]),
        "mae": np.mean([one.error.abs().mean() for one in groups]),
        "coverage": np.mean([1 - one.fallback.mean() for one in groups]),
        "fcp": np.mean([a / b for a, b in pairs if b]) if average == "users" else pairs[:, 0].sum() / pairs[:, 1].sum(),
        "fcp_surprise": surprise.accuracy.fcp(as_surprise, verbose=False),
        "hit_rate_test@2": (top.truth >= 8).groupby(top.user).any().mean(),
    })  # fmt: skip
    np.testing.assert_allclose(rows.estimate, 2 * rows.score.clip(1, 5))
    assert 0 < rows.fallback.sum() < len(rows)


@pytest.mark.parametrize("name", ["KNNBasic", "SVD", "most-popular"])
@pytest.mark.parametrize("n_users", [35, "all"])
def test_ranking_metrics_equal_trec_evals(name, n_users):
    frame = generated(3, users=120, items=90, density=0.15)
    train, test = frame.head(len(frame) * 3 // 4), frame.iloc[len(frame) * 3 // 4 :]
    names = {
        "hit_rate@5": "success_5",
        "precision@5": "P_5",
        "recall@5": "recall_5",
        "ndcg@5": "ndcg_cut_5",
        "mrr@5": "recip_rank",
        "map@5": "map_cut_5",
    }
    metrics = [*names, "catalogue_coverage@5", "popularity@5", "hit_rate@20"]
    algorithm = "SVD" if name == "SVD" else "KNNBasic"
    run = given_split(
        train,
        test,
        "run",
        ratings=["original"],
        algorithms=[algorithm],
        metrics=metrics,
        top_n={"users": n_users},
        seeds=1,
    )

    algo = (surprise.SVD(random_state=fold_seed(0)) if name == "SVD" else surprise.KNNBasic(verbose=False)).fit(
        surprise_data(train).build_full_trainset()
    )
    turns = dict(
        zip(frame["item"].unique(), np.random.RandomState(42).permutation(frame["item"].nunique()), strict=True)
    )
    liked, popularity = test[test.rating >= 4].groupby("user")["item"].agg(list), train["item"].value_counts()
    order = frame.user.unique()[np.random.RandomState(42).permutation(frame.user.nunique())]
    lists = {}
    for user in [one for one in order if one in liked.index and one in set(train.user)][
        : None if n_users == "all" else n_users
    ]:
        items = list(set(train["item"]) - set(train["item"][train.user == user]))
        scores = (
            popularity[items]
            if name == "most-popular"
            else surprise_scores(algo, [(user, item) for item in items]).round(9)
        )
        lists[user] = [item for *_, item in sorted(zip(-scores, map(turns.get, items), items, strict=True))[:5]]
    judge = pytrec_eval.RelevanceEvaluator(
        {user: dict.fromkeys(liked[user], 1) for user in lists},
        {"success", "P", "recall", "ndcg_cut", "recip_rank", "map_cut"},
    )
    judged = pd.DataFrame(
        judge.evaluate({user: {item: 9.0 - at for at, item in enumerate(top)} for user, top in lists.items()})
    ).mean(axis=1)
    expected = {ours: judged[theirs] for ours, theirs in names.items()} | {
        "catalogue_coverage@5": len({item for top in lists.values() for item in top}) / len(popularity),
        "popularity@5": np.mean([popularity[top].mean() for top in lists.values()]),
    }
    assert run.results[run.results.algorithm == name].set_index("metric").value[
        list(expected)
    ].to_dict() == pytest.approx(expected)


def test_the_random_list_hits_by_chance():
    frame = generated(users=1500, items=200, density=0.03)
    run = ncrbench.run(
        frame,
        dataset={"relevant": "any"},
        split={"kind": "holdout", "per_user": 1},
        ratings=["original"],
        algorithms=["BaselineOnly"],
        metrics=["hit_rate@20"],
        top_n="all",
    )
    assert run.results.set_index("algorithm").value["random"] == pytest.approx(20 / 195, abs=0.025)


def test_an_undefined_metric_is_empty_with_its_reason():
    run = ncrbench.run(
        generated(users=20),
        split={"kind": "holdout", "per_user": 1},
        algorithms=["SVD"],
        metrics=["rmse", "fcp", "hit_rate"],
    )

    assert run.results.groupby("metric").value.count().to_dict() == {"rmse": 10, "fcp": 0, "hit_rate": 0}
    report = (run.folder / "report.md").read_text()
    assert "no user has two test ratings that differ" in report
    assert "fewer than 30 users could be ranked" in report
    assert "nan" not in (report + (run.folder / "stats.csv").read_text()).lower()


def test_each_users_error_equals_pandas():
    frame = generated(users=150, items=150, density=0.05)
    run = given_split(
        frame.head(700), frame.iloc[700:], "run", ratings=["original"], algorithms=["KNNBasic"], metrics=["rmse"]
    )
    ncrbench.write_report("run", per_user=True)
    rows = run.predictions.query("algorithm == 'KNNBasic'").assign(
        squared=lambda rows: (rows.estimate - rows.truth) ** 2
    )

    per_user = pd.read_csv("run/per_user.csv").query("algorithm == 'KNNBasic'").set_index("user").value
    assert per_user.to_dict() == pytest.approx(np.sqrt(rows.groupby("user").squared.mean()).to_dict())
