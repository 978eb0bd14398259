"""Several seeds for the models that draw random numbers."""

import random
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from surprise import AlgoBase

import ncrbench
from benchmarks import seeds as seed_noise
from tests.helpers import computed, fold_seed, generated

FRAME = generated(users=200)
STUDY = {"split": "holdout", "ratings": ["original"], "metrics": ["mae"], "average": "users"}


def seeds_of(run):
    return run.seeds.groupby("algorithm").seed.nunique().to_dict()


def test_one_fold_gets_five_seeds_of_which_the_first_is_the_folds_own():
    fixed = [
        {"name": "NMF", "label": f"fixed-{at}", "params": {"random_state": seed}}
        for at, seed in enumerate(np.random.SeedSequence([42, 0]).generate_state(5))
    ]
    run = ncrbench.run(FRAME, algorithms=["NMF", "KNNBasic", *fixed], save_predictions=True, **STUDY)

    values, users = (
        run.results.set_index("algorithm").value,
        run.per_user.pivot(index="user", columns="algorithm", values="value"),
    )
    assert fixed[0]["params"]["random_state"] == fold_seed(0)
    assert run.seeds.query("algorithm == 'NMF'").value.tolist() == values.filter(like="fixed").tolist()
    assert values["NMF"] == pytest.approx(values.filter(like="fixed").mean())
    assert users.NMF.tolist() == pytest.approx(users.filter(like="fixed").mean(axis=1).tolist())
    assert (seeds_of(run)["KNNBasic"], seeds_of(run)["fixed-0"]) == (1, 1)
    saved = run.predictions.groupby("algorithm").estimate.agg(list)
    assert saved["NMF"] == saved["fixed-0"]
    assert pd.read_csv(run.folder / "seeds.csv").columns.tolist() == [*run.results.columns, "seed"]


def test_several_folds_get_one_seed_and_more_seeds_refit_only_the_seeded():
    study = STUDY | {"split": {"folds": 2}, "algorithms": ["SVD", "KNNBasic"], "out": "run"}
    assert seeds_of(ncrbench.run(FRAME, **study))["SVD"] == 1
    assert (seeds_of(ncrbench.run(FRAME, seeds=3, **study))["SVD"], computed("run")) == (3, 2)


def test_on_one_fold_the_seeds_variance_is_added_with_satterthwaites_degrees_of_freedom():
    run = ncrbench.run(FRAME, algorithms=["CoClustering", "NMF"], seeds=4, **STUDY)
    users = run.per_user.pivot(index="user", columns="algorithm", values="value")
    seeds = run.seeds.pivot(index="seed", columns="algorithm", values="value")
    gaps = [(table.NMF - table.CoClustering).to_numpy() for table in (users, seeds)]
    variances = np.array([one.var(ddof=1) / len(one) for one in gaps])
    freedom = variances.sum() ** 2 / (variances**2 / [len(one) - 1 for one in gaps]).sum()

    found = run.stats.query("factor == 'algorithm' and test == 't-over-users'").iloc[0]

    assert variances[1] > 0.05 * variances[0]
    assert found.p == pytest.approx(2 * scipy.stats.t.sf(abs(gaps[0].mean()) / variances.sum() ** 0.5, freedom))
    assert found.ci_high == pytest.approx(gaps[0].mean() + scipy.stats.t.ppf(0.975, freedom) * variances.sum() ** 0.5)


class Constant(AlgoBase):
    def estimate(self, u, i):
        return 3


class TakesSeed(Constant):
    def __init__(self, random_state=None):
        super().__init__()


class FromNumpy(AlgoBase):
    def estimate(self, u, i):
        return 3 + np.random.random()


class FromPython(AlgoBase):
    def estimate(self, u, i):
        return 3 + random.random()


def test_a_plug_in_is_seeded_if_it_takes_a_seed_or_draws_from_a_global_generator():
    algorithms = [
        Constant,
        TakesSeed,
        FromNumpy,
        FromPython,
        {"name": TakesSeed, "label": "Fixed", "params": {"random_state": 1}},
    ]
    run = ncrbench.run(FRAME, algorithms=algorithms, seeds=2, jobs=1, **STUDY)
    assert seeds_of(run) == {
        "Constant": 1,
        "TakesSeed": 2,
        "FromNumpy": 2,
        "FromPython": 2,
        "Fixed": 1,
        "null-model": 1,
    }
    assert run.seeds.query("algorithm == 'FromNumpy'").value.nunique() == 2


def test_another_tools_model_has_a_file_for_each_seed():
    (fold,) = ncrbench.splits(FRAME, split="holdout")
    for seed, estimate in enumerate((3.3, 3.6)):
        fold.test[["user", "item"]].assign(estimate=estimate).to_csv(f"{seed}.csv", index=False)
    study = STUDY | {"algorithms": [{"label": "Theirs", "from": "{seed}.csv"}], "average": "ratings"}

    run = ncrbench.run(FRAME, seeds=2, **study)

    assert run.seeds.query("algorithm == 'Theirs'").value.tolist() == pytest.approx(
        [(fold.test.rating - one).abs().mean() for one in (3.3, 3.6)]
    )
    with pytest.raises(ncrbench.InputError, match="3 of its 5 files do not exist"):
        ncrbench.run(FRAME, **study)


def test_models_that_differ_only_in_their_seeds_are_rarely_told_apart_on_one_fold():
    copies = partial(seed_noise.estimates, generated(users=1500), "holdout", "CoClustering", "rmse", 14)
    assert seed_noise.told_apart(combinations(copies(), 2)) < 0.08
    run = ncrbench.run(
        generated(), split="holdout", ratings=["original"], algorithms=["SVD"], metrics=["rmse"], seeds=1
    )
    assert "With one fold and `seeds: 1`, a verdict on SVD holds for that seed alone." in run.findings
