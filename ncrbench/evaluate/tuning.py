"""Choose parameters on a validation part of a fold's own training data."""

from typing import Any

from ncrbench.common.errors import TrialError, describe
from ncrbench.config.methods import AlgorithmSpec, Tuning
from ncrbench.config.metrics import metric_named
from ncrbench.evaluate.fold import Fold
from ncrbench.evaluate.jobs import Job, Setup
from ncrbench.evaluate.scoring import Scoring, ask
from ncrbench.evaluate.target import Target
from ncrbench.models.catalogue import Recipe
from ncrbench.splits import split_rows, validation_split


def _inner_fold(fold: Fold, share: float) -> Fold:
    train, study = fold.train.ratings, fold.study
    rows = split_rows(train, validation_split(study.split, share), study.seed, 0)
    return Fold(fold.dataset, study, train, rows, leave_out=False)


def _is_at_edge(key: str, chosen: Any, tried: list[Any], as_good: list[dict[str, Any]]) -> bool:
    """Whether a wider grid might do better: the choice is an end of its range, and no other value ties with it."""
    numeric = all(isinstance(one, int | float) and not isinstance(one, bool) for one in tried)
    is_alone = all(choice[key] == chosen for choice in as_good)
    return numeric and is_alone and len(set(tried)) > 1 and chosen in (min(tried), max(tried))


def tune(
    setup: Setup, job: Job, fold: Fold, spec: AlgorithmSpec, tuning: Tuning, threads: int
) -> tuple[Recipe, dict[str, Any]]:
    """The winning candidate, and what the report says of the search. The fold's test ratings are not read."""
    inner = fold.memo.get(("inner", tuning.validation), lambda: _inner_fold(fold, tuning.validation))
    fitted_on = inner.source if job.fitted_on_all else inner.train.ratings
    target = Target(job.rating, setup.catalogue.plugins, fitted_on, fold.dataset.scale, fold.study.rescale)
    train, metric = inner.train.trainset(target), metric_named(tuning.metric)
    choices = tuning.choices(setup.study.seed)
    recipes = [Recipe(spec.name, spec.with_choice(choice)) for choice in choices]

    results: dict[int, float | str] = {}
    for group in setup.catalogue.sharing(recipes):
        try:
            model = setup.catalogue.in_fold(job.fold).fit(train, [recipes[position] for position in group], threads)
            for position, answer in zip(group, ask(inner, model, [tuning.metric]), strict=True):
                results[position] = Scoring(
                    inner, target, "paper" if job.fitted_on_all else "held-out", answer
                ).measure(metric)
        except Exception as error:
            results = dict.fromkeys(group, describe(error)) | results
    values = {position: value for position, value in sorted(results.items()) if not isinstance(value, str)}
    if not values:
        raise TrialError(f"no candidate has a validation {tuning.metric}: {results[0]}")
    best = max(values, key=lambda position: metric.direction * values[position])
    as_good = [choices[position] for position, value in values.items() if value == values[best]]
    details: dict[str, Any] = {
        "chosen": choices[best],
        "at_edge": [key for key, value in choices[best].items() if _is_at_edge(key, value, tuning.grid[key], as_good)],
        "validation": {"metric": tuning.metric, "value": values[best], "failed": len(recipes) - len(values)},
    }
    by_size = {
        choices[at]["k"]: values[at]
        for at in values
        if "k" in choices[at] and choices[at] | {"k": 0} == choices[best] | {"k": 0}
    }
    if len(by_size) > 1:
        sizes = sorted(by_size)
        details["size_curve"] = {
            "sizes": sizes,
            "errors": [by_size[k] for k in sizes],
            "metric": tuning.metric,
            "on": "validation",
        }
    return recipes[best], details
