"""How a rating method is declared."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from ncrbench.common.isolation import Isolation
from ncrbench.config.parameters import Parameters
from ncrbench.config.tuning import SearchSpace


@dataclass(frozen=True)
class RatingDeclaration:
    params: type[Parameters]
    make: Callable[[Any], Any] | None  # from the parameters to a `RatingMethod`; None if it changes nothing
    keeps_scale: bool = False  # the dataset's own, whatever `rescale` says
    family: str = ""  # with their default parameters, a family's methods share a verdict
    citation: str = ""
    search: SearchSpace = field(default_factory=SearchSpace)
    isolation: Isolation | None = None

    def surroundings(self) -> AbstractContextManager[Any]:
        return self.isolation.surroundings() if self.isolation else nullcontext()
