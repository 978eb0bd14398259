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


def collected(table: str, *modules: str) -> dict[str, Any]:
    """Join the dicts that some of our modules each have under the name `table`."""
    return {
        name: one for module in modules for name, one in getattr(import_module(f"ncrbench.{module}"), table).items()
    }
