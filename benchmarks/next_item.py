"""Transitions for all users, as a whole process. NCRBENCH_BASELINE names a script to time beside it on each file."""

import os
from pathlib import Path

import numpy as np

from benchmarks import inputs, measuring


def _copied(path: Path, times: int) -> Path:
    """The sequences again and again, each copy with users and items of its own."""
    lines = [np.array(line.split(), int) for line in path.read_text().splitlines()]
    copies = (" ".join(map(str, line + copy * 10**6)) for copy in range(times) for line in lines)
    Path("copied.txt").write_text("\n".join(copies))
    return Path("copied.txt")


def main() -> None:
    files = {name: inputs.real(name) for name in ("Beauty", "Sports")}
    start_up = measuring.python(
        "-c", "import ncrbench.api.studies, ncrbench.study.local, ncrbench.report.writing", repeats=3
    )
    measuring.heading("File", "ncrbench, s", "Of which imports, s", "Peak, GB", "The script, s")
    for name, path in (files | {"Beauty, ten times": _copied(files["Beauty"], 10)}).items():
        dataset = {"path": str(path), "layout": "lists"}
        cost = measuring.study(datasets=[dataset], split="leave-last-out", algorithms=["Transitions"], repeats=3)
        script = os.environ.get("NCRBENCH_BASELINE") if name in files else None
        theirs = measuring.python(script, path, repeats=3).seconds if script else ""
        measuring.row(name, cost.seconds, start_up.seconds, cost.gb, theirs)
