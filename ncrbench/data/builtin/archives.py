"""Walk the files in an archive or folder as streams. Nothing is ever unpacked to disk."""

import gzip
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, cast

Members = Iterator[tuple[str, IO[bytes]]]


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz"))


def members(path: Path, wanted: Callable[[str], bool]) -> Members:
    """The base name and content of each wanted file, also of those in a tar that lies inside."""
    for name, stream in _outer(path, lambda name: wanted(name) or name.endswith(".tar")):
        if name.endswith(".tar"):
            yield from _in_tar(stream, wanted)
        else:
            yield name, stream


def _outer(path: Path, wanted: Callable[[str], bool]) -> Members:
    if path.is_dir():
        for file in sorted(path.rglob("*")):
            if file.is_file() and wanted(file.name):
                yield from _outer(file, wanted)
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            for name in sorted(archive.namelist()):
                if wanted(PurePosixPath(name).name):
                    with archive.open(name) as stream:
                        yield PurePosixPath(name).name, stream
    else:
        with cast(IO[bytes], (gzip.open if path.suffix in (".gz", ".tgz") else open)(path, "rb")) as stream:
            if is_archive(path):
                yield from _in_tar(stream, wanted)
            else:
                yield path.name, stream


def _in_tar(stream: IO[bytes], wanted: Callable[[str], bool]) -> Members:
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as archive:
        for entry in archive:
            name = PurePosixPath(entry.name).name
            if entry.isfile() and wanted(name) and (content := archive.extractfile(entry)):
                yield name, content
