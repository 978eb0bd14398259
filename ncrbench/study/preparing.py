"""Load all that a study names, fill in the defaults that depend on it, and refuse what cannot work."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any, NoReturn, get_args

from ncrbench.common.errors import InputError
from ncrbench.common.progress import Progress, notice
from ncrbench.common.wording import listed, unknown
from ncrbench.config.loading import Origin, Request
from ncrbench.config.resolved import ResolvedAlgorithm, ResolvedRating
from ncrbench.config.schema import Misfit
from ncrbench.config.study import Engine, Study
from ncrbench.config.tuning import MOST_CANDIDATES
from ncrbench.data.dataset import Dataset
from ncrbench.metrics.catalogue import DEFAULT_LIST_METRICS
from ncrbench.metrics.groups import Grouping, HeadAndTail
from ncrbench.metrics.metric import Metric
from ncrbench.models.algorithm import Role
from ncrbench.models.catalogue import DEFAULT_RANKERS
from ncrbench.plugins.declaring import Plugin
from ncrbench.protocols import PROTOCOLS
from ncrbench.rating_methods.catalogue import PLAIN_RATING
from ncrbench.splitters.folds import Folds
from ncrbench.splitters.split import Split
from ncrbench.study.datasets import load_folds
from ncrbench.study.grouping import groupings
from ncrbench.study.resolving import Resolver

_IF_RATED = (
    "If the file has ratings, name their column with `columns: {rating: NAME}`; to count rows, set `rating: count`."
)


_DEFAULT_BUDGET = 8  # points for each model of the default study of interactions


@dataclass(frozen=True)
class Prepared:
    study: Study
    folds: dict[str, Folds]  # by dataset, as are the groups
    ratings: list[ResolvedRating]
    algorithms: list[ResolvedAlgorithm]  # those that have a metric, with the diagnostics and the reference rows
    metrics: list[Metric]
    user_metrics: dict[Metric, Plugin]
    user_groups: dict[str, Grouping]  # empty where the folds' users are to decide the edges
    item_groups: dict[str, Grouping]
    engine: Engine
    has_default_rankers: bool
    remarks: list[str]  # for the findings


def _with_defaults(study: Study, defaults: dict[str, Any]) -> Study:
    """For the keys that the config leaves out."""
    defaults = {key: value for key, value in defaults.items() if key not in study.model_fields_set}
    filled = Study.model_validate({"datasets": study.datasets, **defaults})
    return study.model_copy(update={key: getattr(filled, key) for key in defaults})


def _defaults_for(models: list[ResolvedAlgorithm], has_interactions: bool) -> dict[str, Any]:
    """Interactions and rankers are studied by list metrics, and need no rating method."""
    defaults: dict[str, Any] = {}
    if has_interactions or not any(model.declared.gives_ratings for model in models):
        defaults |= {"metrics": DEFAULT_LIST_METRICS, "ratings": [PLAIN_RATING]}
    if not any(model.uses_ratings for model in models):
        defaults["ratings"] = [PLAIN_RATING]
    if all(model.declared.traits.scores_rows for model in models):  # all models must rank the same users
        defaults["top_n"] = "all"
    return defaults


def _refuse(origin: Origin, message: str, *place: str | int) -> NoReturn:
    raise origin.error(Misfit(message, *place))


def check_split(
    origin: Origin, split: Split, protocols: list[str], ratings: list[ResolvedRating], models: list[ResolvedAlgorithm]
) -> None:
    for (position, name), rating, model in product(enumerate(protocols), ratings, models):
        if fault := split.objection(PROTOCOLS[name], rating, model):
            key = str(fault.place[0])
            positions = {"protocols": position, "ratings": rating.position, "algorithms": model.position}
            _refuse(origin, str(fault), key, positions[key])


def check_rows(
    origin: Origin, ratings: list[ResolvedRating], models: list[ResolvedAlgorithm], datasets: Iterable[Dataset]
) -> None:
    """Whether these rating methods and algorithms suit each other, and the data."""
    for rating in ratings:
        if rating.only_similarities and not any(row.declared.traits.has_neighbours for row in models):
            _refuse(origin, "`use: similarity` needs a KNN. Add one to `algorithms`.", "ratings", rating.position)
        if (n := len(rating.candidates) * max(len(row.candidates) for row in models)) > MOST_CANDIDATES:
            message = f"with an algorithm's own it would try {n:,} candidates, and the limit is {MOST_CANDIDATES:,}."
            _refuse(origin, f"{message} Try fewer.", "ratings", rating.position)
    for dataset in (one for one in datasets if one.are_interactions):
        cause = f"{dataset.name} has interactions and no ratings"
        for rating in ratings:
            if rating.declared.make:
                _refuse(
                    origin, f"{cause} for {rating.label} to rebuild. Remove it. {_IF_RATED}", "ratings", rating.position
                )
        for row in models:
            if not row.declared.traits.takes_interactions:
                remedy = f"Use a ranker: {', '.join(DEFAULT_RANKERS)}. {_IF_RATED}"
                _refuse(origin, f"{cause} for {row.label} to predict. {remedy}", "algorithms", row.position)


def _check_metrics(
    origin: Origin, study: Study, metrics: list[Metric], models: list[ResolvedAlgorithm], logs: list[str]
) -> None:
    for position, metric in enumerate(metrics):
        if logs and not metric.kind.ranks_items:
            cause = f"{logs[0]} has interactions and no ratings, so there is no {metric.name}."
            _refuse(origin, f"{cause} Use a list metric, such as ndcg. {_IF_RATED}", "metrics", position)
    for model in models:
        if not any(model.metrics(metrics, PROTOCOLS[name]) for name in study.protocols):
            wanted = "rmse" if model.declared.gives_ratings else "a list metric, such as ndcg,"
            message = f"{model.label} gives none of this study's metrics. Add {wanted} to `metrics`, under held-out."
            _refuse(origin, message, "algorithms", model.position)


def _on_one_seed(study: Study, folds: dict[str, Folds], models: list[ResolvedAlgorithm]) -> list[str]:
    labels = [model.label for model in models if model.is_seeded]
    if study.seeds == 1 and labels and any(len(one) == 1 for one in folds.values()):
        return [f"With one fold and `seeds: 1`, a verdict on {listed(labels)} holds for that seed alone."]
    return []


def prepare(request: Request, engine: Engine, progress: Progress) -> Prepared:
    if engine not in get_args(Engine):
        raise InputError(unknown("engine", engine, get_args(Engine)))
    study, origin = request.study, request.origin
    resolver = Resolver(origin, request.objects, study.seed)
    resolver.ratings(study), resolver.metrics(study)  # a slip in a plug-in should not wait for a download
    folds = load_folds(request, resolver.algorithms(study, engine), progress)
    datasets = {name: one.dataset for name, one in folds.items()}
    logs = [name for name, dataset in datasets.items() if dataset.are_interactions]

    has_default_rankers = bool(logs) and "algorithms" not in study.model_fields_set
    if has_default_rankers:
        study = _with_defaults(study, {"algorithms": DEFAULT_RANKERS, "tune": _DEFAULT_BUDGET})
    if logs:
        study = study.model_copy(update={"rescale": False})
    rows = resolver.algorithms(study, engine, folds)
    models = [row for row in rows if row.declared.role is Role.CONTENDER]
    study = _with_defaults(study, _defaults_for(models, bool(logs)))
    ratings, metrics = resolver.ratings(study), resolver.metrics(study)

    _check_metrics(origin, study, list(metrics), models, logs)
    check_rows(origin, ratings, models, datasets.values())
    cells = product(models, ratings, study.protocols)
    if not any(model.has_trials(rating, list(metrics), PROTOCOLS[name]) for model, rating, name in cells):
        message = "none of them suits these algorithms and rating methods, so there is nothing to run. Add held-out."
        _refuse(origin, message, "protocols")
    for one in folds.values():
        check_split(origin, one.split, study.protocols, ratings, models)
    ours = [model.label for model in models if not model.on_surprise and not model.declared.isolation]
    if engine == "surprise" and ours:
        notice(f"Surprise has no class that computes {listed(ours)} here, so ncrbench's own code does.")
    return Prepared(
        study,
        folds,
        ratings,
        [row for row in rows if any(row.metrics(list(metrics), PROTOCOLS[name]) for name in study.protocols)],
        list(metrics),
        {metric: plugin for metric, plugin in metrics.items() if plugin},
        groupings(request, "users", datasets),
        groupings(request, "items", datasets) or dict.fromkeys(datasets, HeadAndTail()),
        engine if any(model.on_surprise for model in models) else "fast",
        has_default_rankers,
        _on_one_seed(study, folds, models),
    )
