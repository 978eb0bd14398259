import os
import sys
from collections import namedtuple
from pathlib import Path
from unittest import mock

import psutil
import pytest
from hypothesis import HealthCheck, settings

from ncrbench import cli
from ncrbench.common.installation import kernel_folder
from ncrbench.report.figures import pictures
from tests.helpers import generated

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
Finished = namedtuple("Finished", "status out err")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Every test has a folder and a dataset cache of its own, and a mirror that keeps it off the network."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(kernel_folder().parent))  # also for a test that moves the home folder
    monkeypatch.setenv("NCRBENCH_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("NCRBENCH_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("COLUMNS", "200")


@pytest.fixture(autouse=True, scope="session")
def _quick_figures():
    """Embedding TrueType fonts takes as long as drawing, and other tests need the cores. Both have their own tests."""
    with mock.patch.dict(pictures._STYLE, {"pdf.fonttype": 3}), mock.patch.object(pictures, "cpu_count", lambda: 1):
        yield


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ncrbench", *map(str, arguments)])
        return Finished(cli._run_command(), *capsys.readouterr())

    return run


@pytest.fixture
def open_files_stay(monkeypatch):
    """As on Windows, a file that is open can be neither renamed nor removed."""

    def unless_open(change):
        def checked(path, *arguments, **options):
            if str(path.resolve()) in (one.path for one in psutil.Process().open_files()):
                raise PermissionError(f"{path} is open")
            return change(path, *arguments, **options)

        return checked

    for name in ("replace", "unlink") if sys.platform != "win32" else ():
        monkeypatch.setattr(Path, name, unless_open(getattr(Path, name)))


@pytest.fixture
def ratings_csv(tmp_path):
    generated().to_csv(tmp_path / "ratings.csv", index=False)
    return tmp_path / "ratings.csv"


@pytest.fixture
def real_data():
    if not os.environ.get("NCRBENCH_TEST_DATA"):
        pytest.skip("needs real ratings: set NCRBENCH_TEST_DATA (see docs/development.md)")
    return Path(os.environ["NCRBENCH_TEST_DATA"])


@pytest.fixture
def real_datasets(real_data, monkeypatch, command):
    """Make the built-in datasets available under their names."""
    monkeypatch.setenv("NCRBENCH_MIRROR", str(real_data))
    for name in ("ml-100k", "lastfm-2k"):
        assert command("data", "add", name, real_data / name).status == 0
    return real_data
