"""Logs of clicks, purchases and plays, shaped as the well-known public ones are."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ncrbench
from ncrbench import InputError
from ncrbench.config.datasets import DatasetSpec
from ncrbench.config.loading import parse_yaml
from tests.data.test_reading import read
from tests.helpers import TESTS, generated, load, triples

FAULTS = TESTS / "faults"
LOG = generated(users=30, items=20)
RANDOM = np.random.default_rng(0)
WHEN = pd.to_datetime(LOG.timestamp + 3 * 10**8, unit="s")
COLUMNS = {
    "user": LOG.user.str[1:].astype(int) + 1,
    "item": LOG["item"].str[1:].astype(int) + 214536500,
    "iso": WHEN.dt.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
    "american": WHEN.dt.strftime("%m/%d/%Y"),
    "epoch": (LOG.timestamp + 3 * 10**8) * 1000,
    "few": RANDOM.integers(1, 7, len(LOG)),
    "many": RANDOM.integers(20, 900, len(LOG)),
    "long": RANDOM.integers(11 * 10**8, 19 * 10**8, len(LOG)),
    "degrees": RANDOM.uniform(-90, 90, len(LOG)).round(7),
    "word": RANDOM.choice(["view", "addtocart"], len(LOG)),
    "category": RANDOM.choice(["0", "S", "3"], len(LOG)),
}


def written(layout):
    """From `title=kind` for each column; or from the kinds alone, for a file without a header."""
    columns = [one.rpartition("=") for one in layout.split()]
    frame = pd.DataFrame({at: COLUMNS[kind] for at, (_, _, kind) in enumerate(columns)})
    return frame.to_csv(index=False, header="=" in layout and [title for title, _, _ in columns])


@pytest.mark.parametrize(
    ("name", "options", "users", "items", "pairs", "is_dated"),
    [
        ("clicks.dat", {}, 6, 8, 24, True),
        ("visitors.csv", {"anonymous": "NA"}, 2, 6, 8, True),
        ("invoices.csv", {"anonymous": ""}, 5, 8, 20, True),
        ("plays.txt", {"rating": "ignore"}, 2, 3, 6, False),
        ("counted-lists.dat", {"layout": "lists"}, 4, 5, 11, False),
    ],
)
def test_the_log_is_read_as_interactions(name, options, users, items, pairs, is_dated):
    log = load(FAULTS / name, **options)
    assert (log.ratings.n_users, log.ratings.n_items, len(log.ratings)) == (users, items, pairs)
    assert (log.are_interactions, log.is_dated) == (True, is_dated)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("visitors.csv", "visitors.csv:2: the user 'NA' has 16 of the 24 rows.*`anonymous: \"NA\"`"),
        ("invoices.csv", 'invoices.csv:6: .*`anonymous: ""`'),
        ("counted-lists.dat", "`layout: lists`"),
    ],
)
def test_the_refusal_offers_the_key_that_helps(name, advice):
    with pytest.raises(InputError, match=advice):
        load(FAULTS / name)


LAYOUTS = {
    "Yoochoose clicks": "user iso item category",
    "Gowalla check-ins": "user iso degrees degrees item",
    "Last.fm 1K": "user iso item word",
    "the time first": "american user item",
    "unusual names": "session=user when=iso offer=item",
    "Yoochoose buys": "SessionID=user Timestamp=iso ItemID=item Price=many Quantity=few",
    "Diginetica": "sessionId=few userId=user itemId=item timeframe=few eventdate=iso",
    "RetailRocket": "timestamp=epoch visitorid=user event=word itemid=item transactionid=few",
    "Ta-Feng": "TRANSACTION_DT=american CUSTOMER_ID=user PRODUCT_ID=item AMOUNT=few ASSET=many SALES_PRICE=many",
    "a long id beside the time": "user=user item=item basket_id=long seen=epoch",
}


@pytest.mark.parametrize("options", [{}, {"rating": "ignore"}])
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_dated_log_gives_its_users_items_and_times(name, options):
    log = read(written(LAYOUTS[name]), time_needed_for="the test", **options)
    assert triples(log) == [(str(u), str(i), 1) for u, i in zip(COLUMNS["user"], COLUMNS["item"], strict=True)]
    assert (log.ratings.times // 86400).tolist() == (COLUMNS["epoch"] // 86400_000).tolist()


@pytest.mark.parametrize(
    "title",
    ["Quantity", "qty", "units_sold", "hours", "playtime_forever", "duration_ms", "dwellSeconds", "reordered", "Menge"],
)
def test_a_quantity_or_duration_is_the_rating_only_if_columns_says_so(title):
    text = written(f"user=user item=item {title}=few")
    assert read(text).are_interactions
    assert read(text, columns={"rating": title}).ratings.values.tolist() == COLUMNS["few"].tolist()


@pytest.mark.parametrize(
    ("layout", "advice"),
    [
        ("user iso item many few", "column 4 could be a rating.*`rating: ignore`"),
        ("user item word many", "column 4 could be a rating"),
        ("user item iso few", r"`columns: \{rating: 4\}`"),
        ("epoch user word item", "column 1 would be the user, but .* looks like a time"),
        ("user epoch item", "column 2 would be the item"),
        ("user=user item=iso time=item", "'item' would be the item, but .* looks like a time"),
        ("user iso", "found no item column"),
        ("order_id=user product_id=item add_to_cart_order=few reordered=few", None),
    ],
)
def test_columns_in_doubt_are_never_guessed(layout, advice):
    if advice:
        with pytest.raises(InputError, match=advice):
            read(written(layout))
    else:
        assert set(read(written(layout)).ratings.user_ids) == set(COLUMNS["user"].astype(str))


@pytest.mark.parametrize("options", [{}, {"rating": "ignore"}, {"rating": "count"}])
def test_a_count_is_never_a_time(options):
    for layout in ("user item many", "user item few few", "user=user item=item order_id=long"):
        assert not read(written(layout), **options).is_dated
    assert read(written("user item few epoch"), **options).is_dated


@pytest.mark.parametrize("ids", ["0-306-40615-{}", "10.1.12.{}", "2101.0012{}", "100000000{}", "12-AB-34{}"])
def test_ids_that_resemble_dates_stay_ids(ids):
    rows = [(ids.format(at), ids.format(at + 1), at + 1) for at in range(4)]
    assert triples(read(pd.DataFrame(rows).to_csv(index=False, header=False))) == rows


def test_an_empty_column_of_times_is_none():
    assert not read("user,item,date\na,x,\nb,x,NA\n").is_dated


def with_visitors(word, n_rows):
    """Ana has four rows, and Bo one."""
    return pd.DataFrame({"user": ["ana"] * 4 + ["bo"] + [word] * n_rows, "item": range(5 + n_rows)})


@pytest.mark.parametrize("word", ["NA", "null", "-1", "Guest", "0"])
def test_a_word_for_nobody_stops_the_run_once_it_has_three_times_the_rows_of_any_user(word):
    few, many = (with_visitors(word, n_rows).to_csv(index=False) for n_rows in (11, 12))
    assert read(few).ratings.n_users == read(many, anonymous=[]).ratings.n_users == 3
    with pytest.raises(InputError, match=f'file.csv:7: .*`anonymous: "{word}"`'):
        read(many)


@pytest.mark.parametrize(
    ("setting", "word"),
    [('""', ""), ("NA", "NA"), ("null", "null"), ("NULL", "NULL"), ("-1", "-1"), ("-1", "-1.0"), ('["", NA]', "NA")],
)
def test_anonymous_rows_are_skipped_and_counted_in_every_format(setting, word):
    options, frame = parse_yaml(f"anonymous: {setting}", "study.yaml")[0], with_visitors(word, 12)
    frame.to_csv("a.csv", index=False)
    frame.to_parquet("a.parquet")
    frame.to_excel("a.xlsx", index=False)
    frame.to_json("a.json", orient="records")
    for data in ("a.csv", "a.parquet", "a.xlsx", "a.json", frame, pd.read_csv("a.csv")):
        found = ncrbench.describe(data, dataset=options)
        assert (found["users"], found["items"]) == (2, 5)
        assert "skipped 12 rows of anonymous users" in found["notes"]


def test_anonymous_rows_are_skipped_in_lists_and_matrices():
    assert triples(read("NA x y\na x\nNA z\n", layout="lists", anonymous="NA")) == [("a", "x", 1)]
    assert triples(read("user,x\nNA,1\na,2\nNA,3\nb,4\n", layout="wide", anonymous="NA")) == [
        ("a", "x", 2),
        ("b", "x", 4),
    ]


@pytest.mark.parametrize(("name", "value", "users"), [("visitors.csv", "NA", 2), ("invoices.csv", "", 5)])
def test_anonymous_can_be_set_on_the_command_line(name, value, users, command):
    done = command("data", "describe", FAULTS / name, "--set", f"anonymous={value}", "--json")
    assert json.loads(done.out)["users"] == users


@pytest.mark.parametrize("options", [{}, {"anonymous": []}, {"anonymous": None}])
def test_anonymous_means_the_same_when_a_config_is_written_and_read_back(options):
    spec = DatasetSpec(name="log", **options)
    assert DatasetSpec.model_validate(spec.model_dump(mode="json")) == spec


def test_lists_keep_the_order_of_each_line():
    rows = triples(read("b z y z x\na x z\n", layout="lists"))
    assert [user + item for user, item, _ in rows] == ["bz", "by", "bx", "ax", "az"]


def test_counted_lists_match_their_users_by_line():
    Path("test.dat").write_text("0\n1 10\n1 11\n")
    log = read("2 10 11\n1 11\n1 10\n", layout="lists", test_path="test.dat")
    assert [row[:2] for row in triples(log)[4:]] == [("1", "10"), ("2", "11")]
