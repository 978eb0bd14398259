"""From a model's answer to what its trial stores."""

import numpy as np

from ncrbench.common.errors import Undefined
from ncrbench.evaluate.answers import Answer
from ncrbench.evaluate.jobs import Setup, Trial
from ncrbench.metrics.catalogue import with_all_errors
from ncrbench.metrics.estimates import Estimates
from ncrbench.metrics.metric import ERROR, Metric
from ncrbench.metrics.scoring import tally
from ncrbench.metrics.tallies import Tallies
from ncrbench.protocols import PROTOCOLS, Protocol
from ncrbench.trials import Details, Outcome


def estimates_of(answer: Answer, protocol: Protocol, validation: Answer | None = None) -> Estimates | None:
    """None if the model was asked for lists alone."""
    answer.require_finite()
    fold, prediction = answer.fold, answer.prediction
    if prediction is None:
        return None
    return Estimates(
        fold.test_users,
        *protocol.judge(answer, validation),
        prediction.scores,
        answer.target.scale,
        prediction.fallback,
        fold.dataset.is_relevant(fold.test.values),
        lambda: fold.tie_ranks()[fold.test.items],
        answer.recipe.algorithm.declared.gives_ratings,
    )


def outcome_for(answer: Answer, estimates: Estimates | None, metrics: list[Metric]) -> Outcome:
    """What suffices for these metrics: each user's sums over the test pairs, and the lists."""
    fold = answer.fold
    outcome = Outcome(fold.test_users.users, Details(fold.sizes))
    for metric in metrics:
        try:
            if not metric.needs_lists:
                outcome.tallies |= {} if metric.plugin else tally(metric, estimates)
            elif answer.lists is None:
                fold.ranked_users()  # raises the reason
            elif outcome.lists is None:
                outcome.lists = fold.listed_items(answer.lists.items)
                outcome.hits, outcome.details.n_ranked = fold.hits(outcome.lists), len(outcome.lists)
        except Undefined as reason:
            outcome.reasons[metric.title] = str(reason)
    return outcome


def trial_outcome(
    setup: Setup, trial: Trial, answer: Answer, validation: Answer | None, with_predictions: bool
) -> Outcome:
    metrics = with_all_errors(setup.metrics_of(trial))
    errors = [metric for metric in metrics if metric.kind == ERROR]
    estimates = estimates_of(answer, PROTOCOLS[trial.cell.protocol], validation)
    outcome = outcome_for(answer, estimates, metrics)
    test = answer.fold.test_users
    outcome.details.counts = answer.counts
    if answer.prediction:
        outcome.details.size_curve = answer.prediction.size_curve
        for name, chosen in answer.prediction.settings.items():
            outcome.tallies[f"setting:{name}"] = test.total(np.nan_to_num(chosen))
            outcome.tallies["settings"] = test.total(np.isfinite(chosen))
    if estimates and errors:
        grouping = setup.item_groups[trial.cell.dataset]
        in_groups = estimates.of_rows(*answer.fold.in_item_groups(grouping))
        outcome.by_item_group, outcome.item_groups = {"user": in_groups.test.users}, grouping.digest
        for metric in (metric for metric in errors if metric.parts):
            outcome.by_item_group |= tally(metric, in_groups)
    if with_predictions:
        outcome.predictions = _predictions(answer, estimates, outcome)
    return outcome


def _predictions(answer: Answer, estimates: Estimates | None, outcome: Outcome) -> Tallies:
    """A row for each test pair; or, for a ranker, for each listed item. Users and items have the dataset's numbers."""
    test = answer.fold.test
    if estimates and estimates.on_rating_scale:
        found = {"truth": estimates.truth, "score": estimates.scores, "estimate": estimates.estimates}
        return {"user": test.users, "item": test.items, **found, "fallback": estimates.fallback}
    if outcome.lists is None or answer.lists is None:
        return {"user": test.users[:0], "item": test.items[:0]}
    lists, places = np.nonzero(outcome.lists)
    users, items = answer.fold.ranked_users()[lists], outcome.lists[lists, places] - 1
    return {"user": users, "item": items, "rank": places + 1, "score": answer.lists.scores[lists, places]}
