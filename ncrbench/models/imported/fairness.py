"""Signs that another tool's predictions would bias a comparison. Each check returns the cause, or None.

A false alarm would keep a sound model out of a study, so each asks for evidence that chance hardly ever gives.
No cause names a user or an item.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ncrbench.common.arrays import Flags, Floats, Ints, Texts
from ncrbench.common.wording import counted
from ncrbench.data.dataset import Dataset
from ncrbench.data.ratings import Ratings
from ncrbench.rating_methods.method import stretch

FEWEST_AS_EVIDENCE = 10  # rows or users
_LISTS_COMPARED, _ROWS_RENUMBERED = 500, 50_000


def another_scale(estimates: Floats, training_values: Floats, dataset: Dataset) -> str | None:
    (low, high), mean, training_mean = dataset.scale, float(estimates.mean()), training_values.mean()
    n_outside = np.count_nonzero(np.abs(estimates - (low + high) / 2) > 0.75 * (high - low))
    gap, on_one_to_five = abs(mean - training_mean), float(stretch(training_values, dataset.scale).mean())
    share = (on_one_to_five - 1) / 4
    resembles_another = any(abs(mean - other) < gap / 4 for other in (0.0, share, on_one_to_five, 1 + 9 * share))
    if 20 * n_outside <= len(estimates) and gap <= training_values.std() * (0.25 if resembles_another else 1):
        return None
    units = " The study has `log: true`: estimate the `log_rating` column." if dataset.is_logarithm else ""
    return (
        f"the estimates seem to be on another scale: they run from {estimates.min():.3g} to "
        f"{estimates.max():.3g} with a mean of {mean:.3g}, and {n_outside:,} of {len(estimates):,} lie far "
        f"outside {low:g} to {high:g}, where the training ratings have a mean of {training_mean:.3g}.{units}"
    )


def true_ratings(estimates: Floats, truth: Floats) -> str | None:
    """The commonest rating is no evidence, since a constant hits it."""
    is_exact = np.isclose(estimates, truth, rtol=1e-6, atol=1e-6)
    values, counts = np.unique(truth, return_counts=True)
    telling = is_exact[truth != values[counts.argmax()]]
    if len(telling) < FEWEST_AS_EVIDENCE or min(telling.mean(), is_exact.mean()) < 0.95:
        return None
    return (
        f"{is_exact.sum():,} of {counted(len(truth), 'estimate')} are exactly the test ratings. "
        "Write the model's estimates in that column, and train it on train.csv alone"
    )


def rank_against_score(users: Ints, scores: Floats) -> str | None:
    """The rows come by user, and in order of rank."""
    rises = (np.diff(scores) > 1e-9 + 1e-6 * np.abs(scores[1:])) & (np.diff(users) == 0)
    if not rises.any():
        return None
    return (
        f"`rank` contradicts `score` in {counted(len(np.unique(users[1:][rises])), 'list')}: the lowest rank must "
        "have the highest score. Correct the ranks, or remove the column that does not give the model's order"
    )


class Listed(NamedTuple):
    """The rows of all lists: by user, and best first. Users count from 0."""

    users: Ints
    items: Ints
    is_relevant: Flags  # a relevant test item of this user


def as_many_others_for_all(users: Ints, is_tested: Flags) -> bool:
    """A model's lists have one length. Where each has the test items and 99 others, it is the others that do."""
    lengths, n_others = np.bincount(users), np.bincount(users, ~is_tested).astype(np.int64)
    excess = np.bincount(n_others).max() - np.bincount(lengths).max()
    return bool(excess >= max(FEWEST_AS_EVIDENCE, len(lengths) / 5))


def no_test_item_left_out(listed: Listed, n_relevant: int, n_unlisted: int) -> bool:
    """Whether the lists miss (almost) none of the `n_relevant` test items, though many rank below most others.

    A model that ranks some test items low in its list ranks about as many just below its end. It may not where
    few items can suit a user; but then it gives similar users much the same list, and random draws never do.
    `n_unlisted` counts the pairs that could have been listed, and are not.
    """
    is_other = ~listed.is_relevant
    n_others = np.bincount(listed.users[is_other], minlength=listed.users.max(initial=0) + 1)
    others_above = np.cumsum(is_other) - is_other - (np.cumsum(n_others) - n_others)[listed.users]
    is_low = 2 * others_above >= np.maximum(n_others, FEWEST_AS_EVIDENCE)[listed.users]
    expected = np.count_nonzero(is_low & listed.is_relevant) * min(n_unlisted / (2 * len(is_low) + 1), 1)
    n_missed = n_relevant - np.count_nonzero(listed.is_relevant)
    if expected < FEWEST_AS_EVIDENCE + 20 * n_missed:
        return False
    listed_share = len(listed.users) / (len(listed.users) + n_unlisted)
    return _overlap_with_nearest(listed) < (1 + listed_share) / 2


def _overlap_with_nearest(listed: Listed) -> float:
    """The share of a typical list that the most similar other list has too."""
    lists = csr_array((np.ones(len(listed.users)), (listed.users, listed.items)))[:_LISTS_COMPARED]
    shared = (lists @ lists.T).toarray()
    lengths = shared.diagonal().copy()
    np.fill_diagonal(shared, 0)
    return float(np.median(shared.max(axis=1) / np.maximum(lengths, 1)))


def inner_ids(pairs: Ratings, train: Ratings, dataset: Ratings) -> str | None:
    """For a file that holds training pairs: would it hold none, if its ids were a tool's own numbers?

    Each of the three arguments has its own numbering of users and items.
    """
    pairs = pairs.take(slice(None, None, len(pairs) // _ROWS_RENUMBERED + 1))
    users = _readings(pairs.user_ids, train.user_ids, dataset.user_ids)
    items = _readings(pairs.item_ids, train.item_ids, dataset.item_ids)
    if len(users) == len(items) == 1:
        return None
    trained = np.sort(train.pair_keys())
    user_counts, item_counts = np.bincount(train.users), np.bincount(train.items)
    for ways in product(users, items):
        if ways[0] == ways[1] == "" or (all(ways) and ways[0] != ways[1]):  # a tool numbers both sides alike
            continue
        user, item = users[ways[0]][pairs.users], items[ways[1]][pairs.items]
        user, item = (one[(user >= 0) & (item >= 0)] for one in (user, item))
        by_chance = np.minimum(user_counts[user] * item_counts[item] / len(train), 1).sum()
        keys = user * train.n_items + item
        if (
            by_chance >= 3 * FEWEST_AS_EVIDENCE
            and not (trained.take(trained.searchsorted(keys), mode="clip") == keys).any()
        ):
            sides = " and ".join(side for side, way in zip(("users", "items"), ways, strict=True) if way)
            return (
                f"the {sides} seem to be a tool's inner ids: the lists hold training pairs, but would hold none if "
                f"these were numbers given {ways[0] or ways[1]}. Write the ids that train.csv has"
            )
    return None


def _readings(ids: Texts, in_training: Texts, in_dataset: Texts) -> dict[str, Ints]:
    """The training number (or -1) of each id: as written under "", and under each way in which tools number ids."""
    number_of = {text: number for number, text in enumerate(in_training)}

    def numbers(texts: Texts | list[str]) -> Ints:
        return np.array([number_of.get(text, -1) for text in texts], np.int64)

    found = {"": numbers(ids)}
    if not all(text.isdecimal() and len(text) < 10 for text in ids):
        return found
    written = ids.astype(np.int64)
    for source, known in (("train.csv", in_training), ("the dataset", in_dataset)):
        orders = {
            "of appearance": list(known),
            "of the ids as numbers": sorted(known, key=lambda text: (len(text), text)),
            "of the ids as text": sorted(known),
        }
        for (order, in_order), first in product(orders.items(), (0, 1)):
            if first <= written.min() and written.max() < first + len(known):
                found[f"from {first}, in order {order} in {source}"] = numbers(in_order)[written - first]
    return found
