"""The docs' examples are run as they stand."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from ncrbench.api.sources import resolve_study
from tests.helpers import ROOT, generated, needs

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Each code block's language and code, and the file that the text before it says to save it as."""
    pattern = r"(?:Save this as `([^`]+)`:\n\n)?```(\w+)\n(.*?)```"
    return [
        (language, code, name)
        for name, language, code in re.findall(pattern, (ROOT / "docs" / page).read_text("utf-8"), re.S)
    ]


def followed(page, command):
    """Save the page's files, run its commands and compile its LaTeX. Returns how each ncrbench command ended."""
    done = []
    for language, code, name in blocks(page):
        if name:
            Path(name).write_text(code, encoding="utf-8")
        elif language == "sh":
            for program, *arguments in map(shlex.split, code.splitlines()):
                if program == "python":
                    subprocess.run([sys.executable, *arguments], check=True)
                else:
                    done.append(command(*arguments))
        elif shutil.which("pdflatex"):
            Path("paper.tex").write_text(code)
            subprocess.run(
                ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], check=True, capture_output=True
            )
    return done


def test_a_log_and_a_plug_in_go_through_the_referees_questions_to_a_compiled_paper(command):
    needs("pdflatex")
    generated(users=600, items=80, density=0.1).drop(columns="rating").to_csv("orders.csv", index=False)

    done = followed("referee.md", command)

    assert [one.status for one in done] == [0, 0], [one.err for one in done]
    assert all(part in done[0].out for part in ("into 5 windows", "over 8 settings", "ItemKNN ranges from"))
    for name in re.findall(r"`((?:tables/|figures/)\S+|\w+s\.csv)`", (ROOT / "docs/referee.md").read_text("utf-8"))[1:]:
        assert list(Path("results/referee").glob(name)), name
    assert "Overfull" not in Path("paper.log").read_text("latin-1")


@pytest.mark.parametrize(("page", "n_commands"), [("tutorial.md", 8), ("plug-ins.md", 1), ("other-tools.md", 3)])
def test_the_commands_work(page, n_commands, command):
    generated(users=200).assign(user=lambda frame: frame.user.str[1:]).to_csv("ratings.csv", index=False)
    done = followed(page, command)
    assert [one.status for one in done] == [0] * n_commands, [one.err for one in done]
    assert any("significantly beat" in one.out for one in done)


def test_the_python_examples_work(ratings_csv):
    names = {}
    for _, code, _ in blocks("python-api.md"):
        exec(code, names)
    assert names["restored"].rating.tolist() == pytest.approx(names["test"].rating.tolist())
    assert len(names["run"].results) == 5 * 5 * 2


def test_the_examples_with_surprise_work(ratings_csv):
    names = {"__name__": "__main__"}
    for _, code, _ in blocks("surprise.md"):
        exec(code, names)
    assert names["search"].best_params["rmse"]["n_factors"] in (10, 50)
    assert not names["run"].failures
    assert {"SVD", "Pessimist", "EASE"} <= set(names["run"].results.algorithm)


@pytest.mark.parametrize("code", [code for _, code, _ in blocks("config.md")])
def test_the_example_configs_are_valid(code):
    given = yaml.safe_load(code)
    study = resolve_study({"datasets": ["demo"]} | given, {}, {}).study
    assert set(given) <= study.model_fields_set


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_workflows_pass_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("needs actionlint")
    done = subprocess.run(["actionlint", *(ROOT / ".github/workflows").glob("*.yml")], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
