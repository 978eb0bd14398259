"""The run's folder, plug-ins and failures."""

import errno
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import ncrbench
from ncrbench.api.studies import plan
from tests.helpers import NCRBENCH, SMALL, computed, generated, results_bytes, write_config

PLUGINS = """
import os
import numpy as np
from surprise import AlgoBase
from ncrbench import RatingMethod
from numbers_beside import OFFSET, helper

class Constant(AlgoBase):
    def __init__(self, value=3.0, random_state=None):
        super().__init__()
        self.value = value + helper() + (random_state is None)

    def estimate(self, u, i):
        print("noise")
        return self.value

class Raises(AlgoBase):
    def fit(self, trainset):
        raise KeyError("no such thing")

class Crashes(AlgoBase):
    def fit(self, trainset):
        os._exit(3)

class Mirror(RatingMethod):
    def forward(self, users, items, values):
        return 6 - values
    inverse = forward

class OffScale(RatingMethod):
    def forward(self, users, items, values):
        return values * 10
"""


def test_a_ratings_file_gets_the_default_study(command, ratings_csv):
    done = command("run", ratings_csv, "--scale", 1, 5, "--columns", "user=1,item=item", "--set", "relevant=any")

    assert done.status == 0
    assert "- NCR was" in done.out
    assert len(done.out.splitlines()) < 45
    results = pd.read_csv("results/ratings/results.csv")
    assert list(results.columns) == ["dataset", "protocol", "rating", "algorithm", "fold", "metric", "value"]
    assert len(results) == 10 * 5 * (4 * 5 + 4 + 2)


def test_results_do_not_depend_on_cores_or_on_what_was_stored(command, ratings_csv):
    algorithms = [
        "KNNBasic",
        {"name": "KNNWithZScore", "params": {"k": 3}},
        "SVD",
        "NormalPredictor",
        {"name": "PersonalizedKNN", "params": {"choose": "blend"}},
    ]
    config = write_config(**SMALL | {"algorithms": algorithms})
    for jobs in (1, 3):
        assert command("run", config, "--jobs", jobs, "--out", f"jobs{jobs}").status == 0
    for path in sorted(Path("jobs3/trials").glob("*.trial"))[::2]:
        path.unlink()
    command("run", config, "--jobs", 8, "--out", "jobs3")

    assert 21 <= computed("jobs3") <= 27  # half of 42 files, of which 6 answer two trials
    assert results_bytes("jobs1") == results_bytes("jobs3")
    assert Path("jobs1/stats.csv").read_bytes() == Path("jobs3/stats.csv").read_bytes()


def test_only_what_changed_is_computed_again(command, ratings_csv):
    def run(*options, **changes):
        assert command("run", write_config(**SMALL | changes), *options).status == 0
        return computed()

    assert [run(), run(), run("--fresh"), run("--engine", "surprise")] == [30, 0, 30, 12]
    assert run(algorithms=["KNNBasic", {"name": "SVD", "params": {"n_epochs": 3}}]) == 6
    assert run(algorithms=["KNNBasic"]) == 0
    assert b"SVD" not in results_bytes()
    assert [run(seed=1), run(top_n="all"), run(average="users")] == [30, 30, 0]
    assert run(datasets=[{"path": "ratings.csv", "scale": [0, 5]}]) == 30
    ratings_csv.write_text(ratings_csv.read_text().replace(",3.0,", ",2.0,", 1))
    assert run() == 30


def test_changed_times_are_never_reused():
    study = SMALL | {"name": "study", "algorithms": [{"name": "PersonalizedKNN", "params": {"timing": 1}}]}
    for frame in (generated(), generated().assign(timestamp=lambda frame: frame.timestamp * 2)):
        ncrbench.run(frame, split={"folds": 3}, **study)
        assert computed() == 24


def test_predictions_are_added_later_and_cover_the_current_trials_alone(command, ratings_csv):
    command("run", write_config(**SMALL))
    command("run", write_config(**SMALL), "--save-predictions")
    assert computed() == 18
    command("run", write_config(**SMALL | {"algorithms": ["SVD"]}), "--save-predictions")
    predictions = pd.read_parquet("results/study/predictions")
    assert (
        ",".join(predictions.columns)
        == "dataset,protocol,rating,algorithm,fold,user,item,truth,score,estimate,fallback"
    )
    assert predictions.algorithm.value_counts().to_dict() == dict.fromkeys(["SVD", "null-model"], 2 * len(generated()))

    next(Path("results/study/predictions").iterdir()).write_bytes(b"damaged")
    command("run", write_config(**SMALL), "--save-predictions")
    assert computed() == 0
    assert pd.read_parquet("results/study/predictions").estimate.count() == 6 * len(generated())


def test_predictions_are_the_same_however_many_rows_are_written_at_once(monkeypatch):
    study = {"algorithms": ["SVD", "EASE"], "ratings": ["original"], "metrics": ["rmse", "ndcg"], "split": "holdout"}
    whole = ncrbench.run(generated(), out="whole", save_predictions=True, **study).predictions
    monkeypatch.setattr("ncrbench.study.predictions._ROWS_AT_ONCE", 7)
    pd.testing.assert_frame_equal(ncrbench.run(generated(), save_predictions=True, **study).predictions, whole)


@pytest.mark.parametrize(
    "damage",
    [lambda content: content[:100], lambda content: content[:-1] + b"\7", lambda _: b""],
    ids=["cut", "changed", "empty"],
)
def test_a_damaged_trial_is_named_by_report_and_redone_by_run(command, ratings_csv, damage):
    command("run", write_config(**SMALL))
    trials = json.loads(Path("results/study/run.json").read_text())["trials"]
    key = next(trial["key"] for trial in trials if trial["algorithm"] == "SVD")  # a reference row's serves several
    before, path = results_bytes(), Path(f"results/study/trials/{key}.trial")
    path.write_bytes(damage(path.read_bytes()))

    assert f"{path.stem}" in command("report", "--per-user").err
    command("run", "study.yaml")

    assert (computed(), results_bytes()) == (1, before)


def test_a_folder_with_other_files_is_left_alone(command, ratings_csv):
    Path("thesis").mkdir()
    Path("thesis/results.csv").write_text("mine")
    assert command("run", write_config(**SMALL), "--out", "thesis").status == 2
    assert [(path.name, path.read_text()) for path in Path("thesis").iterdir()] == [("results.csv", "mine")]


def test_dry_run_counts_stored_trials_and_trains_nothing(command, ratings_csv):
    command("run", write_config(**SMALL | {"algorithms": ["SVD"]}))
    assert "30 trials: 10 models × 3 folds. 24 stored" in command("run", write_config(**SMALL), "--dry-run").out
    assert len(list(Path("results/study/trials").glob("*.trial"))) == 18


@pytest.mark.parametrize(("algorithm", "size"), [("KNNBasic", 87), ("SlopeOne", 58)])
def test_a_trial_that_cannot_fit_is_refused_with_the_figure(command, algorithm, size):
    generated().head(2).merge(pd.DataFrame({"n": range(30_000)}), how="cross").assign(
        user=lambda frame: frame.index, item=lambda frame: frame.index, rating=lambda frame: frame.n % 5 + 1
    ).to_csv("ratings.csv", index=False)
    done = command("run", write_config(algorithms=[algorithm]), "--memory", 8, "--engine", "surprise")
    assert done.status == 2
    assert "--engine fast" in done.err
    assert f"about {size}." in done.err


def test_workers_fall_to_fit_the_memory(command, ratings_csv):
    arguments = "run", write_config(algorithms=["NMF"]), "--jobs", 4, "--dry-run", "--engine", "surprise"
    assert "with 4 workers" in command(*arguments).out
    assert "with 1 worker." in command(*arguments, "--memory", 0.7).out


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives a process's own peak")
def test_a_dry_run_counts_the_memory_that_reading_takes():
    """The text and its columns are held together, which takes more than this small study."""
    ratings = generated()
    review = "x" * (250_000_000 // len(ratings))
    with Path("reviews.csv").open("w") as file:
        file.write("user,item,rating,review\n")
        file.writelines(f"{row.user},{row.item},{row.rating},{review}\n" for row in ratings.itertuples())
    plan = subprocess.check_output([*NCRBENCH, "run", "reviews.csv", "--dry-run"], text=True)
    Path("reviews.csv").unlink()
    assert 0.6 < float(re.findall(r"about\s+([\d.]+)\s+GB", plan)[0]) < 1.5


@pytest.fixture
def plugins(ratings_csv, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "numbers_beside", raising=False)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    Path("numbers_beside.py").write_text("OFFSET = 0\ndef helper(): return 0\n")
    Path("mine.py").write_text(PLUGINS)


@pytest.mark.parametrize("home", ["mine.py", "mine"])
def test_plug_ins_of_both_kinds_run_and_their_prints_stay_out_of_the_results(plugins, home):
    config = write_config(
        ratings=["original", f"{home}:Mirror"],
        algorithms=[{"name": f"{home}:Constant", "params": {"value": 2}}],
        metrics=["mae"],
    )

    done = subprocess.run(
        [*NCRBENCH, "run", config, "--jobs", "2", "--save-predictions"], capture_output=True, text=True
    )

    assert (done.returncode, "noise" in done.stdout) == (0, False)
    estimates = (
        pd.read_parquet("results/study/predictions")
        .query("algorithm == 'Constant'")
        .groupby("rating")
        .estimate.agg(set)
    )
    assert estimates.to_dict() == {"original": {2}, "Mirror": {4}}


def test_editing_a_plug_in_or_its_helper_invalidates_its_trials(plugins, command):
    config = write_config(ratings=["original"], algorithms=["mine.py:Constant", "SVD"], metrics=["mae"])
    seen = []
    for path, old, new in (
        ("mine.py", "", ""),
        ("mine.py", "value=3.0", "value=4.0"),
        ("numbers_beside.py", "return 0", "return 0.5"),
    ):
        Path(path).write_text(Path(path).read_text().replace(old, new))
        command("run", config, "--jobs", 1)
        seen.append((computed(), pd.read_csv("results/study/results.csv").value[:3].mean()))
    assert seen == [
        (count, pytest.approx((generated().rating - value).abs().mean(), abs=1e-3))
        for count, value in ((9, 3), (3, 4), (3, 4.5))
    ]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("mine.py:Constnt", "Did you mean 'Constant'"),
        ("mine.py:Mirror", "unknown AlgoBase subclass"),
        ({"name": "mine.py:Constant", "params": {"valu": 1}}, "Did you mean 'value'"),
        ("absent:Thing", "No module named"),
    ],
)
def test_a_wrong_plug_in_is_refused_before_training(plugins, command, entry, cause):
    done = command("run", write_config(algorithms=[entry]))
    assert (done.status, cause in done.err) == (2, True)


def test_failures_cost_their_own_trials_only(plugins, command):
    algorithms = [
        "KNNBasic",
        {"name": "SVD", "params": {"lr_all": 50}},
        "mine.py:Raises",
        "mine.py:Crashes",
        "mine.py:Constant",
    ]
    config = write_config(
        split={"kind": "holdout"}, ratings=["original", "mine.py:OffScale"], algorithms=algorithms, metrics=["rmse"]
    )

    done = command("run", config)

    assert done.status == 1
    for cause in (
        "the model diverged",
        "KeyError: 'no such thing' (mine.py:19)",
        "worker process died",
        "forward() must give one value from 1 to 5",
    ):
        assert cause in " ".join(done.out.split())
    results = pd.read_csv("results/study/results.csv")
    assert list(zip(results.rating, results.algorithm, strict=True)) == [
        ("original", name) for name in ("KNNBasic", "Constant", "null-model")
    ]
    assert command("report").status == 0


def test_a_run_in_which_everything_fails_still_reports(command, ratings_csv):
    config = write_config(algorithms=[{"name": "SVD", "params": {"lr_all": 50}}], metrics=["coverage"])
    assert command("run", config).status == 1
    assert "15 trials of SVD failed" in command("report").out


@pytest.mark.parametrize(
    "arguments", ["--help", "run wrong.yaml", "run study.yaml", "run study.yaml --dry-run", "data describe ratings.csv"]
)
def test_a_command_with_nothing_to_compute_loads_nothing_heavy(command, ratings_csv, arguments):
    command("run", write_config(**SMALL))
    write_config("wrong.yaml", metrics=["rsme"])

    done = subprocess.run(
        [sys.executable, "-X", "importtime", *NCRBENCH[1:], *arguments.split()], capture_output=True, text=True
    )

    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == (2 if "wrong" in arguments else 0)
    assert "typer" in loaded
    assert not loaded & {"numba", "matplotlib", "surprise"}


def run_small_kernel(cache):
    """Whether a fresh process had to compile it."""
    code = (
        "import numpy; from ncrbench.native import sparse\n"
        "assert sparse.group_rows(numpy.array([1, 0, 1]), 2)[1].tolist() == [1, 0, 2]\n"
        "print(len(sparse._group.stats.cache_misses))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return bool(int(subprocess.check_output([sys.executable, "-c", code], env=environment)))


def test_a_kernel_is_compiled_once_and_again_if_its_cache_is_damaged_or_cannot_be_written(tmp_path):
    assert [run_small_kernel(tmp_path / "kernels") for _ in range(2)] == [True, False]
    (stored,) = tmp_path.rglob("*.kernel")
    content = bytearray(stored.read_bytes())
    content[len(content) // 2] ^= 1
    stored.write_bytes(content)
    assert [run_small_kernel(tmp_path / "kernels") for _ in range(2)] == [True, False]
    assert run_small_kernel(stored / "not-a-folder")
    assert not [path for path in Path(ncrbench.__file__).parent.rglob("*") if path.suffix in (".nbi", ".kernel")]


def test_the_estimate_counts_the_compilers_memory_until_a_model_has_been_compiled(ratings_csv, tmp_path):
    write_config("run.yaml", algorithms=["BaselineOnly"], ratings=["original"], metrics=["rmse"])
    write_config("other.yaml", algorithms=["SlopeOne"], ratings=["original"], metrics=["rmse"])
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}

    def estimates():
        code = "from ncrbench.api.studies import plan\nfor name in 'run', 'other': "
        code += "print(plan(f'{name}.yaml', fresh=True).budget.peak)"
        return np.array(subprocess.check_output([sys.executable, "-c", code], env=environment).split(), float)

    before = estimates()
    subprocess.run([*NCRBENCH, "run", "run.yaml"], env=environment, check=True, capture_output=True)

    assert (before - estimates()).tolist() == pytest.approx([140e6, 0])


@pytest.mark.parametrize("rating", ["original", "ncr-nrf"])
def test_recommendations_are_surprises_best_unrated_items(rating):
    from ncrbench.common.surprise_import import surprise
    from tests.helpers import surprise_data, surprise_scores

    frame = generated()
    algo = surprise.SVD(random_state=42).fit(
        surprise_data(ncrbench.fit_rating(frame, rating).apply()).build_full_trainset()
    )
    unrated = sorted(set(frame["item"]) - set(frame["item"][frame.user == "u3"]))
    expected = pd.Series(surprise_scores(algo, [("u3", item) for item in unrated]), unrated).nlargest(5)

    found = ncrbench.recommend(frame, "u3", rating=rating, top=5)

    assert found["item"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(found.score, expected, atol=1e-8)
    assert len(ncrbench.recommend(frame, "u3", algorithm="KNNBasic", top=10**9)) == len(unrated)


def test_recommend_gives_titles_and_explains_an_unknown_user(command):
    assert (
        "Shawshank Redemption, The (1994)"
        in command("recommend", "demo", "--user", 1, "--algorithm", "{name: BaselineOnly}").out
    )
    done = command("recommend", "demo", "--user", "007")
    assert (done.status, "Did you mean '7'" in done.err) == (2, True)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet"])
def test_transform_writes_a_new_file_that_reads_back(command, name, open_files_stay):
    from tests.helpers import load, triples

    frame = generated().replace({"user": {"u1": "007"}, "item": {"i1": 'Up, "3D"'}})
    frame.to_csv("in.csv", index=False)
    assert command("transform", "in.csv", "--rating", "ncr-nrf", "--out", name).status == 0
    assert triples(load(name)) == list(ncrbench.fit_rating(frame, "ncr-nrf").apply().itertuples(index=False, name=None))
    assert "exists already" in command("transform", "in.csv", "--rating", "ncr-wr", "--out", "in.csv").err


def test_a_console_without_our_signs_gets_plain_ones(ratings_csv):
    line = [*NCRBENCH, "run", write_config(algorithms=["BaselineOnly"], metrics=["rmse"])]
    out = subprocess.run(line, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout
    assert (b"-----" in out, b"?" in out) == (True, False)


@pytest.mark.parametrize(
    ("number", "advice"), [(errno.ENOSPC, "Free some space"), (errno.EACCES, "Close any program that has it open")]
)
def test_a_file_that_cannot_be_replaced_gets_the_advice_that_fits(command, ratings_csv, number, advice):
    with mock.patch.object(Path, "replace", side_effect=OSError(number, os.strerror(number))):
        assert advice in command("run", write_config(**SMALL)).err


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_not_told_to_free_space(command, ratings_csv, number):
    fcntl = pytest.importorskip("fcntl")
    with mock.patch.object(fcntl, "flock", side_effect=OSError(number, os.strerror(number))):
        done = command("run", write_config(**SMALL))
    assert (done.status, "space" in done.err) == (0, False)


def test_a_setting_on_the_command_line_means_what_it_does_in_a_config(command, ratings_csv):
    done = command("data", "describe", ratings_csv, "--set", "k_core=8", "--json")
    assert (
        json.loads(done.out)["ratings"]
        == ncrbench.describe(ratings_csv, dataset={"k_core": 8})["ratings"]
        < len(generated())
    )


def test_a_fitted_method_takes_the_logarithm_of_other_counts_too():
    frame = generated().assign(rating=lambda frame: 3**frame.rating)
    method = ncrbench.fit_rating(frame, "ncr-wr", dataset={"log": True})
    np.testing.assert_allclose(method.apply(frame).rating, method.apply().rating)
    np.testing.assert_allclose(method.invert(method.apply(frame)).rating, frame.rating)


def test_a_rankers_saved_predictions_are_its_lists():
    frame, study = generated(), {"split": "holdout", "algorithms": ["EASE"], "metrics": ["ndcg@5"]}
    saved = ncrbench.run(frame, save_predictions=True, **study).predictions
    lists = ncrbench.recommend(frame, all_users=True, algorithm="EASE", top=5, fold=0, split="holdout")

    both = saved.merge(lists, on=["user", "rank"])
    assert len(both) == len(saved) == 5 * saved.user.nunique() > 150
    assert (both.item_x.tolist(), both.score_x.tolist()) == (both.item_y.tolist(), both.score_y.tolist())


def test_a_plug_in_that_only_ranks_gets_the_defaults_of_a_study_of_rankers():
    class Ranks(ncrbench.EASE):
        pass

    planned = plan(generated(), algorithms=["EASE", Ranks])
    assert {trial.cell.rating for trial in planned.trials} == {"original"}


def test_datasets_whose_names_make_one_folder_are_refused_by_splits(command, ratings_csv):
    datasets = [{"name": name, "path": "ratings.csv"} for name in ("rating>3", "rating<3")]
    done = command("splits", write_config(datasets=datasets), "--out", "folds")
    assert (done.status, "would get one folder" in done.err, Path("folds").exists()) == (2, True, False)


def test_the_table_of_datasets_counts_the_test_ratings_that_lists_leave_out():
    frame = generated().sort_values("user").assign(timestamp=lambda rows: 10**9 + np.arange(len(rows)))
    frame.loc[frame.index[:600:2], "timestamp"] += 10**6
    run = ncrbench.run(frame, split={"kind": "temporal", "share": 0.4}, **SMALL)
    (fold,) = ncrbench.splits(frame, split={"kind": "temporal", "share": 0.4})

    table = pd.read_csv(ncrbench.write_report(run.folder).folder / "tables/datasets.csv")
    assert 10 < table["Cold user"].item() == pytest.approx(100 * (~fold.test.user.isin(fold.train.user)).mean())


def test_a_damaged_fold_is_named_by_report_and_mended_by_run_without_a_fit(command, ratings_csv):
    command("run", write_config(**SMALL))
    next(Path("results/study/trials").glob("*.fold")).write_bytes(b"spoilt")

    assert "the stored fold" in command("report").err
    assert (command("run", "study.yaml").status, computed(), command("report").status) == (0, 0, 0)
