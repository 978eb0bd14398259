"""Real ratings from NCRBENCH_TEST_DATA, and generated ones."""

import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import ncrbench

_FILES = {
    "100K": "ml-100k/u.data",
    "1M": "ml-1m/ratings-renumbered.dat.gz",
    "Last.fm": "lastfm-2k/user_artists.dat",
    "latest-small": "ml-latest-small.zip",
    "anelli-ml1m": "published/anelli-ml1m",
    "Gowalla": "published/gowalla",
    "Beauty": "Beauty.txt",
    "Sports": "Sports_and_Outdoors.txt",
    "Beauty log": "own-files/beauty-log.csv.gz",
    "MovieTweetings": "own-files/movietweetings-10k.dat",
    "Book-Crossing": "own-files/bx-semicolon-latin1.csv",
}


def real(name: str) -> Path:
    return Path(os.environ["NCRBENCH_TEST_DATA"], _FILES[name])


def table(name: str, **options: object) -> pd.DataFrame:
    """Data whose ids are numbers."""
    frame = ncrbench.fit_rating(real(name), "raw", dataset=options).apply()
    return frame.astype({"user": int, "item": int})


def lists(path: Path) -> pd.DataFrame:
    """From a line for each user, with the user and then their items."""
    lines = (line.split() for line in gzip.decompress(path.read_bytes()).decode().splitlines())
    return pd.DataFrame(
        [(user, item, 1.0) for user, *items in lines for item in items], columns=["user", "item", "rating"]
    )


def folds(frame: pd.DataFrame, n: int = 10) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """The first `n` of the default ten."""
    parts = np.array_split(np.random.RandomState(42).permutation(len(frame)), 10)
    return [(frame.iloc[np.concatenate(parts[:at] + parts[at + 1 :])], frame.iloc[parts[at]]) for at in range(n)]


def first_fold(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return folds(frame, 1)[0]


def long_tailed(n: int, n_items: int = 60_000, of_a_user: int = 150) -> Path:
    """A CSV of n ratings with both sides long-tailed. By default it has MovieLens 25M's shape."""
    random, n_users = np.random.default_rng(0), n // of_a_user
    activity, popularity = random.lognormal(0, 1.1, n_users), 1 / (np.arange(n_items) + 60) ** 1.4
    users = np.repeat(np.arange(n_users), random.multinomial(n * 3 // 2, activity / activity.sum()))
    keys = np.sort(users * n_items + random.choice(n_items, len(users), p=popularity / popularity.sum()))
    keys = keys[np.append(True, np.diff(keys) > 0)]
    users, items = np.divmod(keys[np.sort(random.permutation(len(keys))[:n])], n_items)
    assert len(users) == n
    values = (
        3.5 + random.normal(0, 0.5, n_users)[users] + random.normal(0, 0.5, n_items)[items] + random.normal(0, 0.8, n)
    )
    columns = {"user": users, "item": items, "rating": np.clip(np.round(values * 2) / 2, 0.5, 5)}
    table = pa.table(columns | {"timestamp": random.integers(10**9, 16 * 10**8, n)})
    pyarrow.csv.write_csv(table, f"generated-{n}.csv", pyarrow.csv.WriteOptions(quoting_header="none"))
    return Path(f"generated-{n}.csv")
