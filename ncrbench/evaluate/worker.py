"""Carry out jobs, in whichever thread, process or machine."""

import threading
import time
from contextlib import nullcontext
from typing import Any

import numpy as np

from ncrbench.common.errors import describe
from ncrbench.common.memo import Memo
from ncrbench.data.dataset import Dataset
from ncrbench.evaluate.fold import Fold, Training
from ncrbench.evaluate.jobs import Finished, Job, Setup
from ncrbench.evaluate.scoring import Answer, Scoring, ask
from ncrbench.evaluate.target import Target
from ncrbench.evaluate.tuning import tune
from ncrbench.models.base import Prediction
from ncrbench.models.personalized import diagnose
from ncrbench.models.trainset import Trainset
from ncrbench.splits import dataset_rows, leaves_out
from ncrbench.trials import Outcome

_global_state = threading.Lock()  # stock classes and plug-ins draw from numpy's global generator


class Worker:
    """Jobs arrive fold by fold, so remembering the last folds lets them share their preparation."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self._folds, self._fitted_on_all = setup, Memo(keep=2), Memo(keep=32)

    def run(self, job: Job, dataset: Dataset, threads: int) -> Finished:
        started = time.perf_counter()
        with _global_state if job.needs_own_process(self.setup.catalogue) else nullcontext(), np.errstate(all="ignore"):
            try:
                finished = self._run(job, dataset, threads)
            except (Exception, SystemExit) as error:
                return job.failed(describe(error))
        for _, outcome in finished:
            outcome.details["seconds"] = round((time.perf_counter() - started) / len(finished), 4)
        return finished

    def _fold(self, dataset: Dataset, number: int) -> Fold:
        study = self.setup.study
        rows = dataset_rows(dataset, study.split, study.seed, number)
        return Fold(dataset, study, dataset.ratings, rows, leaves_out(dataset, study.split))

    def _fit_rating(self, job: Job, fold: Fold) -> tuple[Target, Trainset]:
        def fit() -> Target:
            fitted_on = fold.source if job.fitted_on_all else fold.train.ratings
            return Target(job.rating, self.setup.catalogue.plugins, fitted_on, fold.dataset.scale, fold.study.rescale)

        target = self._fitted_on_all.get((job.dataset, job.rating.label), fit) if job.fitted_on_all else fit()
        return target, fold.train.trainset(target)

    def _run(self, job: Job, dataset: Dataset, threads: int) -> Finished:
        fold = self._folds.get((job.dataset, job.fold), lambda: self._fold(dataset, job.fold))
        key = job.rating.name, job.rating.label, job.fitted_on_all
        target, train = fold.targets.get(key, lambda: self._fit_rating(job, fold))
        answers, details = self._answers(job, fold, target, train, threads)
        finished = []
        for (row, trials), answer in zip(job.rows, answers, strict=True):
            for trial in trials:
                try:
                    scoring = Scoring(fold, target, trial.protocol, answer)
                    outcome = scoring.outcome(trial, row.metrics(fold.study), self.setup.saves_predictions_of(row))
                    outcome.details |= details
                except Exception as error:
                    outcome = Outcome(error=describe(error))
                finished.append((trial, outcome))
        return finished

    def _answers(
        self, job: Job, fold: Fold, target: Target, train: Trainset, threads: int
    ) -> tuple[list[Answer], dict[str, Any]]:
        row, details = job.lead, dict[str, Any]()
        if row.label == "null-model":
            scores = target.null_scores(fold.train.ratings, fold.test, fold.leave_out)
            return [Answer(Prediction(scores, np.ones(len(scores), dtype=bool)))], details
        if row.diagnostic:
            return [Answer(self._diagnose(job, row.diagnostic, fold, target, train, threads))], details
        recipes = [one.recipe for one, _ in job.rows]
        if row.spec and row.spec.tune:
            recipes[0], details = tune(self.setup, job, fold, row.spec, row.spec.tune, threads)
        model = self.setup.catalogue.in_fold(job.fold).fit(train, recipes, threads, fold.leave_out)
        return ask(fold, model, row.metrics(fold.study)), details

    def _diagnose(self, job: Job, name: str, fold: Fold, target: Target, train: Trainset, threads: int) -> Prediction:
        pairs, n_train = (fold.users, fold.items), len(train.values)
        if name == "similarities-once" and not fold.leave_out:
            both = Training.of(fold.dataset, fold.train.ratings.followed_by(fold.test))
            train, pairs = (
                both.trainset(target),
                (both.user_numbers[fold.test.users], both.item_numbers[fold.test.items]),
            )
        params = self.setup.catalogue.in_fold(job.fold).seeded(job.lead.recipe)
        return diagnose(name, train, params, pairs, target.values(fold.test), threads, fold.leave_out, n_train)
