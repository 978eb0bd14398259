"""The classes of the models that Surprise lacks."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import ncrbench
from ncrbench.as_surprise.names import ALGORITHM_OF_CLASS
from ncrbench.models.catalogue import ALGORITHMS
from tests.helpers import generated, surprise_data

FRAME = generated(users=30, items=20)
TIMES = FRAME.set_index(["user", "item"]).timestamp.to_dict()
OWN = [
    class_name
    for class_name, name in ALGORITHM_OF_CLASS.items()
    if not ALGORITHMS[name].stock and not ALGORITHMS[name].package
]


@pytest.mark.parametrize("name", OWN)
def test_ids_that_are_no_inner_ids_are_unknown_also_after_pickling(name):
    trainset = surprise_data(FRAME).build_full_trainset()
    algo = pickle.loads(pickle.dumps(getattr(ncrbench, name)(timestamps=TIMES).fit(trainset)))
    item = FRAME["item"][0]
    unknown = algo.predict("nobody", item).est

    for bad in (10**7, -1, -(10**7), trainset.n_users):
        algo.trainset._raw2inner_id_users["odd"] = bad
        assert algo.predict("odd", item).est == algo.test([("odd", item, 3)])[0].est == unknown
        with pytest.raises(ValueError, match="not an inner user id"):
            algo.score_items(bad)
    assert algo.score_items(0)[0] == pytest.approx(algo.estimate(0, 0))


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (lambda one: one.ur[0].append((10**7, 3.0)), "do not agree"),
        (lambda one: one.ur[0].__setitem__(0, (-1, 3.0)), "do not agree"),
        (lambda one: setattr(one, "n_items", 3), "do not agree"),
        (lambda one: one.ur[0].__setitem__(0, (0, np.nan)), "NaN"),
        (lambda one: one.__init__({}, {}, 0, 0, 0, (1, 5), {}, {}), "no ratings"),
    ],
)
def test_a_trainset_that_no_kernel_could_read_is_refused(alter, message):
    alter(trainset := surprise_data(FRAME).build_full_trainset())
    with pytest.raises(ncrbench.InputError, match=message):
        ncrbench.EASE().fit(trainset)


def test_a_model_that_needs_times_asks_for_them():
    trainset = surprise_data(FRAME).build_full_trainset()
    for times, message in ((None, "needs `timestamps`"), ({}, "`timestamps` lacks")):
        with pytest.raises(ncrbench.InputError, match=message):
            ncrbench.PersonalizedKNN(times, timing=0.3).fit(trainset)


NEW_MODEL = """
import pickle, sys
import ncrbench
from ncrbench import cli
assert "ncrbench.models.catalogue" not in sys.modules
from ncrbench.models.catalogue import ALGORITHMS
ALGORITHMS["GF-New"] = ALGORITHMS["EASE"]
from ncrbench import *
from ncrbench.api.objects import with_entries
class Mine(GFNew): ...
assert GFNew.ranks_only and GFNew.__doc__.startswith("EASE: a linear model")
assert pickle.loads(pickle.dumps(GFNew(reg=3))).params == Mine(reg=3).params
print(with_entries([GFNew(reg=3)], "AlgoBase", {}))
"""


def test_a_declaration_is_all_that_a_new_class_needs():
    printed = subprocess.check_output([sys.executable, "-c", NEW_MODEL], text=True)
    assert printed.strip() == str([{"name": "GF-New", "params": {"reg": 3.0}, "label": "GF-New"}])
