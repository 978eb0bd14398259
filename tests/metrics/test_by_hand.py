"""Metrics and groups on cases small enough to work out by hand, at the edges that larger tests seldom reach."""

import numpy as np
import pytest

from ncrbench.metrics import lists
from ncrbench.metrics.catalogue import METRICS
from ncrbench.metrics.groups import HeadAndTail
from ncrbench.metrics.tallies import pool, terms

# Six items, of which training lacks the last two. The second list ran out after two items.
LISTS = lists.Lists(
    items=np.array([[1, 2, 3, 4], [2, 1, 0, 0]]),
    hits=np.array([[False, True, False, True], [True, False, False, False]]),
    n_relevant=np.array([6, 1]),
    popularity=np.array([0, 5, 3, 1, 1, 0, 0]),
    n_training_users=5,
)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (lists.precision, [2 / 4, 1 / 4]),
        (lists.recall, [2 / 6, 1]),
        (lists.average_precision, [(1 / 2 + 2 / 4) / 6, 1]),
    ],
)
def test_a_short_list_and_many_relevant_items_change_no_denominator(metric, expected):
    assert metric(LISTS, 4)[0].tolist() == pytest.approx(expected)


def test_the_catalogue_and_its_head_are_of_the_items_that_training_has():
    assert lists.catalogue_coverage(LISTS, 1) == 2 / 4
    counts = np.array([1, 9, 2, 3, 4] + [0] * 10)
    assert np.flatnonzero(HeadAndTail().members(counts)[0]).tolist() == [1]


def test_a_users_pooled_tally_is_the_sum_over_folds_of_the_mean_over_seeds():
    pooled = {}
    for users, of_seeds in (([0, 2], [[1, 2], [3, 6]]), ([2], [[10], [20]])):
        for tally in of_seeds:
            pool(pooled, {"squared": np.array(tally)}, np.array(users), 3, n_seeds=2)
    assert pooled["squared"].tolist() == [2, 0, 4 + 15]


def test_a_value_does_not_depend_on_where_in_its_file_a_tally_starts():
    for seed in range(10):
        squared, ratings = np.random.default_rng(seed).random(50_000), np.ones(50_000)
        stored = (np.frombuffer(bytes(offset) + squared.tobytes(), offset=offset) for offset in (0, 3))
        aligned, unaligned = (terms(METRICS["mse"], {"squared": one, "ratings": ratings}, "ratings") for one in stored)
        assert aligned.value == unaligned.value
