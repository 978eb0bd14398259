"""The order of jobs, their threads, and what progress says of them."""

import pytest

import ncrbench
from ncrbench.api.studies import plan
from ncrbench.cli import display
from ncrbench.study import schedule as scheduling
from tests.helpers import generated

LOG = generated(users=100)[["user", "item", "timestamp"]]


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(scheduling.time, "monotonic", lambda: now[0])
    return now


def schedule_of(workers, cores, **study):
    planned = plan(LOG, split={"kind": "temporal", "folds": 2}, **study)
    return scheduling.Schedule(planned.setup, planned.jobs, planned.prepared.folds, workers, cores)


def test_a_window_waits_for_the_search_that_serves_it_and_the_search_gets_the_idle_cores():
    schedule = schedule_of(2, 2, algorithms=["EASE", "ItemKNN"], tune=4)
    _, searching, work = schedule.take()
    assert work.threads == 1
    order = []
    while len(schedule.waiting) > 1:
        job, position, _ = schedule.take()
        order.append((job.lead.algorithm.label, job.fold))
        schedule.finish(position)

    assert (("ItemKNN", 1) in order, ("EASE", 1) in order, work.threads) == (True, False, 2)
    schedule.finish(searching)
    assert (schedule.take()[0].fold, schedule.take()) == (1, None)


def test_the_time_left_follows_from_the_fits_that_are_done(clock):
    schedule = schedule_of(1, 1, algorithms=["EASE"], tune=4)
    *_, work = schedule.take()
    clock[0] = 3
    assert schedule.status() == (["EASE"], None)

    clock[0], work.n_fitted = 20, 2
    n_of_ease, n_of_references = 4 + 2 - 2, 4  # which have shown no pace of their own yet
    assert schedule.status() == (["EASE"], 10 * (n_of_ease + n_of_references))


def test_a_log_is_told_the_model_at_work_and_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(display, "_LONGEST_SILENCE", 0)
    with display.progress_shown() as progress:
        ncrbench.run("demo", algorithms=["iALS"], jobs=1, progress=progress)
    assert "; fitting iALS, about " in capsys.readouterr().err
