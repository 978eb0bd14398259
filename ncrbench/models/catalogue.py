"""Every built-in algorithm, by the name that a config uses."""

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
DEFAULT_RANKERS = ["EASE", "RP3beta", "GF-CF", "iALS"]
