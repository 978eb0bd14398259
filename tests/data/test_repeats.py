"""A log's rows, the ratings that any part of them merges to, and when times are read."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ncrbench import InputError
from ncrbench.config.datasets import DatasetSpec, Frames
from ncrbench.data.loading import load_datasets
from tests.helpers import generated

WAYS = {
    "last": {},
    "mean": {"duplicates": "mean"},
    "sum": {"duplicates": "sum"},
    "count": {"rating": "count"},
    "interactions": {"rating": "ignore"},
}


def loaded(frame, keys=None, **options):
    return load_datasets(DatasetSpec(name="log", **keys or {}), frames=Frames({None: frame}), to_run=False, **options)[
        0
    ]


def log_of(seed=0):
    return pd.concat([generated(seed + part, 14, 10, 0.5) for part in range(3)], ignore_index=True)


def rows_of(ratings):
    times = [None] * len(ratings) if ratings.times is None else ratings.times
    ids = ratings.user_ids[ratings.users], ratings.item_ids[ratings.items]
    return list(zip(*ids, ratings.values, times, strict=True))


@given(
    st.integers(0, 1000),
    st.sampled_from(list(WAYS)),
    st.booleans(),
    st.sampled_from([{}, {"k_core": 3}, {"sample": {"users": 9}}]),
    st.sampled_from([None, "the test"]),
)
def test_any_part_of_the_events_merges_as_in_pandas(seed, way, log, filters, reason):
    frame = log_of(seed)
    dataset = loaded(frame, WAYS[way] | filters | {"log": log}, times_if_any=reason)
    events, ratings = dataset.events, dataset.ratings
    frame = frame[frame.user.isin(ratings.user_ids) & frame["item"].isin(ratings.item_ids)]
    assert [row[:2] for row in rows_of(events)] == list(zip(frame.user, frame["item"], strict=True))
    whole = dataset.merged(events)
    assert rows_of(whole) == rows_of(ratings)
    assert (whole.users.tolist(), whole.items.tolist()) == (ratings.users.tolist(), ratings.items.tolist())

    chosen = np.random.default_rng(seed).random(len(frame)) < 0.4
    part = rows_of(dataset.merged(events.take(chosen)))

    pairs = frame[chosen].sort_values("timestamp", kind="stable").groupby(["user", "item"])
    values = pairs.size() * 0 + 1 if way == "interactions" else pairs.rating.agg(way)
    values = np.log1p(values) if log and way != "interactions" else values
    assert {row[:2]: row[2] for row in part} == pytest.approx(values.to_dict())
    if reason:
        assert {row[:2]: row[3] for row in part} == pairs.timestamp.agg(
            "min" if way == "interactions" else "max"
        ).to_dict()


def test_without_repeats_the_events_are_the_ratings():
    dataset = loaded(generated(), {"log": True, "k_core": 3})
    part = dataset.events.take(slice(9))
    assert dataset.events is dataset.ratings
    assert dataset.merged(part) is part


def test_no_events_merge_to_no_ratings():
    for keys in WAYS.values():
        dataset = loaded(log_of(), keys, times_if_any="the test")
        assert len(dataset.merged(dataset.events.take(slice(0)))) == 0


def test_the_scale_holds_a_first_purchase_and_a_rating_that_was_changed():
    frame = pd.DataFrame({"user": list("aabbb"), "item": "x", "rating": [1, 4, 3, 3, 3], "time": range(5)})
    assert loaded(frame, {"rating": "count"}).scale == (1, 3)
    assert loaded(frame, time_needed_for="the test").scale == (1, 4)
    with pytest.raises(InputError, match="row 1: the rating 1 is outside the scale"):
        loaded(frame, {"scale": [2, 5]}, time_needed_for="the test")


def test_without_times_a_replaced_rating_leaves_the_scale_alone_and_no_part_is_off_it():
    dataset = loaded(pd.DataFrame({"user": list("aab"), "item": "x", "rating": [99, 4, 3]}))
    assert dataset.scale == (3, 4)
    assert dataset.merged(dataset.events.take(slice(1))).values.tolist() == [4]


def test_counts_that_are_all_equal_are_interactions_and_date_from_their_first_rows():
    frame = pd.DataFrame({"user": list("aabb"), "item": "x", "time": [1, 2, 3, 4]})
    dataset = loaded(frame, {"rating": "count"}, times_of_interactions="the test")
    assert rows_of(dataset.ratings) == [("a", "x", 1, 1), ("b", "x", 1, 3)]


def test_the_time_of_a_replaced_row_is_in_the_digest_of_times():
    frames = (pd.DataFrame({"user": list("aab"), "item": "x", "rating": [1, 2, 3], "time": [t, 8, 9]}) for t in (1, 2))
    one, other = (loaded(frame, time_needed_for="the test") for frame in frames)
    assert one.digest == other.digest
    assert one.times_digest != other.times_digest


@pytest.mark.parametrize("option", ["times_of_interactions", "times_if_any"])
@pytest.mark.parametrize("rating", ["value", "ignore"])
def test_optional_times_are_read_only_where_they_are_wanted_and_differ(option, rating):
    frame, keys, reason = log_of(), {"rating": rating}, {option: "the test"}
    for dataset in (loaded(frame, keys, **reason), *load_datasets(DatasetSpec(name="demo", **keys), **reason)):
        assert dataset.is_dated
        assert (dataset.ratings.times is not None) == (option == "times_if_any" or rating == "ignore")
    equal, undated = (loaded(one, keys, **reason) for one in (frame.assign(timestamp=7), frame.iloc[:, :3]))
    assert (equal.is_dated, undated.is_dated) == (True, False)
    assert equal.ratings.times is equal.events.times is undated.ratings.times is None
