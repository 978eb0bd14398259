"""Each kind of split, against an independent computation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ncrbench
from ncrbench.common.surprise_import import surprise
from tests.helpers import generated, rows_of, small_frames, surprise_data, write_config


@given(small_frames(), st.integers(2, 8), st.integers(0, 2**32 - 1))
def test_folds_are_surprises(frame, folds, seed):
    theirs = surprise.model_selection.KFold(folds, random_state=seed).split(surprise_data(frame))
    for fold, (trainset, testset) in enumerate(theirs):
        train, test = rows_of(frame, fold, seed, folds=folds)
        assert list(frame.iloc[test, :3].itertuples(index=False, name=None)) == testset
        assert frame.user.iloc[train].unique().tolist() == list(map(trainset.to_raw_uid, trainset.all_users()))


def test_each_repeat_tests_every_rating_once_in_its_own_order():
    frame = generated()
    repeats = [
        np.concatenate([rows_of(frame, 3 * repeat + part, folds=3, repeats=2)[1] for part in range(3)])
        for repeat in range(2)
    ]
    assert sorted(repeats[0]) == sorted(repeats[1]) == list(frame.index)
    assert repeats[0].tolist() != repeats[1].tolist()


def test_holdout_takes_a_share_or_some_of_each_user():
    frame = generated().head(1000)
    assert len(rows_of(frame, kind="holdout", share=0.07)[1]) == 70
    train, test = rows_of(frame, kind="holdout", per_user=2)
    counts = frame.user.value_counts()
    assert frame.user[test].value_counts().to_dict() == dict.fromkeys(counts.index[counts > 2], 2)
    assert sorted([*train, *test]) == list(frame.index)
    assert (
        frame.user[rows_of(frame, kind="all-but-one", per_user=2)[1]].value_counts().to_dict()
        == counts.clip(upper=2).to_dict()
    )


@given(
    st.integers(0, 1000),
    st.sampled_from([1, 100, 700]),
    st.sampled_from([{"share": 0.1}, {"share": 0.5}, {"per_user": 1}, {"per_user": 4}]),
)
def test_a_temporal_split_trains_strictly_on_the_past(seed, days_alike, size):
    frame = generated(seed)
    frame["timestamp"] //= 86400 * days_alike
    train, test = (frame.iloc[rows] for rows in rows_of(frame, kind="temporal", **size))

    assert len(train) + len(test) == len(frame)
    if "share" in size:
        assert train.timestamp.max() < test.timestamp.min()
    else:
        first_tested = test.groupby("user").timestamp.min()
        assert (train.groupby("user").timestamp.max()[first_tested.index] < first_tested).all()
        for user, times in frame.groupby("user").timestamp:
            later = times[times >= max(times.nlargest(size["per_user"]).min(), times.min() + 1)]
            assert set(test.index[test.user == user]) == (set(later.index) if len(times) > size["per_user"] else set())


def test_a_rating_at_the_very_time_of_the_cut_is_tested():
    frame = generated().head(3).assign(timestamp=[86399, 86400, 86401])
    assert [rows.tolist() for rows in rows_of(frame, kind="temporal", at="1970-01-02")] == [[0], [1, 2]]


def log_with_repeats(seed):
    random = np.random.default_rng(seed)
    columns = {"user": 12, "item": 15, "rating": 5, "timestamp": 40}
    log = pd.DataFrame({name: random.integers(1, most + 1, 300) for name, most in columns.items()})
    return log.assign(timestamp=10**9 + 86400 * log.timestamp)


def as_dict(frame):
    return {(int(row.user), int(row.item)): getattr(row, "rating", 1) for row in frame.itertuples()}


@given(
    st.integers(0, 1000),
    st.sampled_from(
        [
            ({"rating": "count", "scale": [1, 20]}, "size"),
            ({"rating": "ignore"}, None),
            ({}, "last"),
            ({"duplicates": "mean"}, "mean"),
        ]
    ),
    st.sampled_from([{"at": "2001-09-25"}, {"share": 0.3}, {"per_user": 2}]),
)
def test_training_is_the_log_as_it_stood_at_the_cut_and_only_new_pairs_are_tested(seed, reading, size):
    log, (options, merge) = log_with_repeats(seed), reading
    (fold,) = ncrbench.splits(log, dataset=options, split={"kind": "temporal", **size})

    def merged(rows):
        pairs = rows.sort_values("timestamp", kind="stable").groupby(["user", "item"]).rating
        return pairs.agg(merge).to_dict() if merge else dict.fromkeys(pairs.groups, 1)

    for train, test in ((fold.train, fold.test), (fold.tuning_train, fold.validation)):
        is_tested = pd.MultiIndex.from_frame(log[["user", "item"]]).isin(list(as_dict(test)))
        cuts = log.timestamp[is_tested].min()
        if "per_user" in size:
            cuts = log.user.map(log[is_tested].groupby("user").timestamp.min()).fillna(np.inf)
        assert as_dict(train) == pytest.approx(merged(log[log.timestamp < cuts]))
        assert as_dict(test) == pytest.approx(merged(log[is_tested]))
        log = log[log.timestamp < cuts]
        assert (log.groupby(["user", "item"]).ngroups, as_dict(train).keys() & as_dict(test).keys()) == (
            len(train),
            set(),
        )


def test_a_purchase_that_is_repeated_after_the_cut_is_trained_on_once_and_not_tested():
    rows = ["a,x,01-05", "a,y,01-06", "b,x,01-07", "b,y,01-08", "b,z,01-09", "a,x,03-05", "a,z,03-06"]
    Path("log.csv").write_text("user,item,date\n" + "".join(f"{row[:4]}2021-{row[4:]}\n" for row in rows))

    (fold,) = ncrbench.splits("log.csv", dataset={"rating": "count"}, split={"kind": "temporal", "at": "2021-03-01"})

    assert fold.train.to_numpy().tolist()[0] == ["a", "x", 1, "2021-01-05"]
    assert (len(fold.train), fold.test.to_numpy().tolist()) == (5, [["a", "z", 1, "2021-03-06"]])


def test_a_split_that_applies_to_no_dataset_is_refused(command):
    done = command("run", write_config(datasets=[{"path": "a.csv", "test_path": "b.csv"}], split={"kind": "holdout"}))
    assert (done.status, "split: every dataset has its test files already" in done.err) == (2, True)
