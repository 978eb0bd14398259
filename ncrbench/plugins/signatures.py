"""What a class's constructor takes."""

import copy
import inspect
from typing import Any


def class_of(given: Any) -> type:
    return given if isinstance(given, type) else type(given)


def defaults_of(cls: type) -> dict[str, Any]:
    """Its keywords with their defaults, following `**kwargs` up to its parents."""
    found: dict[str, Any] = {}
    for parent in cls.__mro__[:-1]:
        if "__init__" not in vars(parent):
            continue
        _, *parameters = inspect.signature(vars(parent)["__init__"]).parameters.values()
        named = (one for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY))
        found = {one.name: one.default for one in named} | found
        if not any(one.kind is one.VAR_KEYWORD for one in parameters):
            break
        if parent.__name__ == "AlgoBase":  # it reads these two from its **kwargs
            found = {"sim_options": {}, "bsl_options": {}} | found
    return found


def construct(cls: type, keywords: dict[str, Any], seed: int) -> Any:
    """An instance with those of the keywords that the class takes. By default it is quiet, and seeded with `seed`."""
    takes = defaults_of(cls)
    given = {"random_state": seed, "verbose": False} | copy.deepcopy(keywords)  # Surprise changes its options
    return cls(**{key: value for key, value in given.items() if key in takes})


def only_ranks(given: Any) -> bool:
    """Whether a class, or an instance, gives lists and no rating estimates."""
    has_only_history = hasattr(given, "score_history") and not (
        hasattr(given, "estimate") or hasattr(given, "score_items")
    )
    return getattr(given, "ranks_only", has_only_history)
