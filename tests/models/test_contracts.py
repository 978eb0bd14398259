"""What every declared algorithm must do, and that one declaration is all that a new component needs."""

import tracemalloc
from importlib.util import find_spec
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import ncrbench
from ncrbench.api.studies import plan
from ncrbench.common.threads import Work
from ncrbench.config.tuning import SearchSpace
from ncrbench.evaluate.worker import Worker
from ncrbench.metrics.catalogue import METRICS
from ncrbench.metrics.metric import ERROR, Metric
from ncrbench.models.algorithm import Algorithm, AlgorithmParameters
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.models.model import Model, Pairs, Prediction, or_zero
from ncrbench.models.top_lists import ListRequest, TopLists, in_batches
from ncrbench.splitters.catalogue import SPLITS
from ncrbench.splitters.folds import Folds
from ncrbench.splitters.split import Split
from ncrbench.study.memory import job_need, of_a_fold
from tests.helpers import all_scores, every_pair, fitted, generated, lists_of, recipe

NAMES = [name for name, declared in ALGORITHMS.items() if not declared.package or find_spec(declared.package)]
QUICK = {"BayesianFM": {"n_iter": 10}}
FRAME = generated(users=150, items=90, density=0.15, step=0.5)


def model_of(name, frame=FRAME, **options):
    return fitted(frame, recipe(name, **QUICK.get(name, {})), **options)


@pytest.mark.parametrize("name", NAMES)
def test_an_unknown_user_or_item_gets_a_finite_score_and_counts_as_a_fallback(name):
    (found,) = model_of(name).predict(Pairs(np.array([-1, 0, -1]), np.array([0, -1, -1])))
    assert np.isfinite(found.scores).all()
    assert found.fallback.all()


@pytest.mark.parametrize("name", NAMES)
def test_the_number_of_threads_changes_no_bit(name):
    one, three = (model_of(name, threads=threads) for threads in (1, 3))
    pairs = every_pair(FRAME)[0]
    assert one.predict(pairs)[0].scores.tobytes() == three.predict(pairs)[0].scores.tobytes()
    np.testing.assert_array_equal(lists_of(one, FRAME, 10)[0], lists_of(three, FRAME, 10)[0])


@pytest.mark.parametrize("length", [20, 70])
@pytest.mark.parametrize("name", [name for name in NAMES if name != "NormalPredictor"])
def test_one_users_list_is_as_among_all_even_with_threads_to_spare(name, length):
    (alone,), (among_all,) = (
        lists_of(model_of(name, threads=3), FRAME, length, 1),
        lists_of(model_of(name), FRAME, length),
    )
    np.testing.assert_array_equal(alone, among_all[:1])


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", NAMES)
def test_lists_are_the_same_when_made_for_a_few_users_at_a_time(name, threads):
    at_once = lists_of(model_of(name), FRAME, 20)
    with mock.patch("ncrbench.models.model.LISTED_AT_ONCE", 7 * 20):
        np.testing.assert_array_equal(lists_of(model_of(name, threads=threads), FRAME, 20), at_once)


@pytest.mark.parametrize("diverged", [0, 1, 2])
def test_a_variant_that_diverges_in_one_batch_has_no_lists_and_the_others_keep_theirs(diverged):
    def list_batch(request):
        lists = TopLists(request.users[:, None], request.users[:, None] / 2)
        return [None if 2 * diverged in request.users else lists, lists]

    lost, kept = in_batches(list_batch, ListRequest(np.arange(5), 1, None, None), size=2, threads=2)

    assert (lost, kept.items.ravel().tolist(), kept.scores.ravel().tolist()) == (
        None,
        [0, 1, 2, 3, 4],
        [0, 0.5, 1, 1.5, 2],
    )


@pytest.mark.parametrize("frame", [FRAME, generated(users=40, items=400, density=0.03)], ids=["narrow", "wide"])
@pytest.mark.parametrize("length", [5, 70])
@pytest.mark.parametrize("name", NAMES)
def test_lists_hold_the_best_unrated_items_by_their_pair_scores(name, length, frame):
    model = model_of(name, frame)
    (scores,), (lists,) = all_scores(model, frame), lists_of(model, frame, length)
    scores[pd.factorize(frame.user)[0], pd.factorize(frame["item"])[0]] = -np.inf

    for row, items in zip(scores, lists, strict=True):
        items = items[items >= 0]
        assert len(set(items)) == min(length, np.isfinite(row).sum())
        assert np.isfinite(row[items]).all()
        if name != "NormalPredictor":  # it draws anew each time that it is asked
            np.testing.assert_allclose(row[items], -np.sort(-row)[: len(items)], atol=2e-9)


@pytest.mark.parametrize("name", NAMES)
def test_test_ratings_have_no_effect_even_on_tuning(name):
    entry = {"name": name, "params": QUICK.get(name, {}), "tune": {"sample": 2}}
    found = []
    for number, test in enumerate((FRAME[1500:], FRAME[1500:].assign(rating=lambda rows: 6 - rows.rating))):
        files = {"path": FRAME[:1300], "validation_path": FRAME[1300:1500], "test_path": test}
        for key, part in files.items():
            part.to_csv(f"{key}.csv", index=False)
        study = {"datasets": [{key: f"{key}.csv" for key in files} | {"relevant": "any"}], "algorithms": [entry]}
        study |= {
            "ratings": ["ncr-wr"],
            "protocols": ["held-out", "calibrated"],
            "metrics": ["rmse", "ndcg"],
            "seeds": 1,
        }
        run = ncrbench.run(study, out=f"run{number}", save_predictions=True)
        assert not run.failures
        estimates = run.predictions.drop(columns="truth").sort_values(["protocol", "algorithm", "user", "item"])
        found.append((estimates.to_csv(index=False), run.results.query("metric == 'ndcg'").value.tolist(), run.tuning))
    assert found[0][:2] == found[1][:2]
    assert found[0][2].equals(found[1][2])


def peak_and_estimate(frame, entry, metrics):
    planned = plan(frame, split="temporal", ratings=["original"], algorithms=[entry], metrics=metrics, jobs=1, seeds=1)
    job, (folds,) = planned.jobs[0], planned.prepared.folds.values()
    worker = Worker(planned.setup)
    worker.run(job, folds, Work())  # so that neither compiling nor the fold is counted
    tracemalloc.start()
    finished = worker.run(job, folds, Work())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all(outcomes[0].lists is not None for outcomes in finished.values())
    need = job_need(planned.setup, job, folds)
    return peak, need.bytes + need.of_thread


@pytest.fixture(scope="module")
def large():
    return generated(users=3000, items=2500, density=0.015)


@pytest.mark.parametrize("name", [name for name in NAMES if not ALGORITHMS[name].isolation])
def test_the_memory_estimate_is_enough_and_not_far_more(name, large):
    peak, estimate = peak_and_estimate(large, name, ["rmse", "ndcg"])
    assert peak <= estimate <= 2 * peak + 50e6


@pytest.mark.parametrize("name", ["theirs.parquet", "theirs.csv.gz"])
def test_the_memory_estimate_covers_another_tools_compressed_lists(name, large):
    users, items = large.user.unique(), large["item"].unique()[:100]
    lists = pd.DataFrame({"user": users.repeat(100), "item": np.tile(items, len(users))})
    lists["rank"] = lists.index % 100
    (lists.to_parquet if name.endswith(".parquet") else lists.to_csv)(name, index=False)
    peak, estimate = peak_and_estimate(large, {"label": "theirs", "from": name}, ["ndcg"])
    assert peak <= estimate <= 2 * peak + 50e6


@pytest.mark.parametrize(
    "split", ["holdout", "temporal", "new-users", "leave-last-out", {"kind": "leave-last-out", "refit": True}], ids=str
)
def test_the_memory_estimate_covers_a_fold_with_its_history(split, large):
    def held_after_a_job():
        planned = plan(large, split=split, algorithms=["PureSVD"], metrics=["ndcg"], jobs=1)
        job, (folds,) = planned.jobs[0], planned.prepared.folds.values()
        tracemalloc.start()
        worker = Worker(planned.setup)
        worker.run(job, Folds(folds.dataset, folds.split, folds.seed), Work())
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return held, of_a_fold([job], folds)

    held_after_a_job()  # compiles
    held, estimate = held_after_a_job()
    assert held <= estimate + 1.5e6 <= 2 * held


def test_tuning_many_sizes_by_a_list_metric_in_a_wide_catalogue_stays_within_its_estimate():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"user": random.integers(300, size=90_000), "item": np.arange(90_000) % 66_000})
    frame = frame.drop_duplicates().assign(rating=lambda rows: random.integers(1, 6, len(rows)))
    frame["timestamp"] = 10**9 + random.permutation(len(frame))
    entry = {"name": "KNNBasic", "tune": {"grid": {"k": list(range(1, 101))}, "metric": "ndcg"}}
    peak, estimate = peak_and_estimate(frame, entry, ["ndcg"])
    assert peak <= estimate < 500e6


class Damping(AlgorithmParameters):
    damping: float = 0


class DampedItemMean(Model):
    def __init__(self, fitting):
        train = fitting.train
        sums = np.bincount(train.index.codes("item"), train.values - train.mean)
        self.mean, self.offsets = train.mean, sums / (train.index.by("item").counts + fitting.params.damping)
        self.n_items = len(self.offsets)

    def predict(self, pairs):
        return [Prediction(self.mean + or_zero(self.offsets, pairs.items), ~pairs.known)]


class EveryThird(Split):
    def rows(self, source, seed, number):
        return np.flatnonzero(np.arange(len(source)) % 3), np.arange(0, len(source), 3)


def test_one_declaration_each_adds_an_algorithm_a_metric_and_a_split(monkeypatch):
    def cubed_errors(found, length):
        return found.test.total(np.abs(found.estimates - found.truth) ** 3), found.test.counts

    monkeypatch.setitem(
        ALGORITHMS, "Toy", Algorithm(Damping, DampedItemMean, search=SearchSpace({"damping": [3, 10**6]}))
    )
    monkeypatch.setitem(METRICS, "mce", Metric("Cubed error", ERROR, -1, cubed_errors, ("cubed", "ratings")))
    monkeypatch.setitem(SPLITS, "thirds", EveryThird)
    algorithms = ["NormalPredictor", {"name": "Toy", "tune": {"metric": "mce"}}]

    run = ncrbench.run(FRAME, split="thirds", ratings=["original"], algorithms=algorithms, metrics=["mce", "ndcg"])

    train, test = FRAME.drop(FRAME.index[::3]), FRAME[::3]
    items = (train.rating - train.rating.mean()).groupby(train["item"]).agg(["sum", "count"])
    estimates = train.rating.mean() + test["item"].map(items["sum"] / (items["count"] + 3)).fillna(0)
    ours = run.results.query("algorithm == 'Toy' and metric == 'mce'").value.item()
    assert ours == pytest.approx(((estimates.clip(1, 5) - test.rating).abs() ** 3).mean())
    assert "Toy was better than NormalPredictor on Cubed error" in run.findings[0]
    main = (ncrbench.write_report(run.folder).folder / "tables/main.tex").read_text("utf-8")
    assert all(part in main for part in ("Toy", "Cubed error", "a thirds split"))
