"""Does this change to the ratings, or to the algorithm's settings, really make a recommender better?"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ncrbench.api.exporting import FoldFrames as FoldFrames
    from ncrbench.api.exporting import splits as splits
    from ncrbench.api.ratings import FittedRating as FittedRating
    from ncrbench.api.ratings import describe as describe
    from ncrbench.api.ratings import fit_rating as fit_rating
    from ncrbench.api.ratings import transform as transform
    from ncrbench.api.recommending import recommend as recommend
    from ncrbench.api.reports import Run as Run
    from ncrbench.api.reports import write_report as write_report
    from ncrbench.api.studies import run as run
    from ncrbench.as_surprise.stock import *  # noqa: F403
    from ncrbench.common.errors import InputError as InputError
    from ncrbench.metrics.user_metric import UserMetric as UserMetric
    from ncrbench.rating_methods.method import RatingMethod as RatingMethod
    from ncrbench.results.checking import check as check

_HOMES = {
    "api.studies": ["run"],
    "api.reports": ["Run", "write_report"],
    "results.checking": ["check"],
    "api.ratings": ["FittedRating", "describe", "fit_rating", "transform"],
    "api.recommending": ["recommend"],
    "api.exporting": ["FoldFrames", "splits"],
    "metrics.user_metric": ["UserMetric"],
    "common.errors": ["InputError"],
    "rating_methods.method": ["RatingMethod"],
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts at once."""
    if name == "__all__":
        return __dir__()
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"ncrbench.{module}"), name)
    # `from ncrbench import cli` also asks here first, and must not load the catalogue.
    if name.isidentifier() and not name.startswith("_") and not find_spec(f"ncrbench.{name}"):
        from ncrbench.as_surprise.names import ALGORITHM_OF_CLASS
        from ncrbench.models.catalogue import ALGORITHMS

        if name in ALGORITHM_OF_CLASS:
            module = "stock" if ALGORITHMS[ALGORITHM_OF_CLASS[name]].stock else "own"
            return getattr(import_module(f"ncrbench.as_surprise.{module}"), name)
    raise AttributeError(f"module 'ncrbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    from ncrbench.as_surprise.names import ALGORITHM_OF_CLASS

    return sorted([*ALGORITHM_OF_CLASS, *(name for names in _HOMES.values() for name in names)])
