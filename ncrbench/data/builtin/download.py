"""Get a built-in dataset's archive, verified, from the first address that works."""

import hashlib
import logging
import os
import ssl
import time
from pathlib import Path

from ncrbench.common.errors import InputError
from ncrbench.common.paths import as_path
from ncrbench.common.progress import Progress, notice
from ncrbench.data.builtin.lock import Source, cache_folder

TIMEOUT_SECONDS = 30.0
PAUSES_BEFORE_RETRIES = (1.0, 4.0)


def has_checksum(path: Path, checksum: str) -> bool:
    algorithm, _, expected = checksum.partition(":")
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest() == expected


def mismatch(source: Source) -> str:
    return f"its checksum is not the one in datasets.lock. {source.mismatch_hint}".strip()


class _Bar:
    """What pooch expects of a progress bar."""

    def __init__(self, task: str, progress: Progress) -> None:
        self.task, self.progress, self.done, self.total = task, progress, 0, 0

    def update(self, size: int) -> None:
        self.done = min(self.done + size, self.total)
        self.progress(self.task, self.done, self.total)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        """The caller's display ends the bar itself."""


def _is_certificate_fault(error: BaseException | None) -> bool:
    """requests raises one kind of error for a bad certificate and for a dropped handshake."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _download(source: Source, url: str, progress: Progress) -> Path | str:
    """The archive, or why this address did not give it."""
    import pooch
    import requests

    pooch.get_logger().setLevel(logging.WARNING)
    for pause in (*PAUSES_BEFORE_RETRIES, 0):
        bar = _Bar(f"Downloading {source.archive}", progress)
        downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=TIMEOUT_SECONDS)
        try:
            return Path(pooch.retrieve(url, source.checksum, source.archive, cache_folder(), downloader=downloader))
        except requests.exceptions.SSLError as error:
            if _is_certificate_fault(error):
                return f"its certificate is not trusted, so nothing was fetched ({error})"
            cause = f"the secure connection broke off ({error})"
        except requests.HTTPError as error:
            cause = f"the server answered {error.response.status_code} {error.response.reason}"
            if error.response.status_code < 500 and error.response.status_code != 429:
                return cause
        except requests.exceptions.ChunkedEncodingError:
            cause = "the download was cut off"
        except requests.RequestException as error:
            stalled = "timed out" in str(error)
            cause = f"no answer for {TIMEOUT_SECONDS:g} seconds" if stalled else f"the connection failed ({error})"
        except ValueError:  # how pooch reports a wrong hash
            return mismatch(source)
        time.sleep(pause)
    return cause


def fetch_archive(source: Source, progress: Progress) -> Path:
    mirror = os.environ.get("NCRBENCH_MIRROR", "").rstrip("/")
    notice(f"Fetching {source.title}. Licence: {source.licence}.")
    causes = []
    for address in [f"{mirror}/{source.archive}"] if mirror else source.urls:
        found: Path | str
        if address.startswith(("http://", "https://")):
            found = _download(source, address, progress)
        elif not (found := as_path(address.removeprefix("file://"))).is_file():
            found = "there is no such file"
        elif not has_checksum(found, source.checksum):
            found = mismatch(source)
        if isinstance(found, Path):
            return found
        causes.append(f"  {address}: {found}")
    raise InputError(
        "\n".join([f"{source.name} could not be fetched{' from NCRBENCH_MIRROR' if mirror else ''}:", *causes])
        + f"\nGet {source.archive} some other way, then run: ncrbench data add {source.name} FILE"
    )
