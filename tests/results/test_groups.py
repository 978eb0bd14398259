"""Results within groups, against pandas."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import ncrbench
from ncrbench.metrics.groups import ByCount
from ncrbench.report.formats.spreadsheets import by_user_csv, metrics_by_user
from ncrbench.results.opening import open_folder
from tests.helpers import computed, generated

FRAME = generated(users=400, items=120, density=0.12)
STUDY = {"split": "holdout", "ratings": ["original"], "algorithms": ["BaselineOnly", "KNNBasic", "EASE", "ItemKNN"]}
STUDY |= {"metrics": ["rmse", "recall@5"], "top_n": "all", "out": "run"}


def values_of(run, algorithm, metric, by):
    rows = run.groups.query("algorithm == @algorithm and metric == @metric and by == @by")
    return {row.group: (pytest.approx(row.value), row.n) for row in rows.itertuples()}


def by_pandas(run, fold, is_member):
    """KNNBasic's RMSE and EASE's recall over the test rows for which `is_member` holds, each with its users."""
    saved = run.predictions
    estimated = saved[(saved.algorithm == "KNNBasic") & is_member(saved)]
    relevant = fold.test[(fold.test.rating >= 4) & fold.test.user.isin(fold.train.user) & is_member(fold.test)]
    listed = pd.MultiIndex.from_frame(saved.query("algorithm == 'EASE'")[["user", "item"]])
    recalls = pd.MultiIndex.from_frame(relevant[["user", "item"]]).isin(listed)
    recalls = pd.Series(recalls).groupby(relevant.user.to_numpy()).mean()
    rmse = np.sqrt(np.square(estimated.estimate - estimated.truth).mean())
    return (rmse, estimated.user.nunique()), (recalls.mean(), len(recalls))


def test_groups_from_a_file_are_in_the_order_of_their_numbers():
    names = ["0.25", "0.5", "5-9", "10-14", "decile 2", "decile 10", "Drama", "musical", "Western"]
    Path("labels.csv").write_text("user,group\n" + "".join(f"u{n},{names[-n % 9]}\n" for n in range(400)))
    run = ncrbench.run(FRAME, **STUDY | {"algorithms": ["BaselineOnly"]}, groups={"users": "labels.csv"})
    assert run.groups.query("by == 'users'").group.unique().tolist() == names


def assert_groups(run, by, members):
    (fold,) = ncrbench.splits(FRAME, split="holdout")
    expected = {name: by_pandas(run, fold, lambda rows, of=of: of(rows, fold.train)) for name, of in members.items()}
    assert values_of(run, "KNNBasic", "rmse", by) == {name: both[0] for name, both in expected.items()}
    assert values_of(run, "EASE", "recall@5", by) == {name: both[1] for name, both in expected.items()}


def count_of(side, rows, train):
    return rows[side].map(train[side].value_counts()).fillna(0)


def test_groups_by_activity_and_by_head_and_tail_equal_pandas():
    run = ncrbench.run(FRAME, groups={"users": [8, 15]}, save_predictions=True, **STUDY)

    def is_in_head(rows, train):
        counts = train["item"].value_counts().reindex(FRAME["item"].unique()).dropna()
        return rows["item"].isin(counts.sort_values(ascending=False, kind="stable").index[: -(-len(counts) // 5)])

    edges = {"0-7": (0, 7), "8-14": (8, 14), "15+": (15, 999)}
    assert_groups(
        run,
        "users",
        {name: lambda *rows, ends=ends: count_of("user", *rows).between(*ends) for name, ends in edges.items()},
    )
    assert_groups(run, "items", {"head": is_in_head, "tail": lambda *rows: ~is_in_head(*rows)})
    assert (
        ",".join(pd.read_csv("run/groups.csv").columns)
        == "dataset,protocol,rating,algorithm,fold,metric,value,by,group,n"
    )


def test_own_labels_may_overlap_and_leave_some_out():
    labels = {"even": range(0, 400, 2), "=low": range(100)}
    for side in ("user", "item"):
        rows = [f"{side[0]}{number},{label}\n" for label, numbers in labels.items() for number in numbers]
        Path(f"{side}s.csv").write_text((f"{side},group\n" if side == "user" else "") + "".join(rows))

    run = ncrbench.run(FRAME, groups={"users": "users.csv", "items": "items.csv"}, save_predictions=True, **STUDY)

    for side in ("user", "item"):
        members = {
            label: lambda rows, _, side=side, some=some: rows[side].str[1:].astype(int).isin(some)
            for label, some in labels.items()
        }
        assert_groups(run, f"{side}s", members)
    assert set(pd.read_csv("run/groups.csv").group) == {"even", "'=low"}


def test_new_groups_of_users_fit_nothing_and_new_groups_of_items_only_the_errors():
    Path("labels.csv").write_text("user,group\n" + "".join(f"u{number},g{number % 2}\n" for number in range(400)))
    ncrbench.run(FRAME, **STUDY)
    for groups, n_fitted in (({"users": [10]}, 0), ({"users": "labels.csv"}, 0), ({"items": [30]}, 3)):
        run = ncrbench.run(FRAME, groups=groups, **STUDY)
        assert computed("run") == n_fitted
        assert run.groups.equals(ncrbench.run(FRAME, groups=groups, **STUDY | {"out": "other"}, fresh=True).groups)


def test_a_groups_verdict_is_the_paired_test_over_its_users_and_a_small_group_has_none():
    run = ncrbench.run(
        FRAME, groups={"users": [10, 40]}, **STUDY | {"algorithms": ["EASE", "ItemKNN"], "metrics": ["ndcg"]}
    )
    (fold,) = ncrbench.splits(FRAME, split="holdout")
    users = run.per_user.pivot(index="user", columns="algorithm", values="value")
    counts = fold.train.user.value_counts()[users.index]
    expected = [
        scipy.stats.ttest_rel(part.ItemKNN, part.EASE).pvalue
        for part in (users[counts < 10], users[counts.between(10, 39)])
    ]

    tests = run.stats.query("factor == 'users'").set_index("scope")

    assert tests.p[["data/0-9", "data/10-39"]].tolist() == pytest.approx(expected)
    assert tests.p_holm.min() == pytest.approx(min(2 * min(expected), 1))
    assert 0 < (counts >= 40).sum() < 30
    assert (tests.verdict["data/40+"], "under 30 users" in tests.note["data/40+"]) == ("not tested", True)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=200))
def test_the_default_groups_hold_each_user_once_and_the_cold_apart(counts):
    counts = np.array(counts)
    grouping = ByCount.quarters(counts)
    members, largest_tie = grouping.members(counts), np.bincount(counts)[1:].max(initial=0)
    assert (members.sum(axis=0) == 1).all()
    assert (grouping.names[0], members[0].tolist()) == ("cold", (counts == 0).tolist())
    assert members[1:].sum(axis=1).max() <= np.count_nonzero(counts) / 4 + largest_tie


@pytest.mark.parametrize(
    ("groups", "text", "cause"),
    [
        ([50, 20], "", "ascending numbers"),
        ([0], "", "ascending numbers"),
        ("absent.csv", "", "there is no file"),
        ("labels.csv", "user,group\ni1,a\ni2,b\n", "names no user"),
        ("labels.csv", "user,group\n", "it has no rows"),
        ("labels.csv", "user,age,sex\nu1,30,f\n", "needs the two columns"),
        ("labels.csv", "user,group\n" + "".join(f"u{n},g{n}\n" for n in range(60)), "the limit is 50"),
    ],
)
def test_bad_groups_are_refused_before_anything_runs(groups, text, cause):
    Path("labels.csv").write_text(text)
    with pytest.raises(ncrbench.InputError, match=f"groups.users: .*{cause}"):
        ncrbench.run(FRAME, groups={"users": groups}, **STUDY)
    assert not Path("run").exists()


def test_the_report_has_each_groups_value_and_verdict_and_says_where_a_model_both_gains_and_loses():
    run = ncrbench.run(
        "demo",
        split="holdout",
        algorithms=["ItemKNN", "RP3beta"],
        metrics=["ndcg"],
        baseline={"algorithm": "most-popular"},
    )
    tables = ncrbench.write_report(run.folder).folder / "tables"

    for by in ("users", "items"):
        table = pd.read_csv(tables / f"ndcg-by-{by}.csv", index_col=0)
        for row in run.groups.query("by == @by and algorithm != 'random'").itertuples():
            assert (
                table[f"demo {row.group}"][row.algorithm],
                table[f"demo {row.group}"]["Users in a fold"],
            ) == pytest.approx((row.value, row.n))
        for row in run.stats.query("factor == @by and verdict in ['better', 'worse']").itertuples():
            assert table[f"{row.scope.replace('/', ' ')} verdict"][row.a] == row.verdict
    assert (run.folder / "figures/groups-ndcg-demo.pdf").exists()


def test_the_findings_name_a_model_that_is_better_in_one_group_and_worse_in_another():
    entry = {"name": "RP3beta", "label": "niche", "params": {"beta": 1, "normalize": False}}
    frame = generated(users=2000, items=60, density=0.15)
    run = ncrbench.run(frame, split="holdout", algorithms=["RP3beta", entry], metrics=["ndcg"])
    verdicts = run.stats.query("factor == 'items'").set_index("scope").verdict
    assert verdicts.to_dict() == {"data/head": "worse", "data/tail": "better"}
    assert re.search(
        r"niche was better than RP3beta in tail \(\+[\d.]+ pts\) and worse in head", " ".join(run.findings)
    )


def test_a_group_of_everyone_has_the_whole_studys_test_with_the_noise_of_its_seeds():
    study = {"split": "holdout", "algorithms": ["EASE", "BPR"], "metrics": ["ndcg"], "groups": {"users": [1]}}
    tests = ncrbench.run(FRAME, **study).stats.query("test == 't-over-users'").set_index("factor")
    assert tests.ci_low["users"] == pytest.approx(tests.ci_low["algorithm"], rel=1e-9)


@pytest.mark.parametrize("split", ["holdout", {"kind": "kfold", "folds": 3}])
@pytest.mark.parametrize("average", ["ratings", "users"])
def test_packing_the_tallies_changes_no_test_and_no_users_value(monkeypatch, split, average):
    study = STUDY | {"split": split, "average": average, "algorithms": [*STUDY["algorithms"], "PersonalizedKNN"]}
    files = []
    for fewest in (10**9, 0):
        monkeypatch.setattr("ncrbench.metrics.tallies._FEWEST_PACKED", fewest)
        ncrbench.run(FRAME, **study | {"out": f"run{fewest}"})
        results, user_ids = open_folder(Path(f"run{fewest}"))
        written = [Path(f"run{fewest}", name).read_text() for name in ("stats.csv", "settings.csv")]
        files.append([*written, list(by_user_csv([], metrics_by_user(results, user_ids), user_ids))])
    assert files[0] == files[1]


def test_lists_that_are_scored_a_few_at_a_time_give_the_same_values(monkeypatch):
    study = {"algorithms": ["EASE"], "metrics": ["ndcg", "map@5", "novelty", "gini"], "split": {"folds": 2}}
    at_once = ncrbench.run(generated(), out="at-once", **study)
    monkeypatch.setattr("ncrbench.metrics.scoring._PLACES_AT_ONCE", 70)
    in_pieces = ncrbench.run(generated(), out="in-pieces", **study)
    for table in ("results", "groups", "per_user"):
        assert getattr(in_pieces, table).equals(getattr(at_once, table))
