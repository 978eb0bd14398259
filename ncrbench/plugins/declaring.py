"""Declare a user's class, from what it inherits and what it defines."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

from ncrbench.common.errors import InputError
from ncrbench.common.lazy import Lazy
from ncrbench.common.wording import unknown
from ncrbench.config.loading import Origin
from ncrbench.config.schema import Keywords, Parameters
from ncrbench.metrics.catalogue import METRICS
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.user_metric import UserMetricFacts
from ncrbench.models.algorithm import EVERYTHING, RANKING, Algorithm, Memory, Need, PluginParameters, Shape, Traits
from ncrbench.models.surprise_classes.spec import (
    BslOptions,
    SimOptions,
    stock_knn_memory,
    stock_memory,
    stock_slope_one_memory,
)
from ncrbench.plugins.loading import Plugin
from ncrbench.plugins.signatures import class_of, defaults_of, only_ranks
from ncrbench.rating_methods.method import RatingDeclaration


def _new_method(load: Callable[[], Any], params: Parameters) -> Any:
    given = load()
    return given(**params.keywords()) if isinstance(given, type) else copy.deepcopy(given)


def declare_rating(plugin: Plugin) -> RatingDeclaration:
    make = partial(_new_method, plugin.load)
    return RatingDeclaration(Keywords, make, isolation=plugin.isolation)


def declare_metric(entry: str, given: Any) -> Metric:
    """`entry` is as under `metrics`, with any length after an @. `given` is the class, or an instance of it."""
    name, of_lists = entry.rpartition(":")[2], hasattr(given, "of_list")
    if of_lists == hasattr(given, "of_estimates"):
        raise InputError(f"{name} must define either `of_list` or `of_estimates`.")
    if name.partition("@")[0].lower() in METRICS:
        raise InputError(f"{name} is the name of a built-in metric. Give the class another.")
    direction = 0 if given.higher_is_better is None else 1 if given.higher_is_better else -1
    try:
        return UserMetricFacts(entry, direction, of_lists).as_metric(name)
    except ValueError as error:
        raise InputError(str(error)) from None


def _memory_with(need: Memory, known: dict[str, Any], params: Any, shape: Shape) -> Need:
    return need(Keywords(**known | params.keywords()), shape)


def declare_algorithm(plugin: Plugin, given: Any) -> Algorithm:
    """`given` is the class, or an instance of it."""
    from ncrbench.common.surprise_import import surprise

    cls = class_of(given)
    has_neighbours = issubclass(cls, surprise.prediction_algorithms.knns.SymmetricAlgo)
    need = stock_memory
    if has_neighbours:
        need = stock_knn_memory
    elif issubclass(cls, surprise.SlopeOne):
        need = stock_slope_one_memory
    by_items, by_history = hasattr(given, "score_items"), hasattr(given, "score_history")
    settings = defaults_of(cls) if given is cls else vars(given)
    known = {key: settings[key] for key in ("n_factors", "sim_options") if isinstance(settings.get(key), int | dict)}
    return Algorithm(
        PluginParameters,
        partial(Lazy("ncrbench.models.surprise_classes", "fit_plugin"), plugin.load),
        partial(_memory_with, need, known),
        RANKING if only_ranks(given) else EVERYTHING,
        traits=Traits(
            takes_interactions=True,
            has_neighbours=has_neighbours,
            scores_rows=by_items or by_history,
            reads_history=by_history,
            needs_order=by_history and not by_items,
            reads_times=True,
        ),
        isolation=plugin.isolation,
    )


def takes_whole_numbers(given: Any, key: str) -> bool:
    """Whether the constructor's default for `key` is an integer, so that tuning should draw integers."""
    return type(defaults_of(class_of(given)).get(key)) is int


def check_keywords(given: Any, candidates: list[Parameters]) -> None:
    """Refuse a parameter or an option that the class does not take. Surprise would ignore it silently."""
    if not isinstance(given, type):
        if candidates[0].keywords():
            raise InputError("an instance has its parameters already. To set or tune them here, give its class.")
        return
    names = defaults_of(given)
    for key in candidates[0].keywords():
        if key not in names and key != "random_state":
            raise InputError(unknown("parameter", key, names))
    # A class with a fit of its own may read options, or a similarity, of its own.
    readers = ("__init__", "fit", "compute_similarities", "compute_baselines")
    if all(getattr(getattr(given, name, None), "__module__", "surprise.").startswith("surprise.") for name in readers):
        for key, schema in (("sim_options", SimOptions), ("bsl_options", BslOptions)):
            for params in candidates:
                Origin(key).validate(schema, params.keywords().get(key, {}))
