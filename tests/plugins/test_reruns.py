"""Whole runs fit a plug-in again when, and only when, something that it read has changed."""

import shutil
from pathlib import Path

import pytest

import ncrbench
from ncrbench.common.surprise_import import surprise
from tests.helpers import computed, generated, write_config

PLUG_INS = """
import importlib
from pathlib import Path
from surprise import AlgoBase
from ncrbench import RatingMethod

class Constant(AlgoBase):
    def fit(self, trainset):
        self.value = importlib.import_module("helper").VALUE
        return super().fit(trainset)

    def estimate(self, u, i):
        return self.value

SHIFT = float(Path(__file__).with_name("shift.txt").read_text())

class Shifted(RatingMethod):
    def forward(self, users, items, values):
        return values

    def inverse(self, users, items, values):
        return values + SHIFT
"""


def error_of(constant):
    return pytest.approx((generated().rating - constant).abs().mean(), abs=1e-3)


def mae(run, algorithm):
    return run.results.query("algorithm == @algorithm").value.mean()


def test_a_helper_loaded_by_name_and_a_rating_methods_data_count_and_a_move_does_not():
    Path("project").mkdir()
    generated().to_csv("project/ratings.csv", index=False)
    for name, text in (("mine.py", PLUG_INS), ("helper.py", "VALUE = 3"), ("shift.txt", "0")):
        Path("project", name).write_text(text)
    write_config("project/study.yaml", ratings=["mine.py:Shifted"], algorithms=["mine:Constant"], metrics=["mae"])

    def run(folder):
        return mae(ncrbench.run(f"{folder}/study.yaml", out=f"{folder}/out", jobs=1), "Constant")

    assert run("project") == error_of(3)
    shutil.move("project", "moved")
    assert (run("moved"), computed("moved/out")) == (error_of(3), 0)
    Path("moved/helper.py").write_text("VALUE = 1")
    assert run("moved") == error_of(1)
    Path("moved/shift.txt").write_text("1")
    assert run("moved") == error_of(2)


def test_the_data_file_of_a_class_from_python_counts():
    class FromFile(surprise.AlgoBase):
        def estimate(self, u, i):
            return float(Path("value.txt").read_text())

    seen = []
    for value in (3, 3, 2):
        Path("value.txt").write_text(str(value))
        run = ncrbench.run(generated(), ratings=["original"], algorithms=[FromFile], metrics=["mae"], jobs=1)
        seen.append((mae(run, "FromFile"), computed(run.folder) > 0))

    assert seen == [(error_of(3), True), (error_of(3), False), (error_of(2), True)]
