import csv
import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ncrbench
from ncrbench import InputError
from ncrbench.config.datasets import DatasetSpec, Frames
from ncrbench.data.loading import load_datasets
from tests.helpers import TESTS, generated, load, triples

CLEAN = [
    ("ana", "Amélie", 4.5),
    ("ana", "Heat", 3),
    ("bo", "Amélie", 2),
    ("bo", "Up", 5),
    ("cy", "Heat", 3.5),
    ("cy", "Up", 3),
]
FRAME = pd.DataFrame(CLEAN, columns=["user", "item", "rating"])
TEXT = FRAME.to_csv(index=False)
SAID = {
    "missing-ratings.csv": "skipped 2 rows without a rating",
    "repeated-pairs.csv": "1 repeated pair kept its latest rating",
    "word-rating.csv": "word-rating.csv:4: the rating 'five'",
    "which-rating.csv": "'food' and 'service' could each be the rating. Choose one: `columns: {rating: food}`",
    "header-only.csv": "there are no ratings",
    "amazon-magazines-noheader.csv": "no header: user = column 1, item = column 2, rating = column 3",
}


@pytest.mark.parametrize(
    "case", list(csv.DictReader((TESTS / "cases/expected.csv").read_text().splitlines())), ids=lambda case: case["file"]
)
def test_describe_finds_what_is_expected(case, command, request):
    is_real = case["file"].startswith("data/")
    path = (
        request.getfixturevalue("real_data") / case["file"].removeprefix("data/") if is_real else TESTS / case["file"]
    )

    done = command("data", "describe", path, "--json")

    assert SAID.get(path.name, "read as") in done.err
    assert done.status == (0 if case["users"] else 2)
    if case["users"]:
        found = json.loads(done.out)
        assert [round(found[key], 4) for key in ("users", "items", "ratings", "mean")] == [
            float(case[key]) for key in ("users", "items", "ratings", "mean")
        ]
        if case["ratings"] == "6":
            assert triples(load(path)) == CLEAN


def test_ids_come_out_as_they_went_in():
    assert triples(load(TESTS / "cases/ids-are-text.csv")) == [
        ("007", "1", 4),
        ("7", "1", 2),
        ("NA", "01", 3),
        ("7", "01", 5),
    ]


def read(text, **options):
    Path("file.csv").write_bytes(text.encode())
    return load("file.csv", **options)


SAME = {
    "old-mac-lines": TEXT.replace("\n", "\r"),
    "blank-and-space-lines": TEXT.replace("bo,Up", "\n   \n,,\nbo,Up") + "\n\n",
    "spaces-after-commas": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "trailing-commas": TEXT.replace("\n", ",\n").replace("rating,", "rating"),
    "comments": "# Exported: 2021-04-11, 10:00\nsep=,\n" + TEXT,
    "commented-header": "# user item rating\n" + FRAME.to_csv(index=False, header=False, sep=" "),
    "index-column": FRAME.to_csv(),
    "index-and-odd-names": FRAME.set_axis(["who", "what", "liking"], axis=1).to_csv(),
    "reversed": FRAME.iloc[:, ::-1].to_csv(index=False),
    "bars": TEXT.replace(",", "|"),
    "aligned": FRAME.to_string(index=False),
    "decomposed-accent": TEXT.replace("bo,Amé", "bo ,Ame\u0301"),
    "note-over-two-lines": FRAME.assign(note=["a\nb", "", "c;d;e", "x", "", ""]).to_csv(index=False),
    "short-rows": TEXT.replace("rating", "rating,note").replace("Up,5.0", "Up,5,good"),
    "first-row-unrated": "bo,Heat,\n" + FRAME.to_csv(index=False, header=False),
    "inch-mark": FRAME.assign(note='12" disc').to_csv(index=False, sep="\t", quoting=csv.QUOTE_NONE, quotechar="'"),
    "recbole": TEXT.replace("user,item,rating", "user_id:token,item_id:token,rating:float"),
    "unreadable-dates": FRAME.assign(date="last week").to_csv(index=False),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_reads_like_the_clean_one(name):
    assert triples(read(SAME[name])) == CLEAN


@given(
    st.lists(st.text("ab,;\"' \t|é0=:#", min_size=1, max_size=5).map(str.strip).filter(bool), min_size=4, max_size=30),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_ids_that_csv_can_write_are_read_back(ids, separator, quoting, encoding):
    rows = [(user, f"{ids[at - 1]}{at}", at % 5 + 1) for at, user in enumerate(ids)]
    pd.DataFrame(rows, columns=FRAME.columns).to_csv(
        "any.csv", index=False, sep=separator, quoting=quoting, encoding=encoding
    )
    assert triples(load("any.csv")) == rows


def test_a_large_file_is_read_in_pieces(monkeypatch):
    monkeypatch.setattr("ncrbench.data.files.text._PIECE_BYTES", 100)
    frame = generated().iloc[:, :3]
    assert triples(read(frame.to_csv(index=False))) == list(frame.itertuples(index=False, name=None))


def test_every_format_gives_the_same_ratings():
    Path("a.CSV.gz").write_bytes(gzip.compress(TEXT.encode()))
    with zipfile.ZipFile("b.zip", "w") as archive:
        for name, text in {"x/ratings.csv": TEXT, "x/movies.csv": "", "__MACOSX/._ratings.csv": ""}.items():
            archive.writestr(name, text)
    FRAME.to_excel("c.xlsx", index=False, startrow=2)
    FRAME.astype({"user": "category"}).to_parquet("d.parquet")
    FRAME.pivot(index="user", columns="item", values="rating").to_csv("e.csv")
    FRAME.pivot(index="user", columns="item", values="rating").fillna(0).to_excel("f.xlsx")

    for name in ("a.CSV.gz", "b.zip", "c.xlsx", "d.parquet"):
        assert triples(load(name)) == CLEAN
    assert triples(load("e.csv", layout="wide")) == triples(load("f.xlsx", layout="wide", missing=0)) == CLEAN
    with pytest.raises(InputError, match="missing: 0"):
        load("f.xlsx", layout="wide")


@pytest.mark.parametrize("name", ["a.gz", "a.zip", "a.xlsx", "a.xls", "a.parquet"])
def test_a_damaged_file_is_refused(name):
    Path(name).write_text(TEXT)
    with pytest.raises(InputError, match="cannot be read"):
        load(name)


def test_a_workbook_with_two_tables_needs_its_sheet_named():
    with pd.ExcelWriter("two.xlsx") as book:
        generated().to_excel(book, sheet_name="old", index=False)
        FRAME.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(InputError, match="`sheet: old`"):
        load("two.xlsx")
    assert triples(load("two.xlsx", sheet="new")) == CLEAN


def test_text_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("ncrbench.data.files.formats.LARGEST_FILE", 1000)
    Path("big.gz").write_bytes(gzip.compress(b"a,b,1\n" * 1000))
    with pytest.raises(InputError, match="the limit is"):
        load("big.gz")


BROKEN = {
    "blank-lines-count": (TEXT.replace("bo,Up,5.0", "\n\nbo,Up,five"), "file.csv:7: the rating 'five'"),
    "infinite": (TEXT.replace("Up,5.0", "Up,inf"), "file.csv:5: the rating 'inf'"),
    "extra-field": (TEXT.replace("3.5", "3,5"), "file.csv:6: .* has 4 fields"),
    "unclosed-quote": (
        FRAME.assign(note="x").to_csv(index=False).replace("Up,5.0,x", 'Up,5.0,"x'),
        "file.csv:5: a quote",
    ),
    "total-row": (TEXT + "Total,,21\n", "file.csv:8: the item is empty"),
    "thousands-or-decimals": ("user;item;plays\na;x;1,234\nb;x;12\n", "file.csv:2: .*decimals or thousands"),
    "mixed-marks": ("user;item;rating\na;x;1.5\nb;x;2,5\n", "file.csv:3: the rating '2,5'"),
    "first-row-word": ("ana,Heat,five\nana,Up,3\nbo,Up,4\n", "file.csv:1: the rating 'five'"),
    "empty": ("", "there are no ratings"),
    "stray": (
        generated(users=400).to_csv(index=False) + "u1,new,99,1\n",
        r"file.csv:\d+: the rating 99 .*`scale: \[1, 99\]`.*`log: true`",
    ),
    "stray-in-small-file": (generated().head(40).to_csv(index=False) + "u1,new,99,1\n", "file.csv:42: the rating 99"),
}


@pytest.mark.parametrize(
    "text",
    [
        "user,item,rating\n1,5,4\n2,5,4\n",
        "user,item,date\n1,5,2024-01-01\n2,5,2024-01-02\n",
        "1,5,1700000000\n2,5,1700000900\n",
        "1 5\n2 5\n",
    ],
)
def test_a_table_without_ratings_to_tell_apart_holds_interactions(text):
    dataset = read(text)
    assert (dataset.are_interactions, triples(dataset)) == (True, [("1", "5", 1), ("2", "5", 1)])


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_refused_with_its_line(name):
    with pytest.raises(InputError, match=BROKEN[name][1]):
        read(BROKEN[name][0])


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["1,234", "12"], {"decimal": "."}, [1234, 12]),
        (["1,234", "12"], {"decimal": ","}, [1.234, 12]),
        (["1.234,5", "−2"], {}, [1234.5, -2]),
        (["1e1", " 2.25"], {}, [10, 2.25]),
        (["3\xa0065", "1"], {}, [3065, 1]),
        (["1,234,567", "12"], {}, [1234567, 12]),
    ],
)
def test_numbers_are_read_in_either_convention(values, options, expected):
    assert read("user;item;plays\na;x;{}\nb;x;{}\n".format(*values), **options).ratings.values.tolist() == expected


MOMENTS = pd.to_datetime(["2024-01-31", "2023-02-03", "2024-12-01"])
SECONDS = [moment.timestamp() for moment in MOMENTS]
FORMATS = [
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%SZ",
    "%d/%m/%Y",
    "%m/%d/%Y %I:%M %p",
    "%d.%m.%Y",
    "%Y/%m/%d",
    "%d %b %Y",
    "%B %d, %Y",
    "%Y%m%d",
    "%d-%m-%y",
]


@pytest.mark.parametrize(
    "dates",
    [
        *(list(MOMENTS.strftime(form)) for form in FORMATS),
        *([int(one) * unit for one in SECONDS] for unit in (1, 10**3, 10**9)),
        [45322, 44960, 45627],
    ],
    ids=lambda dates: str(dates[0]),
)
def test_dates_are_read_however_they_are_written(dates):
    dataset = read(FRAME.head(3).assign(date=dates).to_csv(index=False), time_needed_for="the test")
    assert dataset.ratings.times.tolist() == SECONDS


REPEATS = "user,item,rating,date\na,x,4,01/02/2024\nb,x,5,01/01/2024\na,x,1,02/01/2024\n"


def test_an_ambiguous_date_matters_only_when_time_is_needed():
    with pytest.raises(InputError, match=r"file.csv:2: .*day or the month first.*date_format"):
        read(REPEATS)
    assert triples(read(REPEATS, date_format="%d/%m/%Y")) == [("a", "x", 4), ("b", "x", 5)]
    assert triples(read(REPEATS, date_format="%m/%d/%Y")) == [("b", "x", 5), ("a", "x", 1)]
    assert len(read(REPEATS.replace(",1,", ",4,")).ratings) == 2


@pytest.mark.parametrize("how", ["latest", "mean", "sum", "count"])
@pytest.mark.parametrize("timed", [True, False])
def test_repeated_pairs_merge_as_in_pandas(how, timed):
    frame = pd.concat([generated(seed, 12, 10) for seed in range(3)], ignore_index=True)
    frame = frame if timed else frame.drop(columns="timestamp")
    pairs = (frame.sort_values("timestamp", kind="stable") if timed else frame).groupby(["user", "item"]).rating
    options = {"rating": "count"} if how == "count" else {"duplicates": how}

    found = {row[:2]: row[2] for row in triples(read(frame.to_csv(index=False), **options))}

    assert found == pytest.approx(pairs.agg("last" if how == "latest" else how).to_dict())


def test_a_repeated_pair_can_be_an_error():
    with pytest.raises(InputError, match=r"file.csv:4: user 'a' rated 'x' already, at file.csv:2"):
        read(REPEATS, duplicates="error")


def test_a_given_split_may_not_share_a_pair_or_leave_the_scale():
    for rows, cause in (
        ("bo,Heat,4\ncy,Up,3", "test.csv:3: user 'cy' and item 'Up'"),
        ("bo,Heat,1", "test.csv:2: .* outside the scale 2 to 5"),
    ):
        Path("test.csv").write_text(f"user,item,rating\n{rows}\n")
        with pytest.raises(InputError, match=cause):
            read(TEXT, test_path="test.csv")


def test_log_applies_to_ratings_scale_and_threshold():
    dataset = read(TEXT, log=True, scale=[0, 9], relevant=4)
    np.testing.assert_allclose(
        np.exp([*dataset.ratings.values, *dataset.scale, dataset.relevant]) - 1, [*FRAME.rating, 0, 9, 4]
    )


@given(st.integers(0, 100), st.integers(1, 5), st.integers(1, 5))
def test_k_core_equals_dropping_until_nothing_changes(seed, users, items):
    frame = kept = generated(seed, density=0.15)
    n_before = None
    while len(kept) != n_before:
        n_before = len(kept)
        kept = kept[kept.user.map(kept.user.value_counts()) >= users]
        kept = kept[kept["item"].map(kept["item"].value_counts()) >= items]

    dataset = read(frame.to_csv(index=False), k_core={"users": users, "items": items})

    assert triples(dataset) == list(kept.iloc[:, :3].itertuples(index=False, name=None))
    assert f"kept {len(kept):,} ratings" in dataset.notes[-1].text
    assert f"of {len(frame):,} ratings" in dataset.notes[-1].text


def test_samples_are_seeded_disjoint_and_keep_whole_users():
    frame, spec = generated(), DatasetSpec(name="all", sample={"users": 20, "count": 3})
    samples, again, other = (load_datasets(spec, frames=Frames({None: frame}), seed=seed) for seed in (1, 1, 2))

    assert [one.name for one in samples] == ["all-1", "all-2", "all-3"]
    assert len({user for one in samples for user in one.ratings.user_ids}) == 60
    assert [len(one.ratings) for one in samples] == [frame.user.isin(one.ratings.user_ids).sum() for one in samples]
    assert samples[0].digest == again[0].digest != other[0].digest


def test_a_dataframe_is_described_as_pandas_would():
    frame = generated().assign(user=lambda frame: frame.user.str[1:].astype(float))
    found = ncrbench.describe(frame)
    assert [found[key] for key in ("users", "std", "mean_of_user_means", "mean_of_item_means")] == pytest.approx(
        [
            frame.user.nunique(),
            frame.rating.std(ddof=0),
            frame.groupby("user").rating.mean().mean(),
            frame.groupby("item").rating.mean().mean(),
        ]
    )
    assert ncrbench.fit_rating(frame).apply().user[0] == str(int(frame.user[0]))


def test_netflixs_blocks_are_read_as_their_films_ratings():
    Path("combined.txt").write_bytes(b"1:\r\n30,3,2005-09-06\r\n8,5,2005-05-13\r\n17:\r\n8,1,2004-01-02\r\n")
    assert triples(load("combined.txt")) == [("30", "1", 3), ("8", "1", 5), ("8", "17", 1)]
