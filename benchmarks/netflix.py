"""Generated ratings with the Netflix Prize's counts, in both of its layouts. Needs 6 GB of disk."""

import io
import tarfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks import measuring
from ncrbench.data.builtin.lock import source_named

_STRIDE = 100_003  # a prime, so that a film's raters are all different


def _write_layouts() -> None:
    n_users, n_films, n_ratings = source_named("netflix").counts.values()
    random, popularity = np.random.default_rng(0), 1 / (np.arange(n_films) + 120)
    ids = np.sort(random.choice(np.arange(1, 2_649_430), n_users, replace=False))
    sizes = random.permutation(random.multinomial(n_ratings, popularity / popularity.sum()))
    Path("kaggle").mkdir()
    with tarfile.open("training_set.tar", "w") as inner:
        for film, size in enumerate(sizes, 1):
            users = ids[(random.integers(n_users) + _STRIDE * np.arange(size)) % n_users]
            days = pa.array(random.integers(10_900, 13_148, size, dtype=np.int32), pa.date32())
            block = io.BytesIO()
            block.write(b"%d:\n" % film)
            table = pa.table({"user": users, "rating": random.integers(1, 6, size), "day": days})
            pyarrow.csv.write_csv(table, block, pyarrow.csv.WriteOptions(include_header=False))
            with Path(f"kaggle/combined_data_{1 + 4 * (film - 1) // n_films}.txt").open("ab") as combined:
                combined.write(block.getvalue())
            entry = tarfile.TarInfo(f"training_set/mv_{film:07}.txt")
            entry.size = block.tell()
            inner.addfile(entry, io.BytesIO(block.getvalue()))
    with tarfile.open("prize.tar.gz", "w:gz", compresslevel=1) as outer:
        outer.add("training_set.tar", "download/training_set.tar")


def main() -> None:
    _write_layouts()
    measuring.heading("100,480,507 ratings", "Seconds", "Peak, GB")
    measuring.row("`data add`, the Prize archive", *measuring.command("data", "add", "netflix", "prize.tar.gz"))
    measuring.row("`data add`, Kaggle's files", *measuring.command("data", "add", "netflix", "kaggle"))
    measuring.row("`data describe netflix`", *measuring.command("data", "describe", "netflix"))
    measuring.row(
        "Ten samples of 5,000 users (`run ps-cf-paper --dry-run`)",
        *measuring.command("run", "ps-cf-paper", "--dry-run"),
    )
