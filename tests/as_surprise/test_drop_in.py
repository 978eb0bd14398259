"""Whatever a script does to one of our eleven classes, it sees what it would with Surprise's."""

import copy
import os
import pickle
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ncrbench
from ncrbench.common.surprise_import import surprise
from tests.helpers import generated, surprise_data

FRAME = generated(users=25, items=18, density=0.35)
KNN = {"k": 3, "verbose": False}
CLASSES = [
    ("SVD", {"n_factors": 3, "random_state": 1}),
    ("SVDpp", {"n_factors": 3, "n_epochs": 2, "random_state": 1}),
    ("NMF", {"n_factors": 3, "n_epochs": 5, "random_state": 1}),
    ("SlopeOne", {}),
    ("CoClustering", {"random_state": 1}),
    ("BaselineOnly", {"verbose": False}),
    ("NormalPredictor", {}),
    ("KNNBasic", KNN | {"sim_options": {"user_based": "False"}}),
    ("KNNWithMeans", KNN | {"sim_options": {"name": "pearson_baseline"}}),
    ("KNNWithZScore", KNN | {"sim_options": {"user_based": 0}}),
    ("KNNBaseline", KNN | {"sim_options": {"user_based": False}, "bsl_options": {"method": "als", "reg": 1}}),
]
each_class = pytest.mark.parametrize(("name", "params"), CLASSES, ids=[name for name, _ in CLASSES])
PAIRS = [(user, item, 3.0) for user in [*FRAME.user.unique()[:8], "new"] for item in [*FRAME["item"].unique(), "new"]]


def trainset(frame=FRAME):
    return surprise_data(frame).build_full_trainset()


def both(name, params):
    """Copies, since instances share their default options."""
    return [copy.deepcopy(getattr(home, name)(**params)) for home in (surprise, ncrbench)]


def seen(work):
    """What a script would see: the predictions, or the kind of error."""
    np.random.seed(0)
    try:
        with np.errstate(all="ignore"):
            return [(*one[:3], pytest.approx(float(one.est), abs=1e-9), one.details) for one in work()]
    except Exception as error:
        return type(error)


def assert_alike(theirs, ours, work=lambda algo: algo.test(PAIRS)):
    expected, found = seen(lambda: work(theirs)), seen(lambda: work(ours))
    if isinstance(found, list):
        found = [(*one[:3], one[3].expected, one[4]) for one in found]
    assert found == expected


def public(algo):
    return sorted(name for name in vars(algo) if not name.startswith("_"))


def in_place(algo, name):
    value = getattr(algo, name)
    if isinstance(value, np.ndarray | list):
        value[:] = value[::-1].copy()
    elif name == "sim_options":
        value["user_based"] = not value.get("user_based")
    elif isinstance(value, defaultdict):
        value[0].pop()


def assigned(change):
    def assign(algo, name):
        value = getattr(algo, name)
        if isinstance(value, np.ndarray | list):
            setattr(algo, name, change(np.array(value)))
        elif isinstance(value, bool | int | float):
            setattr(algo, name, type(value)(not value if isinstance(value, bool) else value + 2))

    return assign


def restored_from_a_copy(algo, name):
    if isinstance(value := getattr(algo, name), np.ndarray):
        setattr(algo, name, value.copy())
        value[:] = 0


CHANGES = [
    in_place,
    assigned(lambda array: array // 2),
    assigned(lambda array: array[:2]),
    assigned(lambda array: array[..., :1]),
    assigned(lambda array: array.ravel()),
    assigned(lambda array: array.astype(np.float32)),
    assigned(lambda array: array * np.nan),
    assigned(lambda array: array.tolist()),
    lambda algo, name: setattr(algo, name, None),
    restored_from_a_copy,
]
TRAINSET_CHANGES = [
    lambda algo: setattr(algo.trainset, "rating_scale", (3, 4)),
    lambda algo: setattr(algo.trainset, "_global_mean", 2.0),
    lambda algo: algo.trainset.ur[1].pop(),
    lambda algo: algo.trainset.ir[1].__setitem__(0, (algo.trainset.ir[1][0][0], 1.0)),
    lambda algo: algo.trainset.ur[0].append((10**7, 3.0)),
    lambda algo: algo.trainset.ur.pop(2),
    lambda algo: algo.trainset.ur["UKN__new"],
    lambda algo: algo.trainset._raw2inner_id_users.update(new=10**7),
    lambda algo: algo.trainset._raw2inner_id_items.update(new=-7),
    lambda algo: setattr(algo, "trainset", trainset(FRAME[::-1])),
    lambda algo: setattr(algo, "trainset", trainset(generated())),
]


@each_class
def test_the_attributes_are_surprises_before_a_fit_after_it_and_after_another(name, params):
    theirs, ours = both(name, params)
    for frame in (None, FRAME, FRAME[30:]):
        if frame is not None:
            theirs.fit(trainset(frame)), ours.fit(trainset(frame))
        for attribute in ("sim", "dev", "freq"):
            assert hasattr(ours, attribute) == hasattr(theirs, attribute)
        assert public(ours) == public(theirs)
        for attribute in set(public(theirs)) - {"trainset"}:
            found, expected = getattr(ours, attribute), getattr(theirs, attribute)
            if isinstance(expected, np.ndarray | list | float):
                assert isinstance(found, list) == isinstance(expected, list)
                np.testing.assert_allclose(found, expected, atol=1e-9, strict=True, err_msg=attribute)
            else:
                assert found == expected


@each_class
def test_every_change_after_a_fit_is_followed(name, params):
    algos = [algo.fit(trainset()) for algo in both(name, params)]
    assert algos[0].trainset.global_mean == algos[1].trainset.global_mean  # Surprise keeps it from its first use
    fitted = pickle.dumps(algos)
    changes = [
        lambda algo, change=change, attribute=attribute: change(algo, attribute)
        for attribute in public(pickle.loads(fitted)[0])
        for change in CHANGES
    ]
    for change in changes + TRAINSET_CHANGES:
        theirs, ours = pickle.loads(fitted)
        change(theirs), change(ours)
        assert_alike(theirs, ours, lambda algo: algo.test(PAIRS[::4] + PAIRS[-3:]))


@settings(max_examples=30)
@given(st.sampled_from(CLASSES), st.data())
def test_any_sequence_of_changes_copies_and_fits_gives_surprises_predictions(case, data):
    algos = [algo.fit(trainset()) for algo in both(*case)]
    for step in data.draw(st.lists(st.sampled_from(["change", "change", "copy", "fit", "predict"]), max_size=5)):
        if step == "change":
            name, change = data.draw(st.sampled_from(public(algos[0]))), data.draw(st.sampled_from(CHANGES[:2]))
            if name not in ("xr", "yr"):
                change(algos[0], name), change(algos[1], name)
        elif step == "copy":
            algos = list(map(copy.deepcopy, algos))
        elif step == "fit":
            frame = FRAME[data.draw(st.integers(0, 40)) :]
            algos = [setattr(algo, "verbose", False) or algo.fit(trainset(frame)) for algo in algos]
        else:
            assert_alike(*algos, lambda algo: [algo.predict(*PAIRS[0])])
        assert_alike(*algos)


@each_class
def test_an_unchanged_model_and_its_copies_do_without_surprises_estimate(name, params, monkeypatch):
    algo = both(name, params)[1].fit(trainset())
    algo.predict(*PAIRS[0])
    monkeypatch.setattr(surprise.AlgoBase, "test", None)
    for one in (algo, copy.deepcopy(algo), pickle.loads(pickle.dumps(algo))):
        assert len(one.test(PAIRS)) == len(PAIRS)


@each_class
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of the mean of no ratings
def test_an_empty_or_altered_trainset_is_fitted_as_surprise_fits_it(name, params):
    def rescaled(one):
        one.ur.update({user: [(item, value * 2) for item, value in rated] for user, rated in one.ur.items()})

    def fitted(algo, alter):
        alter(one := trainset())
        return algo.fit(one).test(PAIRS)

    def emptied(one):
        one.__init__(defaultdict(list), defaultdict(list), 0, 0, 0, (1, 5), {}, {})

    for alter in (rescaled, emptied, lambda one: one.ur[0].pop()):
        assert_alike(*both(name, params), lambda algo, alter=alter: fitted(algo, alter))
    for item in (-1, 10**7):  # Surprise's own would write past its arrays
        with pytest.raises(ncrbench.InputError, match="do not agree"):
            fitted(both(name, params)[1], lambda one, item=item: one.ur[0].append((item, 3.0)))


@pytest.mark.parametrize("inner_id", [0, np.int32(3), -1, 10**7, -(10**7), "u1", 1.0])
@pytest.mark.parametrize("k", [3, 0, -1, 99])
def test_neighbours_of_any_id_are_surprises(inner_id, k):
    def neighbours(algo):
        try:
            return algo.fit(trainset()).get_neighbors(inner_id, k)
        except IndexError:
            return "no such id"

    theirs, ours = both("KNNBasic", KNN)
    assert neighbours(ours) == neighbours(theirs)


def test_the_grid_of_surprises_guide_gives_its_results():
    grid = {
        "bsl_options": {"method": ["als", "sgd"], "reg": [1, 2], "reg_u": [5]},
        "k": [0, 3],
        "sim_options": {"name": ["msd", "cosine"], "min_support": [1, 5], "user_based": [False]},
        "verbose": [False],
    }
    results = []
    for home in (surprise, ncrbench):
        folds = surprise.model_selection.KFold(2, random_state=0)
        search = surprise.model_selection.GridSearchCV(home.KNNBaseline, grid, cv=folds)
        search.fit(surprise_data(FRAME))
        results.append(search.cv_results["mean_test_rmse"])
    np.testing.assert_allclose(*results, atol=1e-9)


def test_a_misspelt_option_is_an_error():
    with pytest.raises(ncrbench.InputError, match="nmae"):
        ncrbench.KNNBasic(sim_options={"nmae": "cosine"}).fit(trainset())


def test_surprises_data_stays_where_it_was_and_no_folder_is_made(tmp_path):
    def paths(first, **variables):
        code = f"{first}\nimport os\nfrom surprise.builtin_datasets import *\n"
        code += "print({name: one._replace(path=os.path.normpath(one.path)) for name, one in BUILTIN_DATASETS.items()})"
        inherited = {key: value for key, value in os.environ.items() if key != "SURPRISE_DATA_FOLDER"}
        return subprocess.check_output([sys.executable, "-c", code], env=inherited | variables)

    for variable in ("USERPROFILE" if sys.platform == "win32" else "HOME", "SURPRISE_DATA_FOLDER"):
        folder = tmp_path / variable
        ours = paths("import ncrbench.common.surprise_import", **{variable: str(folder)})
        assert not folder.exists()
        assert ours == paths("", **{variable: str(folder)})
