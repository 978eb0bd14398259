"""A stored trial is reused only while all that its plug-in read is the same."""

import importlib
import os
import pickle
import py_compile
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ncrbench.plugins.loading import ObjectPlugin, find_plugin
from tests.helpers import write_config

HEAD = """
import functools, glob, importlib, importlib.util, os, pickle, runpy, sqlite3, subprocess, sys, tempfile
from pathlib import Path
import numpy as np, pandas as pd, pyarrow.parquet as pq
HERE = Path(__file__).parent

def by_location(path):
    spec = importlib.util.spec_from_file_location("other", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module

def optional(read):
    try:
        return read()
    except (ImportError, OSError):
        return 0
"""


def write_plugin(expression, at_import=False, path="project/mine.py"):
    body = f"FOUND = {expression}\nread = lambda: FOUND" if at_import else f"read = lambda: {expression}"
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"{HEAD}\n{body}\nclass Mine:\n    value = staticmethod(lambda: read())\n")


def write_value(name, value):
    path = Path("project", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as database:
            database.execute(f"pragma user_version = {value}")
        return
    writers = {
        ".py": lambda: path.write_text(f"VALUE = {value}"),
        ".txt": lambda: path.write_text(str(value)),
        ".npy": lambda: np.save(path, [value]),
        ".pickle": lambda: path.write_bytes(pickle.dumps(value)),
        ".parquet": lambda: pd.DataFrame({"a": [value]}).to_parquet(path),
    }
    writers[path.suffix]()


def found(name="mine.py:Mine", folder="project"):
    return find_plugin(name, Path(folder), object)[0]


def trial(plugin):
    """What a worker does: the plug-in's value, and the files to store with it."""
    with plugin.isolation.surroundings():
        return plugin.load().value(), plugin.isolation.files_read()


READERS = [
    ("helper.py", "importlib.import_module('helper').VALUE"),
    ("helper.py", "__import__('helper').VALUE"),
    ("inner/helper.py", "importlib.import_module('inner.helper').VALUE"),
    ("helper.py", "runpy.run_path(str(HERE / 'helper.py'))['VALUE']"),
    ("helper.py", "runpy.run_module('helper')['VALUE']"),
    ("helper.py", "by_location(HERE / 'helper.py').VALUE"),
    ("helper.py", "exec((HERE / 'helper.py').read_text(), names := {}) or names['VALUE']"),
    ("data.txt", "int(Path('project/data.txt').read_text())"),
    ("data.txt", "pd.read_csv(HERE / 'data.txt', header=None)[0][0]"),
    ("data.txt", "np.loadtxt(HERE / 'data.txt')"),
    ("data.txt", "int((HERE / 'data.txt').read_text()) if (HERE / 'data.txt').exists() else 0"),
    ("data.txt", "int((HERE / 'data.txt').read_text()) if os.path.isfile(HERE / 'data.txt') else 0"),
    ("parts/data.txt", "sum(int(path.read_text()) for path in HERE.glob('parts/*.txt'))"),
    ("data.npy", "int(np.load(HERE / 'data.npy', mmap_mode='r+')[0])"),
    ("data.pickle", "pickle.loads((HERE / 'data.pickle').read_bytes())"),
    ("data.parquet", "pd.read_parquet(HERE / 'data.parquet').a[0]"),
    ("data.parquet", "pq.read_table(HERE / 'data.parquet')['a'][0].as_py()"),
    ("parts/data.parquet", "sum(pd.read_parquet(HERE / 'parts').get('a', []))"),
]


@pytest.mark.parametrize("at_import", [False, True], ids=["in-fit", "at-import"])
@pytest.mark.parametrize(("name", "expression"), READERS)
def test_a_file_that_appears_changes_or_goes_outdates_the_trial(name, expression, at_import):
    write_plugin(f"optional(lambda: {expression})", at_import)
    Path("project/parts").mkdir()
    stored = None
    for value in (0, 3, 4, 0):
        if value:
            write_value(name, value)
        else:
            Path("project", name).unlink(missing_ok=True)
        plugin = found()
        assert stored is None or not plugin.isolation.are_unchanged(stored)

        got, stored = trial(plugin)

        assert (got, plugin.isolation.are_unchanged(stored)) == (value, True)
        assert trial(plugin) == (got, stored)  # also where the process has kept what it read


def test_a_database_counts():
    write_value("data.db", 3)
    write_plugin("sqlite3.connect(HERE / 'data.db').execute('pragma user_version').fetchone()[0]")
    value, stored = trial(found())
    assert (value, found().isolation.are_unchanged(stored)) == (3, True)
    write_value("data.db", 4)
    assert not found().isolation.are_unchanged(stored)


@pytest.fixture(params=["mine.py:Mine", "mine:Mine", "object"])
def plan(request, monkeypatch):
    """It gives the plug-in as a new run would find it."""

    def as_object():
        monkeypatch.syspath_prepend("project")
        plugin = ObjectPlugin.of(importlib.import_module("mine").Mine)
        for name in ("mine", "helper"):  # a worker starts without them
            sys.modules.pop(name, None)
        return plugin

    return as_object if request.param == "object" else lambda: found(request.param)


def test_bytecode_hides_no_edit(plan):
    write_plugin("importlib.import_module('helper').VALUE")
    write_value("helper.py", 3)
    py_compile.compile("project/helper.py", invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    before = Path("project/helper.py").stat()
    _, stored = trial(plan())

    write_value("helper.py", 4)
    # Bytecode keeps whole seconds. On Windows, Python sees no other trace of an edit than the rest of this time.
    edited = before.st_mtime_ns // 10**9 * 10**9 if sys.platform == "win32" else before.st_mtime_ns
    os.utime("project/helper.py", ns=(before.st_atime_ns, edited))

    assert (plan().isolation.are_unchanged(stored), trial(plan())[0]) == (False, 4)


def test_an_edit_within_one_tick_of_the_file_systems_clock_is_seen(plan, monkeypatch):
    monkeypatch.setattr("ncrbench.plugins.reads._stamp", lambda _: (2**63,))
    write_plugin("importlib.import_module('helper').VALUE")
    found = []
    for value in 3, 4:
        write_value("helper.py", value)
        found.append(trial(plan())[0])
    assert found == [3, 4]


def test_a_run_keeps_the_code_that_it_started_with(plan):
    write_value("helper.py", 3)
    write_plugin("helper.VALUE\nimport helper")
    started = plan()

    write_value("helper.py", 4)
    write_plugin("10 * helper.VALUE\nimport helper")

    assert (trial(started)[0], trial(plan())[0]) == (3, 40)
    assert started.fingerprint != plan().fingerprint


def test_a_trial_during_which_a_file_changed_is_reused_for_neither_content(plan):
    write_value("data.txt", 3)
    write_plugin("int((HERE / 'data.txt').read_text())")
    plugin = plan()
    with plugin.isolation.surroundings():
        plugin.load().value()
        edit = "import pathlib; pathlib.Path('project/data.txt').write_text('40')"
        subprocess.run([sys.executable, "-c", edit], check=True)
        plugin.load().value()
        stored = plugin.isolation.files_read()

    assert not plugin.isolation.are_unchanged(stored)
    write_value("data.txt", 3)
    assert not plugin.isolation.are_unchanged(stored)


def test_each_plug_in_counts_a_shared_module_and_none_of_the_others_files(monkeypatch):
    write_value("shared/helper.py", 3)
    write_value("data.txt", 1)
    monkeypatch.syspath_prepend("project/shared")
    write_plugin("importlib.import_module('helper').VALUE + int((HERE / 'data.txt').read_text())")
    write_plugin("importlib.import_module('helper').VALUE", path="project/second.py")
    trial(found())
    second = found("second.py:Mine")
    _, stored = trial(second)

    write_value("data.txt", 2)
    assert second.isolation.are_unchanged(stored)
    write_value("shared/helper.py", 4)
    assert not second.isolation.are_unchanged(stored)


def test_the_files_of_libraries_the_system_and_the_plug_in_itself_do_not_count():
    write_plugin("busy()")
    with Path("project/mine.py").open("a") as file:
        file.write("""
def busy():
    Path(np.__file__).read_text()
    if sys.platform != "win32":
        optional(Path("/proc/uptime").read_text)
    count = HERE / "count.txt"
    count.write_text(count.read_text() + "." if count.exists() else ".")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", "open('made', 'w').close()"], cwd=folder)
        Path(folder, "made").read_text()
    pd.DataFrame({"a": [len(count.read_text())]}).to_parquet(HERE / "log.parquet")
    optional((HERE / "renamed.txt").read_text)
    (HERE / "new.txt").write_text(count.read_text())
    os.replace(HERE / "new.txt", HERE / "renamed.txt")
""")
    _, stored = trial(found())
    trial(found())

    assert found().isolation.are_unchanged(stored)
    assert not [name for name in stored if "numpy" in name or name.endswith((".txt", "uptime"))]


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_moved_project_keeps_its_trials_until_its_files_change(carry):
    write_value("data.txt", 1)
    write_value("helper.py", 2)
    Path("outside.txt").write_text("4")
    paths = f"HERE / 'data.txt', Path({str(Path('outside.txt').resolve())!r})"
    write_plugin(f"importlib.import_module('helper').VALUE + sum(int(path.read_text()) for path in ({paths}))")
    value, stored = trial(found())
    Path("deeper").mkdir()
    carry("project", "deeper/moved")
    isolation = found(folder="deeper/moved").isolation

    assert (value, isolation.are_unchanged(stored)) == (7, True)
    for path in map(Path, ("deeper/moved/data.txt", "outside.txt")):
        before = path.read_text()
        path.write_text("9")
        assert not isolation.are_unchanged(stored)
        path.write_text(before)


@pytest.mark.parametrize("ranks_only", [False, True])
@pytest.mark.parametrize(("score", "fails"), [("nan", True), ("inf", True), ("-inf", False)])
def test_a_score_that_is_nan_or_plus_infinity_fails_the_trial(command, ratings_csv, score, fails, ranks_only):
    Path("mine.py").write_text(f"""
from surprise import AlgoBase
class Mine(AlgoBase):
    ranks_only = {ranks_only}
    def estimate(self, u, i):
        return 3
    def score_items(self, u):
        return [float("{score}") if item == 7 else item for item in self.trainset.all_items()]
""")
    config = write_config(ratings=["original"], algorithms=["mine.py:Mine"], metrics=["ndcg"])

    done = command("run", config, "--jobs", 1)

    assert (done.status, "NaN or +inf" in done.out) == (int(fails), fails)


def test_what_a_run_has_read_counts_for_its_later_trials_also_after_the_file_changes():
    """A worker keeps a fitted rating method for the next algorithm, which then reads nothing."""
    write_value("data.txt", 3)
    write_plugin("int((HERE / 'data.txt').read_text())")
    plugin = found()
    trial(plugin)
    write_value("data.txt", 40)

    with plugin.isolation.surroundings():
        stored = plugin.isolation.files_read()

    assert not plugin.isolation.are_unchanged(stored)
