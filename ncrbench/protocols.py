"""The protocols: what a rating method is fitted on, and what a model's scores are judged against."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ncrbench.common.lazy import Lazy
from ncrbench.metrics.metric import ERROR, Kind


@dataclass(frozen=True)
class Protocol:
    judge: Callable[..., Any]  # from a fold and a model's answer to the truth and the estimates
    fairness: int  # a verdict on a rating method leads with the highest that was run
    fits_on_all: bool = False  # the rating method sees the test ratings, so each has a target of its own
    needs_validation: bool = False  # a second fit, scored on a part of the training data
    only_kind: Kind | None = None

    @property
    def gives_verdicts(self) -> bool:
        return not self.fits_on_all

    def has(self, kind: Kind) -> bool:
        return self.only_kind in (None, kind)


PLAIN_PROTOCOL = "held-out"
PROTOCOLS = {
    PLAIN_PROTOCOL: Protocol(Lazy("ncrbench.evaluate", "held_out", "protocols"), fairness=1),
    "calibrated": Protocol(
        Lazy("ncrbench.evaluate", "calibrated", "protocols"), fairness=2, needs_validation=True, only_kind=ERROR
    ),
    "paper": Protocol(Lazy("ncrbench.evaluate", "own_target", "protocols"), fairness=0, fits_on_all=True),
}
