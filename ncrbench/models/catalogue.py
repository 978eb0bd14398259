"""Every built-in algorithm, by the name that a config uses."""

from ncrbench.common.lazy import collected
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

ALGORITHMS: dict[str, Algorithm] = collected("ALGORITHMS", *(f"models.{folder}.spec" for folder in _FOLDERS))
DEFAULT_RANKERS = ["EASE", "RP3beta", "ItemKNN", "iALS"]
