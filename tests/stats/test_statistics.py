"""Each statistic against scipy.stats, its textbook formula, or enumeration."""

import math
import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import ncrbench
from ncrbench.metrics.tallies import Terms
from ncrbench.results.tables import read_table, with_split
from ncrbench.splitters.catalogue import split_from
from ncrbench.stats import significance
from ncrbench.stats.comparisons import compare
from ncrbench.stats.significance import Estimate
from tests.helpers import TESTS, generated


def scipys_friedman(table):
    return scipy.stats.friedmanchisquare(*np.asarray(table).T).statistic


@given(st.integers(0, 10**6), st.integers(4, 30), st.integers(3, 6))
def test_friedman_equals_scipys_with_ties(seed, n, k):
    table = np.random.default_rng(seed).integers(1, 5, (n, k)) / 10
    noisy = table * (1 + 1e-16 * np.arange(k))  # equal on paper

    found, expected = significance.friedman(noisy), scipys_friedman(table)

    assert (found.statistic, found.p, found.estimate) == pytest.approx(
        (expected, scipy.stats.chi2.sf(expected, k - 1), expected / n / (k - 1))
    )


@given(st.lists(st.integers(-5, 5), min_size=3, max_size=9).filter(lambda values: np.count_nonzero(values) > 1))
def test_wilcoxon_equals_enumerating_every_sign(differences):
    untied = np.array([one for one in differences if one])
    ranks = pd.Series(abs(untied)).rank().to_numpy()
    observed = ranks @ np.sign(untied)
    as_extreme = [abs(ranks @ signs) >= abs(observed) for signs in product([-1, 1], repeat=len(untied))]
    base = np.linspace(1, 2, len(differences))

    found = significance.wilcoxon(base + np.array(differences) / 10, base)

    assert (found.p, found.estimate) == pytest.approx((np.mean(as_extreme), observed / ranks.sum()))
    assert found.statistic == scipy.stats.wilcoxon(untied, method="asymptotic").statistic
    assert ("cannot reach 0.05" in found.note) == (len(untied) < 6)


@given(st.integers(0, 10**6), st.integers(14, 300), st.sampled_from([5, 10**6]))
def test_wilcoxon_on_many_blocks_equals_scipys(seed, n, levels):
    random = np.random.default_rng(seed)
    differences = random.integers(1, levels, n) * random.choice([-1.0, 1.0], n, p=[0.4, 0.6])
    found = significance.wilcoxon(differences, np.zeros(n))
    assert (found.statistic, found.p) == pytest.approx(tuple(scipy.stats.wilcoxon(differences)))


def test_holm_equals_a_worked_example():
    assert significance.holm(np.array([0.01, np.nan, 0.04, 0.03, 0.005])) == pytest.approx(
        [0.03, np.nan, 0.06, 0.06, 0.02], nan_ok=True
    )


@pytest.mark.parametrize("k", [2, 3, 7, 40, 1000])
def test_the_critical_difference_has_scipys_studentized_range(k):
    q = scipy.stats.studentized_range.ppf(0.95, k, np.inf) / math.sqrt(2)

    assert significance.critical_difference(k, 5) == pytest.approx(q * math.sqrt(k * (k + 1) / 30), rel=1e-9)


def test_the_critical_difference_equals_demsars_table():
    assert significance.critical_difference(4, 14) == pytest.approx(2.569 * math.sqrt(4 * 5 / (6 * 14)), abs=1e-3)


def test_the_test_over_users_agrees_with_scipys_bootstrap():
    random = np.random.default_rng(0)
    counts = random.integers(1, 9, 400) * 1.0
    a, b = random.gamma(counts), random.gamma(counts) * 1.1

    terms = [Terms(one, counts, True) for one in (a, b)]
    ours = significance.difference(*(Estimate(one.value, users=significance.over_users(one)) for one in terms))

    theirs = scipy.stats.bootstrap(
        (a, b, counts),
        lambda a, b, n: np.sqrt(a.sum() / n.sum()) - np.sqrt(b.sum() / n.sum()),
        paired=True,
        method="percentile",
        rng=2,
    )
    assert (ours.ci_low, ours.ci_high) == pytest.approx(
        tuple(theirs.confidence_interval), abs=0.2 * theirs.standard_error
    )


@pytest.mark.parametrize(
    ("result", "note"),
    [
        (significance.friedman(np.ones((20, 3))), "tie in every block"),
        (significance.friedman(np.eye(2)), "needs three"),
        (significance.friedman(np.array([[1.0, 2, 3]])), "at least two blocks"),
        (significance.wilcoxon(np.full(20, 0.3), np.full(20, 0.1 + 0.2)), "tie in every block"),
        (
            significance.difference(*(Estimate(one, significance.over_folds(np.full(5, one), 0.25)) for one in (1, 0))),
            "is unknown",
        ),
    ],
)
def test_a_test_that_cannot_be_run_says_why(result, note):
    assert result.p is None
    assert note in result.note


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    dataset = {"sample": {"users": 60, "count": 6}}
    study = {
        "split": {"folds": 4},
        "protocols": ["held-out", "paper"],
        "ratings": ["original", "ncr-wr", "ncr-nrf"],
        "algorithms": ["KNNBasic", "BaselineOnly"],
        "metrics": ["rmse", "fcp"],
    }
    return ncrbench.run(
        generated(users=400), dataset=dataset, out=tmp_path_factory.mktemp("run"), save_predictions=True, **study
    )


def test_corrected_t_rows_equal_the_formula(run):
    values = run.results.query(
        "dataset == 'data-2' and protocol == 'held-out' and metric == 'rmse' and algorithm == 'KNNBasic'"
    ).pivot(index="fold", columns="rating", values="value")
    wanted = "scope == 'data-2/KNNBasic' and protocol == 'held-out' and metric == 'rmse' and test == 'corrected-t'"
    rows = run.stats.query(wanted)

    assert list(zip(rows.a, rows.b, strict=True)) == [("ncr-wr", "original"), ("ncr-nrf", "original")]
    copy = shutil.copy(run.folder / "results.csv", "copy.csv")  # it has no users, so it has the folds' test alone
    table = ncrbench.write_report(copy, split={"folds": 4}).stats.query(wanted)
    assert ((rows.ci_low.to_numpy() <= table.ci_low + 1e-12) & (rows.p.to_numpy() >= table.p - 1e-12)).all()
    assert (rows.ci_low.to_numpy() < table.ci_low - 0.01).any()
    for row in table.itertuples():
        differences = values[row.a] - values[row.b]
        spread = scipy.stats.t(3, differences.mean(), differences.std() * math.sqrt(1 / 4 + 1 / 3))
        assert (row.estimate, row.ci_low, row.ci_high) == pytest.approx((differences.mean(), *spread.interval(0.95)))
        assert row.p == pytest.approx(2 * min(spread.cdf(0), spread.sf(0)))
    family = run.stats.query("protocol == 'held-out' and metric == 'rmse' and factor == 'rating'")
    family = family[family.test == "corrected-t"].sort_values("p")
    assert len(family) == 6 * 2 * 2
    assert family.p_holm.tolist() == pytest.approx((family.p * np.arange(24, 0, -1)).cummax().clip(upper=1).tolist())
    assert (family.verdict == "inconclusive").tolist() == (family.p_holm >= 0.05).tolist()


def test_rows_over_users_pool_each_users_folds(run):
    rows = run.predictions.query("dataset == 'data-2' and protocol == 'held-out' and algorithm == 'KNNBasic'")
    users = np.sqrt(rows.assign(squared=(rows.estimate - rows.truth) ** 2).pivot_table("squared", "user", "rating"))
    stats = run.stats.query("scope == 'data-2/KNNBasic' and protocol == 'held-out' and metric == 'rmse'").set_index(
        ["test", "a", "b"]
    )

    assert stats.statistic["friedman", "", ""] == pytest.approx(scipys_friedman(users))
    assert stats.p["wilcoxon", "ncr-nrf", "ncr-wr"] == pytest.approx(
        scipy.stats.wilcoxon(users["ncr-nrf"], users["ncr-wr"]).pvalue
    )


def test_rows_across_datasets_have_a_block_for_each(run):
    values = run.results.query("protocol == 'paper' and algorithm != 'null-model'")
    rmse, fcp = (values[values.metric == name].pivot_table("value", "dataset", "rating") for name in ("rmse", "fcp"))
    cells = values[values.metric == "rmse"].pivot_table("value", ["dataset", "algorithm"], "rating")
    stats = run.stats.query("protocol == 'paper' and factor == 'rating'").set_index(
        ["metric", "scope", "test", "a", "b"]
    )

    assert stats.statistic["rmse", "all", "friedman", "", ""] == pytest.approx(scipys_friedman(rmse))
    assert stats.statistic["rmse", "paper-blocks", "friedman", "", ""] == pytest.approx(scipys_friedman(cells))
    assert stats.estimate["fcp", "all", "mean-rank", "ncr-wr", ""] == pytest.approx(
        fcp.rank(axis=1, ascending=False)["ncr-wr"].mean()
    )
    assert stats.p["rmse", "all", "wilcoxon", "ncr-nrf", "ncr-wr"] == pytest.approx(
        scipy.stats.wilcoxon(np.log(rmse["ncr-nrf"] / rmse["ncr-wr"])).pvalue
    )
    assert "cannot reach 0.05 once it is corrected" in stats.note["rmse", "all", "wilcoxon", "ncr-nrf", "ncr-wr"]
    assert stats.note.str.contains("reproduction, not evidence").all()


def test_reference_rows_and_protocols_stay_apart(run):
    stats = run.stats
    assert set(stats.factor[(stats.a == "null-model") | (stats.b == "null-model")]) == {"reference"}
    assert set(stats.protocol[stats.scope == "paper-blocks"]) == {"paper"}
    assert set(stats.scope[stats.factor == "algorithm"]) == {
        "all",
        *(f"data-{n}/{rating}" for n in range(1, 7) for rating in ("original", "ncr-wr", "ncr-nrf")),
    }


def test_the_ps_cf_papers_own_table_gives_its_improvements_and_p():
    run = ncrbench.write_report(TESTS / "expected/ps-cf-paper-table.csv")

    steps = run.stats.query("metric == 'rmse' and test == 'wilcoxon'").set_index(["a", "b"]).p
    assert [steps["size", "ordinary"], steps["size+significance", "size"]] == pytest.approx([0.00195] * 2, abs=5e-6)
    for metric, expected in (("mae", ["-35.9%", "-58.5%"]), ("rmse", ["-22.0%", "-38.4%"])):
        mean = pd.read_csv(run.folder / f"tables/{metric}-by-sample.csv").iloc[-1]
        assert [mean["size change"], mean["size+significance change"]] == expected


def test_a_method_that_lacks_a_fold_is_neither_ranked_nor_tested(tmp_path):
    rows = [
        (name, fold, value + fold**2 * value / 100)
        for name, value in (("a", 2), ("b", 3), ("lucky", 1))
        for fold in range(4)
    ]
    pd.DataFrame(rows[:-1], columns=["algorithm", "fold", "rmse"]).to_csv("table.csv", index=False)

    table = with_split(read_table(tmp_path / "table.csv"), split_from({"folds": 4}))
    tests = {test.a: test.result for test in compare(table) if test.factor == "algorithm" and test.cells}

    assert tests["b"].p < 0.05
    assert tests["lucky"].estimate is None
    assert "lacks folds" in tests["lucky"].note
    report = (ncrbench.write_report("table.csv").folder / "report.md").read_text()
    assert "| a | **2.070" in report
    assert "(3 of the folds)" in report


def test_the_tests_behind_a_verdict_rarely_tell_equal_methods_apart():
    from benchmarks.false_positives import rates

    found = rates(100)

    assert found["corrected-t, within a dataset"] <= 0.1
    assert found["t-over-users, within a dataset"] <= 0.12
    assert found["friedman, dataset × algorithm blocks"] > 0.25  # so the simulation can tell


@pytest.mark.parametrize("n_datasets", [1, 5])
def test_a_headline_rarely_names_a_difference_between_equal_methods_and_names_a_large_one(n_datasets):
    from benchmarks.false_positives import false_headlines, headlines

    assert false_headlines(100, n_datasets) <= 0.05
    assert all("a was better than original" in line for line, _ in headlines(3, n_datasets, strength=0.5))
