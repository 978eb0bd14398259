"""The calibrated protocol, and what the first screen and the main table say."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import ncrbench
from ncrbench.common.surprise_import import surprise
from tests.helpers import generated, needs, surprise_data, surprise_scores
from tests.ncr_oracle import ncr_by_pandas


@pytest.mark.parametrize("rating", ["original", "ncr-nrf"])
def test_calibrated_estimates_equal_a_regression_on_stock_surprise(rating):
    def predictors(train, rows):
        values = train.rating if rating == "original" else ncr_by_pandas(train, train, rating)
        algo = surprise.SVD(random_state=1).fit(surprise_data(train.assign(rating=values)).build_full_trainset())
        scores = surprise_scores(algo, zip(rows.user, rows["item"], strict=True)).clip(1, 5)
        if rating == "original":
            return np.c_[np.ones(len(rows)), scores]
        weights = np.asarray(ncr_by_pandas(train, rows.assign(rating=1.0), rating)) ** 3
        return np.c_[
            np.ones(len(rows)), scores, (scores**3 / weights).clip(1, 5), np.cbrt(weights * train.rating.mean())
        ]

    frame, study = generated(users=150), {"split": "holdout", "protocols": ["calibrated"], "ratings": [rating]}
    (fold,) = ncrbench.splits(frame, **study)
    weights = np.linalg.lstsq(predictors(fold.tuning_train, fold.validation), fold.validation.rating)[0]

    run = ncrbench.run(frame, algorithms=[surprise.SVD(random_state=1)], save_predictions=True, **study)

    assert set(run.results.metric) == {"rmse", "mse", "mae"}
    expected = (predictors(fold.train, fold.test) @ weights).clip(1, 5)
    np.testing.assert_allclose(run.predictions.query("algorithm == 'SVD'").estimate, expected, atol=1e-7)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    algorithms = ["NormalPredictor", "KNNBasic", {"name": "SVD", "tune": {"reg_all": [0.02, 0.2]}}, "BaselineOnly"]
    algorithms.append({"name": "EASE", "label": "EASE_R", "latex": r"EASE$^\mathrm{R}$"})
    found = ncrbench.run(
        generated(users=600, items=80),
        dataset={"sample": {"users": 150, "count": 4}},
        out=tmp_path_factory.mktemp("verdicts"),
        split={"folds": 5},
        ratings=["original"],
        algorithms=algorithms,
        metrics=["rmse", "mae", "ndcg", "recall"],
    )
    return ncrbench.write_report(found.folder)


def test_each_verdict_follows_from_the_p_that_is_printed(run):
    rows = run.stats[run.stats.test == "corrected-t"]
    direction = np.where(rows.metric.isin(["rmse", "mae"]), -1, 1)
    words = np.where(rows.p_holm >= 0.05, "inconclusive", np.where(rows.estimate * direction > 0, "better", "worse"))
    assert rows.verdict.tolist() == words.tolist()
    assert set(words) == {"better", "worse", "inconclusive"}


def test_an_inconclusive_verdict_has_its_bound(run):
    row = run.stats.query("factor == 'algorithm' and verdict == 'inconclusive'").iloc[0]
    folds = run.results[(run.results.dataset == row.scope.split("/")[0]) & (run.results.metric == row.metric)]
    a, b = (folds.value[folds.algorithm == label].to_numpy() for label in (row.a, row.b))
    error = (a - b).std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    assert row.equal_within == pytest.approx(
        100 * (abs((a - b).mean()) + scipy.stats.t.ppf(0.95, 4) * error) / b.mean(), rel=0.01
    )


def test_the_best_is_tested_against_the_runner_up_with_every_pair_in_the_family(run):
    rows = run.stats.query("factor == 'best' and metric == 'rmse'")
    means = (
        run.results.query("metric == 'rmse' and algorithm != 'null-model'")
        .groupby(["dataset", "algorithm"])
        .value.mean()
    )
    assert rows[["a", "b"]].to_numpy().tolist() == [means[name].nsmallest(2).index.tolist() for name in rows.scope]
    assert (rows.p_holm >= rows.p).all()
    assert (rows.p_holm > 4 * rows.p).any() or (rows.p_holm == 1).any()


def test_the_findings_keep_the_list_metric_and_repeat_nothing(run):
    findings = run.findings
    assert any(re.search(r"EASE_R .*better than NormalPredictor on nDCG@10", line) for line in findings)
    assert any("Only SVD was tuned" in line for line in findings)
    assert len(set(findings)) == len(findings)
    assert "edge" not in " ".join(findings)


def test_the_main_table_marks_the_best_the_second_and_the_significant(run):
    table = (run.folder / "tables/main.tex").read_text("utf-8")
    means = run.results.query("dataset == 'data-1' and metric == 'rmse'").groupby("algorithm").value.mean()
    (best, first), (second, next_best) = means.drop("null-model").nsmallest(2).items()
    assert re.search(rf"^{best} & \\textbf{{{first:.3f}}}.{{0,12}}\*", table, re.M)
    assert re.search(rf"^{second} & \\underline{{{next_best:.3f}}}", table, re.M)
    assert r"EASE$^\mathrm{R}$" in table
    assert r"\label{tab:main}" in table
    assert pd.read_csv(run.folder / "tables/main.csv").iloc[:, 0].tolist()[-4:] == [
        "EASE_R",
        "null-model",
        "most-popular",
        "random",
    ]


def test_a_wide_main_table_stays_one_float_whose_caption_has_the_limits_of_the_data():
    frame = generated(users=200)
    for name in "abcd":
        frame.to_csv(f"{name}.csv", index=False)
    datasets = ["a.csv", "b.csv", {"path": "c.csv", "log": True}, {"path": "d.csv", "sample": {"users": 150}}]
    algorithms = ["SVD", {"name": "RP3beta", "latex": r"RP$^3_\beta$", "tune": {"k": [5, 20]}}]
    study = {"datasets": datasets, "algorithms": algorithms, "ratings": "original", "top_n": {"users": 40}}
    folder = ncrbench.write_report(
        ncrbench.run(study, split={"folds": 2}, metrics=["rmse", "ndcg", "recall"]).folder
    ).folder

    table = (folder / "tables/main.tex").read_text("utf-8")
    assert (table.count(r"\begin{table*}"), table.count(r"\toprule")) == (1, 1)
    assert "Sampled: 150 users of d. Errors on c are of ln(1 + value). Lists are judged for at most 40 users" in table
    assert r"validation data: RP$^3_\beta$ by nDCG@10." in table
    assert "Change in nDCG@10 against SVD" in (folder / "report.html").read_text("utf-8")


def test_the_best_and_the_second_do_not_read_alike():
    Path("theirs.csv").write_text("algorithm,rmse\nA,0.93031\nB,0.93044\nC,0.95\n")
    table = (ncrbench.write_report("theirs.csv").folder / "tables/main.tex").read_text("utf-8")
    assert re.findall(r"0\.9\d+", table) == ["0.9303", "0.9304", "0.9500"]


def test_the_main_table_fits_a_two_column_article(run):
    needs("pdflatex")
    Path("paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}Text."
        rf"\input{{{(run.folder / 'tables/main.tex').as_posix()}}}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.findall(r"Overfull \\hbox|Float too large", done.stdout)


@pytest.mark.parametrize("options", [[], ["--all"]])
def test_the_report_fits_80_columns_and_breaks_no_number(run, command, monkeypatch, options):
    def numbers():
        out = command("report", run.folder, *options).out
        return out.splitlines(), set(re.findall(r"[-+]?\d+\.\d+%?", out))

    _, wide = numbers()
    monkeypatch.setenv("COLUMNS", "80")
    lines, narrow = numbers()
    assert (max(map(len, lines)) <= 80, narrow) == (True, wide)
    assert options or len(lines) < 110


def test_equal_methods_are_inconclusive_and_one_that_cannot_be_tested_says_so():
    study = {"ratings": ["original"], "algorithms": ["SVD", {"name": "SVD", "label": "twin"}], "metrics": ["rmse"]}
    assert "twin was not significantly different from SVD" in ncrbench.run(generated(), **study).findings[0]
    assert "twin was not tested" in ncrbench.run(generated(users=20), split="holdout", **study).findings[0]


def test_a_users_method_is_not_pooled_with_its_ablations():
    ratings = ["original", "ncr-wr", {"name": "ncr-wr", "label": "no-user", "params": {"exponents": [0, 1, 1]}}]
    (first, *_) = ncrbench.run(generated(), ratings=ratings, algorithms=["SVD"], metrics=["rmse"]).findings
    assert ("ncr-wr" in first, "no-user" in first, "NCR" in first) == (True, True, False)


def test_a_baseline_of_zero_gives_no_percentage_and_no_crash(tmp_path):
    rows = [
        (name, fold, value * (fold + 1)) for name, value in (("a", 0), ("b", 1e-320), ("c", 1)) for fold in range(3)
    ]
    for order in (rows, rows[3:]):
        pd.DataFrame(order, columns=["algorithm", "fold", "rmse"]).to_csv("table.csv", index=False)
        report = (ncrbench.write_report("table.csv", split={"folds": 3}).folder / "report.md").read_text("utf-8")
        assert not re.search(r"\b(nan|inf)\b|\d{12}", report)


def test_a_long_list_of_methods_drops_its_figures_but_not_the_extent_of_its_verdict():
    ratings = [
        "original",
        *({"name": "ncr-wr", "label": f"m{power}", "params": {"exponents": [power, 1, 1]}} for power in (3, 4, 5, 6)),
    ]
    run = ncrbench.run(
        "demo", ratings=ratings, algorithms=["BaselineOnly", "SlopeOne"], metrics=["rmse"], split={"folds": 3}
    )
    assert "m3, m4, m5 and m6 were worse than original on RMSE, each in at least one comparison." in run.findings
