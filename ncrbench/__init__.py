"""Does this change to the ratings, or to the algorithm's settings, really make a recommender better?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ncrbench.api.ratings import FittedRating, describe, fit_rating, recommend, transform
    from ncrbench.api.studies import Run, check, run, write_report
    from ncrbench.common.errors import InputError
    from ncrbench.models.algo_base import BayesianFM, PersonalizedKNN
    from ncrbench.transforms import RatingMethod

__all__ = [
    "BayesianFM",
    "FittedRating",
    "InputError",
    "PersonalizedKNN",
    "RatingMethod",
    "Run",
    "check",
    "describe",
    "fit_rating",
    "recommend",
    "run",
    "transform",
    "write_report",
]
_HOMES = {
    "api.studies": ("Run", "check", "run", "write_report"),
    "api.ratings": ("FittedRating", "describe", "fit_rating", "recommend", "transform"),
    "common.errors": ("InputError",),
    "models.algo_base": ("BayesianFM", "PersonalizedKNN"),
    "transforms": ("RatingMethod",),
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts at once."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"ncrbench.{module}"), name)
    raise AttributeError(f"module 'ncrbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
