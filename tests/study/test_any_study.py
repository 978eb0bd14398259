"""Features that work alone must work together: a random study that is not refused runs, and alike on any cores."""

import re

import pandas as pd
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import ncrbench
from ncrbench.models.catalogue import ALGORITHMS
from tests.helpers import generated

NAMES = [name for name, declared in ALGORITHMS.items() if not declared.isolation and name != "NormalPredictor"]
FRAMES = st.builds(generated, users=st.sampled_from([6, 120]), items=st.sampled_from([14, 90]))
SPLITS = st.sampled_from([{"folds": 2}, "holdout", {"kind": "temporal", "folds": 2}, "leave-last-out", "new-users"])
LENGTHS = st.sampled_from([1, 13, 33, 1000])
_CRASH = re.compile(r"\w+Error")  # as a failed trial names an exception that was not foreseen


@settings(max_examples=25)
@given(FRAMES, st.lists(st.sampled_from(NAMES), min_size=1, max_size=3, unique=True), SPLITS, LENGTHS)
def test_a_study_gives_the_same_results_on_any_number_of_cores(frame, algorithms, split, length):
    study = {"algorithms": algorithms, "split": split, "ratings": ["original"], "seeds": 1}
    study |= {"metrics": ["rmse", f"ndcg@{length}"], "top_n": {"users": 40}}
    try:
        one = ncrbench.run(frame, jobs=1, fresh=True, **study)
    except ncrbench.InputError:
        reject()
    many = ncrbench.run(frame, jobs=64, fresh=True, **study)
    assert not list(filter(_CRASH.search, one.failures + many.failures))
    pd.testing.assert_frame_equal(one.results, many.results, check_exact=True)


@settings(max_examples=40)
@given(FRAMES, st.sampled_from(NAMES), SPLITS, LENGTHS, st.sampled_from([None, 0]))
def test_one_users_list_is_their_part_of_everyones(frame, algorithm, split, top, fold):
    options = {"algorithm": algorithm, "split": split, "top": top, "fold": fold}
    try:
        lists = ncrbench.recommend(frame, all_users=True, jobs=1, **options)
    except ncrbench.InputError:
        reject()
    user = lists.user.iloc[-1]
    own = ncrbench.recommend(frame, user, jobs=3, **options)
    assert own["item"].tolist() == lists["item"][lists.user == user].tolist()
