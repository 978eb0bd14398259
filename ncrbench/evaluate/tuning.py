"""Choose parameters on a validation part of the training data. No test rating is read."""

from typing import Any

from ncrbench.common.errors import Failure, TrialError, Undefined
from ncrbench.config.tuning import Choice, Span, Tuning, joint_choice
from ncrbench.evaluate.answers import Answer, ask
from ncrbench.evaluate.indexed_fold import IndexedFold
from ncrbench.evaluate.jobs import Setup, shared_fits
from ncrbench.evaluate.outcomes import estimates_of, outcome_for
from ncrbench.evaluate.recipes import Recipe
from ncrbench.metrics.catalogue import metric_named
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.scoring import tallies_of, value_of
from ncrbench.protocols import PLAIN_PROTOCOL, PROTOCOLS
from ncrbench.trials import Search


def _value(answer: Answer, metric: Metric) -> float | Failure:
    protocol = PROTOCOLS[PLAIN_PROTOCOL]
    if answer.recipe.on_all:
        protocol = next(one for one in PROTOCOLS.values() if one.fits_on_all)
    try:
        outcome = outcome_for(answer, estimates_of(answer, protocol), [metric])
        tallies = tallies_of(outcome, [metric], lambda: answer.fold.truth)
        return value_of(outcome, metric, tallies, answer.fold.rules.average)
    except (TrialError, Undefined) as error:
        return Failure.of(error)


def _try_all(fold: IndexedFold, groups: list[list[Recipe]], metric: str, threads: int) -> dict[Recipe, float | Failure]:
    """A fit that fails costs only its own candidates."""
    found: dict[Recipe, float | Failure] = {}
    for group in groups:
        try:
            found |= {one.recipe: _value(one, metric_named(metric)) for one in ask(fold, group, [metric], threads)}
        except Exception as error:
            found |= dict.fromkeys(group, Failure.of(error))
    return found


def _is_at_edge(tuning: Tuning, key: str, tried: list[Any], as_good: list[Any]) -> bool:
    """Whether a wider grid might do better: the choice is an end of its range, and no other value ties with it."""
    if not all(type(one) in (int, float) for one in tried) or len(set(tried)) < 3 or len(set(as_good)) > 1:
        return False
    axis, chosen = tuning.grid[key], as_good[0]
    if chosen == 0 or (isinstance(axis, Span) and axis.bounds[0] == 0 and chosen == min(tried)):
        return False  # nothing lies below 0
    return chosen in (min(tried), max(tried))


def _edges(recipe: Recipe, choices: list[Choice], as_good: list[Choice]) -> list[str]:
    of_rating, of_algorithm = (
        dict.fromkeys(one.grid, one) if one else {} for one in (recipe.rating.tuning, recipe.algorithm.tuning)
    )
    keys, edges = joint_choice({key: key for key in of_rating}, {key: key for key in of_algorithm}), []
    for name, tuning in joint_choice(of_rating, of_algorithm).items():
        tried, best = ([choice[name] for choice in some if name in choice] for some in (choices, as_good))
        if best and _is_at_edge(tuning, keys[name], tried, best):
            edges.append(name)
    return edges


def tune(setup: Setup, fold: IndexedFold, recipe: Recipe, threads: int) -> tuple[int, Search]:
    """The winner's position among the candidates, and what the report says of the search. A tie goes to the earlier."""
    candidates, metric = recipe.candidates(), recipe.tuning_metric(setup.metrics)
    groups = shared_fits(candidates, fold.dataset, setup.candidate_bytes(fold.dataset, recipe))
    found = _try_all(fold.for_tuning(recipe.validation_share), groups, metric, threads)
    values = {one: value for one in candidates if not isinstance(value := found[one], Failure)}
    if isinstance(first := found[candidates[0]], Failure) and not values:
        private = "" if first.text == first.shareable else first.text
        raise TrialError(f"no candidate has a validation {metric}: {first.shareable}", private)
    best = max(values, key=lambda one: metric_named(metric).direction * values[one])
    as_good = [one.choice for one, value in values.items() if value == values[best]]
    edges = _edges(recipe, [one.choice for one in candidates], as_good)
    n_failed = len(candidates) - len(values)
    return candidates.index(best), Search(
        metric, best.choice, values[best], n_failed, edges, list(map(values.get, candidates))
    )
