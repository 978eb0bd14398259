"""Our classes in Surprise's hands, and Surprise's objects in ours."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

import ncrbench
from ncrbench.common.surprise_import import surprise
from tests.helpers import computed, generated, surprise_data

FRAME = generated()
FOLDS = surprise.model_selection.KFold(3, random_state=42)
QUIET = {"verbose": False}
STOCK = [
    ("SVD", {"n_factors": 9, "random_state": 1}),
    ("SVD", {"biased": False, "lr_qi": 0.01, "random_state": 1}),
    ("SVDpp", {"n_epochs": 3, "random_state": 1}),
    ("NMF", {"random_state": 1}),
    ("NMF", {"biased": True, "n_epochs": 5, "random_state": 1}),
    ("SlopeOne", {}),
    ("CoClustering", {"n_cltr_u": 4, "random_state": 1}),
    ("BaselineOnly", QUIET),
    ("NormalPredictor", {}),
    ("KNNBasic", QUIET | {"k": 3, "min_k": 2}),
    ("KNNWithMeans", QUIET | {"k": 3, "sim_options": {"name": "cosine", "user_based": False}}),
    ("KNNWithZScore", QUIET | {"k": 3}),
    ("KNNBaseline", QUIET | {"k": 3, "sim_options": {"name": "pearson_baseline"}}),
]


def assert_same(ours, theirs):
    assert [(*one[:3], one.details) for one in ours] == [(*one[:3], one.details) for one in theirs]
    np.testing.assert_allclose([one.est for one in ours], [one.est for one in theirs], rtol=0, atol=1e-9)


@pytest.mark.parametrize(("name", "params"), STOCK)
def test_our_classes_give_surprises_predictions_and_attributes_also_after_pickling(name, params):
    trainset, testset = next(FOLDS.split(surprise_data(FRAME)))
    testset += [("nobody", "i1", 3.0), ("u1", "nothing", 3.0), ("nobody", "nothing", 3.0)]
    theirs, ours = (getattr(home, name)(**params).fit(trainset) for home in (surprise, ncrbench))
    copy = pickle.loads(pickle.dumps(ours))

    def seeded(test):
        np.random.seed(0)
        return test(testset)

    for test in (ours.test, copy.test, lambda rows: [copy.predict(*row) for row in rows]):
        assert_same(seeded(test), seeded(theirs.test))
    for attribute in ("pu", "qi", "bu", "bi", "yj", "sim"):
        if getattr(theirs, attribute, None) is not None:
            np.testing.assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), atol=1e-9)


def test_neighbours_are_surprises():
    trainset = surprise_data(FRAME).build_full_trainset()
    theirs, ours = (home.KNNBasic(**QUIET).fit(trainset) for home in (surprise, ncrbench))
    assert [ours.get_neighbors(user, 7) for user in range(20)] == [theirs.get_neighbors(user, 7) for user in range(20)]


def test_a_grid_search_finds_the_same():
    grid, searches = {"n_factors": [2, 20], "reg_all": [0.02, 0.4], "random_state": [0]}, []
    for home in (surprise, ncrbench):
        searches.append(surprise.model_selection.GridSearchCV(home.SVD, grid, cv=FOLDS, refit=True))
        searches[-1].fit(surprise_data(FRAME))
    theirs, ours = searches
    assert ours.best_params == theirs.best_params
    np.testing.assert_allclose(ours.cv_results["mean_test_rmse"], theirs.cv_results["mean_test_rmse"], atol=1e-9)


def test_a_subclass_of_ours_has_its_own_methods_called():
    class Capped(ncrbench.SVD):
        def estimate(self, u, i):
            return min(super().estimate(u, i), 3)

    trainset, testset = next(FOLDS.split(surprise_data(FRAME)))
    assert max(one.est for one in Capped().fit(trainset).test(testset)) == 3


def test_a_ranker_is_an_algo_base_whose_scores_are_not_clipped():
    algo = ncrbench.EASE(reg=10).fit(trainset := surprise_data(FRAME).build_full_trainset())
    scores = [algo.predict(FRAME.user[0], trainset.to_raw_iid(item)).est for item in trainset.all_items()]
    assert min(scores) < 0.5
    np.testing.assert_allclose(scores, algo.score_items(0))


class TowardSeven(surprise.AlgoBase):
    def __init__(self, damping=5):
        super().__init__()
        self.damping = damping

    def estimate(self, u, i):
        ratings = [value for _, value in self.trainset.ir[i]] if self.trainset.knows_item(i) else []
        return (7 * self.damping + sum(ratings)) / (self.damping + len(ratings))


class OwnSlopeOne(surprise.SlopeOne):
    def estimate(self, u, i):
        return super().estimate(u, i) + 0.25


@pytest.mark.parametrize(("scale", "step"), [((1, 10), 1), ((0.5, 5), 0.5), ((-10, 10), 0.01)])
def test_a_run_agrees_with_a_surprise_script_on_any_scale(scale, step):
    frame = generated(step=0.001)
    frame["rating"] = ((scale[0] + (frame.rating - 1) / 4 * (scale[1] - scale[0])) / step).round() * step
    data = surprise.Dataset.load_from_df(frame[["user", "item", "rating"]], surprise.Reader(rating_scale=scale))
    algorithms = [surprise.SVD(random_state=3), surprise.KNNBaseline(k=5, **QUIET), surprise.KNNWithZScore(**QUIET)]
    algorithms += [surprise.SVDpp(random_state=3, n_epochs=4), TowardSeven(2), OwnSlopeOne()]
    if scale[0] > 0:  # it needs positive ratings
        algorithms.append(surprise.NMF(random_state=3))
    if step == 1:  # Surprise's cut fractions off, and ours do not
        algorithms += [surprise.SlopeOne(), surprise.CoClustering(random_state=3)]

    run = ncrbench.run(data, split={"folds": 3}, ratings=["original"], algorithms=algorithms, metrics=["rmse"])

    for algo in algorithms:
        theirs = surprise.model_selection.cross_validate(algo, data, ["rmse"], FOLDS)["test_rmse"]
        np.testing.assert_allclose(
            run.results.value[run.results.algorithm == type(algo).__name__], theirs, rtol=0, atol=1e-9
        )


NOTEBOOK = """
import os, pathlib, time, surprise
GUESS = {guess}
class Mine(surprise.AlgoBase):
    def fit(self, trainset):
        pathlib.Path(FOLDER, f"in-{{os.getpid()}}").touch()
        deadline = time.monotonic() + 60
        while len(list(pathlib.Path(FOLDER).glob("in-*"))) < 2:  # only two at once get past this
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return super().fit(trainset)
    def estimate(self, u, i):
        return GUESS + {more}
"""


def test_a_class_from_a_notebook_runs_in_parallel_and_is_run_again_once_it_changes(tmp_path):
    seen = []
    for guess, more in ((3, 0), (3, 0), (4, 0), (4, 0.5)):
        exec(NOTEBOOK.format(guess=guess, more=more), cell := {"__name__": "__main__", "FOLDER": str(tmp_path)})
        run = ncrbench.run(
            FRAME, split={"folds": 2}, ratings=["original"], algorithms=[cell["Mine"]], metrics=["mae"], jobs=2
        )
        assert run.results.value[:2].mean() == pytest.approx((FRAME.rating - guess - more).abs().mean(), abs=1e-3)
        seen.append(computed(run.folder))
    assert seen == [4, 0, 2, 2]


def test_editing_a_module_that_only_lends_a_constant_invalidates_the_trials(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("guessing.py").write_text(
        "import surprise\nfrom settings import GUESS\nclass Guess(surprise.AlgoBase):\n"
        "    def estimate(self, u, i):\n        return GUESS\n"
    )
    for guess in (2, 4):
        Path("settings.py").write_text(f"GUESS = {guess}\n")
        run = ncrbench.run(
            FRAME, split={"folds": 2}, ratings=["original"], algorithms=["guessing.py:Guess"], metrics=["mae"]
        )
        assert run.results.value[:2].mean() == pytest.approx((FRAME.rating - guess).abs().mean(), abs=1e-3)


class Popular(surprise.AlgoBase):
    ranks_only = True

    def score_items(self, u):
        return np.array([len(self.trainset.ir[item]) for item in self.trainset.all_items()]) * 1e-15


def test_a_plug_in_may_score_whole_rows_and_only_rank():
    run = ncrbench.run(
        FRAME, split={"folds": 2}, algorithms=["SVD", Popular], ratings=["original"], metrics=["rmse", "ndcg"]
    )
    ours, reference = (run.results[run.results.algorithm == name] for name in ("Popular", "most-popular"))
    assert (set(ours.metric), ours.value.tolist()) == ({"ndcg"}, reference.value.tolist())


class OwnSimilarity(surprise.KNNBasic):
    def __init__(self, n_factors="auto", **options):
        super().__init__(**options)

    def compute_similarities(self):
        rated = [dict(self.xr[x]) for x in range(self.n_x)]
        return np.array([[sum(a[y] for y in a.keys() & b.keys()) for b in rated] for a in rated], float)


def test_a_knn_subclass_may_have_its_own_similarity_and_parameters():
    entry = {"name": OwnSimilarity, "params": {"n_factors": "auto", "sim_options": {"name": "overlap"}, "k": 3}}
    ratings = ["original", {"name": "ncr-nrf", "use": "similarity"}]
    run = ncrbench.run(FRAME, split="holdout", ratings=ratings, algorithms=[entry], metrics=["rmse"])
    assert run.results.query("algorithm == 'OwnSimilarity'").value.nunique() == 2


def test_two_instances_of_a_class_are_told_apart_and_numpy_numbers_are_numbers():
    algorithms = [
        surprise.SVD(n_factors=2),
        ncrbench.SVD(n_factors=np.int64(4)),
        {"name": "KNNBasic", "tune": {"k": np.arange(2, 5)}},
    ]
    run = ncrbench.run(FRAME, split="holdout", ratings=["original"], algorithms=algorithms, metrics=["rmse"], jobs=-1)
    assert run.results.algorithm.tolist() == ["SVD(n_factors=2)", "SVD(n_factors=4)", "KNNBasic", "null-model"]
