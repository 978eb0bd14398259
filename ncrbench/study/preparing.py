"""Load all that a study names, fill in the defaults that depend on it, and refuse what cannot work."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any, NoReturn

from ncrbench.common.progress import Progress, notice
from ncrbench.common.wording import listed
from ncrbench.config.loading import Origin, Request
from ncrbench.config.resolved import ResolvedAlgorithm, ResolvedRating
from ncrbench.config.schema import Misfit
from ncrbench.config.study import Engine, Study
from ncrbench.config.tuning import MOST_CANDIDATES
from ncrbench.data.dataset import Dataset
from ncrbench.metrics.catalogue import DEFAULT_LIST_METRICS, metric_named
from ncrbench.models.algorithm import Role
from ncrbench.models.catalogue import DEFAULT_RANKERS
from ncrbench.protocols import PROTOCOLS
from ncrbench.rating_methods.catalogue import PLAIN_RATING
from ncrbench.splitters.folds import Folds
from ncrbench.splitters.split import Split
from ncrbench.study.datasets import load_folds
from ncrbench.study.resolving import Resolver

_IF_RATED = (
    "If the file has ratings, name their column with `columns: {rating: NAME}`; to count rows, set `rating: count`."
)


@dataclass(frozen=True)
class Prepared:
    study: Study
    folds: dict[str, Folds]  # by dataset
    ratings: list[ResolvedRating]
    algorithms: list[ResolvedAlgorithm]  # those that have a metric, with the diagnostics and the reference rows
    engine: Engine

    @property
    def datasets(self) -> dict[str, Dataset]:
        return {name: folds.dataset for name, folds in self.folds.items()}


def _contenders(rows: list[ResolvedAlgorithm]) -> list[ResolvedAlgorithm]:
    return [row for row in rows if row.declared.role is Role.CONTENDER]


def _check_split(
    origin: Origin, split: Split, study: Study, ratings: list[ResolvedRating], models: list[ResolvedAlgorithm]
) -> None:
    entries: dict[Any, list[Any]] = {
        "protocols": [PROTOCOLS[name] for name in study.protocols],
        "ratings": ratings,
        "algorithms": models,
    }
    for places in product(*map(enumerate, entries.values())):
        if fault := split.objection(*(entry for _, entry in places)):
            (key,) = fault.place
            _refuse(origin, str(fault), key, dict(zip(entries, places, strict=True))[key][0])


def _with_defaults(study: Study, rows: list[ResolvedAlgorithm], has_interactions: bool) -> Study:
    """Interactions are studied with rankers and list metrics; and rankers alone need no rating method."""
    models, defaults = _contenders(rows), dict[str, Any]()
    if has_interactions:
        defaults |= {"algorithms": DEFAULT_RANKERS, "rescale": False}
    if has_interactions or not any(row.gives("rmse") for row in models):
        defaults |= {"metrics": DEFAULT_LIST_METRICS, "ratings": [PLAIN_RATING]}
    if not any(row.uses_ratings for row in models):
        defaults["ratings"] = [PLAIN_RATING]
    defaults = {key: value for key, value in defaults.items() if key not in study.model_fields_set or key == "rescale"}
    if not defaults:
        return study
    filled = Study.model_validate({"datasets": study.datasets, **defaults})
    return study.model_copy(update={key: getattr(filled, key) for key in defaults})


def _refuse(origin: Origin, message: str, *place: str | int) -> NoReturn:
    raise origin.error(Misfit(message, *place))


def check_rows(
    origin: Origin, ratings: list[ResolvedRating], models: list[ResolvedAlgorithm], datasets: Iterable[Dataset]
) -> None:
    """Whether these rating methods and algorithms suit each other, and the data."""
    for position, rating in enumerate(ratings):
        if rating.only_similarities and not any(row.declared.traits.has_neighbours for row in models):
            _refuse(origin, "`use: similarity` needs a KNN. Add one to `algorithms`.", "ratings", position)
        if (n := len(rating.candidates) * max(len(row.candidates) for row in models)) > MOST_CANDIDATES:
            message = f"with an algorithm's own it would try {n:,} candidates, and the limit is {MOST_CANDIDATES:,}."
            _refuse(origin, f"{message} Try fewer.", "ratings", position)
    for dataset in (one for one in datasets if one.are_interactions):
        cause = f"{dataset.name} has interactions and no ratings"
        for position, rating in enumerate(ratings):
            if rating.declared.make:
                _refuse(origin, f"{cause} for {rating.label} to rebuild. Remove it. {_IF_RATED}", "ratings", position)
        for position, row in enumerate(models):
            if not row.declared.traits.takes_interactions:
                remedy = f"Use a ranker: {', '.join(DEFAULT_RANKERS)}. {_IF_RATED}"
                _refuse(origin, f"{cause} for {row.label} to predict. {remedy}", "algorithms", position)


def _check_metrics(origin: Origin, study: Study, models: list[ResolvedAlgorithm], logs: list[str]) -> None:
    for position, metric in enumerate(study.metrics):
        if logs and not metric_named(metric).kind.ranks_items:
            cause = f"{logs[0]} has interactions and no ratings, so there is no {metric}."
            _refuse(origin, f"{cause} Use a list metric, such as ndcg. {_IF_RATED}", "metrics", position)
    for position, row in enumerate(models):
        if not any(row.metrics(study.metrics, PROTOCOLS[name]) for name in study.protocols):
            wanted = "rmse" if row.gives("rmse") else "a list metric, such as ndcg,"
            message = f"{row.label} gives none of this study's metrics. Add {wanted} to `metrics`, under held-out."
            _refuse(origin, message, "algorithms", position)


def prepare(request: Request, engine: Engine, progress: Progress) -> Prepared:
    study, resolver = request.study, Resolver(request.origin, request.objects, request.study.seed)
    ratings = resolver.ratings(study)
    folds = load_folds(request, resolver.algorithms(study, engine), progress)
    rows, datasets = resolver.algorithms(study, engine, folds), {name: one.dataset for name, one in folds.items()}
    logs = [name for name, dataset in datasets.items() if dataset.are_interactions]
    study = _with_defaults(study, rows, bool(logs))
    if study.ratings is not request.study.ratings:
        ratings = resolver.ratings(study)
    if study.algorithms is not request.study.algorithms:
        rows = resolver.algorithms(study, engine, folds)
    _check_metrics(request.origin, study, _contenders(rows), logs)
    check_rows(request.origin, ratings, _contenders(rows), datasets.values())
    for one in folds.values():
        _check_split(request.origin, one.split, study, ratings, _contenders(rows))
    rows = [row for row in rows if any(row.metrics(study.metrics, PROTOCOLS[name]) for name in study.protocols)]
    ours = [row.label for row in _contenders(rows) if not row.on_surprise and not row.declared.isolation]
    if engine == "surprise" and ours:
        notice(f"Surprise has no class that computes {listed(ours)} here, so ncrbench's own code does.")
    return Prepared(study, folds, ratings, rows, engine if any(row.on_surprise for row in rows) else "fast")
