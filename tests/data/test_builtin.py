"""Built-in datasets. Downloads go to a server that the tests start on loopback."""

import hashlib
import io
import json
import socket
import ssl
import tarfile
import threading
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import trustme

import ncrbench
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.builtin import download, lock, netflix
from ncrbench.data.loading import load_datasets
from tests.helpers import generated, triples

RATINGS = b"1\t10\t4\t880000000\n1\t20\t2\t880000001\n2\t10\t5\t880000002\n"


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return content.getvalue()


ARCHIVE = zipped({"ml/u.data": RATINGS, "ml/u.item": "10|Léon (1994)|x\n".encode("latin-1"), "../../escaped": b"x"})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        behaviour = self.path.split("/")[1]
        self.server.requests[behaviour] += 1
        if behaviour == "missing" or (behaviour == "flaky" and self.server.requests[behaviour] == 1):
            self.send_error(404 if behaviour == "missing" else 503)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(ARCHIVE)))
        self.end_headers()
        self.wfile.write({"cut": ARCHIVE[:50], "stall": ARCHIVE[:50], "wrong": ARCHIVE[::-1]}.get(behaviour, ARCHIVE))
        if behaviour == "stall":
            self.server.stopping.wait(5)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    servers = []

    def start(secure=False):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.requests, server.stopping = Counter(), threading.Event()
        if secure:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.address = f"http{'s' * secure}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.append(server)
        return server

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(download, "PAUSES_BEFORE_RETRIES", (0, 0))
    yield start
    for server in servers:
        server.stopping.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def pin(monkeypatch):
    """Add a dataset `tiny` to the lock."""

    def add(urls=(), **changes):
        checksums = {
            "checksum": f"sha256:{hashlib.sha256(ARCHIVE).hexdigest()}",
            "ratings_checksum": f"sha256:{hashlib.sha256(RATINGS).hexdigest()}",
        }
        entry = {
            "name": "tiny",
            "archive": "tiny.zip",
            "urls": list(urls),
            "counts": {"users": 2, "items": 2, "ratings": 3},
        }
        monkeypatch.setitem(lock.sources(), "tiny", replace(lock.sources()["ml-100k"], **entry | checksums | changes))
        if urls:
            monkeypatch.delenv("NCRBENCH_MIRROR")

    return add


def cached():
    return sorted(path.suffix for path in Path("cache").glob("*") if path.suffix != ".lock")


def test_the_next_address_is_tried_and_the_result_is_kept(serve, pin, command):
    server = serve()
    pin([f"{server.address}/{kind}/tiny.zip" for kind in ("missing", "wrong", "flaky")])

    first, second = (command("data", "describe", "tiny", "--json") for _ in range(2))

    assert json.loads(first.out)["ratings"] == 3
    assert first.out == second.out
    assert "Licence: GroupLens" in first.err
    assert "Downloading tiny.zip" in first.err
    assert server.requests == {"missing": 1, "wrong": 1, "flaky": 2}
    (dataset,) = load_datasets(DatasetSpec(name="tiny"), time_needed_for="the test")
    assert (dataset.titles, dataset.years) == ({"10": "Léon (1994)"}, {"10": 1994})
    assert not list(Path.cwd().parent.rglob("escaped"))


def test_when_every_address_fails_each_cause_is_given_and_nothing_is_cached(serve, pin, command):
    server, untrusted = serve(), serve(secure=True)
    causes = {
        "missing": "404",
        "cut": "cut off",
        "wrong": "the edition may have changed",
        "stall": "no answer for 0.5 seconds",
    }
    urls = {f"{server.address}/{kind}/tiny.zip": cause for kind, cause in causes.items()} | {
        f"{untrusted.address}/good/tiny.zip": "certificate is not trusted"
    }
    pin(urls, mismatch_hint=lock.sources()["ml-latest-small"].mismatch_hint)

    done = command("data", "fetch", "tiny")

    assert done.status == 2
    for url, cause in urls.items():
        assert cause in next(line for line in done.err.splitlines() if url in line)
    assert "ncrbench data add tiny FILE" in done.err
    assert cached() == []
    assert not untrusted.requests


def test_a_dropped_handshake_is_tried_again_and_not_blamed_on_the_certificate(serve, pin, command):
    def hang_up(listener):
        for _ in range(3):
            with listener.accept()[0] as connection:
                connection.recv(1 << 16)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(20)
        pin([f"https://127.0.0.1:{listener.getsockname()[1]}/tiny.zip"])
        three_tries = pool.submit(hang_up, listener)
        message = command("data", "fetch", "tiny").err
        three_tries.result()
    assert ("broke off" in message, "certificate" in message) == (True, False)


def test_two_runs_can_fetch_at_once(serve, pin):
    server = serve()
    pin([f"{server.address}/good/tiny.zip"])
    with ThreadPoolExecutor(4) as pool:
        assert [found["ratings"] for found in pool.map(ncrbench.describe, ["tiny"] * 4)] == [3] * 4
    assert server.requests == {"good": 1}


def test_a_mirror_replaces_the_pinned_addresses(serve, pin, monkeypatch):
    server = serve()
    pin([f"{server.address}/missing/tiny.zip"])
    monkeypatch.setenv("NCRBENCH_MIRROR", f"{server.address}/good/")
    assert ncrbench.describe("tiny")["ratings"] == 3
    assert server.requests == {"good": 1}


def test_a_damaged_cache_is_read_again(pin, open_files_stay):
    pin()
    Path("mirror").mkdir()
    Path("mirror/tiny.zip").write_bytes(ARCHIVE)
    before = ncrbench.describe("tiny")
    lock.sources()["tiny"].parsed.write_bytes(b"PK\3\4 and no more")
    assert ncrbench.describe("tiny") == before


@pytest.mark.parametrize("given", ["mine/tiny.zip", "mine/deep/u.data", "mine", "mine/deep"])
def test_add_takes_an_archive_a_file_or_a_folder(pin, command, given):
    pin()
    Path("mine/deep").mkdir(parents=True)
    Path("mine/tiny.zip").write_bytes(ARCHIVE)
    Path("mine/deep/u.data").write_bytes(RATINGS)
    assert command("data", "add", "tiny", given).status == 0
    assert ncrbench.describe("tiny")["mean"] == pytest.approx(11 / 3)
    assert "cached" in next(line for line in command("data", "list").out.splitlines() if "tiny" in line)


@pytest.mark.parametrize(
    ("changes", "content", "cause"),
    [
        ({}, RATINGS.replace(b"\t4\t", b"\t3\t"), "checksum"),
        ({"ratings_checksum": ""}, RATINGS + b"3\t10\t1\t880000003\n", "has 3 users"),
    ],
)
def test_add_refuses_a_changed_copy(pin, command, changes, content, cause):
    pin(**changes)
    Path("u.data").write_bytes(content)
    assert cause in command("data", "add", "tiny", "u.data").err
    assert cached() == []


def test_the_demo_needs_no_download():
    assert [ncrbench.describe("demo")[key] for key in ("users", "items", "ratings")] == [671, 9066, 100_004]


def tarred(files, mode="w"):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


@pytest.fixture
def prize(monkeypatch):
    """Generated ratings in both of Netflix's layouts, read in pieces that end inside a film's block."""
    frame = generated().assign(
        user=lambda frame: frame.user.str[1:].astype(int) * 999 + 6,
        item=lambda frame: frame["item"].str[1:].astype(int) + 1,
    )
    frame = frame.assign(date=pd.to_datetime(frame.timestamp, unit="s").dt.date).sort_values("item", kind="stable")
    frame["line"] = [f"{row.user},{row.rating:.0f},{row.date}\n" for row in frame.itertuples()]
    blocks = {film: f"{film}:\n{''.join(rows.line)}".encode() for film, rows in frame.groupby("item")}
    titles = "1,2003,Léon, the Cut\n2,NULL,Unknown\n".encode("latin-1")
    inner = tarred({f"training_set/mv_{film:07}.txt": block for film, block in reversed(blocks.items())})
    Path("prize.tar.gz").write_bytes(
        tarred(
            {
                "download/probe.txt": b"1:\n30878\n",
                "download/training_set.tar": inner,
                "download/movie_titles.txt": titles,
            },
            "w:gz",
        )
    )
    halves = list(blocks.values())[:20], list(blocks.values())[20:]
    Path("kaggle.zip").write_bytes(
        zipped(
            {
                "combined_data_1.txt": b"".join(halves[0]),
                "combined_data_2.txt": b"".join(halves[1]),
                "movie_titles.csv": titles,
            }
        )
    )
    counts = {"users": frame.user.nunique(), "items": len(blocks), "ratings": len(frame)}
    monkeypatch.setitem(lock.sources(), "netflix", replace(lock.sources()["netflix"], counts=counts))
    monkeypatch.setattr(netflix, "_PIECE_BYTES", 700)
    return frame


def test_both_netflix_layouts_give_the_same_samples(prize, command):
    digests = []
    for archive in ("prize.tar.gz", "kaggle.zip"):
        assert command("data", "add", "netflix", archive).status == 0
        samples = load_datasets(
            DatasetSpec(name="netflix", sample={"users": 20, "count": 3}), time_needed_for="the test"
        )
        digests.append([one.digest for one in samples])

    assert digests[0] == digests[1]
    assert len({user for one in samples for user in one.ratings.user_ids}) == 60
    expected = prize[prize.user.astype(str).isin(samples[1].ratings.user_ids)]
    assert triples(samples[1]) == [(str(row.user), str(row.item), row.rating) for row in expected.itertuples()]
    np.testing.assert_array_equal(samples[1].ratings.times, expected.timestamp // 86400 * 86400)
    assert (samples[1].titles["1"], samples[1].years) == ("Léon, the Cut", {"1": 2003})
    assert samples[1].sample_of.profile.mean_of_user_means == pytest.approx(prize.groupby("user").rating.mean().mean())
    assert ncrbench.describe("netflix")["std"] == pytest.approx(prize.rating.std(ddof=0))


def test_part_of_netflix_is_refused_by_its_counts(prize, command):
    zipfile.ZipFile("kaggle.zip").extract("combined_data_1.txt")
    assert "Give the complete, unchanged data" in command("data", "add", "netflix", "combined_data_1.txt").err
    assert cached() == []


def test_sequences_are_interactions_in_the_order_of_their_lines(pin, command):
    content = b"1 30 10 20\n2 20 30\n"
    checksum = f"sha256:{hashlib.sha256(content).hexdigest()}"
    changes = {"name": "tiny", "checksum": checksum, "ratings_checksum": checksum}
    pin(
        **vars(lock.sources()["amazon-toys"]) | changes | {"urls": [], "counts": {"users": 2, "items": 3, "ratings": 5}}
    )
    Path("saved.txt").write_bytes(content)

    assert command("data", "add", "tiny", "saved.txt").status == 0
    (dataset,) = load_datasets(DatasetSpec(name="tiny"), times_of_interactions="the test")

    assert [f"{user}:{item}" for user, item, _ in triples(dataset)] == ["1:30", "1:10", "1:20", "2:20", "2:30"]
    assert (dataset.are_interactions, dataset.is_dated, dataset.relevant) == (True, False, -np.inf)


@pytest.mark.parametrize("name", ["amazon-beauty", "amazon-sports"])
def test_the_amazon_sequences_are_those_of_their_files(name, real_data, monkeypatch):
    monkeypatch.setenv("NCRBENCH_MIRROR", str(real_data))
    lines = map(str.split, (real_data / lock.sources()[name].archive).read_text().splitlines())
    (dataset,) = load_datasets(DatasetSpec(name=name))
    assert triples(dataset) == [(user, item, 1) for user, *items in lines for item in items]
