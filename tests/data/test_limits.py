"""Input that is too wide or too large, awkward DataFrames, encodings, and given folds that coincide."""

import gzip
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ncrbench
from ncrbench import InputError
from ncrbench.common.decoding import as_text
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files import formats
from tests.data.test_reading import CLEAN, FRAME, read
from tests.helpers import generated, load, triples

CUT_EMOJI = ["a\ud83d", "a\ud83d", "a\ud83c", "a\ud83c", "a", "a"]  # as a program that counts UTF-16 units cuts text


@pytest.mark.parametrize(("separator", "layout"), [(",", "long"), (" ", "long"), ("\t", "wide")])
def test_a_line_of_absurdly_many_fields_is_refused_before_it_is_parsed(separator, layout, monkeypatch):
    monkeypatch.delattr("pyarrow.csv.read_csv")
    with pytest.raises(InputError, match=r"100,000 fields in a row\. The limit is"):
        read(separator.join("1" * 100_000), layout=layout)


def test_every_format_has_the_limit_on_columns():
    frame = pd.DataFrame(np.ones((2, 1001))).rename(columns=str)
    frame.to_parquet("a.parquet")
    frame.to_excel("a.xlsx", index=False)
    Path("a.json").write_text("".join(json.dumps({f"key{at}": 1}) for at in range(2000)))
    for data in ("a.parquet", "a.xlsx", "a.json", frame):
        with pytest.raises(InputError, match="1,001 fields in a row"):
            ncrbench.describe(data)


def test_a_wide_matrix_a_long_list_and_empty_columns_are_read():
    items = [f"i{at}" for at in range(1500)]
    assert len(read(f"user,{','.join(items)}\na{',1,2' * 750}\n", layout="wide").ratings) == 1500
    assert len(read(" ".join(map(str, range(100_001))), layout="lists").ratings) == 100_000
    assert triples(read(FRAME.to_csv(index=False).replace("\n", "," * 1100 + "\n"))) == CLEAN


def test_a_long_log_is_read_in_pieces(monkeypatch):
    text = pd.concat([generated(seed, 12, 10) for seed in range(3)]).to_csv(index=False) + "short,row,3\n"
    whole = triples(read(text, duplicates="mean"))
    monkeypatch.setattr("ncrbench.data.repeats._PIECE", 7)
    monkeypatch.setattr("ncrbench.data.files.text._BATCH_CELLS", 50)
    assert triples(read(text, duplicates="mean")) == whole


@pytest.mark.parametrize(("gap", "line"), [("", 102), ("\n", 103)])
def test_a_fault_in_a_large_file_has_its_line(gap, line, monkeypatch):
    monkeypatch.setattr("ncrbench.data.files.text._PIECE_BYTES", 100)
    with pytest.raises(InputError, match=f"file.csv:{line}: the rating 'five'"):
        read(generated()[:100].to_csv(index=False) + gap + "a,x,five,1\n")


def test_text_that_memory_cannot_hold_is_refused_before_it_is_unpacked(monkeypatch):
    monkeypatch.setattr("ncrbench.data.files.formats._PIECE", 3000)
    monkeypatch.setattr("ncrbench.data.files.formats.available_memory", lambda: 40_000)
    for n_rows in (1000, 2000):
        Path(f"{n_rows}.gz").write_bytes(gzip.compress(b"1,2,3\n" * n_rows))
    assert len(load("1000.gz").events) == 1000
    with pytest.raises(InputError, match=r"too large for the .* of free memory"):
        load("2000.gz")


def test_one_emoji_in_long_rows_counts_against_the_memory(monkeypatch):
    """Python then keeps every character in four bytes."""
    monkeypatch.setattr("ncrbench.data.files.formats._PIECE", 3000)
    monkeypatch.setattr("ncrbench.data.files.formats.available_memory", lambda: 500_000)
    text = "user,item,rating,text\n" + "".join(f"{n},x,1,{'a' * 9990}\n" for n in range(10))
    assert len(read(text + "b,x,2,é").events) == 11
    with pytest.raises(InputError, match=r"too large for the .* of free memory"):
        read(text + "b,x,2,😀")


@pytest.mark.parametrize(
    ("step", "error"), [("pyarrow.csv.read_csv", pa.ArrowMemoryError), ("numpy.sort", MemoryError)]
)
def test_running_out_of_memory_is_said_in_words(step, error, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr(step, fail)
    with pytest.raises(InputError, match="the memory ran out"):
        read(FRAME.to_csv(index=False))


@pytest.mark.parametrize(
    "kind", ["float16", "longdouble", "Float32", "category", "object", "Sparse[float64]", "halffloat[pyarrow]"]
)
def test_ratings_of_any_pandas_type_are_read(kind):
    frame = pd.DataFrame([*CLEAN, ("di", "Up", np.nan)], columns=FRAME.columns)
    ratings = frame.rating.astype("float16" if "half" in kind else float).astype(kind)
    assert ncrbench.describe(frame.assign(rating=ratings)) | {"notes": 0} == ncrbench.describe(FRAME) | {"notes": 0}


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, 1, 2, 2, 3, 3], "Int64"),
        pd.arrays.SparseArray([0, 0, 2, 2, 3, 3]),
        np.array([1, 1, 2, 2, 3, 3], "float16"),
        pd.Categorical([1, 1, "b", "b", (1, 2), (1, 2)]),
        [1, 1, "b", "b", Decimal(3), Decimal(3)],
        [1j, 1j, 2j, 2j, 3j, 3j],
        pd.cut([1, 1, 2, 2, 3, 3], 3),
        [b"\xff", b"\xff", b"\xfe", b"\xfe", b"a", b"a"],
        pd.Index(CUT_EMOJI, dtype=object),
        pd.array(CUT_EMOJI, "string[python]"),
    ],
)
def test_ids_and_spare_columns_of_any_pandas_type_are_read(column):
    found = ncrbench.describe(FRAME.assign(user=column, spare=column, empty=None))
    assert (found["users"], found["ratings"]) == (3, 6)


def test_half_an_emoji_does_not_stop_json_from_being_read():
    records = [{"user": text, "item": at, "rating": 1, "text": text} for at, text in enumerate(CUT_EMOJI)]
    assert [user for user, _, _ in triples(read(json.dumps(records)))][::2] == [r"a\ud83d", r"a\ud83c", "a"]


def test_a_frame_with_binary_ids_reads_as_its_parquet_file_does():
    frame = pd.DataFrame({"user": [b"\xff" * 16, b"ana", None], "item": [b"\xfe", b"x", b"x"], "rating": [1, 2, None]})
    frame.to_parquet("a.parquet")
    spec = DatasetSpec(name="a", path="a.parquet")
    of_frame, of_file = formats.frame_sheet(frame, spec), formats.open_sheet(Path("a.parquet"), spec)
    assert [of_frame.cell(0, row) for row in range(3)] == [of_file.cell(0, row) for row in range(3)]
    assert of_frame.cell(1, 0) == "fe"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_names_the_encoding(encoding):
    assert as_text("\ufeffLéon €".encode(encoding)) == "Léon €"


@pytest.mark.parametrize("row", ["{},{},{}\n", '"{}","{}",{}\n', '{{"user": {}, "item": {}, "rating": {}}}\n'])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_with_marks_may_be_joined_end_to_end(row, encoding):
    parts = (row.format(1, item, 4) + row.format(2, item, 3) for item in (10, 20))
    Path("all.txt").write_bytes(b"".join(part.encode(encoding) for part in parts))
    assert triples(load("all.txt")) == [("1", "10", 4), ("2", "10", 3), ("1", "20", 4), ("2", "20", 3)]


@pytest.mark.parametrize("date", ["200-09-06", "May 8", "Dec 31, 9999"])
def test_a_date_in_an_absurd_year_is_refused_with_its_line(date):
    Path("log.csv").write_text(f'user,item,rating,date\na,x,1,2005-09-06\nb,x,2,"{date}"\na,y,2,2005-09-07\n')
    with pytest.raises(InputError, match=rf"log\.csv:3: '{date}' is not a date"):
        ncrbench.splits("log.csv", split="temporal")


def test_text_without_a_mark_is_utf_8_or_else_windows_1252():
    assert as_text("Léon €".encode()) == as_text("Léon €".encode("cp1252")) == "Léon €"
    assert as_text(b"\x81") != as_text(b"\x8d")


@pytest.mark.parametrize(("shift", "is_refused"), [(0, True), (20, True), (50, False), (100, False)])
def test_given_folds_may_not_test_on_much_the_same_pairs(shift, is_refused):
    frame, folds = generated(), []
    for fold, start in enumerate([500, 0, shift]):
        test = frame[start : start + 100]
        test[::-1].to_csv(f"test{fold}.csv", index=False)
        frame.drop(test.index).to_csv(f"train{fold}.csv", index=False)
        folds.append({"path": f"train{fold}.csv", "test_path": f"test{fold}.csv"})
    if is_refused:
        with pytest.raises(InputError, match=f"folds 2 and 3 share {100 - shift} of 100 test pairs"):
            load(None, name="given", folds=folds)
    else:
        assert len(load(None, name="given", folds=folds).given) == 3
