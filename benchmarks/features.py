"""What a referee asks for, on a small and a large dated log, from the command line and from Python."""

from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import ncrbench
from benchmarks import inputs, measuring

_PLUG_IN = '''
import numpy as np
from surprise import AlgoBase

from ncrbench import UserMetric


class ByCount(AlgoBase):
    """It costs next to nothing itself."""

    ranks_only = True

    def fit(self, trainset):
        super().fit(trainset)
        self.counts = np.bincount(trainset.table["item"], minlength=trainset.matrix.shape[1]).astype(float)
        return self

    def score_history(self, items):
        return self.counts


class FirstPlace(UserMetric):
    def of_list(self, user, items, relevant):
        return items[0] in relevant
'''
_PLAIN = {"split": {"kind": "temporal"}, "algorithms": ["RP3beta"], "metrics": ["ndcg"], "seeds": 1}
_STUDIES: dict[str, dict[str, Any]] = {
    "RP3beta, with one cut in time": {},
    "Five windows": {"split": {"kind": "temporal", "folds": 5}},
    "`leave-last-out`": {"split": "leave-last-out"},
    "`new-users`": {"split": "new-users"},
    "`tune: 8`": {"tune": 8},
    "`vary`, with five values of `k`": {"algorithms": [{"name": "RP3beta", "vary": {"k": [10, 20, 50, 100, 200]}}]},
    "Nine groups of users": {"groups": {"users": [1, 2, 5, 10, 20, 50, 100, 200]}},
    "A metric of one's own": {"metrics": ["ndcg", "mine.py:FirstPlace"]},
    "A model of one's own": {"algorithms": ["mine.py:ByCount"]},
    "iALS": {"algorithms": ["iALS"]},
    "iALS, with five seeds": {"algorithms": ["iALS"], "seeds": 5},
    "iALS, under `new-users`": {"algorithms": ["iALS"], "split": "new-users"},
} | {name: {"algorithms": [name]} for name in ("Transitions", "UserKNN", "PureSVD", "GF-CF", "BSPM", "SLIM", "BPR")}


def _study(log: dict[str, Any], changes: dict[str, Any]) -> str:
    config = {"datasets": [log]} | _PLAIN | changes
    in_python = measuring.quickest(partial(ncrbench.run, config, out="python", fresh=True), 1)
    return f"{measuring.study('--out', 'shell', **config).seconds:.1f} / {in_python:.2f}"


def _afterwards(log: dict[str, Any]) -> dict[str, str]:
    """Of a study with five windows and three models."""
    changes = {"split": {"kind": "temporal", "folds": 5}, "algorithms": ["RP3beta", "UserKNN", "Transitions"]}
    measuring.study("--out", "done", datasets=[log], **_PLAIN | changes)
    calls = {
        "run study.yaml --out done": lambda: ncrbench.run("study.yaml", out="done"),
        "report done": lambda: ncrbench.write_report("done"),
        "splits study.yaml --out folds": lambda: [fold.train for fold in ncrbench.splits("study.yaml")],
        "recommend study.yaml --all-users --algorithm Transitions --out lists.csv": lambda: ncrbench.recommend(
            "study.yaml", all_users=True, algorithm="Transitions"
        ),
    }
    seconds = {line: (measuring.command(*line.split()), measuring.quickest(call, 1)) for line, call in calls.items()}
    return {line.split()[0]: f"{shell.seconds:.1f} / {python:.2f}" for line, (shell, python) in seconds.items()}


def main() -> None:
    paths = {"MovieTweetings": inputs.real("MovieTweetings"), "Generated": inputs.long_tailed(1_000_000, 10_000)}
    logs = [{"path": str(path.resolve()), "rating": "ignore"} for path in paths.values()]
    Path("mine.py").write_text(_PLUG_IN)
    for changes in _STUDIES.values():  # compiles the kernels, and loads them into this process
        ncrbench.run({"datasets": logs[:1]} | _PLAIN | changes, out="python", fresh=True)
    measuring.heading("Seconds: command line / Python", *paths)
    for title, changes in _STUDIES.items():
        measuring.row(title, *(_study(log, changes) for log in logs))
    columns = []
    for at, log in enumerate(logs):
        (folder := Path(str(at))).mkdir()
        with chdir(folder):
            columns.append(_afterwards(log))
    for command in columns[0]:
        measuring.row(f"`{command}`, of a finished study", *(column[command] for column in columns))
