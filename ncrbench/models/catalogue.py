"""Every built-in algorithm, by the name that a config uses."""

import re
from importlib import import_module

from ncrbench.models.algorithm import Algorithm

_FOLDERS = [
    "knn",
    "factors",
    "nmf",
    "slope_one",
    "co_clustering",
    "references",
    "ps_cf",
    "bayesian_fm",
    "ease",
    "item_links",
    "transitions",
    "ials",
    "spectral",
    "slim",
    "bpr",
]

ALGORITHMS: dict[str, Algorithm] = {
    name: one for folder in _FOLDERS for name, one in import_module(f"ncrbench.models.{folder}.spec").ALGORITHMS.items()
}
DEFAULT_RANKERS = ["EASE", "RP3beta", "ItemKNN", "iALS"]


# From a class's name to the algorithm's name in a config, such as GFCF to GF-CF.
ALGORITHM_OF_CLASS = {re.sub(r"\W", "", name): name for name in ALGORITHMS}


def built_in_name(cls: type) -> str | None:
    """Surprise's own classes, and ours, stand for the algorithm of their name. A subclass of one does not."""
    return ALGORITHM_OF_CLASS.get(cls.__name__) if cls.__module__.startswith(("surprise.", "ncrbench.")) else None
