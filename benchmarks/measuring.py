"""Time a function or a whole process, and print the figures as Markdown."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ncrbench.models.catalogue import DEFAULT_RANKERS

# A process inherits its parent's peak memory, so a small one stands between us and what is measured.
_METER = """import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""


class Cost(NamedTuple):
    seconds: float
    gb: float


def python(*arguments: object, repeats: int = 1, **environment: str) -> Cost:
    """The quickest of some runs of a Python process."""
    costs = []
    for _ in range(repeats):
        line = [sys.executable, "-c", _METER, sys.executable, *map(str, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, env=os.environ | environment)
        if done.returncode:
            raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
        seconds, peak = map(float, done.stdout.split())
        costs.append(Cost(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9))
    return min(costs)


def command(*arguments: object, repeats: int = 1, **environment: str) -> Cost:
    return python("-m", "ncrbench", *arguments, repeats=repeats, **environment)


def write_study(**config: Any) -> None:
    Path("study.yaml").write_text(yaml.safe_dump(config))


def study(*options: object, repeats: int = 1, **config: Any) -> Cost:
    """A whole `ncrbench run`, with nothing stored."""
    write_study(**config)
    return command("run", "study.yaml", "--fresh", *options, repeats=repeats)


def compile_kernels() -> None:
    algorithms = ["KNNBaseline", "SVD", "SVDpp", "PersonalizedKNN", "NMF", "SlopeOne", "CoClustering", *DEFAULT_RANKERS]
    study(
        datasets=[{"name": "demo", "sample": {"users": 60}}],
        ratings=["original"],
        algorithms=algorithms,
        split="holdout",
    )


def quickest(function: Callable[[], Any], repeats: int = 3) -> float:
    def once() -> float:
        started = time.perf_counter()
        function()
        return time.perf_counter() - started

    return min(once() for _ in range(repeats))


def in_turns(*measures: Callable[[], float], rounds: int = 3) -> list[float]:
    """Each one's least seconds. They take turns, so that a slow spell of the machine falls on all alike."""
    return [min(seconds) for seconds in zip(*([one() for one in measures] for _ in range(rounds)), strict=True)]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The quickest of as many runs as take a few seconds, and the first one's result."""
    results: list[Any] = []
    seconds = quickest(lambda: results.append(work()), 1)
    if seconds < 12:
        seconds = min(seconds, quickest(work, 4 if seconds < 2 else 1))
    return seconds, results[0]


def row(*cells: object) -> None:
    texts = [
        (f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}") if isinstance(cell, float) else str(cell) for cell in cells
    ]
    print(f"| {' | '.join(texts)} |", flush=True)


def heading(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))
