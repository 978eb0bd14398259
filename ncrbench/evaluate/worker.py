"""Carry out jobs, in whichever thread, process or machine."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np

from ncrbench.common.errors import Failure
from ncrbench.common.threads import Memo, Work
from ncrbench.evaluate.answers import Answer, ask
from ncrbench.evaluate.indexed_fold import IndexedFold
from ncrbench.evaluate.jobs import Finished, Job, Setup
from ncrbench.evaluate.outcomes import trial_outcome
from ncrbench.evaluate.recipes import Recipe
from ncrbench.evaluate.timing import clock
from ncrbench.evaluate.tuning import tune
from ncrbench.splitters.folds import Folds
from ncrbench.trials import Outcome, Search

_global_state = threading.Lock()  # Surprise's classes and plug-ins draw from numpy's global generator


@contextmanager
def running(recipe: Recipe) -> Iterator[None]:
    """All that must surround the code of an algorithm and a rating method."""
    with ExitStack() as stack:
        if recipe.isolations:
            stack.enter_context(_global_state)
        for isolation in recipe.isolations:
            stack.enter_context(isolation.surroundings())
        stack.enter_context(np.errstate(all="ignore"))
        yield


class Worker:
    """Jobs arrive fold by fold, so remembering the last folds lets them share their preparation."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self._folds, self._targets_on_all, self._searches = setup, Memo(keep=2), Memo(keep=2), Memo()

    def run(self, job: Job, folds: Folds, work: Work) -> Finished:
        with running(job.lead):
            try:
                return self._run(job, self._indexed(folds, job.fold), work)
            except (Exception, SystemExit) as error:
                return job.failed(Failure.of(error))

    def _indexed(self, folds: Folds, number: int) -> IndexedFold:
        def make() -> IndexedFold:
            fold, on_all = folds[number], None
            if fold.whole is folds.dataset.ratings:
                on_all = self._targets_on_all.get(folds.dataset.name, lambda: Memo(keep=32))
            return IndexedFold(folds, fold, self.setup.rules, number, on_all)

        return self._folds.get((folds.dataset.name, number), make)

    def _tuned(self, job: Job, recipe: Recipe, fold: IndexedFold, work: Work) -> tuple[Recipe, Search | None, float]:
        """The chosen candidate, the search, and its seconds. The windows of a temporal split share one search."""
        if not recipe.tunings:
            return recipe, None, 0.0
        number = fold.folds.split.tuned_on(job.fold)

        def search() -> tuple[int, Search, float]:
            started = clock()
            return *tune(self.setup, fold, recipe, work), clock() - started

        best, found, seconds = self._searches.get((job.dataset, number, recipe.labels), search)
        return recipe.candidates()[best], found, seconds

    def _answers(
        self, job: Job, fold: IndexedFold, chosen: list[Recipe], work: Work, repeat: int
    ) -> list[tuple[Answer, Answer | None]]:
        """For each recipe, under one seed: its answer, and that on the validation ratings if a protocol needs it."""
        declared, metrics = job.lead.algorithm.declared, self.setup.metrics_of_job(job)
        with_pairs = (
            self.setup.saves_predictions_of(job.lead) and declared.gives_ratings
        ) or declared.traits.has_settings
        answers, validations = ask(fold, chosen, metrics, work, with_pairs, repeat), {}
        if wanted := [one for recipe, one in zip(job.trials, chosen, strict=True) if job.needs_validation(recipe)]:
            inner = fold.inner(job.lead.validation_share)
            validations = {one.recipe: one for one in ask(inner, wanted, [], work, True, repeat)}
        return [(answer, validations.get(answer.recipe)) for answer in answers]

    def _run(self, job: Job, fold: IndexedFold, work: Work) -> Finished:
        setup, lead = self.setup, job.lead
        chosen, searches, seconds = zip(*(self._tuned(job, recipe, fold, work) for recipe in job.trials), strict=True)
        outcomes, failures = defaultdict[str, list[Outcome]](list), Finished()
        for repeat in range(setup.rules.n_seeds(len(fold.folds)) if lead.algorithm.is_seeded else 1):
            answers = self._answers(job, fold, list(chosen), work, repeat)
            saves = setup.saves_predictions_of(lead) and (not repeat or setup.has_user_metrics)
            for trials, search, (answer, validation) in zip(job.trials.values(), searches, answers, strict=True):
                for trial in trials:
                    try:
                        outcome = trial_outcome(setup, trial, answer, validation, saves)
                    except Exception as error:
                        failures[trial.key] = Failure.of(error)
                        continue
                    outcome.details.search = search
                    if lead.algorithm.declared.is_trained_here:
                        outcome.details.times = replace(answer.times, tuning=seconds[0])
                    outcome.files_read = [isolation.files_read() for isolation in lead.isolations]
                    outcomes[trial.key].append(outcome)
            work.n_fitted += 1
            if not answers[0][0].used_its_seed:
                break
            del answers, answer, validation  # or they would stay in memory throughout the next seed's fit
        return {**outcomes, **failures}
