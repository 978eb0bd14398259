"""The models that only rank, and data without ratings."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

import ncrbench
from ncrbench.models.bpr import kernels as bpr
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.models.item_links import kernels as links
from ncrbench.models.positives import Positives
from ncrbench.models.slim import model as slim
from ncrbench.models.spectral import singular_vectors as singular
from ncrbench.native.sparse import Rows
from tests.helpers import (
    TESTS,
    all_scores,
    as_trainset,
    fitted,
    fitting,
    generated,
    lists_of,
    recipe,
    small_frames,
    write_config,
)
from tests.models import ranker_oracle as oracle

FEEDBACK = st.sampled_from(["any", "relevant", "values"])
SIZE = st.sampled_from([1, 3, 10, 100])
CASES = {
    "EASE": (oracle.ease, {"reg": st.sampled_from([0.5, 20, 5000]), "dropout": st.sampled_from([0, 0.4])}),
    "ItemKNN": (oracle.item_knn, {"k": SIZE, "shrink": st.sampled_from([0, 0.5, 100])}),
    "UserKNN": (oracle.user_knn, {"k": SIZE, "shrink": st.sampled_from([0, 0.5, 100])}),
    "PureSVD": (oracle.pure_svd, {"n_factors": SIZE}),
    "GF-CF": (oracle.gf_cf, {"n_factors": SIZE, "weight": st.sampled_from([0, 0.3, 2])}),
    "BSPM": (
        oracle.bspm,
        {
            "n_factors": SIZE,
            "sharpening": st.sampled_from([0.5, 2.5]),
            "order": st.integers(0, 4),
            "blend": st.sampled_from([0, 0.3]),
        },
    ),
    "SLIM": (oracle.slim, {"alpha": st.sampled_from([0.02, 0.5]), "l1_ratio": st.sampled_from([0.01, 0.5])}),
    "RP3beta": (
        oracle.rp3beta,
        {"k": SIZE, "alpha": st.just(1.3), "beta": st.sampled_from([0, 0.4, 1]), "normalize": st.booleans()},
    ),
}

TOLERANCES = {"PureSVD": 1e-7, "GF-CF": 1e-5, "BSPM": 1e-4, "SLIM": 3e-3}  # they iterate, or have single precision


@pytest.mark.parametrize("name", CASES)
@given(frame=small_frames(), feedback=FEEDBACK, data=st.data())
def test_scores_equal_the_formula_alone_and_among_candidates(name, frame, feedback, data):
    formula, options = CASES[name]
    candidates = data.draw(
        st.lists(st.fixed_dictionaries(options), min_size=1, max_size=3 if ALGORITHMS[name].sharing else 1)
    )
    assume((x := oracle.matrix_of(frame, feedback)).any())

    model = fitted(frame, *(recipe(name, feedback=feedback, **params) for params in candidates))

    for params, scores in zip(candidates, all_scores(model, frame), strict=True):
        np.testing.assert_allclose(scores, formula(x, **params), rtol=1e-8, atol=TOLERANCES.get(name, 1e-11))


@pytest.mark.parametrize("name", ["RP3beta", "ItemKNN", "UserKNN"])
@settings(max_examples=6)
@given(seed=st.integers(0, 100), k=st.sampled_from([1, 4, 30]), feedback=st.sampled_from(["any", "values"]))
def test_the_strongest_links_are_kept_in_a_long_tail_with_many_ties(name, seed, k, feedback):
    """The most popular reach most of the others, and the rest only a few."""
    random = np.random.default_rng(seed)
    users, items = (500 * random.random((2, 2500)) ** 2).astype(int)
    frame = pd.DataFrame({"user": users, "item": items, "rating": 1 + items % 2}).drop_duplicates()
    (scores,) = all_scores(fitted(frame, recipe(name, k=k, feedback=feedback)), frame)
    np.testing.assert_allclose(scores, CASES[name][0](oracle.matrix_of(frame, feedback), k=k), rtol=1e-8, atol=1e-11)


def with_history(frame, n_trained, *recipes):
    """Scores for every user and training item, where the rows after the first `n_trained` are history."""
    model = recipes[0][0].fit(fitting(as_trainset(frame[:n_trained]), *recipes, with_history=as_trainset(frame)))
    return model.score_users(np.arange(frame.user.nunique()))[0][:, : frame["item"][:n_trained].nunique()]


@pytest.mark.parametrize("name", CASES)
@given(frame=small_frames(), data=st.data())
def test_a_history_is_read_as_the_users_row_and_is_not_fitted_on(name, frame, data):
    formula, options = CASES[name]
    params, x = data.draw(st.fixed_dictionaries(options)), oracle.matrix_of(frame[: len(frame) * 2 // 3])
    scores = with_history(frame, len(frame) * 2 // 3, recipe(name, **params))
    expected = formula(x, rows=oracle.matrix_of(frame)[:, : x.shape[1]], **params)
    np.testing.assert_allclose(scores, expected, rtol=1e-8, atol=TOLERANCES.get(name, 1e-11))


def test_ials_solves_for_the_factors_of_a_user_who_has_a_history():
    frame = generated(users=150).sort_values("user", ignore_index=True)
    (n_trained,) = np.searchsorted(frame.user, ["u7"])
    params = {"n_factors": 16, "alpha0": 0.1, "reg": 0.01}
    items = fitted(frame[:n_trained], recipe("iALS", **params)).item_factors
    rows, n_old = oracle.matrix_of(frame)[:, : len(items)], frame.user[:n_trained].nunique()
    scores = with_history(frame, n_trained, recipe("iALS", **params))
    np.testing.assert_allclose(
        scores[n_old:], oracle.least_squares_step(rows[n_old:], items, 0.1, 0.01) @ items.T, atol=1e-5
    )


@given(
    small_frames(),
    st.fixed_dictionaries(
        {key: st.sampled_from([0, 0.3, 1]) for key in ("decay", "backward", "alpha", "beta", "recency")}
        | {"window": SIZE}
    ),
)
def test_transitions_equal_the_formula(frame, params):
    frame, n_trained = frame.sort_values("timestamp", kind="stable"), len(frame) * 3 // 4
    codes = pd.Series(pd.factorize(frame["item"])[0])
    train, known = (
        list(part.groupby(pd.factorize(frame.user)[0][: len(part)]).agg(list)) for part in (codes[:n_trained], codes)
    )
    expected = oracle.transitions(train, known, codes[:n_trained].nunique(), **params)
    np.testing.assert_allclose(with_history(frame, n_trained, recipe("Transitions", **params)), expected, rtol=1e-12)


@pytest.mark.parametrize(("users", "items"), [(700, 500), (450, 900)])
@pytest.mark.parametrize(("name", "formula"), [("PureSVD", oracle.pure_svd), ("GF-CF", oracle.gf_cf)])
def test_singular_vectors_that_are_found_by_iteration_are_the_exact_ones(name, formula, users, items):
    frame = generated(users=users, items=items, density=0.02)
    (scores,) = all_scores(fitted(frame, recipe(name, n_factors=20), threads=2), frame)
    np.testing.assert_allclose(scores, formula(oracle.matrix_of(frame), 20), atol=10 * TOLERANCES[name])


def as_positives(matrix):
    sides = map(scipy.sparse.csr_array, (matrix, matrix.T))
    return Positives(*(Rows(one.indptr.astype(np.uint32), one.indices.astype(np.uint32), one.data) for one in sides))


@settings(max_examples=12)
@example(n_copies=50, density=0.01, spread=3, n_factors=60)
@given(
    n_copies=st.sampled_from([1, 3, 50]),
    density=st.sampled_from([0.01, 0.3]),
    spread=st.sampled_from([0, 3]),
    n_factors=st.sampled_from([1, 20, 60]),
)
def test_singular_vectors_are_exact_for_repeated_and_for_widely_spread_values(n_copies, density, spread, n_factors):
    random, size = np.random.default_rng(n_factors), 600 // n_copies
    part = (random.random((size, size + 1)) < max(density, 2 / size)) * random.lognormal(0, spread, (size, 1))
    matrix = np.kron(np.eye(n_copies), part)
    found = singular.singular_vectors(as_positives(matrix), n_factors, 2).vectors
    np.testing.assert_allclose(found @ found.T, oracle.projection(matrix, n_factors), atol=1e-6)


def test_one_outlying_singular_value_does_not_slow_the_others(monkeypatch):
    matrix = 1.0 * (np.random.default_rng(0).random((1500, 1500)) < 0.3)
    monkeypatch.setattr(singular, "_MOST_ROUNDS", 8)
    found = singular.singular_vectors(as_positives(matrix), 20, 1)
    np.testing.assert_allclose(found.squares, np.linalg.eigvalsh(matrix.T @ matrix)[::-1][:21])


@pytest.mark.parametrize(("users", "items"), [(1500, 1200), (1100, 1500)])
@pytest.mark.parametrize(("reg", "tolerance"), [(5, 2e-5), (1e-3, 1e-7)], ids=["single", "double"])
def test_a_large_ease_equals_the_formula_with_the_same_bits_on_any_number_of_threads(users, items, reg, tolerance):
    frame = generated(users=users, items=items, density=0.02)
    one, three = (fitted(frame, recipe("EASE", reg=reg), threads=n).score_users(np.arange(64))[0] for n in (1, 3))
    expected = oracle.ease(oracle.matrix_of(frame), reg)[:64]
    np.testing.assert_allclose(one[:, : expected.shape[1]], expected, atol=tolerance)
    np.testing.assert_array_equal(one[:, : expected.shape[1]], three[:, : expected.shape[1]])


@pytest.mark.parametrize("reg", [1, 250])
def test_a_large_ease_equals_the_formula_where_a_few_values_dwarf_the_others(reg):
    frame = generated(users=1200, items=1500, density=0.02)
    frame["rating"] = np.ceil(np.random.default_rng(0).lognormal(2, 2.5, len(frame)))  # like counts of plays
    (scores,) = all_scores(fitted(frame, recipe("EASE", reg=reg, feedback="values")), frame)
    np.testing.assert_allclose(scores, oracle.ease(oracle.matrix_of(frame, "values"), reg), rtol=1e-5, atol=1e-5)


def test_slim_keeps_each_items_largest_weights():
    frame = generated(users=200, items=70, step=0.001)
    (scores,) = all_scores(fitted(frame, recipe("SLIM", k=3, feedback="values")), frame)
    is_close = np.isclose(scores, oracle.slim(oracle.matrix_of(frame, "values"), k=3), atol=1e-3)
    assert is_close.all(axis=0).mean() > 0.95  # a near tie for the third place may fall either way


@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0.1, 0.1), (1, 0.1)])
def test_slim_settles_in_a_few_passes_even_where_some_weights_are_tiny(alpha, l1_ratio):
    frame, model = generated(users=1500, items=150), recipe("SLIM", alpha=alpha, l1_ratio=l1_ratio, k=150)
    (scores,) = all_scores(fitted(frame, model), frame)
    with mock.patch.object(slim, "_MOST_PASSES", 70):
        np.testing.assert_array_equal(all_scores(fitted(frame, model), frame)[0], scores)
    np.testing.assert_allclose(scores, oracle.slim(oracle.matrix_of(frame), alpha, l1_ratio, k=150), atol=2e-4)


def test_bpr_takes_the_gradient_steps_of_its_loss_on_negatives_drawn_evenly():
    frame, params, epochs = generated(users=40, items=30), {"n_factors": 5, "lr": 0.2, "reg": 0.02}, []
    x, descend = oracle.matrix_of(frame), bpr.descent_kernel(16)

    def noted(triples, rates, keep, table, p, q):
        epochs.append((triples.copy(), p[:, :5].astype(float), q[:, :5].astype(float)))
        descend(triples, rates, keep, table, p, q)

    with mock.patch.object(bpr, "descent_kernel", lambda _: noted):
        (scores,) = all_scores(fitted(frame, recipe("BPR", n_epochs=30, **params)), frame)

    (_, p, q), triples = epochs[0], np.concatenate([one for one, *_ in epochs])
    for user, liked, other in triples:
        pull, own, gap = 1 / (1 + np.exp(p[user] @ (q[liked] - q[other]))), p[user].copy(), q[liked] - q[other]
        p[user] += 0.2 * (pull * gap - 0.02 * own)
        q[liked] += 0.2 * (pull * own - 0.02 * q[liked])
        q[other] += 0.2 * (-pull * own - 0.02 * q[other])
    np.testing.assert_allclose(scores, p @ q.T, atol=0.05)
    assert scores.std() > 1
    positives, negatives = (
        np.histogram2d(triples[:, 0], triples[:, side], list(map(np.arange, np.add(x.shape, 1))))[0] for side in (1, 2)
    )
    np.testing.assert_array_equal(positives, 30 * x)
    assert not negatives[x > 0].any()
    expected = (1 - x) * (30 * x.sum(axis=1) / (1 - x).sum(axis=1))[:, None]
    assert scipy.stats.chisquare(negatives[x == 0], expected[x == 0], ddof=len(x) - 1).pvalue > 0.01


@pytest.mark.parametrize("sides", [["user", "item"], ["item", "user"]])
@pytest.mark.parametrize("n_shared", [0, 1, 25])
def test_ease_equals_the_formula_where_some_rows_share_nothing(sides, n_shared):
    random = np.random.default_rng(n_shared)
    pairs = [(number // 3, number) for number in range(120)]
    pairs += [(owner, 1000 + number) for number in range(n_shared) for owner in random.choice(40, 2, replace=False)]
    frame = pd.DataFrame(pairs, columns=sides).astype(str).assign(rating=random.integers(1, 6, len(pairs)))
    (scores,) = all_scores(fitted(frame, recipe("EASE", reg=2, feedback="values")), frame)
    np.testing.assert_allclose(scores, oracle.ease(oracle.matrix_of(frame, "values"), reg=2), rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize("name", ["ItemKNN", "RP3beta"])
@pytest.mark.parametrize("density", [0.004, 0.2])
def test_links_equal_the_formula_in_a_wide_catalogue(name, density):
    frame = generated(users=150, items=900, density=density)
    (scores,) = all_scores(fitted(frame, recipe(name, k=20), threads=2), frame)
    np.testing.assert_allclose(scores, CASES[name][0](oracle.matrix_of(frame), k=20), rtol=1e-8, atol=1e-12)


@given(small_frames(), FEEDBACK, st.integers(1, 3), st.sampled_from([0.01, 1]), st.sampled_from([0.01, 0.1]))
def test_ials_equals_exact_least_squares_where_its_three_steps_suffice(frame, feedback, n_factors, alpha0, reg):
    assume((x := oracle.matrix_of(frame, feedback)).any())
    params = {"n_factors": n_factors, "alpha0": alpha0, "reg": reg, "n_epochs": 4}
    (scores,) = all_scores(fitted(frame, recipe("iALS", feedback=feedback, **params)), frame)
    np.testing.assert_allclose(scores, oracle.ials(x, **params), atol=1e-4)


def test_ials_keeps_its_lists_where_a_large_reg_shrinks_the_scores_below_single_precision():
    frame, params = generated(), {"n_factors": 3, "reg": 100}
    (scores,), expected = (
        all_scores(fitted(frame, recipe("iALS", **params)), frame),
        oracle.ials(oracle.matrix_of(frame), **params),
    )
    assert np.abs(expected).max() < 1e-60
    np.testing.assert_allclose(scores / np.abs(scores).max(), expected / np.abs(expected).max(), atol=1e-3)


@pytest.mark.parametrize("feedback", ["any", "values"])
def test_ials_with_many_factors_settles_where_the_loss_is_least(feedback):
    frame = generated()
    model, x = (
        fitted(frame, recipe("iALS", n_factors=19, alpha0=0.3, reg=0.007, n_epochs=300, feedback=feedback)),
        oracle.matrix_of(frame, feedback),
    )
    users, items = model.user_factors[:, :19], model.item_factors[:, :19]
    np.testing.assert_allclose(users, oracle.least_squares_step(x, items, 0.3, 0.007), atol=1e-3)
    np.testing.assert_allclose(items, oracle.least_squares_step(x.T, users, 0.3, 0.007), atol=1e-3)


def test_scores_far_below_a_billionth_still_order_a_list():
    frame, params = generated(users=300, density=0.5), {"alpha": 4, "beta": 2, "normalize": False}
    x = oracle.matrix_of(frame)
    scores = np.where(x > 0, -1, oracle.rp3beta(x, **params))
    assert scores.max() < 1e-9
    assert (
        lists_of(fitted(frame, recipe("RP3beta", **params)), frame, 1)[0][:5, 0].tolist()
        == scores.argmax(axis=1)[:5].tolist()
    )


def trials(run):
    return json.loads((run.folder / "run.json").read_text())["trials"]


def test_a_ranker_is_tuned_by_a_list_metric_and_its_candidates_share_a_product():
    with mock.patch.object(links, "find_links", wraps=links.find_links) as products:
        run = ncrbench.run(
            generated(users=200), split={"folds": 2}, algorithms=[{"name": "ItemKNN", "tune": True}], jobs=1
        )
    assert products.call_count == 2 * 2  # for each fold, one to tune and one to test
    assert (set(run.tuning.metric), len(run.tuning)) == ({"ndcg"}, 2 * 20)
    assert set(run.results.metric) == {"ndcg", "recall", "hit_rate"}


def test_only_values_depend_on_the_rating_method():
    algorithms = ["EASE", {"name": "EASE", "label": "values", "params": {"feedback": "values"}}]
    run = ncrbench.run(generated(), split={"folds": 2}, ratings=["original", "ncr-nrf"], algorithms=algorithms)

    keys = pd.DataFrame(trials(run)).groupby("algorithm").key.nunique()
    assert (keys["EASE"], keys["values"]) == (2, 4)
    assert "values takes every rated pair, weighted by its value, as a positive" in run.findings[-1]


def test_values_that_are_not_positive_are_refused_with_the_remedy():
    frame, entry = (
        generated().assign(rating=lambda frame: frame.rating - 3),
        {"name": "EASE", "params": {"feedback": "values"}},
    )
    study = {"split": {"folds": 2}, "ratings": ["original"], "algorithms": [entry]}
    assert "`rescale: true`" in ncrbench.run(frame, **study).failures[0]
    assert not ncrbench.run(frame, rescale=True, **study).failures


def test_ease_is_refused_with_the_figure_where_its_matrix_cannot_fit():
    frame = pd.DataFrame({"user": np.arange(60_000) // 2, "item": (np.arange(60_000) + 1) // 2})
    with pytest.raises(ncrbench.InputError, match=r"EASE on data would need about 4\.\d GB.*30,000 × 30,000"):
        ncrbench.run(frame, algorithms=["EASE"], memory_gb=3)


@pytest.fixture
def orders():
    frame = generated(users=150)[["user", "item", "timestamp"]]
    pd.concat([frame.head(50), frame]).to_csv("orders.csv", index=False)
    return frame


def test_a_log_without_ratings_is_studied_with_rankers(command, orders):
    done = command("run", "orders.csv")

    results = pd.read_csv("results/orders/results.csv")
    assert (done.status, "nDCG" in done.out, "RMSE" in done.out) == (0, True, False)
    assert set(results.algorithm) == {"EASE", "RP3beta", "GF-CF", "iALS", "most-popular", "random"}
    for name, frame, options in (
        ("ones", orders.assign(rating=1), {}),
        ("ignored", generated(users=150), {"rating": "ignore"}),
    ):
        same = ncrbench.run(frame, dataset=options, name=name).results
        np.testing.assert_allclose(same.value, results.value, rtol=1e-14)


def test_a_small_log_has_values_in_every_fold():
    run = ncrbench.run(TESTS / "faults/orders.csv")
    assert (len(run.results), run.results.value.count()) == (10 * 6 * 3, 10 * 6 * 3)
    assert "not tested" not in set(run.stats.query("factor not in ['users', 'items']").verdict)


@pytest.mark.parametrize("asked", [{"metrics": ["rmse"]}, {"ratings": ["ncr-wr"]}, {"algorithms": ["SVD"]}])
def test_interactions_refuse_what_needs_ratings(command, orders, asked):
    done = command("run", write_config(datasets=["orders.csv"], **asked))
    assert (done.status, "has interactions and no ratings" in done.err) == (2, True)


def written(name, frame, as_lists=False):
    if as_lists:
        Path(name).write_text(
            "".join(f"{user} {' '.join(rows['item'])}\n" for user, rows in frame.groupby("user", sort=False))
        )
    else:
        frame.to_csv(name, index=False)
    return name


def test_lists_of_items_read_as_their_pairs(orders):
    parts, found = {"path": orders[:1200].sort_values("user"), "test_path": orders[1200:].sort_values("user")}, []
    for layout in ("long", "lists"):
        files = {key: written(f"{key}-{layout}.txt", part, layout == "lists") for key, part in parts.items()}
        found.append(ncrbench.run({"datasets": [files | {"name": "x", "layout": layout}]}, out=layout).results)
    pd.testing.assert_frame_equal(*found)


def test_tuning_uses_a_given_validation_file_and_each_given_fold_is_a_run_of_its_own():
    frame, entry = generated(users=200), {"name": "BaselineOnly", "tune": {"bsl_options.reg_u": [0, 10, 1000]}}
    study = {"ratings": ["original"], "metrics": ["rmse"]}
    folds = [
        {
            key: written(f"{key}{n}.csv", part)
            for key, part in zip(("path", "validation_path", "test_path"), parts, strict=True)
        }
        for n, parts in enumerate((rows[:1400], rows[1400:1700], rows[1700:]) for rows in (frame, frame[::-1]))
    ]

    both = ncrbench.run({"datasets": [{"name": "x", "folds": folds}]}, algorithms=[entry], **study)

    for number, files in enumerate(folds):
        alone = ncrbench.run({"datasets": [files]}, algorithms=[entry], out=f"alone{number}", **study)
        np.testing.assert_allclose(alone.results.value, both.results.value[both.results.fold == number], rtol=1e-12)
        inner = {"path": files["path"], "test_path": files["validation_path"]}
        untuned = {"name": "BaselineOnly", "params": {"bsl_options": {"reg_u": 10}}}
        expected = ncrbench.run(
            {"datasets": [inner]}, algorithms=[untuned], out=f"inner{number}", **study
        ).results.value[0]
        assert alone.tuning.value[1] == pytest.approx(expected, rel=1e-12)


def test_test_pairs_that_are_trained_on_are_refused_or_dropped():
    frame, study = generated(), {"ratings": ["original"], "algorithms": ["BaselineOnly"], "metrics": ["rmse"]}
    files = {"path": written("train.csv", frame[:800]), "test_path": written("test.csv", frame[790:])}
    with pytest.raises(ncrbench.InputError, match="overlap: drop"):
        ncrbench.run({"datasets": [files]}, **study)
    dropped = ncrbench.run({"datasets": [files | {"overlap": "drop"}]}, **study).results
    written("test.csv", frame[800:])
    assert dropped.equals(ncrbench.run({"datasets": [files]}, out="clean", **study).results)


def test_a_temporal_split_at_a_date_tests_from_that_day(ratings_csv):
    Path("at.yaml").write_text("datasets: [ratings.csv]\nsplit: {kind: temporal, at: 2004-06-01}\n")
    (fold,) = ncrbench.splits("at.yaml")
    boundary = pd.Timestamp("2004-06-01", tz="UTC").timestamp()
    assert fold.train.timestamp.astype(int).max() < boundary <= fold.test.timestamp.astype(int).min()
    assert len(fold.train) + len(fold.test) == len(generated())


def test_novelty_and_gini_equal_their_definitions():
    study = {
        "split": {"kind": "holdout"},
        "algorithms": ["ItemKNN"],
        "metrics": ["novelty@5", "gini@5"],
        "top_n": "all",
    }
    frame = generated(users=200)
    (fold,) = ncrbench.splits(frame, **study)
    lists = ncrbench.recommend(frame, all_users=True, algorithm="ItemKNN", top=5, fold=0, split=study["split"])
    lists = lists[lists.user.isin(fold.test.user[fold.test.rating >= 4])]
    shares = fold.train["item"].value_counts() / fold.train.user.nunique()
    counts = lists["item"].value_counts().reindex(shares.index, fill_value=0).to_numpy()

    ours = ncrbench.run(frame, **study).results.value[:2].tolist()

    novelty = (-np.log2(lists["item"].map(shares).astype(float))).groupby(lists.user).mean().mean()
    assert ours == pytest.approx([novelty, np.abs(counts[:, None] - counts).mean() / (2 * counts.mean())])
