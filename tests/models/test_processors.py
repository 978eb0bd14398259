"""The same numbers on every processor. Run as a module, it prints what this machine computes."""

import hashlib
import json
import os
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest

import ncrbench
from ncrbench.common import portable
from ncrbench.config.tuning import Span
from ncrbench.rating_methods.ncr import NCR_METHODS
from tests.helpers import ROOT, all_scores, as_ratings, fitted, lists_of, recipe

# Libraries ignore the names that they, or this processor, do not have.
OLDER_PROCESSOR = {
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR AVX512F AVX512_SKX",
    "OPENBLAS_CORETYPE": "Haswell",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2",
}
PS_CF = {"personalize": ["size", "significance", "timing"], "choose": "blend"}
EXACT_MODELS = {
    "KNNWithZScore": {"k": 5, "sim_options": {"name": "pearson"}},
    "KNNBaseline": {"k": 5, "sim_options": {"name": "pearson_baseline"}},
    "PersonalizedKNN": PS_CF,
    "NMF": {},
    "SlopeOne": {},
    "CoClustering": {},
    "RP3beta": {"k": 9, "alpha": 0.7, "beta": 0.3},
    "ItemKNN": {"k": 9},
    "UserKNN": {"k": 9},
    "Transitions": {},
}
DIGESTS = {
    "functions": "2986080f4dff",
    "NCR": "ce4763b9ebf9",
    "log ranges": "cdf0f1a756f2",
    "KNNWithZScore": "72d03e72794e",
    "KNNBaseline": "1a30e99e0f60",
    "PersonalizedKNN": "1b89d75f7785",
    "NMF": "4b3352ef3f02",
    "SlopeOne": "575e99d98c82",
    "CoClustering": "4aeac1ada498",
    "RP3beta": "21081674ab61",
    "ItemKNN": "0490b2bc7777",
    "UserKNN": "cb7cbff4bfe3",
    "Transitions": "1106680fcde6",
}
# These start from normal draws, which use the C library's logarithm, or use fused multiply-add.
SUMS_OF_SQUARES = {
    "SVD": 33561.379522241565,
    "SVDpp": 33638.248646768494,
    "EASE": 166.30053743243187,
}
SAME_LISTS = {name: {"n_factors": 5} for name in ("PureSVD", "GF-CF", "BSPM", "BPR")} | {"SLIM": {}}


def ratings():
    """From whole numbers alone, so that the input is itself the same everywhere."""
    random = np.random.RandomState(0)
    users, items = (random.randint(size, size=(2, 1500)).min(axis=0) for size in (90, 60))
    frame = pd.DataFrame({"user": users, "item": items, "rating": random.randint(1, 6, 1500)})
    return frame.assign(timestamp=10**9 + random.randint(10**8, size=1500)).drop_duplicates(["user", "item"])


def digest(values):
    return hashlib.sha256(np.asarray(values, "<f8").tobytes()).hexdigest()[:12]


def ncr_values(method, rows, **params):
    """The values, and their inverses."""
    ncr = method.make(method.params.checked(params)).fit(rows)
    values = ncr.forward(rows.users, rows.items, rows.values)
    return values, ncr.inverse(rows.users, rows.items, values)


def computed():
    frame, steps = ratings(), np.arange(1, 3000) / 37
    rows, settings = as_ratings(frame), product(["min-max", "log", "rank"], [[1, 1, 1], [0.3, 0.8, 2.7]])
    on_ncr = frame.assign(rating=ncr_values(NCR_METHODS["ncr-median"], rows)[0])
    values = {
        "functions": [one(steps) for one in (portable.log, portable.log1p, portable.exp, portable.expm1)],
        "NCR": [
            ncr_values(method, rows, activity=activity, exponents=exponents)
            for (activity, exponents), method in product(settings, NCR_METHODS.values())
        ],
        "log ranges": [Span(log=(1e-4, 1e15)).at(step / 99, is_whole) for step in range(99) for is_whole in (0, 1)],
    }
    values |= {name: all_scores(fitted(on_ncr, recipe(name, **params)), frame) for name, params in EXACT_MODELS.items()}
    sums = {name: np.square(all_scores(fitted(on_ncr, recipe(name)), frame)).sum() for name in SUMS_OF_SQUARES}
    lists = [lists_of(fitted(on_ncr, recipe(name, **params)), frame, 10) for name, params in SAME_LISTS.items()]
    digests = {name: digest(one) for name, one in values.items()}
    ials = all_scores(fitted(on_ncr, recipe("iALS")), frame)
    assert np.square(ials, dtype=float).sum() == pytest.approx(646.1777359331892, rel=1e-5)
    return {"digests": digests, "sums": sums, "study": [study(frame), digest(lists), digest(ials)]}


def study(frame):
    """A digest of the estimates of a tuned study of NCR."""
    run = ncrbench.run(
        frame,
        split="holdout",
        ratings=["ncr-wr", {"name": "ncr-mean", "params": {"activity": "log"}, "tune": {"sample": 2}}],
        algorithms=[{"name": "PersonalizedKNN", "params": PS_CF}, {"name": "KNNWithMeans", "tune": {"sample": 2}}],
        protocols=["held-out"],
        metrics=["rmse"],
        save_predictions=True,
        jobs=1,
    )
    assert not run.failures
    return digest(np.sort(run.predictions.estimate))


def test_this_processor_and_an_older_one_compute_the_stored_values(tmp_path):
    here = computed()
    (tmp_path / "older").mkdir()
    environment = os.environ | OLDER_PROCESSOR | {"PYTHONPATH": str(ROOT)}
    older = json.loads(subprocess.check_output([sys.executable, "-m", __name__], env=environment, cwd="older"))

    assert here["study"] == older["study"]
    for found in (here, older):
        assert found["digests"] == DIGESTS
        assert found["sums"] == pytest.approx(SUMS_OF_SQUARES, rel=1e-11)


def test_a_row_of_ease_has_the_same_bits_as_its_pairs():
    """On Arm, it would not if scipy multiplied the rows."""
    frame = ratings()
    model = fitted(frame, recipe("EASE", feedback="values"))
    (of_pairs,), (rows,) = all_scores(model, frame), model.score_users(np.arange(frame.user.nunique()))
    assert (rows[:, : of_pairs.shape[1]] == of_pairs).all()


if __name__ == "__main__":
    json.dump(computed(), sys.stdout)
