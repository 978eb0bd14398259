"""Another tool's predictions: ordinary exports are read, and those that would bias a comparison are refused."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ncrbench
from ncrbench.models.imported import fairness
from tests.api.test_exchange import exported, study, values
from tests.helpers import computed, generated


def test_empty_rows_in_predictions_are_passed_over(ratings_csv):
    for fold in range(3):
        ncrbench.recommend(study("EASE"), all_users=True, fold=fold, out=f"{fold}.csv")
        lines = Path(f"{fold}.csv").read_text().splitlines()
        Path(f"{fold}.csv").write_text("\n".join([*lines[:11], ",,,", "  ", *lines[11:]]))

    run = ncrbench.run(study("EASE", {"label": "outside", "from": "{fold}.csv"}))

    assert values(run, "outside").tolist() == values(run, "EASE").tolist()


@pytest.fixture
def theirs(ratings_csv):
    """Each fold's lists and estimates, as another tool might give them."""
    lists = [frame[["user", "item", "score"]] for frame in exported(study("ItemKNN"), "ItemKNN", top=12)]
    folds = ncrbench.splits("study.yaml")
    return lists, [fold.test[["user", "item"]].assign(estimate=fold.test.rating * 0.5 + 1.7) for fold in folds], folds


def imported(frames, metrics):
    for fold, frame in enumerate(frames):
        frame.to_csv(f"theirs-{fold}.csv", index=False)
    return ncrbench.run(study({"label": "theirs", "from": "theirs-{fold}.csv"}, metrics=metrics))


FAULTS = {
    "missing pairs": ("rmse", lambda frames: [frames[0][7:], *frames[1:]], r"7 of \d+ test pairs have no estimate"),
    "empty estimates": ("rmse", lambda frames: [one.assign(estimate=one.estimate.shift()) for one in frames], "1 of"),
    "another fold's estimates": ("rmse", lambda frames: frames[1:] + frames[:1], "made for fold 1"),
    "on 0 to 1": (
        "rmse",
        lambda frames: [one.assign(estimate=(one.estimate - 1) / 4) for one in frames],
        "another scale",
    ),
    "on 1 to 10": ("rmse", lambda frames: [one.assign(estimate=one.estimate * 2) for one in frames], "another scale"),
    "inner ids": (
        "ndcg",
        lambda frames: [one.assign(item=one["item"].str[1:]) for one in frames],
        r"\d+ items match none",
    ),
    "swapped ids": (
        "ndcg",
        lambda frames: [one.rename(columns={"user": "item", "item": "user"}) for one in frames],
        "match none",
    ),
    "missing users": (
        "ndcg",
        lambda frames: [one[: len(one) // 2] for one in frames],
        r"\d+ of the \d+ users .* no list",
    ),
    "another fold's lists": ("ndcg", lambda frames: frames[1:] + frames[:1], "made for fold 1"),
    "short lists": ("ndcg@13", lambda frames: frames, r"\d+ of \d+ lists have fewer than the 13"),
    "repeated rows": ("ndcg", lambda frames: [pd.concat([one, one[:3]]) for one in frames], "3 rows repeat"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_file_that_would_bias_the_comparison_gets_a_message_with_counts_and_no_score(theirs, fault):
    (lists, estimates, _), (metric, spoil, message) = theirs, FAULTS[fault]

    run = imported(spoil(estimates if metric == "rmse" else lists), [metric])

    assert re.search(message, run.failures[0]), run.failures
    assert 0 not in values(run, "theirs").index.get_level_values("fold")


def test_rated_items_are_removed_from_a_list_and_counted_and_a_changed_file_is_read_again(theirs):
    lists, _, folds = theirs
    clean = values(imported(lists, ["ndcg"]), "theirs")
    rated = folds[0].train[["user", "item"]].assign(score=99.0)

    run = imported([pd.concat([rated, lists[0]]), *lists[1:]], ["ndcg"])

    assert computed() == 1
    assert values(run, "theirs").equals(clean)
    n_removed = rated.user.isin(folds[0].test.user[folds[0].test.rating >= 4]).sum()
    assert f"{n_removed} listed items were rated in training, and were removed" in " ".join(run.findings)


def test_files_that_do_not_exist_are_named_before_anything_runs(command, ratings_csv):
    done = command("run", study("SVD", {"label": "x", "from": "theirs/{fold}.csv"}))
    assert (done.status, "3 of its 3 files do not exist" in done.err) == (2, True)


class Outside:
    """One fold, with a score for every pair from a model that adds `skill` to the noise of each test pair."""

    def __init__(self, frame, skill=0.0, **split):
        self.frame, self.split = frame, {"kind": "holdout"} | split
        (fold,) = ncrbench.splits(frame, split=self.split)
        self.train, self.test = fold.train, fold.test
        sides = [self.train.user.unique(), self.train["item"].unique()]
        pairs = pd.MultiIndex.from_product(sides, names=["user", "item"])
        self.all = pairs.to_frame(index=False)
        self.seen, self.tested = (
            pairs.isin(pd.MultiIndex.from_frame(one[["user", "item"]])) for one in (self.train, self.test)
        )
        self.all["score"] = np.random.default_rng(0).normal(size=len(pairs)) + skill * self.tested

    def top(self, n):
        best = self.all[~self.seen].sort_values(["user", "score"], ascending=[True, False])
        return best.groupby("user").head(n).reset_index(drop=True)

    def sampled(self, n, tested=None):
        others = self.all[~self.seen & ~self.tested].sample(frac=1, random_state=0).groupby("user").head(n)
        return pd.concat([self.all[self.tested] if tested is None else tested, others])

    def run(self, table, metrics=("ndcg",), name="theirs.csv", **options):
        if table is not None:
            table.to_parquet(name) if name.endswith("parquet") else table.to_csv(name, index=False, **options)
        algorithms = [{"label": "theirs", "from": name}]
        return ncrbench.run(
            self.frame, split=self.split, ratings=["original"], metrics=list(metrics), algorithms=algorithms, out="run"
        )

    def value(self, *arguments, **options):
        run = self.run(*arguments, **options)
        assert not run.failures
        return values(run, "theirs").iloc[0]

    def failure(self, *arguments, **options):
        run = self.run(*arguments, **options)
        assert values(run, "theirs").empty
        return run.failures[0]


@pytest.fixture
def outside():
    return Outside(generated(), skill=1)


def clicks(items=400):
    return generated(users=300, items=items, density=12 / items)[["user", "item"]]


@pytest.mark.parametrize("name", ["theirs.csv", "theirs.parquet"])
@pytest.mark.parametrize("mask", [-np.inf, np.finfo(np.float32).min, np.finfo(float).min, np.nan])
def test_masked_scores_are_left_out_and_counted(outside, mask, name):
    run = outside.run(outside.all.assign(score=outside.all.score.mask(outside.seen, mask)), name=name)

    assert values(run, "theirs").tolist() == [outside.value(outside.top(10))]
    assert f"theirs: {outside.seen.sum():,} masked scores were left out." in run.findings


@pytest.mark.parametrize("item", ["-1", "", "[PAD]"])
def test_padding_is_left_out_and_counted(outside, item):
    padding = outside.top(2).assign(item=item, score=99.0)

    run = outside.run(pd.concat([outside.top(10), padding]))

    assert values(run, "theirs").tolist() == [outside.value(outside.top(10))]
    assert f"theirs: {len(padding)} rows of padding were left out." in run.findings


def test_an_item_that_is_really_named_minus_one_is_no_padding():
    plain, odd = (Outside(generated().replace({"item": {"i1": name}}), skill=1) for name in ("i1", "-1"))
    assert odd.value(odd.all) == plain.value(plain.all)


@pytest.mark.parametrize("split", [{}, {"per_user": 1}])
@pytest.mark.parametrize("skill", [0, 1.5])
@pytest.mark.parametrize("n_others", [12, 99])
def test_test_items_among_sampled_others_are_refused(n_others, skill, split):
    outside = Outside(clicks(), skill, **split)
    assert "a sample of others" in outside.failure(outside.sampled(n_others))


def test_sampled_others_are_refused_beside_only_the_relevant_test_items_and_for_a_perfect_model():
    outside = Outside(generated(users=200, items=300, density=0.08), skill=9)
    relevant = outside.all.merge(outside.test[outside.test.rating >= 4][["user", "item"]])
    assert "a sample of others" in outside.failure(outside.sampled(100, relevant))


@pytest.mark.parametrize(
    ("items", "skill", "length", "split"),
    [
        (400, 9, 10, {"per_user": 1}),
        (400, 9, 100, {}),
        (400, 3, 100, {"per_user": 1}),
        (60, 2, 40, {}),
        (60, 0, 60, {}),
    ],
)
def test_the_best_of_all_items_pass_however_good_the_model(items, skill, length, split):
    outside = Outside(clicks(items), skill, **split)
    assert outside.value(outside.top(length)) == outside.value(outside.all)


def test_lists_of_just_the_items_that_can_suit_a_user_pass():
    random = np.random.default_rng(0)
    rows = [(user, 40 * (user % 8) + item) for user in range(200) for item in random.choice(40, 8, replace=False)]
    outside = Outside(pd.DataFrame(rows, columns=["user", "item"]), per_user=1)
    suits = outside.all["item"].astype(int) // 40 == outside.all.user.astype(int) % 8
    assert outside.value(outside.all[suits & ~outside.seen]) > 0.1


@given(st.integers(0, 999), st.floats(0, 6), st.integers(20, 400), st.integers(1, 20), st.floats(0.02, 1))
def test_no_model_that_ranked_every_item_is_taken_for_sampled(seed, skill, n_items, n_tested, share):
    random = np.random.default_rng(seed)
    is_tested = np.arange(n_items) < random.integers(1, n_tested + 1, (200, 1))
    is_tested = random.permuted(is_tested, axis=1)
    items = np.argsort(-random.normal(size=is_tested.shape) - skill * is_tested)[:, : max(int(share * n_items), 1)]
    users = np.arange(200).repeat(items.shape[1])
    listed = fairness.Listed(users, items.ravel(), is_tested[users, items.ravel()])

    assert not fairness.as_many_others_for_all(users, listed.is_relevant)
    assert not fairness.no_test_item_left_out(listed, is_tested.sum(), is_tested.size - items.size)


def test_a_rank_must_agree_with_the_score(outside):
    lists = outside.top(12)
    place = lists.groupby("user").cumcount()
    assert outside.value(lists.assign(rank=place, score=lists.score.round())) == outside.value(lists)
    assert "`rank` contradicts `score`" in outside.failure(lists.assign(rank=12 - place))


def test_the_true_ratings_are_refused_as_estimates_but_a_rounded_good_guess_is_not(outside):
    pairs, truth = outside.test[["user", "item"]], outside.test.rating
    assert "exactly the test ratings" in outside.failure(pairs.assign(estimate=truth), ["rmse"])
    guess = truth.where(np.arange(len(truth)) % 3 > 0, 3)
    assert outside.value(pairs.assign(estimate=guess), ["mae"]) == pytest.approx((guess - truth).abs().mean())


@pytest.mark.parametrize("kind", [float, int, bool])
def test_a_fallback_is_read_however_it_is_spelt(outside, kind):
    flags = np.arange(len(outside.test)) % 4 == 0
    table = outside.test[["user", "item"]].assign(estimate=3.4, fallback=flags.astype(kind))
    assert outside.value(table, ["coverage"]) == pytest.approx(1 - flags.mean())
    assert "neither true nor false" in outside.failure(table.assign(fallback=0.5), ["coverage"])


@pytest.mark.parametrize("metrics", [["mae"], ["mae", "ndcg"]])
def test_a_score_of_just_the_test_pairs_is_an_estimate(outside, metrics):
    error = outside.value(outside.test.assign(score=3.3), metrics)
    assert error == pytest.approx((outside.test.rating - 3.3).abs().mean())


def test_a_rankers_scores_are_never_estimates(outside):
    assert values(outside.run(outside.all, ["mae", "ndcg"]), "theirs").dropna().index.tolist() == [(0, "ndcg")]
    assert "not test pairs" in outside.failure(outside.all, ["mae"])


def test_elliots_and_lenskits_files_give_what_a_plain_one_does(outside):
    lists = outside.top(10)
    nested = [
        {
            "user_id": user,
            "items": [
                {"item_id": row.item, "rank": at, "score": row.score} for at, row in enumerate(rows.itertuples(), 1)
            ],
        }
        for user, rows in lists.groupby("user")
    ]
    pyarrow.parquet.write_table(pa.Table.from_pylist([{"user_id": "u0", "items": []}, *nested]), "lenskit.parquet", 7)

    assert outside.value(None, name="lenskit.parquet") == outside.value(lists)
    assert outside.value(lists, name="elliot.tsv", sep="\t", header=False) == outside.value(lists)
    ranks = lists.assign(score=lists.groupby("user").cumcount())
    assert "Add a header" in outside.failure(ranks, name="elliot.tsv", sep="\t", header=False)


def test_ties_in_a_trec_run_are_broken_as_trec_eval_does():
    pytrec_eval = pytest.importorskip("pytrec_eval")
    outside = Outside(generated()[["user", "item"]], skill=1, per_user=2)
    lists = outside.top(20)
    lists["score"] = 9 + lists.score.round() + 1e-9 * lists.score  # equal in single precision
    Path("run.txt").write_text("".join(f"{u} Q0 {i} {at} {s!r} x\n" for at, (u, i, s) in enumerate(lists.to_numpy())))
    truth = {user: dict.fromkeys(rows["item"], 1) for user, rows in outside.test.groupby("user")}
    run = {user: dict(zip(rows["item"], rows.score, strict=True)) for user, rows in lists.groupby("user")}

    found = pytrec_eval.RelevanceEvaluator(truth, {"ndcg_cut.10"}).evaluate(run)

    assert outside.value(None, name="run.txt") == pytest.approx(np.mean([one["ndcg_cut_10"] for one in found.values()]))


@pytest.mark.parametrize("sides", [["user", "item"], ["item"], ["user"]])
def test_inner_ids_that_pass_for_real_ones_are_refused(sides):
    frame = generated(density=0.5)
    frame = frame.assign(**{side: pd.factorize(frame[side], sort=True)[0] for side in ("user", "item")})
    outside = Outside(frame, skill=1)
    inner = {side: {raw: number for number, raw in enumerate(outside.train[side].unique())} for side in sides}
    lists = outside.top(25)

    assert "inner ids" in outside.failure(lists.assign(**{side: lists[side].map(inner[side]) for side in sides}))
    assert outside.value(outside.all) == outside.value(pd.concat([lists, outside.all[outside.seen][::3]]))
