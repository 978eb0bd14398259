"""Files that were once misread, and others of their kinds."""

import gzip
import json
import uuid
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ncrbench
from ncrbench import InputError
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files import json_records
from tests.data.test_reading import read
from tests.helpers import TESTS, generated, load, triples

FAULTS = TESTS / "faults"
PAIRS = generated().iloc[:, :2]
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("orders.csv", {}, {"users": 40, "items": 30, "ratings": 325, "max": 1}),
        ("orders.csv", {"rating": "count"}, {"users": 40, "items": 30, "ratings": 325, "max": 1}),
        ("code-99.csv", {"missing": 99}, {"ratings": 2346, "mean": 3.0004}),
        ("error-na.xls", {}, {"ratings": 5, "mean": 6}),
        ("notes-sheet.xls", {}, {"ratings": 5, "mean": 6}),
        ("uuid-ids.parquet", {}, {"ratings": 5, "mean": 6}),
        ("reviews.jsonl", {}, {"ratings": 5, "mean": 6}),
        ("mixed-dates.csv", {}, {"mean": 2}),
        ("spaced-dates.csv", {}, {"mean": 2}),
        ("user-lists.txt", {"layout": "lists"}, {"users": 3, "ratings": 10}),
        ("items-in-rows.csv", {"layout": "wide"}, {"users": 3, "items": 2}),
        ("items-in-rows.csv", {"layout": "wide", "rows": "users"}, {"users": 2, "items": 3}),
    ],
)
def test_the_file_is_read_right(name, options, expected):
    found = ncrbench.describe(FAULTS / name, dataset=options)
    assert {key: round(found[key], 4) for key in expected} == expected


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("code-99.csv", {}, "code-99.csv:2: the rating 99 .*`missing: 99`"),
        ("float-ids-train.csv", {"test_path": FAULTS / "float-ids-test.csv"}, "'6.0' is not '6'"),
        ("error-div0.xls", {}, "row 3: the rating '#DIV/0!'"),
        ("strict.xlsx", {}, "ordinary Excel workbook"),
        ("user-lists.txt", {}, "`layout: lists`"),
        ("repeated-heading.csv", {"layout": "wide"}, "two columns have the heading 'x'"),
    ],
)
def test_the_file_is_refused_for_its_true_cause(name, options, cause):
    with pytest.raises(InputError, match=cause):
        ncrbench.describe(FAULTS / name, dataset=options)


NO_RATINGS = {
    "InvoiceNo": RANDOM.integers(1, 99, len(PAIRS)),
    "unit_price": RANDOM.integers(1, 6, len(PAIRS)),
    "Year": RANDOM.integers(1, 6, len(PAIRS)),
    "sessionid": RANDOM.integers(1, 6, len(PAIRS)),
    "n": np.arange(len(PAIRS)),
    "basket": 500 + np.arange(len(PAIRS)) // 3,
    "ref": RANDOM.integers(10**5, 10**6, len(PAIRS)),
    "gross": RANDOM.integers(1, 60, len(PAIRS)) + 0.99,
    "when": RANDOM.integers(20240101, 20240129, len(PAIRS)),
    "category": RANDOM.choice(["toys", "food"], len(PAIRS)),
}


@pytest.mark.parametrize("title", NO_RATINGS)
def test_an_id_date_price_or_row_number_is_never_guessed_to_be_the_rating(title):
    frame = PAIRS.assign(**{title: NO_RATINGS[title]})
    assert read(frame.to_csv(index=False, float_format="%.2f")).are_interactions
    with_rating = read(frame.assign(liking=generated().rating).to_csv(index=False, float_format="%.2f"))
    assert with_rating.ratings.values.tolist() == generated().rating.tolist()


@pytest.mark.parametrize("grades", [["yes", "no"], ["4 stars", "1 star"], ["★★", "★★★★"], ["True", "False"]])
def test_grades_in_words_are_not_taken_for_interactions(grades):
    with pytest.raises(InputError, match="is not a number"):
        read(PAIRS.assign(verdict=RANDOM.choice(grades, len(PAIRS))).to_csv(index=False))


def test_a_header_repeated_in_a_log_is_no_interaction():
    assert triples(read("user,item\na,x\nuser,item\nb,y\n")) == [("a", "x", 1), ("b", "y", 1)]


def test_a_repeated_interaction_dates_from_its_first_row():
    log = read("user,item,time\na,x,2000000000\nb,x,1500000000\na,x,1000000000\n", time_needed_for="the test")
    assert log.ratings.times.tolist() == [1e9, 1.5e9]


@given(st.sampled_from([[99], [9], [-9], [98, 99], [-99, 99]]), st.sampled_from([0.002, 0.03, 0.4, 0.7]))
def test_a_code_for_unrated_stops_the_run_whatever_its_share(codes, share):
    frame, n_coded = generated(), int(share * len(generated())) + 2
    frame.loc[: n_coded - 1, "rating"] = np.resize(codes, n_coded)
    with pytest.raises(InputError, match=f"missing: .?{codes[0]}"):
        read(frame.to_csv(index=False))
    assert len(read(frame.to_csv(index=False), missing=codes).ratings) == len(frame) - n_coded


@pytest.mark.parametrize(
    ("shares", "runs"),
    [([70, 1, 2, 7, 20], False), ([90, 10], True), ([80, 5, 15], True), ([30, 25, 20, 15, 10], True)],
)
def test_zeros_that_far_outnumber_the_next_value_stop_a_run(shares, runs):
    text = PAIRS.assign(rating=np.resize(np.repeat(range(len(shares)), shares), len(PAIRS))).to_csv(index=False)
    assert read(text, scale=[0, 4]).scale == (0, 4)
    assert any("`missing: 0`" in note for note in ncrbench.describe("file.csv")["notes"]) != runs
    if not runs:
        with pytest.raises(InputError, match=r"`missing: 0`.*`scale: \[0, 4\]`"):
            read(text)


def test_book_crossings_zeros_stop_a_run(real_data, command):
    assert command("data", "describe", real_data / "own-files/bx-requoted.csv").status == 0
    done = command("run", real_data / "own-files/bx-requoted.csv")
    assert (done.status, "`missing: 0`" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda test: test.assign(item=test["item"].str.upper()), "the item of 0 of .* differ in their case"),
        (lambda test: test.assign(user=test["item"], item=test.user), "swapped"),
        (lambda test: test.assign(user="x" + test.user), "its users look like 'xu"),
    ],
)
def test_a_test_file_of_strangers_is_refused(spoil, cause):
    frame = generated()
    spoil(frame[800:]).to_csv("test.csv", index=False)
    with pytest.raises(InputError, match=cause):
        read(frame[:800].to_csv(index=False), test_path="test.csv")


@pytest.mark.parametrize(
    ("spoilt", "cause"), [("12.0", "also written '12'"), ("9.78E+12", "rounded"), ("#REF!", "spreadsheet's error")]
)
def test_ids_that_a_spreadsheet_spoilt_are_refused(spoilt, cause):
    with pytest.raises(InputError, match=f"file.csv:3: .*{cause}"):
        read(f"user,item,rating\na,12,1\nb,{spoilt},2\n")


def test_binary_ids_have_their_usual_spelling():
    ids = [uuid.UUID(int=2**127 + number) for number in range(2)]
    as_bytes = pa.array([one.bytes for one in ids], pa.binary(16))
    for users in (as_bytes, as_bytes.cast(pa.uuid())):
        pyarrow.parquet.write_table(pa.table({"user": users, "item": [b"x", b"\xff"], "rating": [1, 2]}), "a.parquet")
        assert triples(load("a.parquet")) == [(str(ids[0]), "x", 1), (str(ids[1]), "ff", 2)]


@given(st.lists(st.dictionaries(st.sampled_from("abcd"), st.sampled_from(["x", "", None, []]))), st.integers(1, 4))
def test_a_json_value_stays_in_its_row_whichever_keys_the_records_lack(records, chunk):
    with mock.patch.object(json_records, "_RECORDS_A_CHUNK", chunk):
        sheet = json_records.read_json("a.json", json.dumps(records).encode(), DatasetSpec(name="a", path="a.json"))
    keys = dict.fromkeys(key for record in records for key, value in record.items() if isinstance(value, str))
    assert sheet.header == list(keys)
    assert [column.to_pylist() for column in sheet.columns] == [
        [None if record.get(key) == [] else record.get(key) for record in records] for key in keys
    ]


def test_json_reads_alike_as_lines_as_a_list_and_packed():
    records = [
        {"user_id": 7, "style": {"a": 1}, "asin": "007", "overall": 4.5},
        {"user_id": "b", "asin": "y", "overall": 1},
    ]
    lines = "".join(json.dumps(one) + "\r\n" for one in [*records, {"user_id": "c", "asin": "y", "overall": None}])
    Path("a.json").write_text(json.dumps(records, indent=2), encoding="utf-8-sig")
    Path("b.json.gz").write_bytes(gzip.compress(lines.encode()))
    assert triples(load("a.json")) == triples(load("b.json.gz")) == [("7", "007", 4.5), ("b", "y", 1)]
    with pytest.raises(InputError, match=r"file\.csv:4: this is not valid JSON"):
        read(lines + '{"user_id": oops}')


@given(
    st.lists(st.dates(pd.Timestamp("1975").date(), pd.Timestamp("2060").date()), max_size=6),
    st.lists(st.sampled_from(["/", "-", " ", ". ", "iso", "words"]), min_size=7, max_size=7),
    st.booleans(),
    st.sampled_from(["", " 13:05", " 1:05 PM"]),
)
def test_a_column_of_dates_has_one_order_whatever_its_separators(dates, marks, day_first, hour):
    dates, marks = [*dates, pd.Timestamp("2021-03-25").date()], [*marks[: len(dates)], "/"]
    fields = ["%d", "%m", "%Y"] if day_first else ["%m", "%d", "%Y"]
    forms = [{"iso": "%Y-%m-%d", "words": "%d %b %Y"}.get(mark, mark.join(fields)) for mark in marks]
    spelt = [date.strftime(form) + hour for date, form in zip(dates, forms, strict=True)] + ["2000-01-02"]

    found = read(generated().head(len(spelt)).assign(timestamp=spelt).to_csv(index=False), time_needed_for="the test")

    expected = [pd.Timestamp(f"{date}{hour}", tz="UTC").timestamp() for date in dates]
    assert found.ratings.times[:-1].tolist() == expected


@pytest.mark.parametrize(
    "text", ["u i1 i2\nv\nw i2\n", "user,items\r\nu,i1,i2,\r\nw,i2,,\r\n", "# lists\nu\ti1  i2 \n\nw\ti2"]
)
def test_lists_are_read_however_they_are_separated(text):
    assert triples(read(text, layout="lists")) == [("u", "i1", 1), ("u", "i2", 1), ("w", "i2", 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("user,x,y\na,4,\na,5,1\n", "two rows have the heading 'a'"), (",x,y,Total\na,4,,4\nb,5,1,6\n", "sums up")],
)
def test_a_matrix_with_a_repeated_row_or_totals_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, layout="wide")


@pytest.mark.parametrize("options", [{"log": True}, {"rating": "count"}])
def test_every_count_is_relevant_by_default(options):
    text = pd.concat([generated(seed) for seed in range(3)]).to_csv(index=False)
    assert read(text, **options).relevant == -np.inf < read(text, relevant=2, **options).relevant
