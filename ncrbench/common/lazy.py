"""Find the code of a component by its name."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Lazy:
    """A function that is imported when it is first called, so that reading a config does not load numba."""

    package: str
    function: str
    module: str = "model"

    def __call__(self, *arguments: Any) -> Any:
        return getattr(import_module(f"{self.package}.{self.module}"), self.function)(*arguments)
