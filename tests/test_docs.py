"""The docs' examples are run as they stand."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from ncrbench.api.sources import resolve_study
from tests.helpers import ROOT, generated

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    """Each code block's language and code, and the file that the text before it says to save it as."""
    pattern = r"(?:Save this as `([^`]+)`:\n\n)?```(\w+)\n(.*?)```"
    return [
        (language, code, name)
        for name, language, code in re.findall(pattern, (ROOT / "docs" / page).read_text("utf-8"), re.S)
    ]


@pytest.mark.parametrize(("page", "n_commands"), [("tutorial.md", 7), ("plug-ins.md", 1)])
def test_the_commands_work(page, n_commands, command):
    generated(users=200).assign(user=lambda frame: frame.user.str[1:]).to_csv("ratings.csv", index=False)
    done = []
    for language, code, name in blocks(page):
        if name:
            Path(name).write_text(code, encoding="utf-8")
        elif language == "sh":
            done += [command(*shlex.split(line)[1:]) for line in code.splitlines()]
        elif shutil.which("pdflatex"):
            Path("paper.tex").write_text(code)
            subprocess.run(
                ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], check=True, capture_output=True
            )

    assert [one.status for one in done] == [0] * n_commands, [one.err for one in done]
    assert any("On held-out ratings" in one.out for one in done)


def test_the_python_examples_work(ratings_csv):
    names = {}
    for _, code, _ in blocks("python-api.md"):
        exec(code, names)
    assert names["restored"].rating.tolist() == pytest.approx(names["test"].rating.tolist())
    assert len(names["run"].results) == 5 * 5 * 2


def test_the_example_config_is_valid():
    Path("example.yaml").write_text(blocks("config.md")[0][1])
    assert resolve_study("example.yaml", {}, {}).study.name == "my-study"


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
