"""Whole processes on two cores, against release 0.1.0 given the same work."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks import inputs, measuring

_RELEASE = "93472a7"
_PS_CF = {"ratings": ["original"], "algorithms": ["PersonalizedKNN"]}
_ONE_FOLD = _PS_CF | {"split": {"kind": "holdout", "share": 0.1}}


def install():
    """Returns the environment in which it is imported. It has the dependencies that we have."""
    if not Path("release").exists():
        source = f"git+{Path(__file__).parent.parent.as_uri()}@{_RELEASE}"
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", "release", source], check=True
        )
    return {"PYTHONPATH": str(Path("release").resolve())}


def _run(config, environment, *options):
    Path("study.yaml").write_text(yaml.safe_dump(config))
    out = "results/release" if "PYTHONPATH" in environment else "results/now"
    return measuring.command("run", "study.yaml", "--out", out, *options, **environment).seconds


def _fresh(config, environment):
    return _run(config, environment, "--fresh")


def _compiling(environment):
    """On a few users, so that the study's own time, which is taken off, is small."""
    config = {"datasets": [{"name": "demo", "sample": {"users": 200}}], "split": {"folds": 2}}
    with tempfile.TemporaryDirectory() as empty:
        first, second = (_fresh(config, environment | {"NUMBA_CACHE_DIR": empty}) for _ in range(2))
    return first - second


def _rerun(environment):
    """The first round stores the trials, and so is never the quickest."""
    if not Path("many-users.csv").exists():
        random, users = np.random.default_rng(0), np.repeat(np.arange(200_000), 6)
        frame = pd.DataFrame({"user": users, "item": (users * 7 + random.integers(1, 300, len(users)).cumsum()) % 5000})
        frame.assign(rating=random.integers(1, 6, len(users))).to_csv("many-users.csv", index=False)
    config = {
        "datasets": ["many-users.csv"],
        "split": {"kind": "holdout", "per_user": 1},
        "algorithms": ["BaselineOnly", "SVD"],
        "metrics": ["rmse", "mae"],
    }
    return _run(config, environment)


def cases():
    jester = {"name": "jester", "sample": {"users": 10_000}}
    last_fm = {"path": str(inputs.real("Last.fm")), "log": True, "relevant": "any"}
    return {
        "The default study on `demo`": partial(_fresh, {"datasets": ["demo"]}),
        "The default study on 100K": partial(_fresh, {"datasets": [str(inputs.real("100K"))]}),
        "Compiling, in a first default study": _compiling,
        "PS-CF, 10,000 Jester users, one fold": partial(
            _fresh, _ONE_FOLD | {"datasets": [jester], "metrics": ["rmse"]}
        ),
        "PS-CF's lists on Last.fm, ten folds": partial(_fresh, _PS_CF | {"datasets": [last_fm], "metrics": ["ndcg"]}),
        "Rerunning a stored holdout study of 200,000 users": _rerun,
    }


def main():
    release = install()
    measuring.command("data", "fetch", "jester")
    measuring.heading("Work", "0.1.0, s", "Now, s", "Times faster")
    for title, time in cases().items():
        before, now = measuring.in_turns(partial(time, release), partial(time, {}))
        measuring.row(title, before, now, before / now)
