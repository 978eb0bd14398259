"""The fast engine against stock Surprise, prediction by prediction."""

import copy
import platform
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

import ncrbench
from ncrbench.common.surprise_import import surprise
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.models.knn import similarities
from ncrbench.models.knn import spec as knn_spec
from ncrbench.models.knn.kernels import lists as neighbour_lanes
from ncrbench.models.model import Pairs
from ncrbench.models.top_lists import ListRequest
from ncrbench.models.trainset import Grouping
from ncrbench.native.ordering import new_ordering, order_best
from tests.helpers import (
    as_trainset,
    every_pair,
    fitted,
    fitting,
    generated,
    recipe,
    small_frames,
    surprise_data,
    surprise_scores,
)

KNNS = ["KNNBasic", "KNNWithMeans", "KNNWithZScore", "KNNBaseline"]
BSL_OPTIONS = st.sampled_from(
    [
        {},
        {"n_epochs": 3, "reg_u": 2, "reg_i": 0},
        {"method": "sgd"},
        {"method": "sgd", "n_epochs": 4, "reg": 0.3, "learning_rate": 0.02},
    ]
)
SIM_OPTIONS = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["msd", "cosine", "pearson", "pearson_baseline"]),
        "user_based": st.booleans(),
        "min_support": st.sampled_from([1, 2, 4]),
        "shrinkage": st.sampled_from([0, 10, 100]),
    }
)
SIZES = st.lists(
    st.tuples(st.sampled_from(KNNS), st.sampled_from([1, 2, 5, 14, 40]), st.integers(1, 3)), min_size=1, max_size=3
)
IN_LANES = {"_LANE_SPEEDUP": 10**9}
RENUMBERED = IN_LANES | {"FEWEST_RENUMBERED": 0}
PATHS = st.sampled_from([{"_LANE_SPEEDUP": 0}, IN_LANES, RENUMBERED])


def without_rounding_noise(algo):
    """The one departure: where ratings are constant, Surprise's Pearson and z-score are noise, and ours are not."""
    rated = {x: dict(row) for x, row in algo.xr.items()}
    for x, own in rated.items():
        if hasattr(algo, "sigmas") and len(set(own.values())) == 1:
            algo.sigmas[x] = algo.overall_sigma
        for other, theirs in rated.items() if algo.sim_options["name"] == "pearson" else ():
            if x != other and len({own[y] for y in own if y in theirs}) <= 1:
                algo.sim[x, other] = algo.sim[other, x] = 0
    return algo


@pytest.mark.skipif(
    platform.machine().lower() in ("arm64", "aarch64"),
    reason="on Arm, Surprise's own similarities are rounded differently, and that decides its ties",
)
@settings(max_examples=150)
@given(small_frames(), SIZES, SIM_OPTIONS, BSL_OPTIONS, PATHS, st.integers(1, 3))
def test_knns_predict_what_surprise_does(frame, sizes, sim_options, bsl_options, path, threads):
    options = {"sim_options": sim_options, "bsl_options": bsl_options}
    numbers, pairs = every_pair(frame)
    with mock.patch.multiple(similarities, **path):
        model = fitted(frame, *(recipe(name, k=k, min_k=min_k, **options) for name, k, min_k in sizes), threads=threads)

    for (name, k, min_k), ours in zip(sizes, model.predict(numbers), strict=True):
        algo = getattr(surprise, name)(k=k, min_k=min_k, verbose=False, **copy.deepcopy(options))
        try:
            without_rounding_noise(algo.fit(surprise_data(frame).build_full_trainset()))
        except ZeroDivisionError:
            assume(False)
        theirs = [algo.predict(*pair, clip=False) for pair in pairs]
        np.testing.assert_allclose(ours.scores, [one.est for one in theirs], rtol=0, atol=1e-9)
        assert ours.fallback.tolist() == [one.details.get("actual_k", 0) < min_k for one in theirs]


def catalogue_scores(model, n_users, n_items, variant=0):
    scores = np.full((n_users + 128, n_items + 128), np.nan)
    for block in model.score_all(np.arange(n_users)):
        part = block.scores[variant].T if block.by_item else block.scores[variant]
        scores[block.first_user :, block.first_item :][: part.shape[0], : part.shape[1]] = part
    return scores[:n_users, :n_items]


@settings(max_examples=100)
@given(small_frames(), SIZES, SIM_OPTIONS, PATHS, st.integers(1, 2))
def test_knn_catalogue_scores_equal_the_pairs(frame, sizes, sim_options, path, threads):
    with mock.patch.multiple(similarities, **path):
        model = fitted(
            frame,
            *(recipe(name, k=k, min_k=min_k, sim_options=sim_options) for name, k, min_k in sizes),
            threads=threads,
        )
    n_users, n_items = frame.user.nunique(), frame["item"].nunique()

    for variant, pairs in enumerate(model.predict(every_pair(frame)[0])):
        expected = pairs.scores.reshape(n_users + 1, -1)[:-1, :-1]
        np.testing.assert_allclose(catalogue_scores(model, n_users, n_items, variant), expected, rtol=0, atol=1e-11)


@settings(max_examples=15)
@given(st.integers(0, 99), st.sampled_from(KNNS), st.sampled_from(["msd", "cosine", "pearson"]), st.booleans(), PATHS)
def test_a_crowded_knn_predicts_and_lists_what_surprise_does(seed, name, similarity, user_based, path):
    """With so few items many neighbours tie. The rare item has too few raters among a user's nearest."""
    frame, options = generated(seed, users=300, items=10, density=0.9), {"name": similarity, "user_based": user_based}
    frame = frame.drop(frame.index[frame["item"] == "i0"][9:]).reset_index(drop=True)
    frame = frame if user_based else frame.rename(columns={"user": "item", "item": "user"})[list(frame)]
    sizes = 1, 2 + seed % 2
    with mock.patch.multiple(similarities, **path), mock.patch.object(knn_spec, "_FEWEST_CROWDED", 0):
        model = fitted(frame, *(recipe(name, k=k, sim_options=options) for k in sizes))
    (numbers, pairs), n_users, n_items = every_pair(frame), frame.user.nunique(), frame["item"].nunique()

    assert model.is_crowded
    algo = getattr(surprise, name)(sim_options=options, verbose=False)
    without_rounding_noise(algo.fit(surprise_data(frame).build_full_trainset()))
    for variant, ours in enumerate(model.predict(numbers)):
        algo.k = sizes[variant]
        theirs = np.array([algo.predict(*pair, clip=False).est for pair in pairs])
        np.testing.assert_allclose(ours.scores, theirs, rtol=0, atol=1e-9)
        of_known = theirs.reshape(n_users + 1, -1)[:-1, :-1]
        np.testing.assert_allclose(catalogue_scores(model, n_users, n_items, variant), of_known, rtol=0, atol=1e-9)


@pytest.mark.parametrize("user_based", [True, False])
def test_renumbering_a_knn_changes_neither_its_similarities_nor_whose_list_is_whose(user_based):
    frame, options = generated(3, users=70, items=50, density=0.4), {"user_based": user_based}
    theirs = surprise.KNNBasic(k=5, sim_options=options, verbose=False).fit(surprise_data(frame).build_full_trainset())
    with mock.patch.multiple(similarities, **RENUMBERED):
        model = fitted(frame, recipe("KNNBasic", k=5, sim_options=options))
    users, nothing = np.arange(70)[::-1], np.zeros(71, np.uint32)

    (lists,) = model.top_lists(ListRequest(users, 1, Grouping(nothing, nothing, nothing), np.arange(50), True))

    assert (model.similarities.rows(np.arange(len(theirs.sim))) == theirs.sim).all()
    best = [max(theirs.estimate(user, item)[0] for item in range(50)) for user in users]
    np.testing.assert_allclose(lists.scores[:, 0], best, rtol=0, atol=1e-9)


@settings(max_examples=40)
@given(
    st.integers(0, 99),
    st.sets(st.integers(1, 70), min_size=7, max_size=12),
    st.sampled_from(["KNNBasic", "KNNWithZScore", "KNNBaseline"]),
    SIM_OPTIONS,
    st.integers(1, 4),
)
def test_knn_catalogue_scores_of_many_sizes_equal_the_pairs(seed, sizes, name, sim_options, min_k):
    frame = generated(seed, users=150, items=20 + seed, density=0.1 + seed / 150)
    model = fitted(frame, *(recipe(name, k=k, min_k=min_k, sim_options=sim_options) for k in sizes))
    n_users, n_items = frame.user.nunique(), frame["item"].nunique()

    with mock.patch.object(neighbour_lanes, "score_lanes", side_effect=AssertionError("it should sort")):
        for variant, expected in enumerate(model.score_users(np.arange(n_users))):
            np.testing.assert_allclose(catalogue_scores(model, n_users, n_items, variant), expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize(
    ("users", "items", "density"), [(1500, 1500, 0.002), (66_000, 6, 0.9)], ids=["sparse", "many-users"]
)
def test_knn_catalogue_scores_equal_the_pairs_on_large_shapes(users, items, density):
    frame = generated(1, users, items, density, step=0.5)
    frame = pd.concat(
        [frame, pd.DataFrame({"user": [f"u{one}" for one in range(users)], "item": "extra", "rating": 3.0})][
            : 1 + (items < 10)
        ]
    )
    model, n_items = fitted(frame, recipe("KNNWithMeans", k=3)), frame["item"].nunique()

    (expected,) = model.score_users(np.arange(40))

    np.testing.assert_allclose(catalogue_scores(model, 40, n_items), expected, rtol=0, atol=1e-11)


def test_knn_on_very_sparse_data_predicts_what_surprise_does():
    frame, test = generated(2, 900, 900, 0.003), generated(3, 900, 900, 0.02)
    users, items = (pd.Index(frame[side].unique()).get_indexer(test[side]) for side in ("user", "item"))
    algo = surprise.KNNBasic(verbose=False).fit(surprise_data(frame).build_full_trainset())

    (ours,) = fitted(frame, recipe("KNNBasic")).predict(Pairs(users, items))

    assert 100 < np.count_nonzero(~ours.fallback) < len(test)
    np.testing.assert_allclose(ours.scores, surprise_scores(algo, zip(test.user, test["item"], strict=True)), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "params"),
    [("SVD", {"biased": False}), ("NMF", {"biased": True})]
    + [("PersonalizedKNN", {"choose": rule}) for rule in ("average", "global", "blend")]
    + [("PersonalizedKNN", {"significance_form": "weight", "size_form": "threshold"})],
)
def test_other_models_catalogue_scores_equal_the_pairs(name, params):
    frame = generated(items=160, density=0.1, step=0.5)
    model, n_users = fitted(frame, recipe(name, **params)), frame.user.nunique()

    expected = model.predict(every_pair(frame)[0])[0].scores.reshape(n_users + 1, -1)[:-1, :-1]

    np.testing.assert_allclose(catalogue_scores(model, *expected.shape), expected, rtol=1e-12, atol=1e-11)


RATES = {
    f"{kind}_{name}": st.sampled_from([0, 0.002, 0.02])
    for kind in ("lr", "reg")
    for name in ("all", "bu", "bi", "pu", "qi")
}
DESCENT = RATES | {
    "n_factors": st.sampled_from([0, 1, 8, 21, 130]),
    "n_epochs": st.integers(0, 6),
    "init_mean": st.just(0.1),
    "init_std_dev": st.just(0.3),
    "random_state": st.integers(0, 9),
}
OPTIONS = {
    "SVD": DESCENT | {"biased": st.booleans()},
    "SVDpp": DESCENT | {"lr_yj": RATES["lr_all"], "reg_yj": RATES["reg_all"], "cache_ratings": st.booleans()},
    "BaselineOnly": {"bsl_options": BSL_OPTIONS},
    "NMF": {
        **{f"reg_{name}": st.sampled_from([0.01, 0.3]) for name in ("pu", "qi", "bu", "bi")},
        **{"n_factors": st.sampled_from([1, 8, 21]), "n_epochs": st.integers(0, 6), "biased": st.booleans()},
        **{"lr_bu": st.just(0.02), "init_low": st.just(0.2), "init_high": st.just(0.5)},
    },
    "SlopeOne": {},
    "CoClustering": {"n_cltr_u": st.integers(1, 5), "n_cltr_i": st.integers(1, 5), "n_epochs": st.integers(0, 6)},
}


@pytest.mark.parametrize("name", OPTIONS)
@given(frame=small_frames(), data=st.data())
def test_other_models_predict_what_surprise_does(name, frame, data):
    params = data.draw(st.fixed_dictionaries({}, optional=OPTIONS[name]))
    if ALGORITHMS[name].stock.truncates:
        frame = frame.assign(rating=frame.rating.round())
    numbers, pairs = every_pair(frame)
    seed = {"random_state": 42} if "random_state" in ALGORITHMS[name].params.model_fields else {}
    algo = getattr(surprise, name)(**seed | params).fit(surprise_data(frame).build_full_trainset())

    (ours,) = fitted(frame, recipe(name, **params)).predict(numbers)

    np.testing.assert_allclose(ours.scores, surprise_scores(algo, pairs), rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", [name for name in ALGORITHMS if hasattr(surprise, name)])
def test_parameter_names_and_defaults_are_surprises(name):
    import inspect

    theirs = {
        key: one.default
        for key, one in inspect.signature(getattr(surprise, name)).parameters.items()
        if key != "kwargs"
    }
    ours = ALGORITHMS[name].params().model_dump()

    if name == "NormalPredictor":  # Surprise's draws from the global generator, which this seeds
        del ours["random_state"]
    assert set(ours) - {"bsl_options"} == set(theirs) - {"bsl_options"}
    plain = set(ours) - {"verbose", "sim_options", "bsl_options"}
    assert {key: ours[key] for key in plain} == {key: theirs[key] for key in plain}


def test_both_engines_give_the_same_run():
    study = {
        "split": {"folds": 2},
        "protocols": ["held-out", "paper"],
        "ratings": ["original", "ncr-nrf", {"name": "ncr-wr", "use": "similarity"}, "raw"],
        "algorithms": ["KNNBasic", "KNNBaseline", "SVD", "NMF"],
        "metrics": ["rmse", "fcp", "coverage", "ndcg", "hit_rate_test@2"],
    }
    fast, stock = (
        ncrbench.run(generated(), out=engine, engine=engine, save_predictions=True, **study)
        for engine in ("fast", "surprise")
    )

    pd.testing.assert_frame_equal(fast.results, stock.results, rtol=0, atol=1e-9)
    ordered = (
        run.predictions.sort_values(list(run.predictions.columns[:7]), ignore_index=True) for run in (fast, stock)
    )
    pd.testing.assert_frame_equal(*ordered, rtol=0, atol=1e-9)


def by_rows(**users):
    rows = [
        (user, item, value)
        for user, values in users.items()
        for item, value in zip("xyzw", values, strict=False)
        if value
    ]
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


def score_of(frame, user, item, name, **params):
    numbers, pairs = every_pair(frame)
    return fitted(frame, recipe(name, **params)).predict(numbers)[0].scores[pairs.index((user, item))]


def test_fractions_survive_slope_one_and_co_clustering():
    assert score_of(by_rows(A=[1.1, 1.9], B=[3.5]), "B", "y", "SlopeOne") == pytest.approx(4.3)
    assert score_of(
        by_rows(A=[2.9, 2.9], B=[2.9, 2.9]), "A", "x", "CoClustering", n_cltr_u=1, n_cltr_i=1
    ) == pytest.approx(2.9)


def test_constant_ratings_are_no_neighbour_and_no_z_score():
    frame = by_rows(A=[3.3, 3.3, 3.3, 5], B=[4.3, 4.3, 4.3])
    assert score_of(frame, "B", "w", "KNNWithMeans", sim_options={"name": "pearson"}) == pytest.approx(4.3)
    assert score_of(by_rows(A=[3.3, 3.3, 3.3], B=[1, 2, None, 5]), "B", "z", "KNNWithZScore") == pytest.approx(8 / 3)
    assert score_of(by_rows(A=[3, 3], B=[3]), "B", "y", "KNNWithZScore") == 3


def test_an_undefined_similarity_counts_as_none():
    assert score_of(by_rows(A=[1], B=[None, 3]), "A", "y", "KNNBasic", min_k=0, sim_options={"min_support": 0}) == 2
    assert score_of(by_rows(A=[3, 3, 3], B=[3, 3]), "B", "z", "KNNBasic", sim_options={"name": "pearson_baseline"}) == 3


@pytest.fixture(scope="module")
def compiled_order_best():
    import numba

    @numba.njit
    def order(n, wanted, space):
        return order_best(n, wanted, space)

    return order


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(0, 3000),
    wanted=st.sampled_from([1, 3, 20, 3000]),
    shape=st.integers(0, 4),
)
@example(seed=0, n=60, wanted=3000, shape=4)
def test_neighbours_come_in_the_order_of_a_stable_sort(compiled_order_best, seed, n, wanted, shape):
    draws = np.random.default_rng(seed).random(n)
    nearly_tied = draws.round(1) + draws * 1e4 % 1 * 1e-12
    values = [draws - 0.3, draws.round(1), 1 - draws**40 * 1e-3, 2.0 ** (-900 * draws), nearly_tied][shape]
    space = new_ordering(n)
    space.candidates[:], space.candidates[:n] = 9.0, values  # an earlier, longer list leaves its values behind

    found = compiled_order_best(n, wanted, space)

    assert space.places[:found].tolist() == [at for at in np.argsort(-values, kind="stable") if values[at] > 0][:wanted]


def test_bayesian_fm_predicts_what_myfm_does():
    import myfm

    from ncrbench.models.bayesian_fm.model import sample_fm
    from tests.helpers import as_trainset, fitting

    frame, params = generated(), recipe("BayesianFM", n_iter=20, rank=3, random_state=1)
    regressor, features = sample_fm(fitting(as_trainset(frame), params))
    users, items = np.random.default_rng(0).integers(40, size=(2, 200))

    (ours,) = fitted(frame, params).predict(Pairs(users, items))

    theirs = regressor.predict(None, [myfm.RelationBlock(users, features[0]), myfm.RelationBlock(items, features[1])])
    np.testing.assert_allclose(ours.scores, theirs, atol=1e-9)


@pytest.mark.parametrize("rates", [{"lr_all": 0.02, "reg_all": 20}, {"lr_all": 0.05, "reg_all": 20, "n_epochs": 1}])
def test_svd_equals_surprises_where_factors_shrink_fast_and_where_a_pair_is_repeated(rates):
    frame = pd.concat([generated(density=0.6), generated(density=0.6)[:300]]).sort_index(kind="stable")
    algo = surprise.SVD(random_state=42, **rates).fit(surprise_data(frame).build_full_trainset())
    model = fitted(frame, recipe("SVD", **rates))
    np.testing.assert_allclose(model.item_factors[:, :100], algo.qi, rtol=1e-7, atol=1e-16)
    np.testing.assert_allclose(model.user_biases, algo.bu, rtol=1e-9)


SCREENED = st.fixed_dictionaries(
    {"n_factors": st.sampled_from([1, 3, 20, 33]), "biased": st.booleans(), "random_state": st.integers(0, 1)},
    optional={f"{kind}_{name}": st.just(0.04) for kind in ("lr", "reg") for name in ("bu", "bi", "pu", "qi")},
)


@given(small_frames(), st.lists(SCREENED, min_size=2, max_size=4))
@example(generated(), [{"random_state": 0}, {"random_state": 0, "lr_all": 5.0}, {"random_state": 1}])  # one diverges
def test_each_screened_candidate_predicts_about_what_surprise_does(frame, candidates):
    frame = pd.concat([frame, frame[:3]]).sort_index(kind="stable")  # a pair may follow itself
    (numbers, pairs), recipes = every_pair(frame), [recipe("SVD", **params) for params in candidates]
    with np.errstate(all="ignore"):
        found = ALGORITHMS["SVD"].screening.fit(fitting(as_trainset(frame), *recipes)).predict(numbers)
    for params, ours in zip(candidates, found, strict=True):
        theirs = surprise_scores(surprise.SVD(**params).fit(surprise_data(frame).build_full_trainset()), pairs)
        np.testing.assert_allclose(ours.scores, theirs, atol=1e-4)
