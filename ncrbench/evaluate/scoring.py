"""From a fitted model to the outcome of a trial."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ncrbench import metrics
from ncrbench.common.arrays import Floats, Ints
from ncrbench.common.errors import TrialError
from ncrbench.config.metrics import Metric, metric_named
from ncrbench.evaluate.fold import Fold
from ncrbench.evaluate.target import Target
from ncrbench.models.base import Model, Prediction
from ncrbench.tallies import Tallies, fold_value
from ncrbench.trials import ACTIVITY_BOUNDS, Outcome, Trial

FEWEST_RANKED = 30
DIVERGED = "the model diverged: some scores are not finite. Lower its learning rate, or set `rescale: true`"


@dataclass(frozen=True)
class Answer:
    """All that a model said on a fold. Both protocols can be scored from it."""

    prediction: Prediction
    lists: Ints | None = None
    diverged: bool = False


def _why_no_lists(fold: Fold) -> str | None:
    if fold.leave_out:
        return "all-but-one has no single training set to rank from; use `split: {kind: holdout, per_user: 1}`"
    if len(fold.judged()[0]) < FEWEST_RANKED:
        return (
            f"fewer than {FEWEST_RANKED} users could be ranked; use fewer folds, "
            "lower `relevant`, or raise `top_n: {users: ...}`"
        )
    return None


def ask(fold: Fold, model: Model, metric_names: list[str]) -> list[Answer]:
    predictions = model.predict_ids(fold.users, fold.items, *fold.ids)
    lengths = [metric.length for metric in map(metric_named, metric_names) if metric.family == "list"]
    if not lengths or _why_no_lists(fold):
        return [Answer(prediction) for prediction in predictions]
    users, rated = fold.judged()[1].users, fold.train.layout.by("user", ascending=True)
    turns = fold.train.turns(fold.study.seed)[1]
    found = metrics.top_lists(model.score_all(users), len(predictions), users, rated, turns, max(lengths))
    return [Answer(one, top and top[0], top is None) for one, top in zip(predictions, found, strict=True)]


class Scoring:
    """One answer under one protocol."""

    def __init__(self, fold: Fold, target: Target, protocol: str, answer: Answer) -> None:
        self.fold, self.target, self.answer, self.scores = fold, target, answer, answer.prediction.scores
        if answer.diverged or not np.isfinite(self.scores).all():
            raise TrialError(DIVERGED)
        self.truth = target.truth(protocol, fold.test)
        self.estimates = target.estimates(protocol, fold.test, self.scores)
        self.tallies: Tallies = {}

    def measure(self, metric: Metric) -> float | str:
        """The fold's value, or the reason why there is none."""
        fold, test, length = self.fold, self.fold.test_users, metric.length
        no_pairs = "no user has two test ratings that differ; use fewer folds or a larger test share"
        if metric.family == "list":
            if self.answer.lists is None:
                return _why_no_lists(fold) or ""
            if not metric.parts:
                return fold.judged()[1].catalogue_coverage(self.answer.lists[:, :length])
        elif metric.family == "test-list" and len(test.users) < FEWEST_RANKED:
            return f"fewer than {FEWEST_RANKED} users have test ratings; use fewer folds"
        if not metric.parts:
            value = metrics.surprise_fcp(test, self.truth, np.clip(self.scores, *self.target.scale))
        else:
            if metric.parts[0] not in self.tallies:
                self.tallies |= self._tally(metric)
            value = fold_value(metric, self.tallies, fold.study.average)
        return no_pairs if value is None else value

    def _tally(self, metric: Metric) -> Tallies:
        fold, test, length = self.fold, self.fold.test_users, metric.length
        if metric.family == "error":
            return metrics.error_tallies(test, self.estimates - self.truth) | {"ratings": test.counts}
        if metric.family == "order":
            return metrics.fcp_tallies(test, self.truth, self.scores)
        if metric.family == "coverage":
            return {"covered": test.total(~self.answer.prediction.fallback), "ratings": test.counts}
        if metric.family == "test-list":
            turns = fold.train.turns(fold.study.seed)[0][fold.test.items]
            hits = metrics.own_item_hits(test, self.scores, turns, fold.relevant, length)
            return {f"test_hit@{length}": hits, "tested": np.ones(len(hits), dtype=bool)}
        positions, judgements = fold.judged()
        found = judgements.tallies(self.answer.lists[:, :length])  # type: ignore[index]
        tallies = {f"{name}@{length}": values for name, values in found.items()} | {
            "ranked": np.ones(len(positions), bool)
        }
        for name, values in tallies.items():
            tallies[name] = np.zeros(len(test.users), values.dtype)
            tallies[name][positions] = values
        return tallies

    def outcome(self, trial: Trial, metric_names: list[str], save_predictions: bool) -> Outcome:
        fold, prediction = self.fold, self.answer.prediction
        outcome = Outcome(details=fold.sizes | prediction.details, tallies={"user": fold.test_users.users})
        for name in metric_names:
            metric = metric_named(name)
            value = self.measure(metric)
            if isinstance(value, str):
                outcome.values[name], outcome.reasons[name] = None, value
            else:
                outcome.values[name] = value
                outcome.tallies |= {part: self.tallies[part] for part in metric.parts or ()}
        for name, chosen in prediction.settings.items():
            outcome.tallies[f"setting:{name}"] = fold.test_users.total(np.nan_to_num(chosen))
            outcome.tallies["settings"] = fold.test_users.total(np.isfinite(chosen))
        if self.answer.lists is not None:
            outcome.details["n_ranked"] = len(self.answer.lists)
        if trial.protocol == "held-out" and "squared" in self.tallies:
            outcome.details["by_activity"] = self._by_activity(np.square(self.estimates - self.truth))
        if save_predictions:
            outcome.predictions = self._parquet(trial)
        return outcome

    def _by_activity(self, squared: Floats) -> dict[str, Any]:
        """For users and for items: each group's number of test ratings, and its summed squared error."""
        return {
            side: [np.bincount(groups, weights, len(ACTIVITY_BOUNDS)).tolist() for weights in (None, squared)]
            for side, groups in self.fold.groups.items()
        }

    def _parquet(self, trial: Trial) -> bytes:
        import pyarrow as pa
        import pyarrow.parquet

        columns = {name: pa.repeat(getattr(trial, name), len(self.scores)) for name in Trial._fields[:5]}
        columns |= self.fold.memo.get(
            "ids", lambda: dict(zip(("user", "item"), map(pa.array, self.fold.ids), strict=True))
        )
        columns |= {"truth": self.truth, "score": self.scores, "estimate": self.estimates}
        file = pa.BufferOutputStream()
        table = pa.table(columns | {"fallback": self.answer.prediction.fallback})
        pyarrow.parquet.write_table(table, file, use_dictionary=list(columns)[:7])
        return file.getvalue().to_pybytes()
