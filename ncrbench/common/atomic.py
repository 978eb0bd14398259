"""Write a file whole or not at all."""

import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

PARTIAL = ".partial-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden file to write, which takes the place of `path` only once it is whole."""
    partial = path.with_name(f"{PARTIAL}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    """Text is written as UTF-8, with the same line ends on every system."""
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def write_checked(path: Path, *parts: Any) -> None:
    """Write bytes, or contiguous arrays, after their CRC-32."""
    checksum = reduce(lambda so_far, part: zlib.crc32(part, so_far), parts, 0)
    with replacing(path) as partial, partial.open("wb") as file:
        file.writelines((b"%08x" % checksum, *parts))


def read_checked(path: Path) -> bytes | None:
    """The bytes that `write_checked` was given, or None if the file is missing or damaged."""
    try:
        with path.open("rb", buffering=0) as file:  # a buffer would have the body copied
            checksum, body = file.read(8), file.read()
    except FileNotFoundError:
        return None
    return body if checksum == b"%08x" % zlib.crc32(body) else None
