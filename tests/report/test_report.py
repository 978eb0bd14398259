import csv
import html
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.cbook import boxplot_stats
from scipy.stats import skew

import ncrbench
from ncrbench.report.content.claims import change_verdict
from tests.helpers import generated, needs, write_config

AWKWARD = ["<b>&_%", "=1+1", "[red]$x^{#}\\ ~|*a*"]
NCR = {"of": ["ncr-wr", "ncr-nrf"], "against": "original"}
CLAIMS = [
    {"text": "change", "kind": "change", "metric": "rmse", "paper": -60, **NCR},
    {"text": "absent", "kind": "change", "metric": "rmse", "paper": -60, "datasets": ["=shop", "netflix"], **NCR},
    {"text": "friedman", "kind": "friedman", "metric": "rmse", "paper": 100, "of": ["original", "ncr-wr", "ncr-nrf"]},
    {"text": "near", "kind": "friedman", "metric": "rmse", "paper": 11, "of": ["original", "ncr-wr", "ncr-nrf"]},
    {"text": "fair", "kind": "value", "metric": "rmse", "paper": 9, "of": "best-on-test"},
    {"text": "best", "kind": "best", "metric": "rmse", "of": "original", "against": NCR["of"]},
    {"text": "times", "kind": "times-best", "metric": "rmse", "paper": 2, "of": "ncr-wr", "against": "original"},
    {"text": "always", "kind": "always-better", "metric": "rmse", "at_least": 2, **NCR},
    {"text": "value", "kind": "value", "metric": "rmse", "paper": 0.5, "of": AWKWARD[0]},
    {"text": "setting", "kind": "setting", "setting": "size", "paper": 5, "of": AWKWARD[1]},
    {"text": "significant", "kind": "significant", "metric": "rmse", "of": AWKWARD[0], "against": AWKWARD[1]},
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("report"), generated(users=160)
    ncrbench.run(
        frame.assign(user="=" + frame.user),
        dataset={"name": "=shop", "sample": {"users": 75, "count": 2}},
        out=folder,
        name="&amp; more",
        split={"folds": 3},
        protocols=["held-out", "paper"],
        ratings=["original", "ncr-wr", "ncr-nrf"],
        algorithms=[
            {"name": "SVD", "label": AWKWARD[0]},
            {"name": "PersonalizedKNN", "label": AWKWARD[1], "diagnostics": ["best-on-test"]},
            {"name": "KNNBasic", "label": AWKWARD[2], "tune": {"k": [2, 5, 40]}},
        ],
        metrics=["rmse", "mae", "coverage", "hit_rate"],
        claims=CLAIMS,
    )
    return ncrbench.write_report(folder, per_user=True)


def test_it_has_every_table_and_figure(run):
    tables = {path.stem for path in (run.folder / "tables").glob("*.csv")}
    assert tables | {"setup"} == {path.stem for path in (run.folder / "tables").glob("*.tex")}
    assert tables >= {
        "datasets",
        "claims",
        "rmse-paper",
        "samples",
        "mae-by-sample",
        "settings",
        "coverage-by-sample",
        "tuning",
        "settings-by-sample",
        "main-sd",
        "rmse-by-items",
        "hit_rate-by-users",
    }
    figures = {path.stem.removesuffix("-shop-1") for path in (run.folder / "figures").glob("*.pdf")}
    assert figures == {
        "ratings",
        "protocols",
        "groups-rmse",
        *(f"differences-{metric}{of}" for metric in ("rmse", "hit_rate") for of in ("", "-algorithms")),
        *(f"critical-difference{of}" for of in ("", "-hit_rate", "-algorithms")),
        "values-rmse",
        "values-hit_rate",
        "tuning-red-x-a-original",
        "neighbourhood-size-rmse",
        "personal-settings",
    }
    assert (
        (run.folder / "report.html").read_text().count("data:image/png")
        == len(list((run.folder / "figures").glob("*.png")))
        == 15
    )


def test_tables_hold_the_means_spreads_and_changes(run):
    folds = (
        run.results.query("dataset == '=shop-2' and protocol == 'held-out' and algorithm == @AWKWARD[0]")
        .groupby(["metric", "rating"])
        .value
    )
    mean = folds.mean()
    for metric, change in (
        ("rmse", f"{mean['rmse', 'ncr-wr'] / mean['rmse', 'original'] - 1:+.1%}"),
        ("hit_rate", round(100 * (mean["hit_rate", "ncr-wr"] - mean["hit_rate", "original"]), 1)),
    ):
        row = (
            pd.read_csv(run.folder / f"tables/{metric}-held-out.csv")
            .set_index(["Dataset", "Algorithm"])
            .loc["'=shop-2", AWKWARD[0]]
        )
        assert (row["ncr-wr"], row["ncr-wr sd"]) == pytest.approx(
            (mean[metric, "ncr-wr"], folds.std()[metric, "ncr-wr"])
        )
        assert row["ncr-wr change"] == change
    lines = (run.folder / "report.md").read_text().splitlines()
    models = run.results.query("dataset == '=shop-2' and protocol == 'held-out' and algorithm in @AWKWARD")
    best = models.query("metric == 'rmse'").groupby(["rating", "algorithm"]).value.mean().min()
    assert any(f"**{best:.3f} ±" in line for line in lines)
    assert not any("**" in line for line in lines if "null-model" in line or "(diagnostic)" in line)


def test_claims_are_computed_from_the_results(run):
    claims = pd.read_csv(run.folder / "tables/claims.csv", dtype=str).set_index("Claim")
    rmse = run.results.query("metric == 'rmse'")
    for column, rows in (
        ("Ours, paper", rmse.query("protocol == 'paper' and algorithm in @AWKWARD")),
        ("Ours, held-out", rmse.query("protocol == 'held-out' and algorithm in @AWKWARD")),
        ("Reference", rmse.query("protocol == 'paper' and algorithm == 'null-model'")),
    ):
        cells = rows.pivot_table("value", ["dataset", "algorithm"], "rating")
        overall = cells[NCR["of"]].mean(axis=None) / cells.original.mean() - 1
        assert claims.loc["change", column].lstrip("'") == f"{overall:+.1%}"
    assert claims.loc["absent", "Ours, paper"] == claims.loc["change", "Ours, paper"]
    assert float(claims.loc["setting", "Ours, paper"]) == pytest.approx(
        run.settings.query(
            "protocol == 'paper' and rating == 'original' and algorithm == '=1+1' and setting == 'size'"
        ).value.mean(),
        abs=0.01,
    )
    assert claims.Verdict.drop(["value", "setting"]).to_dict() == {
        "change": "reproduced",
        "absent": "not tested (no netflix)",
        "friedman": "same conclusion",
        "near": "reproduced",
        "fair": "not reproduced",
        "best": "not reproduced",
        "times": "reproduced",
        "always": "reproduced",
        "significant": "not tested (too few datasets)",
    }


def test_a_claim_on_a_diagnostic_shows_its_fair_model_too(run):
    text = pd.read_csv(run.folder / "tables/claims.csv").set_index("Claim").loc["fair", "Ours, held-out"]
    rows = run.results.query("protocol == 'held-out' and metric == 'rmse' and rating == 'original'")
    means = rows.groupby("algorithm").value.mean()
    assert text == f"{means['best-on-test']:.3f} (with =1+1: {means['=1+1']:.3f})"


def test_a_claim_of_significance_is_tested_once_there_are_enough_samples():
    labels = ["BaselineOnly", "NormalPredictor"]
    claim = {"text": "x", "kind": "significant", "metric": "rmse"}
    claims = [claim | {"of": of, "against": against} for of, against in (labels, labels[::-1])]
    samples = {"sample": {"users": 40, "count": 6}}
    run = small_run("a", generated(users=260), dataset=samples, algorithms=labels, claims=claims)
    (table,) = next(section for section in run.sections if section.title == "Claims").blocks
    assert [(row[2], row[-1]) for row in table.rows] == [
        ("better, p 0.031", "reproduced"),
        ("worse, p 0.031", "not reproduced"),
    ]


def test_the_settings_of_each_sample_are_the_means_over_its_users(run):
    table = pd.read_csv(run.folder / "tables/settings-by-sample.csv")["'=1+1 size"]
    rows = run.settings.query("protocol == 'held-out' and rating == 'original' and algorithm == '=1+1'")
    means = rows.query("setting == 'size'").groupby("dataset").value.mean()
    assert table.tolist() == pytest.approx([*means, means.mean()])


def test_outliers_whiskers_and_skewness_match_matplotlib_and_scipy():
    # The quartiles are 3 and 4, so 1.5 lies on the limit; stretching to 1–5 must not round it beyond.
    frame = generated()
    frame["rating"] = np.resize([0.5, 1.5, *[3] * 5, *[4] * 7, 5], len(frame))
    stats, skewness = boxplot_stats(frame.rating.to_numpy())[0], skew(frame.rating)
    whiskers = (stats["whishi"] - stats["whislo"] - stats["iqr"]) * 4 / 4.5
    expected = {"outliers": len(stats["fliers"]), "whiskers": whiskers, "skewness": skewness}
    claims = [
        {"text": "x", "kind": "between", "of": "original", "statistic": name, "low": value + low, "high": value + high}
        for name, value in expected.items()
        for low, high in ((-1e-6, 1e-6), (1e-6, 1), (-1, -1e-6))
    ]

    folder = small_run("boxes", frame, claims=claims).folder

    def verdicts():
        return pd.read_csv(ncrbench.write_report(folder).folder / "tables/claims.csv").Verdict.tolist()

    assert verdicts() == ["reproduced", "not reproduced", "not reproduced"] * 3
    record = json.loads((folder / "run.json").read_text())
    for name in ("outliers", "skewness"):  # as release 0.2.0 wrote it
        del record["datasets"]["data"]["quantiles"]["original"][name]
    (folder / "run.json").write_text(json.dumps(record))
    assert verdicts()[::3] == ["not tested", "reproduced", "not tested"]


def test_box_plots_follow_a_rating_methods_parameters_though_no_trial_depends_on_them():
    def boxes(activity, **options):
        ratings = ["original", {"name": "ncr-wr", "params": {"activity": activity}}]
        run = ncrbench.run(generated(), ratings=ratings, algorithms=["ItemKNN"], split="holdout", **options)
        return json.loads((run.folder / "run.json").read_text())["datasets"]["data"]["quantiles"]

    assert boxes("min-max") != boxes("rank") == boxes("rank") == boxes("rank", fresh=True)


def test_claims_on_box_plots_follow_the_quantiles():
    frame = generated()
    values = {name: ncrbench.fit_rating(frame, name).apply().rating for name in ("original", "ncr-nrf")}
    assert values["ncr-nrf"].median() < 0.95 * values["original"].median()
    pair = {"statistic": "median", "of": "ncr-nrf", "against": "original"}
    claims = [
        pair,
        pair | {"of": "original", "against": "ncr-nrf"},
        {"kind": "nearly-equal", "statistic": "median", "of": list(values)},
    ]

    run = small_run("boxes", ratings=list(values), claims=[{"text": "x", "kind": "lower"} | claim for claim in claims])

    (table,) = (block for part in run.sections for block in part.blocks if getattr(block, "name", "") == "claims")
    assert [row[-1] for row in table.rows] == ["reproduced", "not reproduced", "not reproduced"]
    box = json.loads((run.folder / "run.json").read_text())["datasets"]["data"]["quantiles"]["ncr-nrf"]
    assert [box[key] for key in ("min", "q1", "median", "q3", "max")] == pytest.approx(
        values["ncr-nrf"].quantile([0, 0.25, 0.5, 0.75, 1]).tolist()
    )


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        (-45, "reproduced"),
        (-75, "reproduced"),
        (-44.9, "same direction"),
        (-80, "same direction"),
        (0, "not reproduced"),
        (60, "not reproduced"),
    ],
)
def test_a_figure_is_reproduced_within_a_quarter(ours, expected):
    assert change_verdict(ours, -60) == expected


def test_a_finding_gives_the_count_and_the_median_of_the_same_comparisons(run):
    tests = run.stats.query(
        "protocol == 'held-out' and metric == 'rmse' and factor == 'rating' and test == 'corrected-t'"
    )
    means = run.results.query("protocol == 'held-out' and metric == 'rmse'")
    means = means.groupby(["dataset", "algorithm", "rating"]).value.mean()
    changes = [
        means[*row.scope.split("/"), row.a] / means[*row.scope.split("/"), row.b] - 1
        for row in tests.query("p_holm < 0.05").itertuples()
    ]
    assert 1 < len(changes) < 12
    assert run.findings[0] == (
        f"NCR was worse than original on RMSE (median {np.median(changes):+.1%} in {len(changes)} of 12 comparisons)."
    )
    assert any("most-popular" in line for line in run.findings)


def test_models_are_counted_once_however_many_samples_they_ran_on(run):
    (line,) = (line for line in run.findings if "beat null-model" in line)
    assert re.match(r"(\w+ of|All) 9 models significantly beat null-model on RMSE on \w+ sample", line)


@pytest.mark.parametrize(("noise", "expected"), [(0.001, "equal within 0.3%"), (0.5, "too noisy to tell")])
def test_only_a_narrow_bound_is_called_equality(noise, expected):
    values = {"a": [1, 1, 1], "b": [1 - noise, 1, 1 + noise]}
    rows = [(name, fold, value) for name, folds in values.items() for fold, value in enumerate(folds)]
    pd.DataFrame(rows, columns=["algorithm", "fold", "rmse"]).to_csv("table.csv", index=False)
    assert ncrbench.write_report("table.csv", split={"folds": 3}).findings[0].endswith(f"{expected}).")


def test_a_table_with_only_a_header_is_refused():
    Path("table.csv").write_text("dataset,rating,algorithm,metric,value\n")
    with pytest.raises(ncrbench.InputError, match="It needs rows under a header"):
        ncrbench.write_report("table.csv")


def test_an_invisible_character_in_a_label_is_spelt_out():
    """In a figure, it would crash matplotlib."""
    Path("table.csv").write_text("algorithm,fold,rmse\na\ufeffb,0,1\na\ufeffb,1,2\nc,0,3\nc,1,5\n", "utf-8")
    report = ncrbench.write_report("table.csv", split={"folds": 2})
    assert r"a\ufeffb" in (report.folder / "report.html").read_text("utf-8")


def test_labels_stay_text_in_markdown(run):
    from markdown_it import MarkdownIt

    page = MarkdownIt().enable(["table", "strikethrough"]).render((run.folder / "report.md").read_text())
    assert {html.unescape(cell) for cell in re.findall(r"<td>([^<]*)</td>", page)} >= set(AWKWARD)
    assert "<b>" not in page


def test_labels_stay_text_in_spreadsheets(run):
    paths = [*(run.folder / "tables").glob("*.csv"), run.folder / "settings.csv", run.folder / "per_user.csv"]
    cells = {cell for path in paths for row in csv.reader(path.read_text("utf-8-sig").splitlines()) for cell in row}
    assert {"'=1+1", "'=u1", AWKWARD[0]} <= cells
    assert [cell for cell in cells if re.match(r"[=@]|[-+].*[^\d.%e-]", cell)] == []


def test_the_files_of_users_values_hold_what_the_frames_do():
    frame, models = generated(), [{"name": "PersonalizedKNN", "label": 'a, "b"'}]
    frame["user"] = frame.user.replace({"u1": "Doe, J.", "u2": 'the "best"', "u4": "Zoë"})
    ncrbench.run(frame, algorithms=models, ratings=["original"], metrics=["rmse", "hit_rate"], split="holdout")
    run = ncrbench.write_report(per_user=True)
    for name in ("per_user", "settings"):
        written = pd.read_csv(run.folder / f"{name}.csv", converters={"value": float})
        pd.testing.assert_frame_equal(written, getattr(run, name), check_exact=True)
        assert {"Doe, J.", 'the "best"', "Zoë"} <= set(written.user)


def test_a_report_of_a_runs_table_alone_names_no_user():
    run = ncrbench.run(generated(), algorithms=["PersonalizedKNN"], ratings=["original"], metrics=["rmse"])
    report = ncrbench.write_report(run.folder / "results.csv")
    assert report.findings == run.findings
    assert (len(report.per_user), len(report.settings), (report.folder / "settings.csv").exists()) == (0, 0, False)


def test_labels_stay_text_on_the_terminal(command, ratings_csv):
    algorithms = [{"name": "BaselineOnly", "label": label} for label in (*AWKWARD, "\x1b[31mred")]
    out = command("run", write_config(algorithms=algorithms, ratings=["original"], metrics=["rmse"])).out
    assert all(label in out for label in AWKWARD)
    assert "\x1b" not in out
    assert r"\x1b[31mred" in out


def test_every_latex_table_compiles_within_the_page(run):
    needs("pdflatex")
    inputs = "".join(rf"\input{{{path}}}\clearpage" + "\n" for path in sorted((run.folder / "tables").glob("*.tex")))
    Path("all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{inputs}\end{{document}}"
    )

    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"],
        capture_output=True,
        text=True,
        errors="replace",
    )

    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.findall(r"Overfull \\hbox|Float too large", done.stdout)
    assert r"\textless{}b\textgreater{}\&\_\%" in (run.folder / "tables/rmse-paper.tex").read_text()


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_its_window_and_needs_no_other_file(run, width):
    needs("chromium")
    # The page allows no script, so a frame of the right width measures it from outside.
    Path("frame.html").write_text(f"""<iframe src="{(run.folder / "report.html").as_uri()}" width="{width}" onload="
        const page = this.contentDocument, root = page.documentElement;
        page.querySelectorAll('details').forEach(one => one.open = true);
        document.body.textContent = JSON.stringify({{
          overflow: root.scrollWidth - root.clientWidth,
          first: page.querySelector('h2').textContent,
          title: page.querySelector('h1').textContent,
          images: [...page.images].map(image => image.naturalWidth > 0),
          foreign: page.querySelectorAll('b, script, link, [src]:not([src^=data])').length,
          cells: [...new Set([...page.querySelectorAll('td')].map(cell => cell.textContent))],
        }})"></iframe>""")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    )
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    offline = "--host-resolver-rules=MAP * ~NOTFOUND"

    done = subprocess.run(
        [
            "chromium",
            *flags.split(),
            *as_root,
            offline,
            f"--user-data-dir={Path.cwd() / 'profile'}",
            Path("frame.html").resolve().as_uri(),
        ],
        capture_output=True,
        text=True,
        timeout=120,
    )

    found = json.loads(html.unescape(re.search(r"<body>(.*)</body>", done.stdout, re.S)[1]))
    assert set(found.pop("cells")) >= set(AWKWARD)
    assert found == {"overflow": 0, "first": "Findings", "title": "&amp; more", "images": [True] * 15, "foreign": 0}


def small_run(name, frame=None, **study):
    study = {"split": {"folds": 3}, "ratings": ["original"], "algorithms": ["SVD"], "metrics": ["rmse"]} | study
    return ncrbench.run(generated() if frame is None else frame, name=name, **study)


def test_joined_runs_are_tested_as_one_run_would_be():
    whole = small_run("whole", algorithms=["SVD", "KNNBasic"])
    joined = ncrbench.write_report(small_run("a").folder, small_run("b", algorithms=["KNNBasic", "SVD"]).folder)
    assert joined.folder == Path("results/a+b")
    pd.testing.assert_frame_equal(joined.stats, whole.stats)


def test_a_run_that_reads_times_joins_one_that_does_not():
    timed = small_run("b", algorithms=[{"name": "PersonalizedKNN", "params": {"personalize": ["timing"]}}])
    assert "PersonalizedKNN was" in ncrbench.write_report(small_run("a").folder, timed.folder).findings[0]


def test_a_label_that_means_two_things_is_kept_apart():
    changed = small_run("b", algorithms=[{"name": "SVD", "params": {"n_factors": 2}}])
    joined = ncrbench.write_report(small_run("a").folder, changed.folder).results
    np.testing.assert_array_equal(joined.value[joined.algorithm == "SVD (b)"], changed.results.value[:3])


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"seed": 1}, "`seed`"), ({"split": {"folds": 4}}, "`split`"), ({"frame": generated(1)}, "the data of data")],
)
def test_runs_on_other_folds_are_not_paired(command, change, cause):
    done = command("report", small_run("a").folder, small_run("b", **change).folder)
    assert (done.status, cause in done.err) == (2, True)


def test_a_changed_run_leaves_no_outdated_report_but_keeps_the_users_files(command):
    folder = small_run("a").folder
    assert command("report").status == 0
    (folder / "tables/mine.tex").write_text("mine")
    small_run("a")
    assert (folder / "report.html").exists()
    small_run("a", seed=1)
    assert not (folder / "report.html").exists()
    assert [path.name for path in (folder / "tables").iterdir()] == ["mine.tex"]


def test_a_runs_own_results_csv_reads_back_as_a_table():
    run = small_run("a", ratings=["original", "ncr-wr"])
    table = ncrbench.write_report(run.folder / "results.csv")
    pd.testing.assert_frame_equal(table.results, run.results)
    pd.testing.assert_frame_equal(table.stats, run.stats)


def test_check_lists_differing_missing_and_extra_values(command):
    folder = small_run("a").folder
    assert "--update" in command("check", folder, "--against", "stored.csv").err
    assert command("check", folder, "--against", "stored.csv", "--update").status == 0
    assert command("check", folder, "--against", "stored.csv", "--rtol", 0, "--atol", 0).status == 0
    stored = pd.read_csv("stored.csv")
    stored.loc[0, "value"] *= 1.00001
    stored.loc[1, "fold"] = 9
    stored.to_csv("stored.csv", index=False)

    done = command("check", folder, "--against", "stored.csv")

    assert done.status == 1
    assert re.fullmatch(
        r"1 differing value:\n.*SVD, fold 0, rmse.*\n1 missing value:\n.*fold 9.*\n1 extra value:\n.*fold 1.*\n",
        done.out,
    )
    assert "differing" not in command("check", folder, "--against", "stored.csv", "--rtol", 1e-4).out


def test_check_never_stores_a_failed_run_or_replaces_other_data(command, ratings_csv):
    failed = small_run("a", algorithms=[{"name": "SVD", "params": {"lr_all": 50}}]).folder
    done = command("check", failed, "--against", "stored.csv", "--update")
    assert (done.status, "3 failed trials" in done.out, Path("stored.csv").exists()) == (1, True, False)
    before = ratings_csv.read_bytes()
    assert command("check", small_run("b").folder, "--against", ratings_csv, "--update").status == 2
    assert ratings_csv.read_bytes() == before
