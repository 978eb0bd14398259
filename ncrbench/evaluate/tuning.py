"""Choose parameters on a validation part of the training data. No test rating is read."""

import math
from collections.abc import Hashable
from typing import Any

from ncrbench.common.errors import Failure, TrialError, Undefined
from ncrbench.common.threads import Work
from ncrbench.config.resolved import Resolved
from ncrbench.config.schema import Misfit
from ncrbench.config.tuning import Choice, joint_choice, overridden
from ncrbench.evaluate.answers import Answer, ask
from ncrbench.evaluate.indexed_fold import IndexedFold
from ncrbench.evaluate.jobs import Setup, screening_fits, shared_fits
from ncrbench.evaluate.outcomes import estimates_of, outcome_for
from ncrbench.evaluate.recipes import Recipe
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.scoring import tallies_of, value_of
from ncrbench.protocols import PLAIN_PROTOCOL, PROTOCOLS
from ncrbench.trials import Search

_LEAST_GAIN = 0.001  # relative; a smaller step up is no reason to search further
_ROUGHNESS = 1e-4  # relative; a screened candidate this near the best is fitted again exactly


def _value(answer: Answer, metric: Metric) -> float | Failure:
    protocol = PROTOCOLS[PLAIN_PROTOCOL]
    if answer.recipe.on_all:
        protocol = next(one for one in PROTOCOLS.values() if one.fits_on_all)
    try:
        outcome = outcome_for(answer, estimates_of(answer, protocol), [metric])
        tallies = tallies_of(outcome, [metric], answer.fold.truth) if metric.needs_lists else outcome.tallies
        return value_of(outcome, tallies, metric, answer.fold.rules.average)
    except (TrialError, Undefined) as error:
        return Failure.of(error)


def _try_all(
    fold: IndexedFold, groups: list[list[Recipe]], metric: Metric, work: Work, is_screening: bool = False
) -> dict[Recipe, float | Failure]:
    """A fit that fails costs only its own candidates."""
    found: dict[Recipe, float | Failure] = {}
    for group in groups:
        try:
            found |= {
                one.recipe: _value(one, metric) for one in ask(fold, group, [metric], work, is_screening=is_screening)
            }
        except Exception as error:
            found |= dict.fromkeys(group, Failure.of(error))
        work.n_fitted += len(group)
    return found


def _screen(fold: IndexedFold, groups: list[list[Recipe]], metric: Metric, work: Work) -> dict[Recipe, float | Failure]:
    """The values near the best are exact. So is that of a candidate alone, whose rough fit would hardly be quicker."""
    rough = _try_all(fold, [group for group in groups if len(group) > 1], metric, work, is_screening=True)
    found = rough | _try_all(fold, [group for group in groups if len(group) == 1], metric, work)
    gains = {one: metric.direction * value for one, value in found.items() if not isinstance(value, Failure)}
    most = max(gains.values(), default=0.0)
    near_best = [[one] for one, gain in gains.items() if one in rough and most - gain <= _ROUGHNESS * abs(most)]
    return found | _try_all(fold, near_best, metric, work)


def _can_take(part: Resolved, key: str, value: float) -> bool:
    try:
        type(part.params).checked(overridden(part.params.keywords(), {key: value}))
    except Misfit:
        return False
    return True


def _could_gain_beyond(part: Resolved, key: str, gains: dict[Any, float]) -> bool:
    """Whether the metric still rises at the chosen end of a parameter's values, and the parameter can go further.

    `part` has the chosen parameters, and `gains` the best value of the metric at each value tried; higher is better.
    """
    chosen = part.candidates[0][0].get(key)
    if len(gains) < 3 or not all(type(one) in (int, float) for one in gains) or chosen not in (min(gains), max(gains)):
        return False
    end, next_to, third = sorted(gains, key=lambda value: abs(value - chosen))[:3]
    is_rising = gains[end] - gains[next_to] > _LEAST_GAIN * abs(gains[end]) and gains[next_to] >= gains[third]
    step = math.copysign(
        1 if type(end) is int and type(part.params).is_whole(key) else abs(end - next_to) / 100, end - next_to
    )
    return is_rising and end != 0 and _can_take(part, key, end + step)


def _edges(recipe: Recipe, best: Recipe, gains: dict[Recipe, float]) -> list[str]:
    """The parameters for which a wider grid could help."""
    found: list[Choice] = []
    for side in ("rating", "algorithm"):
        found.append({})
        tuning = getattr(recipe, side).tuning
        # Among a few random points in several dimensions, the best lies at some edge by chance.
        for key in tuning.grid if tuning and not (tuning.is_own_space and len(tuning.grid) > 1) else ():
            best_at: dict[Any, float] = {}
            for candidate, gain in gains.items():
                if isinstance(value := getattr(candidate, side).candidates[0][0].get(key), Hashable):
                    best_at[value] = max(gain, best_at.get(value, gain))
            found[-1][key] = _could_gain_beyond(getattr(best, side), key, best_at)
    return [key for key, could_gain in joint_choice(*found).items() if could_gain]


def tune(setup: Setup, fold: IndexedFold, recipe: Recipe, work: Work) -> tuple[int, Search]:
    """The winner's position among the candidates, and what the report says of the search. A tie goes to the earlier."""
    candidates, metric = recipe.candidates(), recipe.tuning_metric(setup.metrics)
    inner = fold.for_tuning(recipe.validation_share)
    if groups := screening_fits(candidates, metric):
        found = _screen(inner, groups, metric, work)
    else:
        of_answer = setup.answer_bytes([metric], len(inner.test), inner.test.n_users, with_pairs=False)
        found = _try_all(inner, shared_fits(candidates, fold.dataset, of_answer), metric, work)
    values = {one: value for one in candidates if not isinstance(value := found[one], Failure)}
    if isinstance(first := found[candidates[0]], Failure) and not values:
        private = "" if first.text == first.shareable else first.text
        raise TrialError(f"no candidate has a validation {metric.name}: {first.shareable}", private)
    gains = {one: metric.direction * value for one, value in values.items()}
    best = max(gains, key=gains.__getitem__)
    edges = _edges(recipe, best, gains)
    n_failed = len(candidates) - len(values)
    return candidates.index(best), Search(
        metric.name, best.choice, values[best], n_failed, edges, list(map(values.get, candidates))
    )
