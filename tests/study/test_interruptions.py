"""Nothing that was finished is lost. These tests use real processes and signals."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import ncrbench
from tests.helpers import NCRBENCH, computed, results_bytes, write_config

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")

# While the file `hold` exists, the second and later fits of a process wait, so a test can act in mid-run.
GATED = """
import os, pathlib, time
from surprise import BaselineOnly

fits = []

class Gated(BaselineOnly):
    def fit(self, trainset):
        fits.append(1)
        while len(fits) > 1 and pathlib.Path(FOLDER, "hold").exists():
            pathlib.Path(FOLDER, f"waiting-{os.getpid()}").touch()
            time.sleep(0.02)
        return super().fit(trainset)
"""


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.005)
    return found


def stored():
    return len(list(Path("results/study/trials").glob("[!.]*.trial")))  # not one that a kill left half written


def waiting_worker():
    return int(wait_for(lambda: next(Path().glob("waiting-*"), None)).name.partition("-")[2])


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def start():
    started = []
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job hands on that it ignores it

    def popen(*arguments, **options):
        started.append(
            subprocess.Popen(
                list(map(str, arguments)),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
                **options,
            )
        )
        return started[-1]

    yield popen
    signal.signal(signal.SIGINT, before)
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def unbroken(ratings_csv, tmp_path):
    """Write a study that waits in mid-run, and give the results that it has when nothing goes wrong."""
    Path("gated.py").write_text(f"FOLDER = {str(tmp_path)!r}\n{GATED}")
    write_config(
        split={"folds": 4},
        ratings=["original", "ncr-wr"],
        algorithms=["KNNBasic", "gated.py:Gated"],
        metrics=["rmse", "ndcg"],
    )
    ncrbench.run("study.yaml", out="unbroken", jobs=1)
    Path("hold").touch()
    return results_bytes("unbroken")


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)], ids=["ctrl-c", "kill"])
def test_a_stopped_run_leaves_no_worker_and_resumes(unbroken, start, command, stop, status):
    Path("tmp").mkdir()
    run = start(*NCRBENCH, "run", "study.yaml", "--jobs", 2, env=os.environ | {"TMPDIR": str(Path("tmp").resolve())})
    waiting_worker()
    wait_for(stored)
    children = psutil.Process(run.pid).children(recursive=True)
    second = command("run", "study.yaml")
    assert (second.status, "in use by another run" in second.err) == (2, True)

    (os.killpg if stop == signal.SIGINT else os.kill)(run.pid, stop)  # a terminal signals the whole group

    assert run.wait(20) == status  # the workers are still held, so it did not wait for them
    wait_for(lambda: all(map(is_gone, children)), 20)
    assert "Traceback" not in run.stderr.read()
    assert not list(Path("tmp").iterdir())
    Path("hold").unlink()
    answered = 40 - ncrbench.api.studies.plan("study.yaml").n_missing  # a reference's trial serves two rows
    assert answered >= stored() > 0
    assert command("run", "study.yaml").status == 0
    assert (computed(), results_bytes()) == (40 - answered, unbroken)


def test_a_worker_that_is_still_starting_does_not_hear_ctrl_c(unbroken, start):
    run, heard = start(*NCRBENCH, "run", "study.yaml", "--jobs", 2), set()

    def interrupt_children():
        for child in psutil.Process(run.pid).children():
            with suppress(psutil.Error):
                child.send_signal(signal.SIGINT)
                heard.add(child.pid)
        return any(Path().glob("waiting-*"))

    wait_for(interrupt_children)
    Path("hold").unlink()

    assert (waiting_worker() in heard, run.wait(60), results_bytes()) == (True, 0, unbroken)
    assert not {"Traceback", "died."} & set(run.stderr.read().split())


def test_kills_at_random_moments_end_in_the_same_bytes(ratings_csv, start, command):
    write_config(split={"folds": 30}, protocols=["held-out", "paper"], metrics=["rmse", "fcp"])
    command("run", "study.yaml", "--out", "unbroken")
    for moment in sorted(random.Random(0).sample(range(1, 1200), 3)):
        run = start(*NCRBENCH, "run", "study.yaml")
        wait_for(lambda moment=moment: stored() >= moment)
        run.kill()
        run.wait()
    kept = stored()

    assert command("run", "study.yaml").status == 0
    assert (computed(), results_bytes()) == (1500 - kept, results_bytes("unbroken"))
    assert not list(Path("results").rglob(".partial*"))


def test_a_killed_worker_is_replaced(unbroken, start):
    run = start(*NCRBENCH, "run", "study.yaml", "--jobs", 1)
    os.kill(waiting_worker(), signal.SIGKILL)
    Path("hold").unlink()

    assert "died. Trying once more" in run.communicate(timeout=120)[1]
    assert (run.returncode, results_bytes()) == (0, unbroken)


@pytest.mark.parametrize("room", [2_000, 10_000], ids=["for-a-trial", "for-the-record"])
def test_a_write_that_fails_gives_a_message_and_spoils_nothing(ratings_csv, start, command, room):
    command("run", write_config(algorithms=["SVD"]))
    before, kept = results_bytes(), stored()
    write_config(algorithms=["SVD", "KNNBasic"])
    command("run", "study.yaml", "--out", "unbroken")

    # The system cuts a write short at this size, as it does when the disk is full.
    run = start(
        *NCRBENCH, "run", "study.yaml", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )

    message = run.communicate(timeout=120)[1]
    assert (run.returncode, "Free some space" in message, "Traceback" in message) == (2, True, False)
    assert (results_bytes(), stored() >= kept) == (before, True)
    assert command("run", "study.yaml").status == 0
    assert results_bytes() == results_bytes("unbroken")


def start_cluster(start, n_workers, *worker_options):
    """Its address. The workers run in a folder of their own."""
    Path("elsewhere").mkdir()
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start(
        sys.executable,
        "-m",
        "distributed.cli.dask_scheduler",
        *local,
        "--port",
        0,
        "--scheduler-file",
        Path("scheduler.json").resolve(),
        cwd="elsewhere",
    )
    wait_for(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text().rstrip().endswith("}"))
    address = json.loads(Path("scheduler.json").read_text())["address"]
    for _ in range(n_workers):
        start(
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            address,
            *local,
            "--nthreads",
            1,
            "--no-nanny",
            "--local-directory",
            ".",
            *worker_options,
            cwd="elsewhere",
        )
    return address


def test_a_cluster_whose_workers_are_all_paused_for_memory_ends_with_a_message(
    ratings_csv, start, command, monkeypatch
):
    from ncrbench.study import cluster

    monkeypatch.setattr(cluster, "PAUSED_SECONDS", 2)
    address = start_cluster(start, 1, "--memory-limit", "20MB")
    done = command("run", write_config(), "--scheduler", address)
    assert (done.status, "paused for lack of memory" in done.err) == (2, True)


STUBBORN = """
import os, pathlib, threading, time
from surprise import BaselineOnly

class Lingers(BaselineOnly):
    def fit(self, trainset):
        threading.Thread(target=time.sleep, args=[600]).start()
        return super().fit(trainset)

class Busy(BaselineOnly):
    def fit(self, trainset):
        pathlib.Path(f"waiting-{os.getpid()}").touch()
        sum(range(10**12))  # it holds the GIL, and heeds no signal
"""


def test_a_thread_that_a_plug_in_leaves_running_does_not_hold_the_run_up(ratings_csv, start):
    Path("stubborn.py").write_text(STUBBORN)
    assert start(*NCRBENCH, "run", write_config(algorithms=["stubborn.py:Lingers"], metrics=["rmse"])).wait(120) == 0


def test_a_busy_plug_in_does_not_outlive_a_killed_run(ratings_csv, start):
    Path("stubborn.py").write_text(STUBBORN)
    run = start(*NCRBENCH, "run", write_config(algorithms=["stubborn.py:Busy"]), "--jobs", 1)
    worker = psutil.Process(waiting_worker())
    run.kill()
    assert wait_for(lambda: is_gone(worker), 20)


@pytest.mark.parametrize("ending", [">&-", "| true", "2>&-"])
def test_a_run_that_nobody_listens_to_still_finishes(ratings_csv, ending):
    line = shlex.join([*NCRBENCH, "run", write_config(algorithms=["BaselineOnly"], metrics=["rmse"])])
    done = subprocess.run(["bash", "-o", "pipefail", "-c", f"{line} {ending}"], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr, computed()) == (0, False, 30)


def test_a_cluster_gives_the_same_bytes_even_if_a_worker_is_killed(unbroken, start):
    address = start_cluster(start, 2)
    run = start(*NCRBENCH, "run", "study.yaml", "--scheduler", address)
    victim = waiting_worker()
    for name in ("ratings.csv", "gated.py"):  # the workers must not need the client's files
        Path(name).unlink()
    os.kill(victim, signal.SIGKILL)
    Path("hold").unlink()

    message = run.communicate(timeout=180)[1]
    assert run.returncode == 0, message
    assert results_bytes() == unbroken
