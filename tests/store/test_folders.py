"""A run's folder loses nothing, mixes nothing, and opens in every later release."""

import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import ncrbench
from ncrbench.common.locking import scratch_folder
from ncrbench.common.memory import cgroup_limits
from ncrbench.store import FORMAT
from ncrbench.store.folder import RunFolder
from ncrbench.store.outputs import Outputs
from ncrbench.store.trials import TrialStore
from tests.helpers import SMALL, TESTS, computed, generated, write_config

PRIVATE = ("trials", "predictions", "settings.csv", "per_user.csv")


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_folder_of_each_format_opens_whole(command, version):
    stored = TESTS / f"run_folders/format-{version}"
    shutil.copytree(stored, "old")

    assert command("report", "old", "--per-user").status == 0

    assert Path("old/results.csv").read_bytes() == (stored / "results.csv").read_bytes()
    assert len(pd.read_parquet("old/predictions"))
    assert len(pd.read_csv("old/per_user.csv"))
    assert {"claims.tex", "tuning.tex", "settings.tex", "main.tex"} <= {
        path.name for path in Path("old/tables").iterdir()
    }
    assert command("check", "old", "--against", stored / "results.csv", "--rtol", 0, "--atol", 0).status == 0
    shutil.copytree(stored, "shared", ignore=shutil.ignore_patterns(*PRIVATE, ".*"))
    assert command("report", "shared").status == 0
    assert Path("shared/results.csv").read_bytes() == (stored / "results.csv").read_bytes()


def test_a_folder_from_a_later_release_asks_for_an_upgrade(command):
    Path("later").mkdir()
    Path("later/run.json").write_text('{"format": 99}')
    assert "Upgrade" in command("report", "later").err


@pytest.mark.parametrize("name", ["folds", "temporal"])
def test_a_config_of_0_1_0_with_the_upgrade_steps_gives_its_results(name):
    ours = ncrbench.run(TESTS / f"upgrade/{name}.yaml").results
    stored = pd.read_csv(TESTS / f"upgrade/{name}-0.1.0.csv")
    # The last bits of NCR's values depended on the processor then, and they decide ties between neighbours.
    may_move = (ours.rating != "original") & ours.algorithm.str.contains("KNN")
    pd.testing.assert_frame_equal(ours[~may_move], stored[~may_move], rtol=1e-12, atol=0)
    pd.testing.assert_frame_equal(ours[may_move], stored[may_move], rtol=0, atol=0.005)


@pytest.mark.parametrize("split", [{"folds": 3}, {"kind": "holdout"}])
def test_a_folder_shared_without_its_private_files_has_the_same_report_and_no_user_id(split):
    frame = generated().assign(user=lambda frame: "secret-" + frame.user.replace({"u2": "U1"}))
    run = ncrbench.run(frame, split=split, **SMALL | {"algorithms": ["SVD", "PersonalizedKNN"]}, save_predictions=True)
    whole = ncrbench.write_report(run.folder, per_user=True)
    shutil.copytree(run.folder, "shared", ignore=shutil.ignore_patterns(*PRIVATE))

    assert not [path for path in Path("shared").rglob("*") if path.is_file() and b"secret" in path.read_bytes()]
    shared = ncrbench.write_report("shared")
    assert (shared.findings, shared.stats.equals(whole.stats)) == (whole.findings, True)


def test_a_table_is_tested_on_its_runs_design_or_a_given_one_and_never_on_a_guess():
    run = ncrbench.run(generated(), split={"folds": 3, "repeats": 4}, **SMALL)
    shutil.copy(run.folder / "results.csv", "alone.csv")

    def ps(report):
        return report.stats.query("test == 'corrected-t' and factor == 'rating'").p

    assert ps(ncrbench.write_report(run.folder / "results.csv")).tolist() == ps(run).tolist()
    assert ps(ncrbench.write_report("alone.csv")).isna().all()
    np.testing.assert_allclose(
        ps(ncrbench.write_report("alone.csv", split={"folds": 3, "repeats": 4})), ps(run), rtol=0.01
    )


def test_another_study_of_the_same_name_is_refused_its_default_folder(command):
    for year in (2023, 2024):
        Path(str(year)).mkdir()
        generated(year).to_csv(f"{year}/ratings.csv", index=False)
        write_config(f"{year}/study.yaml", **SMALL)
    command("run", "2023/study.yaml")
    before = Path("results/study/results.csv").read_bytes()

    done = command("run", "2024/study.yaml")

    assert (done.status, "holds another study" in done.err) == (2, True)
    assert Path("results/study/results.csv").read_bytes() == before


def test_no_file_that_was_edited_is_lost(command, ratings_csv):
    command("run", write_config(**SMALL))
    command("report")
    names = ["tables/main.tex", "tables/rmse-held-out.tex", "report.md", "results.csv", "stats.csv"]
    for name in names:
        with Path("results/study", name).open("a") as file:
            file.write(f"my note in {name}")

    for arguments in (["report"], ["run", write_config(**SMALL, seed=1)], ["run", "study.yaml", "--fresh"], ["report"]):
        assert command(*arguments).status == 0
        kept = b"".join(path.read_bytes() for path in Path("results").rglob("*") if path.is_file())
        assert all(f"my note in {name}".encode() in kept for name in names)
    for name in names:
        assert "my note" in Path("results/study/earlier-1", name).read_text("utf-8")
        assert "my note" not in Path("results/study", name).read_text("utf-8")
    assert not Path("results/study/earlier-2").exists()


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("left_out", [(), (".*",)], ids=["whole", "without-hidden-files"])
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_run_into_a_copy_leaves_no_stale_table_and_ids_only_in_private_places(version, left_out):
    shutil.copytree(TESTS / f"run_folders/format-{version}", "copy", ignore=shutil.ignore_patterns(*left_out))
    with_ids = Path("copy/settings.csv").read_text("utf-8")
    edited = {
        name: f"{with_ids}my note in {name}"
        for name in ("settings.csv", "per_user.csv", "settings.new.csv", "earlier-1/settings.csv")
    }
    edited |= {name: f"my note in {name}" for name in ("tables/main.tex", "report.html")}
    if left_out or version == 1:  # nothing tells then whether a report wrote it
        edited["figures/old.pdf"] = "my note in figures/old.pdf"
    for name, text in (edited | {"notes.txt": "mine", "figures/plot.py": "mine"}).items():
        Path("copy", name).parent.mkdir(exist_ok=True)
        Path("copy", name).write_text(text, "utf-8")

    ncrbench.run(generated(), out="copy", split={"folds": 2}, ratings=["original"], algorithms=["BaselineOnly"])

    files = files_in("copy")
    assert not files.keys() & edited.keys()
    assert files["notes.txt"] == files["figures/plot.py"] == b"mine"
    assert all(any(f"my note in {name}".encode() in content for content in files.values()) for name in edited)
    assert {name.split("/")[0] for name, content in files.items() if b",u13," in content} == {"trials"}


def test_a_reported_run_that_is_copied_without_hidden_files_keeps_its_tables_until_its_results_change(ratings_csv):
    study = {"ratings": ["original"], "algorithms": ["BaselineOnly"], "metrics": ["rmse"]}
    ncrbench.write_report(ncrbench.run(write_config(**study)).folder)
    shutil.copytree("results/study", "copy", ignore=shutil.ignore_patterns(".*"))

    ncrbench.run("study.yaml", out="copy")
    assert files_in("copy/tables") == files_in("results/study/tables") != {}
    ncrbench.run("study.yaml", out="copy", seed=1)
    assert files_in("copy/tables") == files_in("copy/figures") == {}


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_in_a_linked_folder_only_our_own_tables_go():
    Path("paper").mkdir()
    Path("paper/survey.tex").write_text("mine")
    Path("out").mkdir()
    Path("out/tables").symlink_to(Path("paper").resolve())
    Path("out/.ncrbench").write_text("as format 1 wrote it")
    outputs = Outputs(Path("out"))
    outputs.add("tables/rmse.tex", "ours")
    outputs.write(remove_others=True)

    Outputs(Path("out")).write(remove_others=True)

    assert files_in("paper") == {"survey.tex": b"mine"}


_HOLD_SCRATCH = """
import sys, pathlib, ncrbench.common.locking as locking
with locking.scratch_folder(pathlib.Path(sys.argv[1])) as scratch:
    (scratch / "train.csv").write_text("ids")
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("take", [scratch_folder, lambda path: RunFolder(path).locked()], ids=["splits", "run"])
def test_a_scratch_folder_is_cleared_once_its_command_is_dead_and_no_sooner(take):
    with RunFolder(Path("outer")).locked():
        out = Path("outer/out")
    with subprocess.Popen([sys.executable, "-c", _HOLD_SCRATCH, out], stdin=-1, stdout=-1) as writer:
        writer.stdout.readline()
        with pytest.raises(ncrbench.InputError, match="in use"), take(out):
            pass
        with RunFolder(Path("outer")).locked():
            assert b"ids" in files_in(out).values()
        writer.kill()

    with take(out):
        assert b"ids" not in files_in(out).values()


def test_of_runs_that_start_together_in_a_new_folder_one_goes_on_and_the_rest_find_it_in_use():
    def start(path):
        barrier.wait()
        with ExitStack() as held:
            try:
                RunFolder(path).refuse_if_foreign()
                held.enter_context(RunFolder(path).locked())
                (path / "trials").mkdir()
                return "runs"
            except ncrbench.InputError as error:
                return "in use" if "in use" in str(error) else str(error)
            finally:
                barrier.wait()

    barrier = threading.Barrier(3)
    with ThreadPoolExecutor(3) as pool:
        for attempt in range(100):
            assert sorted(pool.map(start, [Path(f"new/{attempt}")] * 3)) == ["in use", "in use", "runs"]


@pytest.mark.parametrize(("existed", "writes"), [(False, False), (False, True), (True, False)])
def test_an_error_removes_only_a_new_folder_that_is_still_empty(existed, writes):
    out = Path("new/out")
    if existed:
        out.mkdir(parents=True)
    with pytest.raises(KeyError), RunFolder(out).locked():
        if writes:
            (out / "trials").mkdir()
        raise KeyError

    assert out.exists() == out.parent.exists() == (existed or writes)


@pytest.mark.parametrize("name", ["mine.xlsx", "mine.csv", "new.xlsx"])
def test_update_replaces_only_a_file_in_its_own_form(command, ratings_csv, name):
    table = ncrbench.run(write_config(**SMALL)).results
    table.to_excel("mine.xlsx", index=False)
    table.assign(remark="checked").to_csv("mine.csv", index=False)
    before = {path: path.read_bytes() for path in Path().glob("*.*")}

    assert command("check", "results/study", "--against", name, "--update").status == 2
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


@pytest.mark.parametrize("step", ["discard", "save"])
def test_after_an_interrupted_fresh_run_no_old_trial_counts(command, ratings_csv, step):
    command("run", write_config(**SMALL))
    command("check", "results/study", "--against", "stored.csv", "--update")
    with mock.patch.object(TrialStore, step, side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        ncrbench.run("study.yaml", fresh=True)

    done = command("check", "results/study", "--against", "stored.csv")

    assert (done.status, "has not finished" in done.err) == (2, True)
    command("run", "study.yaml")
    assert computed() == 30


def test_a_metric_of_a_kind_already_computed_needs_no_fit_and_has_the_value_of_a_fresh_run(ratings_csv):
    ncrbench.run(write_config(**SMALL | {"metrics": ["rmse", "hit_rate@20"]}))
    for metrics in (["mae"], ["mse", "ndcg@5", "gini@20", "novelty", "catalogue_coverage", "mrr@13"], ["rmse"]):
        run = ncrbench.run(write_config(**SMALL | {"metrics": metrics}))
        assert computed() == 0
        fresh = ncrbench.run("study.yaml", out="fresh", fresh=True)
        assert (run.results.equals(fresh.results), run.stats.equals(fresh.stats)) == (True, True)
    ncrbench.run(write_config(**SMALL | {"metrics": ["ndcg@21"]}))
    assert computed() > 0


@pytest.mark.parametrize("key", ["config", "datasets", "trials", "algorithms", "baseline", "format"])
@pytest.mark.parametrize("damage", [None, 5, {}])
def test_a_damaged_key_in_the_record_is_named_and_a_run_mends_it(command, ratings_csv, key, damage):
    command("run", write_config(**SMALL | {"algorithms": ["BaselineOnly"], "metrics": ["rmse"]}))
    path = Path("results/study/run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: damage}))

    done = command("report", "--quiet")

    assert (done.status, "damaged" in done.err or "Upgrade" in done.err) == (2, True)
    if "damaged" in done.err:
        assert (command("run", "study.yaml").status, computed()) == (0, 0)


@pytest.mark.parametrize(
    ("groups", "file"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("4:memory:/slurm/job/step", "memory/slurm/job/memory.limit_in_bytes"),
    ],
)
def test_a_memory_limit_on_a_parent_control_group_is_found(tmp_path, groups, file):
    for name, text in (
        ("proc/self/cgroup", groups),
        (f"sys/fs/cgroup/{file}", "2000"),
        ("sys/fs/cgroup/memory.max", "max"),
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(cgroup_limits(tmp_path)) == [2000]
