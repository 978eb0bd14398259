import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ncrbench
from ncrbench.common.surprise_import import surprise
from ncrbench.data.ratings import release_times
from ncrbench.models.model import Pairs
from ncrbench.models.ps_cf import model as personalized
from ncrbench.models.ps_cf.kernels import sums as ps_cf_sums
from ncrbench.models.ps_cf.model import Personalized
from ncrbench.models.trainset import RatingIndex
from tests.helpers import (
    as_trainset,
    every_pair,
    fitted,
    generated,
    recipe,
    small_frames,
    surprise_data,
    surprise_scores,
    write_config,
)
from tests.models.ps_cf_oracle import Oracle, least, pearson, without

FRAME = generated(5, users=16, items=14, density=0.6)
ROWS = list(FRAME.itertuples(index=False, name=None))
FORMS = {
    "size": ({"size": [1, 2, 3, 6]}, {}),
    "threshold": ({"size": [0, 0.3, 0.5, 0.8]}, {"size_form": "threshold"}),
    "cut-off": ({"size": [1, 2, 5], "significance": [1, 3, 5]}, {}),
    "weight": ({"size": [1, 2, 5], "significance": [1, 4, 8]}, {"significance_form": "weight"}),
    "timing": ({"timing": [0, -0.3, 0.3, -1, 1]}, {}),
    "all": (
        {"size": [0, 0.5], "significance": [1, 5], "timing": [0, 1]},
        {"size_form": "threshold", "significance_form": "weight"},
    ),
}


def setting_up(form, choose="average", years=None):
    candidates, forms = FORMS[form]
    params = {
        "personalize": list(candidates),
        "candidates": candidates,
        "choose": choose,
        "validation_items": 3,
    } | forms
    axes = ({"size": [40], "significance": [1], "timing": [0]} | candidates).values()
    return params, Oracle(*axes, "size_form" in forms, "significance_form" in forms, years=years)


def predictions(split, params, frame=FRAME, **algorithm):
    algorithms = [{"name": "PersonalizedKNN", "label": "ps", "params": params} | algorithm]
    run = ncrbench.run(
        frame,
        dataset={"scale": [1, 5]},
        split=split,
        ratings=["original"],
        algorithms=algorithms,
        metrics=["rmse"],
        save_predictions=True,
    )
    assert not run.failures
    return run.predictions.set_index("algorithm")


def training_rows(tested):
    order = np.random.RandomState(42).permutation(len(ROWS))
    return [ROWS[at] for at in order if ROWS[at][:2] not in set(zip(tested.user, tested["item"], strict=True))]


@given(small_frames(steps=[1.0]), st.integers(1, 8), st.integers(1, 4), st.sampled_from(["average", "global", "blend"]))
def test_with_one_candidate_it_is_surprises_knn_with_means(frame, k, cut_off, choose):
    numbers, pairs = every_pair(frame)
    algo = surprise.KNNWithMeans(k=k, sim_options={"name": "pearson", "min_support": cut_off}, verbose=False)
    expected = surprise_scores(algo.fit(surprise_data(frame).build_full_trainset()), pairs)
    params = {"candidates": {"size": [k], "significance": [cut_off]}, "choose": choose}

    (ours,) = fitted(frame, recipe("PersonalizedKNN", **params)).predict(numbers)
    as_algo = ncrbench.PersonalizedKNN(**params).fit(surprise_data(frame).build_full_trainset())

    np.testing.assert_allclose(ours.scores, expected, rtol=0, atol=1e-12)
    np.testing.assert_allclose(surprise_scores(as_algo, pairs[::7]), expected[::7], rtol=0, atol=1e-12)


@pytest.mark.parametrize("choose", ["average", "global", "blend"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("speedup", [0, 10**9], ids=["sparse", "in-lanes"])
def test_held_out_estimates_equal_the_oracles(form, choose, speedup, monkeypatch):
    monkeypatch.setattr(personalized, "_LANE_SPEEDUP", speedup)
    params, oracle = setting_up(form, choose)
    found = predictions({"kind": "holdout", "share": 0.25}, params).loc["ps"]
    rows = training_rows(found)
    everyone = oracle.everyones_errors(rows)

    expected = [
        oracle.predict(rows, user, item, choose, everyone) for user, item in zip(found.user, found["item"], strict=True)
    ]

    np.testing.assert_allclose(found.score, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("choose", ["average", "global", "blend"])
@pytest.mark.parametrize("form", FORMS)
def test_all_but_one_equals_removing_each_rating_and_refitting(form, choose):
    params, oracle = setting_up(form, choose)
    everyone = oracle.everyones_errors(ROWS)

    found = predictions("all-but-one", params)

    expected = [oracle.predict(without(ROWS, user, item), user, item, choose, everyone) for user, item, *_ in ROWS]
    np.testing.assert_allclose(found.loc["ps"].score, expected, rtol=0, atol=1e-12)
    np.testing.assert_allclose(found.loc["null-model"].score, [FRAME.rating.drop(at).mean() for at in FRAME.index])


@pytest.mark.parametrize("unknown_items", ["global-mean", "user-mean"])
def test_all_but_one_treats_a_last_rating_as_cold(unknown_items):
    frame = pd.concat(
        [FRAME, pd.DataFrame([("lone", "i0", 1, 1), ("u0", "rare", 1, 1)], columns=FRAME.columns)], ignore_index=True
    )

    found = predictions("all-but-one", {"unknown_items": unknown_items}, frame).loc["ps"].tail(2)

    overall = (frame.rating.sum() - 1) / (len(frame) - 1)
    own = FRAME.rating[FRAME.user == "u0"].mean()
    assert found.score.tolist() == pytest.approx([overall, own if unknown_items == "user-mean" else overall])
    assert found.fallback.all()


def test_release_years_set_the_ages():
    years = {"i0": 1990, "i1": 2003, "i2": 2030}  # before, among and after the ratings
    _, oracle = setting_up("timing", years=years)
    train = as_trainset(FRAME)
    ratings = train.index.ratings
    train = replace(train, index=RatingIndex(ratings, release_times(ratings.item_ids, years)))
    _, params = recipe("PersonalizedKNN", personalize=[], timing=1)

    (ours,) = Personalized(train, params, own_rating=ps_cf_sums.SUBTRACT).predict(Pairs(ratings.users, ratings.items))

    expected = [oracle.estimates(without(ROWS, user, item), user, item)[40, 1, 1] for user, item, *_ in ROWS]
    np.testing.assert_allclose(ours.scores, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("split", ["all-but-one", {"kind": "holdout", "share": 0.25}])
def test_diagnostics_equal_the_oracles(split):
    params, oracle = setting_up("cut-off")
    found = predictions(split, params, diagnostics=["best-on-test", "similarities-once", "look-ahead"])
    tested = list(zip(found.loc["ps"].user, found.loc["ps"]["item"], found.loc["ps"].truth, strict=True))
    rows = ROWS if split == "all-but-one" else training_rows(found.loc["ps"])

    for name, seen in (("look-ahead", None), ("best-on-test", None), ("similarities-once", ROWS)):
        estimates = [oracle.estimates(without(rows, user, item), user, item, seen) for user, item, _ in tested]
        errors = [oracle.errors(one, truth) for one, (*_, truth) in zip(estimates, tested, strict=True)]
        size_alone = [key for key in oracle.combinations if key[1] == 1]
        best = least(size_alone, lambda key, errors=errors: sum(one[key] ** 2 for one in errors))
        chosen = [least(oracle.combinations, one.get) if name == "look-ahead" else best for one in errors]
        np.testing.assert_allclose(
            found.loc[name].score, [one[key] for one, key in zip(estimates, chosen, strict=True)], atol=1e-12
        )


def test_subtracted_similarities_equal_recomputed_ones_for_fractional_ratings():
    import numba

    @numba.njit
    def similarities(ratings, user, removed, item, space):
        ps_cf_sums.load_user(ratings, user, space)
        ps_cf_sums.remove_rating(ratings.raters, removed, space)
        return space.rater_similarities[: ps_cf_sums.weigh_raters_without_own(ratings, item, space)[0]]

    frame = generated(6, users=20, items=12, density=0.7, step=0.1)
    train = as_trainset(frame)
    grouped, ratings = Personalized(train, recipe("PersonalizedKNN")[1]).ratings, train.index.ratings
    matrix = pd.Series(ratings.values, [ratings.users, ratings.items]).unstack()
    for user, own in matrix[matrix.count(axis=1) >= 2].iterrows():
        removed, item = own.dropna().index[:2]
        ours = similarities(grouped, user, removed, item, ps_cf_sums.new_user(grouped))
        shared = [
            matrix.loc[[user, other]].drop(columns=[removed, item]).dropna(axis=1)
            for other in ratings.users[ratings.items == item]
        ]
        expected = [0 if one.index[1] == user else pearson(*one.to_numpy().tolist()) for one in shared]
        np.testing.assert_allclose(ours, expected, atol=1e-9)


def test_similarities_can_come_from_other_values():
    other = generated(5, users=16, items=14, density=0.6).assign(
        rating=np.random.default_rng(0).integers(1, 6, len(FRAME))
    )
    numbers, pairs = every_pair(FRAME)
    options = {"k": 3, "sim_options": {"name": "pearson"}, "verbose": False}
    algo = surprise.KNNWithMeans(**options).fit(surprise_data(FRAME).build_full_trainset())
    algo.sim = surprise.KNNWithMeans(**options).fit(surprise_data(other).build_full_trainset()).sim

    _, params = recipe("PersonalizedKNN", personalize=[], size=3)
    (ours,) = Personalized(as_trainset(FRAME, other.rating.to_numpy(float)), params).predict(numbers)

    np.testing.assert_allclose(ours.scores, surprise_scores(algo, pairs), atol=1e-12)


def test_in_surprises_cross_validate_it_scores_as_in_a_run():
    from surprise.model_selection import KFold, cross_validate

    frame, params = generated(), {"personalize": ["size", "timing"], "choose": "blend", "random_state": 42}
    algo = ncrbench.PersonalizedKNN(timestamps=frame.set_index(["user", "item"]).timestamp.to_dict(), **params)

    theirs = cross_validate(algo, surprise_data(frame), ["rmse"], KFold(3, random_state=42))["test_rmse"]

    ours = ncrbench.run(
        frame,
        split={"folds": 3},
        ratings=["original"],
        metrics=["rmse"],
        algorithms=[{"name": "PersonalizedKNN", "params": params}],
    ).results
    np.testing.assert_allclose(theirs, ours.value[ours.algorithm == "PersonalizedKNN"], rtol=1e-12)


def test_it_combines_with_every_rating_method_and_metric():
    study = {
        "split": {"folds": 2},
        "algorithms": ["PersonalizedKNN"],
        "metrics": ["mae", "fcp", "fcp_surprise", "coverage", "hit_rate", "hit_rate_test", "catalogue_coverage"],
    }
    run = ncrbench.run(generated(), out="fast", **study)

    assert run.results.query("algorithm == 'PersonalizedKNN'").value.count() == 5 * 2 * 7
    settings = pd.read_csv("fast/settings.csv")
    assert set(settings.setting) == {"size", "significance"}
    assert set(settings.user) <= set(generated().user)
    assert settings.value.between(1, 100).all()


@pytest.mark.parametrize(
    "frame", [FRAME.drop(columns="timestamp"), FRAME.assign(timestamp=0)], ids=["absent", "all-equal"]
)
def test_timing_without_timestamps_is_refused(frame):
    with pytest.raises(ncrbench.InputError, match=r"timestamps.*timing setting of ps"):
        predictions({"folds": 2}, {"personalize": ["timing"]}, frame)


@pytest.mark.parametrize("density", [0.02, 0.9])
def test_on_many_raters_one_searched_combination_is_surprises(density):
    frame = generated(users=500, items=12 if density > 0.5 else 400, density=density)
    algo = surprise.KNNWithMeans(k=2, sim_options={"name": "pearson", "min_support": 3}, verbose=False)
    algo.fit(surprise_data(frame).build_full_trainset())
    model = fitted(frame, recipe("PersonalizedKNN", candidates={"size": [2], "significance": [3, 10**6]}))
    numbers, pairs = every_pair(frame)
    some = np.flatnonzero(numbers.known)[::37]
    expected = surprise_scores(algo, [pairs[at] for at in some])

    found = model.closest_to(Pairs(numbers.users[some], numbers.items[some]), expected.clip(1, 5))

    np.testing.assert_allclose(found.scores.clip(1, 5), expected.clip(1, 5), atol=1e-9)


def test_all_but_one_says_that_our_kernel_ran_whatever_the_engine(command, ratings_csv):
    entry = {"name": "KNNWithMeans", "params": {"sim_options": {"name": "pearson"}}}
    config = write_config(split="all-but-one", ratings=["original"], algorithms=[entry], metrics=["rmse"])
    assert "ncrbench's own code does" in command("run", config, "--engine", "surprise").err
    assert json.loads(Path("results/study/run.json").read_text())["engine"] == "fast"


@pytest.mark.parametrize("choose", ["average", "global", "blend"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("n_users", "n_items", "density"), [(70, 12, 0.35), (40, 90, 0.12)])
def test_whole_rows_have_the_scores_of_single_pairs(form, choose, n_users, n_items, density):
    """So few items are shared that many similarities are 1, and neighbours tie for the last place."""
    frame = generated(3, users=n_users, items=n_items, density=density)
    model = fitted(frame, recipe("PersonalizedKNN", **setting_up(form, choose)[0]))
    users, items = pd.factorize(frame.user)[0], pd.factorize(frame["item"])[0]
    shape = users.max() + 1, items.max() + 1
    expected = model.predict(Pairs(*np.indices(shape).reshape(2, -1)))[0].scores.reshape(shape)
    found = np.concatenate([block.scores[0][:, : shape[1]] for block in model.score_all(np.arange(shape[0]))])
    found[users, items] = expected[users, items]
    np.testing.assert_allclose(found, expected, atol=1e-12)
