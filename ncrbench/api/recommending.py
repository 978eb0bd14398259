"""Train a model, and hand out its lists."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pyarrow as pa
from pydantic import PositiveInt

from ncrbench.api.sources import Data, is_config, resolve_study
from ncrbench.api.studies import cores
from ncrbench.common.arrow import as_table, text_array
from ncrbench.common.errors import InputError
from ncrbench.common.memory import available_memory
from ncrbench.common.paths import as_path
from ncrbench.common.progress import Progress, notice, silent
from ncrbench.common.wording import listed, unknown
from ncrbench.config.entries import Entry
from ncrbench.config.loading import Request, checked_argument
from ncrbench.config.schema import Whole
from ncrbench.data.files.writing import refuse_to_replace, write_rows
from ncrbench.evaluate.jobs import Job, Setup
from ncrbench.evaluate.recipes import Recipe
from ncrbench.metrics.catalogue import metric_named
from ncrbench.models.catalogue import DEFAULT_RANKERS
from ncrbench.protocols import PLAIN_PROTOCOL
from ncrbench.rating_methods.catalogue import PLAIN_RATING
from ncrbench.splitters.folds import Folds
from ncrbench.study.datasets import load_folds
from ncrbench.study.memory import fit_in_memory
from ncrbench.study.preparing import check_rows, check_split
from ncrbench.study.resolving import Resolver

if TYPE_CHECKING:
    from pandas import DataFrame

E = TypeVar("E", bound=Entry)


def _one_of(noun: str, given: Any, labels: list[str]) -> str:
    if given is None and len(labels) > 1:
        raise InputError(f"the study has {listed(labels)}. Choose one with `--{noun}`.")
    if given is not None and given not in labels:
        raise InputError(f"--{noun}: {unknown('label', given, labels)}")
    return given or labels[0]


def _row_of(noun: str, given: Any, entries: list[E]) -> tuple[E, int]:
    """The row with this label, and the position of its entry."""
    rows = {row.label: (row, position) for position, entry in enumerate(entries) for row, _ in entry.rows()}
    return rows[_one_of(noun, given, list(rows))]


class _Chosen(NamedTuple):
    """The name of a study's dataset, and the positions of two entries in its config."""

    dataset: str | None = None
    algorithm: int = 0
    rating: int = 0


def _from_config(request: Request, algorithm: Any, rating: Any, dataset: Any) -> tuple[Request, _Chosen]:
    """The study, cut down to one entry of each kind."""
    study = request.study
    name = _one_of("dataset", dataset or None, [name for spec in study.datasets for name in spec.names])
    model, of_model = _row_of("algorithm", algorithm, [entry.within(study.tune) for entry in study.algorithms])
    method, of_method = _row_of("rating", rating or study.baseline_rating, study.ratings)
    if model.files:
        raise InputError(
            f"{model.label} was trained elsewhere, so its lists are its own files. Choose another algorithm."
        )
    datasets = [spec for spec in study.datasets if name in spec.names]
    study = study.model_copy(update={"datasets": datasets, "algorithms": [model], "ratings": [method]})
    return replace(request, study=study), _Chosen(name, of_model, of_method)


def _prepare(
    request: Request, chosen: _Chosen, is_default: bool, fold: int | None, progress: Progress
) -> tuple[Folds, Recipe]:
    study, resolver = request.study, Resolver(request.origin, request.objects, request.study.seed)
    row = replace(resolver.algorithm(study.algorithms[0].within(study.tune)), position=chosen.algorithm)
    rating = replace(resolver.rating(study.ratings[0]), position=chosen.rating)
    is_split = fold is not None or bool(row.tuning or rating.tuning)
    datasets = load_folds(request, [row], progress, is_split=is_split)
    folds = datasets[chosen.dataset or next(iter(datasets))]
    if is_default and folds.dataset.are_interactions:
        row = resolver.algorithm(type(study.algorithms[0]).model_validate(DEFAULT_RANKERS[0]))
    check_rows(request.origin, [rating], [row], [folds.dataset])
    if fold is not None and (folds.split.leaves_out or not 0 <= fold < len(folds)):
        raise InputError(f"--fold: there is no training data for fold {fold}. Folds count from 0.")
    if is_split:
        check_split(request.origin, folds.split, [PLAIN_PROTOCOL], [rating], [row])
    return folds, Recipe.of(row, rating)


def recommend(
    data: "Data | Mapping[str, Any]",
    user: str | float | None = None,
    *,
    all_users: bool = False,
    out: str | Path | None = None,
    algorithm: Any = None,
    rating: Any = None,
    top: int = 10,
    fold: int | None = None,
    dataset: Mapping[str, Any] | str | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> "DataFrame | int":
    """Train on all of `data`, and list the best items that one user, or each, has not rated.

    `data` may be a study; `algorithm`, `rating` and `dataset` are then its labels, and `fold` trains on one fold's
    training data alone. Other keywords, such as `seed`, are a config's. With `out` the lists are written there
    as they are made, and their number of rows is returned.
    """
    if (user is None) != all_users:
        raise InputError("recommend needs either `--user ID` or `--all-users`.")
    top, fold = checked_argument("top", PositiveInt, top), checked_argument("fold", Whole | None, fold)
    if out:
        refuse_to_replace(as_path(out))
    chosen = _Chosen()
    if is_config(data):
        options = dataset if isinstance(dataset, Mapping) else {}
        request, chosen = _from_config(resolve_study(data, options, settings), algorithm, rating, dataset)
    elif isinstance(dataset, str):
        raise InputError("--dataset chooses among a study's datasets. Remove it, or give a config.")
    else:
        request = resolve_study(
            data, dataset or {}, {"algorithms": [algorithm or "SVD"], "ratings": [rating or PLAIN_RATING], **settings}
        )
    folds, recipe = _prepare(request, chosen, algorithm is None and not chosen.dataset, fold, progress)
    found = folds.dataset
    setup = Setup(request.study.rules, [metric_named(name) for name in request.study.metrics if ":" not in name])

    from ncrbench.evaluate.recommending import Recommender

    budget = fit_in_memory(
        setup, [Job(found.name, 0, {recipe: []})], {found.name: folds}, cores(jobs), available_memory()
    )
    recommender = Recommender(setup, folds, recipe, fold, budget.cores)
    users = recommender.everyone() if user is None else recommender.one_user(user)
    tables = map(as_table, recommender.lists(users, top, progress))
    if out:
        texts = found.ratings.user_ids, found.ratings.item_ids, text_array(found.titles.values())
        n_rows = write_rows(as_path(out), tables, *texts)
        notice(f"Wrote {n_rows:,} rows from {recipe.algorithm.label} to {out}.")
        return n_rows
    frame = pa.concat_tables(tables).to_pandas()
    return (
        frame if all_users else frame[[key for key in ("rank", "item", "title", "score", "estimate") if key in frame]]
    )
