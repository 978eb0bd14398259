"""Choose parameters on a validation part of the training data. No test rating is read."""

from itertools import product
from typing import Any

from ncrbench.common.errors import Failure, TrialError, Undefined
from ncrbench.config.tuning import DEFAULT_VALIDATION, Choice, Span, Tuning, joint_choice
from ncrbench.evaluate.answers import Answer, ask
from ncrbench.evaluate.fold import validation_fold
from ncrbench.evaluate.jobs import Setup
from ncrbench.evaluate.rows import Pairing, Recipe
from ncrbench.evaluate.scoring import Scoring
from ncrbench.evaluate.training import Training
from ncrbench.metrics.catalogue import metric_named
from ncrbench.protocols import PLAIN_PROTOCOL, PROTOCOLS, Protocol
from ncrbench.trials import Search


def validation_share(pairing: Pairing) -> float:
    return pairing.tunings[0].validation if pairing.tunings else DEFAULT_VALIDATION


def _value(answer: Answer, protocol: Protocol, metric: str) -> float:
    outcome = Scoring(answer, protocol).measured([metric])
    if (value := outcome.values[metric]) is None:
        raise Undefined(outcome.reasons[metric])
    return value


def _try_all(
    setup: Setup, training: Training, pairing: Pairing, recipes: list[Recipe], threads: int
) -> list[float | Failure]:
    """A candidate that fails costs no other."""
    fold, metric = validation_fold(training, validation_share(pairing)), pairing.tuning_metric(setup.metrics)
    protocol = PROTOCOLS[PLAIN_PROTOCOL]
    if pairing.on_all:
        protocol = next(one for one in PROTOCOLS.values() if one.fits_on_all)
    found: dict[int, float | Failure] = {}
    for group in setup.sharing(recipes, training.dataset, setup.candidate_bytes(training.dataset, pairing)):
        try:
            answers = ask(fold, [recipes[position] for position in group], [metric], threads)
        except Exception as error:
            found |= dict.fromkeys(group, Failure.of(error))
            continue
        for position, answer in zip(group, answers, strict=True):
            try:
                found[position] = _value(answer, protocol, metric)
            except (TrialError, Undefined) as error:
                found[position] = Failure.of(error)
    return [found[position] for position in range(len(recipes))]


def _is_at_edge(tuning: Tuning, key: str, tried: list[Any], as_good: list[Any]) -> bool:
    """Whether a wider grid might do better: the choice is an end of its range, and no other value ties with it."""
    if not all(type(one) in (int, float) for one in tried) or len(set(tried)) < 3 or len(set(as_good)) > 1:
        return False
    axis, chosen = tuning.grid[key], as_good[0]
    if chosen == 0 or (isinstance(axis, Span) and axis.bounds[0] == 0 and chosen == min(tried)):
        return False  # nothing lies below 0
    return chosen in (min(tried), max(tried))


def _edges(pairing: Pairing, choices: list[Choice], as_good: list[Choice]) -> list[str]:
    of_rating, of_row = (
        dict.fromkeys(one.grid, one) if one else {} for one in (pairing.rating.tuning, pairing.row.tuning)
    )
    keys, edges = joint_choice({key: key for key in of_rating}, {key: key for key in of_row}), []
    for name, tuning in joint_choice(of_rating, of_row).items():
        tried, best = ([choice[name] for choice in some if name in choice] for some in (choices, as_good))
        if best and _is_at_edge(tuning, keys[name], tried, best):
            edges.append(name)
    return edges


def tune(setup: Setup, training: Training, pairing: Pairing, threads: int) -> tuple[Recipe, Search | None]:
    """The winning candidate, and what the report says of the search. A tie goes to the earlier candidate."""
    if not pairing.tunings:
        return pairing.recipe(), None
    recipes, points = pairing.recipes(), product(pairing.rating.candidates, pairing.row.candidates)
    choices = [joint_choice(of_rating[0], of_row[0]) for of_rating, of_row in points]
    metric, found = pairing.tuning_metric(setup.metrics), _try_all(setup, training, pairing, recipes, threads)
    values = {position: value for position, value in enumerate(found) if not isinstance(value, Failure)}
    if isinstance(first := found[0], Failure) and not values:
        private = "" if first.text == first.shareable else first.text
        raise TrialError(f"no candidate has a validation {metric}: {first.shareable}", private)
    best = max(values, key=lambda position: metric_named(metric).direction * values[position])
    as_good = [choices[position] for position, value in values.items() if value == values[best]]
    all_values = [values.get(position) for position in range(len(found))]
    search = Search(
        metric, choices[best], values[best], len(found) - len(values), _edges(pairing, choices, as_good), all_values
    )
    return recipes[best], search
