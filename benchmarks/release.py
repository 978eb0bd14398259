"""Whole processes on two cores, against release 0.2.0 given the same work."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks import inputs, measuring

_RELEASE = "6acaae7"
_ITS_OWN = ["beautifulsoup4", "soupsieve"]
_PS_CF = {"ratings": ["original"], "algorithms": ["PersonalizedKNN"]}
_ONE_FOLD = _PS_CF | {"seeds": 1, "split": {"kind": "holdout", "share": 0.1}}


def install():
    """Returns the environment in which it is imported. It needs one library that we do not."""
    if not Path("release").exists():
        source = f"git+{Path(__file__).parent.parent.as_uri()}@{_RELEASE}"
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", "release", source, *_ITS_OWN],
            check=True,
        )
    return {"PYTHONPATH": str(Path("release").resolve())}


def _run(config, environment, *options):
    if "PYTHONPATH" in environment:
        config = {key: value for key, value in config.items() if key != "seeds"}  # it always had one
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
        "seeds": 1,
    }
    return _run(config, environment)


def _paper():
    """Its study, on the first of its ten folds."""
    config = yaml.safe_load((Path(__file__).parent.parent / "configs/ncr-paper.yaml").read_text("utf-8"))
    config["datasets"][1] = {"name": "ml-1m", "path": str(inputs.real("1M"))}
    return config | {"split": {"kind": "holdout", "share": 0.1}, "claims": [], "seeds": 1}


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


def long_cases():
    return {
        "`ncr-paper`, one fold": partial(_fresh, _paper()),
        "The default study on the Beauty log: untuned then, tuned now": partial(
            _fresh, {"datasets": [str(inputs.real("Beauty log"))]}
        ),
    }


def main():
    release = install()
    measuring.command("data", "fetch", "jester")
    for name, part in (("ml-100k", "100K"), ("lastfm-2k", "Last.fm")):
        measuring.command("data", "add", name, inputs.real(part).parent)
    measuring.heading("Work", "0.2.0, s", "Now, s", "Times faster")
    for some, rounds in ((cases(), 3), (long_cases(), 1)):
        for title, time in some.items():
            before, now = measuring.in_turns(partial(time, release), partial(time, {}), rounds=rounds)
            measuring.row(title, before, now, before / now)
