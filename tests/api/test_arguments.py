"""Arguments as people give them in a notebook."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import ncrbench
from tests.helpers import generated, write_config

FRAME = generated()


def test_a_tilde_is_the_home_folder_in_every_path(monkeypatch):
    (home := Path("home").resolve()).mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    FRAME.to_csv(home / "ratings.csv", index=False)
    (home / "mine.py").write_text("import surprise\nclass Mine(surprise.BaselineOnly): pass")
    study = {"datasets": ["~/ratings.csv"], "algorithms": ["~/mine.py:Mine"], "ratings": ["original"]}
    write_config("home/study.yaml", **study, split="holdout", metrics=["rmse"])

    assert not ncrbench.run("~/study.yaml", out="~/run").failures
    ncrbench.write_report("~/run", out="~/report")
    ncrbench.check("~/run", "~/stored.csv", update=True)
    ncrbench.splits("~/study.yaml", out="~/folds")
    ncrbench.transform("~/ratings.csv", "ncr-wr", "~/ncr.csv")
    ncrbench.recommend("~/ratings.csv", "u1", out="~/lists.csv")

    assert {"run", "report", "stored.csv", "folds", "ncr.csv", "lists.csv"} <= {path.name for path in home.iterdir()}
    assert not Path("~").exists()


def test_a_name_may_start_with_a_tilde():
    FRAME.to_csv("~$ratings.csv", index=False)
    assert ncrbench.describe("~$ratings.csv")["ratings"] == len(FRAME)


def test_a_user_from_a_row_of_numbers_is_found():
    """pandas gives a row one type, so its whole numbers become floats."""
    frame = FRAME.assign(user=FRAME.user.str[1:].astype(int), item=FRAME["item"].str[1:].astype(int))
    assert ncrbench.recommend(frame, frame.iloc[0].user).equals(ncrbench.recommend(frame, str(frame.user[0])))
    frame.astype(float).to_csv("floats.csv", index=False)
    assert ncrbench.recommend("floats.csv", 3.0).equals(ncrbench.recommend("floats.csv", "3.0"))


@pytest.mark.parametrize(
    ("data", "kind"), [(pa.table(FRAME), "pyarrow.Table"), (FRAME.set_index(["user", "item"]).rating, "pandas.Series")]
)
def test_another_kind_of_table_is_refused_by_its_name(data, kind):
    for use in (ncrbench.describe, ncrbench.fit_rating(FRAME).apply):
        with pytest.raises(ncrbench.InputError, match=f"{kind} .* a pandas DataFrame"):
            use(data)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("top", lambda: ncrbench.recommend(FRAME, "u1", top=2.5)),
        ("top", lambda: ncrbench.recommend(FRAME, "u1", top=0)),
        ("fold", lambda: ncrbench.recommend(FRAME, "u1", fold="last")),
        ("memory_gb", lambda: ncrbench.run(FRAME, memory_gb="4GB")),
        ("memory_gb", lambda: ncrbench.run(FRAME, memory_gb=np.nan)),
        ("dataset", lambda: ncrbench.run("quickstart", dataset="ml-100k")),
        ("dataset", lambda: ncrbench.describe(FRAME, dataset="mine")),
        ("rtol", lambda: ncrbench.check("run", "stored.csv", rtol=np.inf)),
        ("atol", lambda: ncrbench.check("run", "stored.csv", atol=-1)),
    ],
)
def test_an_argument_that_is_not_valid_is_refused_by_its_name(name, call):
    with pytest.raises(ncrbench.InputError, match=f"^{name}: .* is not valid"):
        call()


@pytest.mark.parametrize("top", [3.0, np.int8(3)])
def test_a_whole_number_may_have_any_type(top):
    assert ncrbench.recommend(FRAME, "u1", top=top, fold=1.0).equals(ncrbench.recommend(FRAME, "u1", top=3, fold=1))


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("kind", ["float64", "Float64"])
def test_a_missing_value_stays_missing_through_a_rating_method(kind, log):
    fitted, is_kept = ncrbench.fit_rating(FRAME, dataset={"log": log}), FRAME.index % 3 > 0
    for convert, frame in ((fitted.apply, FRAME), (fitted.invert, fitted.apply(FRAME))):
        found = convert(frame.assign(rating=frame.rating.astype(kind).where(is_kept)))
        assert found.rating.equals(convert(frame).rating.where(is_kept))


@pytest.mark.parametrize(
    ("frame", "cause"),
    [(FRAME.assign(rating="good"), "must hold numbers.*good"), (FRAME[["user", "item", "rating", "rating"]], "once")],
)
def test_a_rating_method_names_what_is_wrong_with_a_frame(frame, cause):
    fitted = ncrbench.fit_rating(FRAME)
    for convert in (fitted.apply, fitted.invert):
        with pytest.raises(ncrbench.InputError, match=cause):
            convert(frame)


def test_recommend_places_a_fault_at_the_entry_that_was_chosen():
    FRAME[["user", "item"]].to_csv("log.csv", index=False)
    study = {"datasets": ["log.csv"], "algorithms": ["EASE", "SVD"], "ratings": ["original", "ncr-wr"]}
    with pytest.raises(ncrbench.InputError, match=r"algorithms\[2\]: .* for SVD"):
        ncrbench.recommend(study, "u1", algorithm="SVD")
    with pytest.raises(ncrbench.InputError, match=r"ratings\[2\]: .* for ncr-wr"):
        ncrbench.recommend(study, "u1", algorithm="EASE", rating="ncr-wr")
