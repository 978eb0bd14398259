"""From a model's answer to the outcome of a trial."""

from functools import cached_property
from typing import Any

import numpy as np

from ncrbench.evaluate.answers import Answer
from ncrbench.evaluate.measuring import measure
from ncrbench.metrics.catalogue import METRICS, metric_named
from ncrbench.metrics.estimates import Estimates
from ncrbench.metrics.lists import JudgedLists
from ncrbench.metrics.metric import ERROR, Metric, Output
from ncrbench.protocols import Protocol
from ncrbench.trials import ACTIVITY_BOUNDS, Details, GroupErrors, Outcome, Trial


def _with_companions(names: list[str]) -> list[str]:
    """Cheap metrics are stored even if they were not asked for, so that asking later needs no new fit."""
    kinds = {metric_named(name).kind for name in names}
    return list(
        dict.fromkeys(names + [name for name, one in METRICS.items() if one.kind in kinds and one.kind.is_cheap])
    )


class Scoring:
    """One answer under one protocol."""

    def __init__(self, answer: Answer, protocol: Protocol, validation: Answer | None = None) -> None:
        answer.require_finite()
        self.answer, self.fold, self.protocol, self.validation = answer, answer.fold, protocol, validation

    @cached_property
    def estimates(self) -> Estimates:
        fold, prediction = self.fold, self.answer.prediction
        assert prediction is not None
        truth, estimates = self.protocol.judge(self.answer, self.validation)
        return Estimates(
            fold.test_users,
            truth,
            estimates,
            prediction.scores,
            self.answer.target.scale,
            prediction.fallback,
            fold.relevant,
            lambda: fold.training.tie_ranks()[fold.test.items],
            self.answer.on_rating_scale,
        )

    @cached_property
    def lists(self) -> JudgedLists:
        self.fold.ranked()  # raises the reason, if there are no lists
        assert self.answer.lists is not None
        return self.fold.judge(self.answer.lists)

    def _evidence(self, metric: Metric) -> Any:
        return self.lists if metric.kind.needs is Output.LISTS else self.estimates

    def measured(self, names: list[str]) -> Outcome:
        """The values alone, as tuning needs them."""
        outcome = Outcome(self.fold.test_users.users, Details(self.fold.sizes))
        for name in names:
            measure(outcome, name, self._evidence, self.fold.training.rules.average)
        return outcome

    def outcome(self, names: list[str]) -> Outcome:
        outcome, prediction, test = self.measured(_with_companions(names)), self.answer.prediction, self.fold.test_users
        kinds, details = {metric_named(name).kind for name in names}, outcome.details
        details.counts = self.answer.counts
        if prediction:
            details.size_curve = prediction.size_curve
            for name, chosen in prediction.settings.items():
                outcome.tallies[f"setting:{name}"] = test.total(np.nan_to_num(chosen))
                outcome.tallies["settings"] = test.total(np.isfinite(chosen))
        if self.answer.lists is not None and any(kind.needs is Output.LISTS for kind in kinds):
            outcome.lists, details.n_ranked = self.lists, len(self.answer.lists)
        if ERROR in kinds and self.protocol.gives_verdicts:
            for side, groups in self.fold.groups.items():
                sums = (
                    np.bincount(groups, one, len(ACTIVITY_BOUNDS)).tolist() for one in (None, self.estimates.squared)
                )
                details.by_activity[side] = GroupErrors(*sums)
        return outcome

    def parquet(self, trial: Trial) -> bytes:
        import pyarrow as pa
        import pyarrow.parquet

        found, test = self.estimates, self.fold.test
        columns = {
            name: pa.repeat(value, len(test)) for name, value in (trial.cell._asdict() | {"fold": trial.fold}).items()
        }
        columns |= self.fold.memo.get(
            "ids", lambda: {"user": pa.array(test.user_ids[test.users]), "item": pa.array(test.item_ids[test.items])}
        )
        labels, file = list(columns), pa.BufferOutputStream()
        columns |= {
            "truth": found.truth,
            "score": found.scores,
            "estimate": found.estimates,
            "fallback": found.fallback,
        }
        pyarrow.parquet.write_table(pa.table(columns), file, use_dictionary=labels)
        return file.getvalue().to_pybytes()
