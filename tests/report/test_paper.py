"""What goes into a paper: the main table, the set-up and its references."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ncrbench
from ncrbench.data.builtin.lock import sources
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.report import citations
from ncrbench.report.document import Prose, Table, cited, named
from ncrbench.report.formats.latex import to_bibtex, to_latex, to_paragraph
from tests.helpers import generated, needs


def compiled(body, bibliography=None):
    """The log of a two-column article."""
    needs("pdflatex")
    if bibliography:
        needs("bibtex")
        body += rf"\bibliographystyle{{plain}}\bibliography{{{bibliography}}}"
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("paper.tex").write_text(rf"{start}Text. {body}\end{{document}}", "utf-8")
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    for command in [latex, ["bibtex", "paper"], latex, latex] if bibliography else [latex]:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
        assert "Warning--" not in done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    generated(users=120).to_csv(folder / "shop.csv", index=False)
    study = {
        "datasets": [
            {"path": folder / "shop.csv", "name": "R&D_50%", "k_core": {"users": 4, "items": 6}},
            {"name": "demo", "sample": {"users": 60}},
        ],
        "algorithms": [
            {"name": "SVD", "label": "Mean", "latex": r"\textsc{Ours}", "tune": {"n_factors": [2, 4, 8]}},
            "BaselineOnly",
            "ItemKNN",
        ],
        "ratings": ["original", "ncr-wr"],
        "metrics": ["rmse", "ndcg@5"],
    }
    return ncrbench.write_report(
        ncrbench.run(study, split={"folds": 3}, seed=7, top_n={"users": 50}, out=folder / "run").folder
    )


def test_the_set_up_says_what_the_config_did(run):
    text = (run.folder / "tables/setup.tex").read_text("utf-8")
    for expected in (
        r"a random sample of 60 users of demo~\cite{harper2015movielens} (671 users, 9,066 items, 100,004 ratings",
        "at least 4 items and every item at least 6 users (k-core), on the whole dataset",
        "3 random folds",
        r"ncr-wr~\cite{fahrudin2024new}",
        r"We tune \textsc{Ours} (3 settings of n\_\allowbreak{}factors) by RMSE on a random 10\% of the training data",
        "BaselineOnly and ItemKNN are not tuned",
        "the seed 7",
        "top 5 items",
        "at most 50 of the users",
        r"t-test~\cite{nadeau2003inference}",
        f"numpy {np.__version__}",
    ):
        assert expected in text
    assert "demo (Harper and Konstan, 2015) (671 users" in (run.folder / "report.md").read_text("utf-8")


def test_the_set_up_and_the_tables_compile_and_every_citation_resolves(run):
    tables = (run.folder / "tables").as_posix()
    inputs = "".join(rf"\input{{{tables}/{name}}}" for name in ("setup", "main", "main-sd"))
    log = compiled(rf"{inputs}\ref{{tab:main}} \ref{{tab:main-sd}}", f"{tables}/references")
    assert "undefined" not in log
    assert "The MovieLens Datasets" in Path("paper.bbl").read_text("utf-8")


def test_the_second_form_has_the_standard_deviation_over_folds(run):
    row = pd.read_csv(run.folder / "tables/main-sd.csv").query("Algorithm == 'Mean' and Ratings == 'ncr-wr'").iloc[0]
    folds = run.results.query("dataset == 'demo' and algorithm == 'Mean' and rating == 'ncr-wr' and metric == 'rmse'")
    assert (row["demo RMSE"], row["demo RMSE sd"]) == pytest.approx((folds.value.mean(), folds.value.std()))
    assert r"Means $\pm$ standard deviations over 3 random folds" in (run.folder / "tables/main-sd.tex").read_text()


def test_the_main_table_explains_each_entry_that_is_no_number(run):
    (table,) = next(section for section in run.sections if section.title == "Main table").blocks
    texts = {getattr(entry, "text", entry) for row in table.rows for entry in row[1:]}
    assert {text for text in texts if not re.fullmatch(r"\d\.\d+", text)} == {"original", "ncr-wr", "any", "–"}
    assert re.fullmatch(r"–: the model does not give .* “any”: .*", table.notes[0])


@pytest.mark.parametrize(("n_datasets", "n_models"), [(1, 2), (2, 12), (3, 2), (6, 12)])
def test_the_main_table_fills_the_width_unshrunk_with_even_decimals(n_datasets, n_models):
    random = np.random.default_rng(0)
    rows = [
        (f"data {d}", f"A model with a rather long name, number {m}", fold, *random.uniform(0.5, 1, 3) * sizes)
        for d in range(n_datasets)
        for m in range(n_models)
        for fold in range(3)
        for sizes in [[10.0 ** (m % 2), 0.15 / (d + 1), 10.0 ** -(m % 5)]]
    ]
    pd.DataFrame(rows, columns=["dataset", "algorithm", "fold", "rmse", "ndcg", "recall"]).to_csv("t.csv", index=False)
    run = ncrbench.write_report("t.csv", split={"folds": 3})

    inputs = "".join(rf"\input{{{run.folder.as_posix()}/tables/{name}}}" for name in ("main", "main-sd"))
    log = compiled(rf"\renewcommand\resizebox[3]{{\typeout{{SHRUNK}}}}{inputs}")

    assert not re.findall(r"Overfull|Float too large|SHRUNK", log)
    assert r"\begin{tabular*}{\linewidth}" in (run.folder / "tables/main.tex").read_text("utf-8")
    assert (run.folder / "figures/values-rmse.pdf").exists()
    (table,) = next(section for section in run.sections if section.title == "Main table").blocks
    for column in list(zip(*table.rows, strict=True))[1:]:
        assert len({len(entry.text.partition(".")[2]) for entry in column}) == 1


def test_a_caption_gives_a_labels_latex_to_the_label_and_not_to_the_same_word():
    table = Table("t", Prose(f"RMSE of {named('RMSE')}, and {named('a_b')}"), ["x"], [["y"]])
    assert table.caption == "RMSE of RMSE, and a_b"
    assert r"\caption{RMSE of $R$, and a\_\allowbreak{}b.}" in to_latex(table, {"RMSE": "$R$"})


@settings(derandomize=True, max_examples=100)
@given(st.text("\x01\x02\\{}$%&#_ a\n"))
def test_no_label_can_put_a_command_into_the_set_up(label):
    latex = to_paragraph(Prose(f"We run {named(label)}."), {}).partition("\n")[2]
    assert not re.search(r"[\\{}$%&#_]", re.sub(r"\\(textbackslash|allowbreak)\{\}|\\[{}$%&#_]", "", latex))


@pytest.mark.parametrize(
    ("work", "start", "fields"),
    [
        (
            "A. B. Öne, J.-P. van Two and C. Three, Fast, Small, and Good, Machine Learning 52(3), 2003, doi:10.1/a_b",
            "@article{one2003fast,",
            [
                "author = {A. B. Öne and J.-P. van Two and C. Three}",
                "title = {{Fast, Small, and Good}}",
                "journal = {Machine Learning}",
                "volume = {52}",
                "number = {3}",
                "doi = {10.1/a_b}",
            ],
        ),
        ("H. Steck, The Title, Proceedings of WWW, 2019", "@inproceedings{steck2019title,", ["booktitle = {Proc"]),
        ("H. Steck, Fast, Small, and Good, 2019", "@misc{steck2019fast,", ["title = {{Fast, Small, and Good}}"]),
        ("R&D, Inc., our data", "@misc{rdinc,", [r"howpublished = {R\&D, Inc., our data}"]),
    ],
)
def test_a_citation_becomes_an_entry_with_its_fields(work, start, fields):
    entry = to_bibtex(Prose(cited(work)))
    assert entry.startswith(start)
    assert [field for field in fields if field not in entry] == []


def test_every_declared_citation_has_its_own_key_and_compiles():
    prose = Prose("".join(cited(one.citation) for one in [*ALGORITHMS.values(), *sources().values()]))
    assert len(set(map(citations.key, prose.works))) == len(prose.works) > 5
    Path("all.bib").write_text(to_bibtex(prose), "utf-8")
    assert "undefined" not in compiled(to_paragraph(prose, {}), "all")
