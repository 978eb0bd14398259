"""Generated ratings, and short ways to reach the models."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import strategies as st

from ncrbench.common.surprise_import import surprise
from ncrbench.common.threads import Work
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.dataset import Dataset
from ncrbench.data.loading import load_datasets
from ncrbench.data.ratings import Ratings
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.models.model import Fitting, Pairs
from ncrbench.models.top_lists import ListRequest
from ncrbench.models.trainset import RatingIndex, Trainset
from ncrbench.splitters.catalogue import split_from

TESTS = Path(__file__).parent
ROOT = TESTS.parent
NCRBENCH = [sys.executable, "-m", "ncrbench"]
SMALL = {"ratings": ["original", "ncr-wr"], "algorithms": ["KNNBasic", "SVD"], "metrics": ["rmse", "hit_rate"]}


def generated(seed=0, users=80, items=50, density=0.3, step=1.0):
    """Long-tailed ratings with some taste in them. `step` is the distance between possible ratings."""
    random = np.random.default_rng(seed)
    chance = density * np.outer(random.lognormal(-0.2, 0.6, users), random.lognormal(-0.3, 0.8, items))
    user, item = np.nonzero(random.random((users, items)) < chance)
    taste = (random.normal(size=(users, 2))[user] * random.normal(size=(items, 2))[item]).sum(axis=1)
    value = 3.5 + random.normal(0, 0.5, users)[user] + random.normal(0, 0.6, items)[item] + 0.5 * taste
    value = np.clip(np.round((value + random.normal(0, 0.4, len(user))) / step) * step, 1, 5).round(6)
    frame = pd.DataFrame({"user": [f"u{one}" for one in user], "item": [f"i{one}" for one in item], "rating": value})
    frame["timestamp"] = 10**9 + 86400 * random.integers(0, 1500, len(frame))
    return frame.iloc[random.permutation(len(frame))].reset_index(drop=True)


def small_frames(steps=(1.0, 0.5, 0.1, 0.001)):
    shapes = {"users": st.integers(4, 45), "items": st.integers(4, 40), "density": st.sampled_from([0.08, 0.3, 0.9])}
    frames = st.builds(generated, seed=st.integers(0, 10**6), step=st.sampled_from(steps), **shapes)
    return frames.filter(lambda frame: len(frame) >= 8 and frame.rating.nunique() > 1)


def as_ratings(frame):
    (users, user_ids), (items, item_ids) = pd.factorize(frame.user), pd.factorize(frame["item"])
    times = frame.timestamp.to_numpy(float) if "timestamp" in frame else None
    return Ratings(
        users,
        items,
        frame.rating.to_numpy(float, copy=True),
        np.array(user_ids, object),
        np.array(item_ids, object),
        times,
    )


def as_trainset(frame, similarity_values=None):
    ratings = as_ratings(frame)
    return Trainset(RatingIndex(ratings), ratings.values, (1.0, 5.0), similarity_values)


def fold_seed(fold, seed=42):
    return int(np.random.SeedSequence([seed, fold]).generate_state(1)[0])


def recipe(name, **params):
    return ALGORITHMS[name], ALGORITHMS[name].params.checked(params)


def fitting(train, *recipes, threads=1, **options):
    return Fitting(train, [params for _, params in recipes], 42, Work(threads), **options)


def fitted(frame, *recipes, **options):
    return recipes[0][0].fit(fitting(as_trainset(frame), *recipes, **options))


def every_pair(frame):
    """All pairs, rated or not, with an unknown user and item: as training numbers, and as ids."""
    users, items = [*frame.user.unique(), "nobody"], [*frame["item"].unique(), "nothing"]
    numbers = np.meshgrid([*range(len(users) - 1), -1], [*range(len(items) - 1), -1], indexing="ij")
    return Pairs(*(one.ravel() for one in numbers)), [(user, item) for user in users for item in items]


def all_scores(model, frame):
    """Each variant's users × items, pair by pair."""
    return [one.scores.reshape(frame.user.nunique() + 1, -1)[:-1, :-1] for one in model.predict(every_pair(frame)[0])]


def lists_of(model, frame, length, n_users=None):
    index = RatingIndex(as_ratings(frame))
    users, tie_ranks = np.arange(index.size("user"))[:n_users], np.arange(index.size("item"))
    return [
        one.items for one in model.top_lists(ListRequest(users, length, index.by("user", ascending=True), tie_ranks))
    ]


def surprise_data(frame):
    return surprise.Dataset.load_from_df(frame[["user", "item", "rating"]], surprise.Reader(rating_scale=(1, 5)))


def surprise_scores(algo, pairs):
    return np.array([algo.predict(user, item, clip=False).est for user, item in pairs])


def load(path, **options):
    time = options.pop("time_needed_for", None)
    (dataset,) = load_datasets(DatasetSpec.model_validate({"path": path, **options}), time_needed_for=time)
    return dataset


def triples(dataset):
    ratings = dataset.ratings
    return list(zip(ratings.user_ids[ratings.users], ratings.item_ids[ratings.items], ratings.values, strict=True))


def write_config(path="study.yaml", **settings):
    config = {"datasets": [{"path": "ratings.csv", "scale": [1, 5]}], "split": {"folds": 3}} | settings
    Path(path).write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
    return path


def computed(folder="results/study"):
    return json.loads(Path(folder, "run.json").read_text())["timings"]["trials_computed"]


def results_bytes(folder="results/study"):
    return Path(folder, "results.csv").read_bytes()


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


def rows_of(frame, fold=0, seed=42, **split):
    """The training and test rows. Each row's value is its number."""
    ratings = replace(as_ratings(frame), values=np.arange(len(frame), dtype=float))
    made = split_from(split).fold(Dataset("data", ratings, (0, len(frame))), seed, fold)
    return made.train.values.astype(int), made.test.values.astype(int)
