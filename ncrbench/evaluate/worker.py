"""Carry out jobs, in whichever thread, process or machine."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np

from ncrbench.common.errors import Failure
from ncrbench.common.memo import Memo
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.answers import Answer, ask
from ncrbench.evaluate.fold import Fold, validation_fold
from ncrbench.evaluate.jobs import Finished, Job, Setup, Task
from ncrbench.evaluate.rows import Pairing, Recipe
from ncrbench.evaluate.scoring import Scoring
from ncrbench.evaluate.timing import Stopwatch
from ncrbench.evaluate.tuning import tune, validation_share
from ncrbench.protocols import PROTOCOLS
from ncrbench.trials import Outcome, Search, Trial

_global_state = threading.Lock()  # stock classes and plug-ins draw from numpy's global generator


@contextmanager
def running(pairing: Pairing) -> Iterator[None]:
    """All that must surround the code of an algorithm and a rating method."""
    with ExitStack() as stack:
        if pairing.is_foreign:
            stack.enter_context(_global_state)
        stack.enter_context(pairing.rating.rating.surroundings())
        if pairing.row.algorithm.isolation:
            stack.enter_context(pairing.row.algorithm.isolation.surroundings())
        stack.enter_context(np.errstate(all="ignore"))
        yield


class Worker:
    """Jobs arrive fold by fold, so remembering the last folds lets them share their preparation."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self._folds, self._targets_on_all = setup, Memo(keep=2), Memo(keep=2)

    def run(self, job: Job, dataset: Dataset, threads: int) -> Finished:
        with running(job.lead):
            try:
                fold = self._folds.get((job.dataset, job.fold), lambda: self._fold(dataset, job.fold))
                return self._run(job, fold, threads)
            except (Exception, SystemExit) as error:
                return job.failed(Failure.of(error))

    def _fold(self, dataset: Dataset, number: int) -> Fold:
        fold = Fold.of(dataset, self.setup.rules, number)
        if fold.training.with_test is dataset.ratings:
            fold.training.targets_on_all = self._targets_on_all.get(dataset.name, lambda: Memo(keep=32))
        return fold

    def _run(self, job: Job, fold: Fold, threads: int) -> Finished:
        watch, setup = Stopwatch(), self.setup
        recipes, searches = zip(*(tune(setup, fold.training, task.pairing, threads) for task in job.tasks), strict=True)
        tuning_seconds = watch.lap() if searches[0] else 0.0
        needed = {
            name: None for task in job.tasks for one in task.trials for name in setup.metrics_of(task.pairing.row, one)
        }
        with_pairs = setup.saves_predictions_of(job.lead.row) or job.lead.row.algorithm.traits.has_settings
        answers = ask(fold, list(recipes), list(needed), threads, with_pairs)
        validations = self._validations(job, fold, list(recipes), threads)
        finished: Finished = []
        for task, search, answer, validation in zip(job.tasks, searches, answers, validations, strict=True):
            for trial in task.trials:
                try:
                    finished.append((trial, self._outcome(task, trial, answer, validation, search, tuning_seconds)))
                except Exception as error:
                    finished.append((trial, Failure.of(error)))
        return finished

    def _validations(self, job: Job, fold: Fold, recipes: list[Recipe], threads: int) -> list[Answer | None]:
        """A second fit, for the tasks that have a protocol that needs one."""
        wanted = [
            position
            for position, task in enumerate(job.tasks)
            if any(PROTOCOLS[trial.cell.protocol].needs_validation for trial in task.trials)
        ]
        found = {}
        if wanted:
            inner = validation_fold(fold.training, validation_share(job.lead))
            found = dict(
                zip(wanted, ask(inner, [recipes[at] for at in wanted], [], threads, with_pairs=True), strict=True)
            )
        return [found.get(position) for position in range(len(job.tasks))]

    def _outcome(
        self, task: Task, trial: Trial, answer: Answer, validation: Answer | None, search: Search | None, tuning: float
    ) -> Outcome:
        row, scoring = task.pairing.row, Scoring(answer, PROTOCOLS[trial.cell.protocol], validation)
        outcome = scoring.outcome(self.setup.metrics_of(row, trial))
        outcome.details.search = search
        if row.algorithm.is_trained_here:
            outcome.details.times = replace(answer.times, tuning=tuning)
        if self.setup.saves_predictions_of(row):
            outcome.predictions = scoring.parquet(trial)
        return outcome
