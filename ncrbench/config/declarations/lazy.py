"""A function that is imported when it is first called."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Lazy:
    path: str  # `module:function`, within ncrbench

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        module, _, name = self.path.partition(":")
        return getattr(import_module(f"ncrbench.{module}"), name)(*arguments, **options)
