"""Where ncrbench's own files are, and how it writes one safely."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PACKAGE = Path(__file__).parent
PARTIAL = ".partial-"


def shipped(name: str) -> Path:
    """Find `configs` or `datasets.lock`: inside an installed wheel, or at the top of a checkout."""
    return PACKAGE / name if (PACKAGE / name).exists() else PACKAGE.parent / name


def source_digest(folder: Path) -> str:
    """Hash the Python source under a folder, whichever line ends it was checked out with."""
    sources = (path.read_text("utf-8") for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()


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


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding=encoding, newline="")


def as_text(raw: bytes) -> str:
    """Decode a file that a person saved: by its byte-order mark, else UTF-8, else Windows-1252."""
    if raw.isascii():  # spares the import
        return raw.decode()
    from bs4 import UnicodeDammit

    return UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
