"""From the bytes of a file that a person saved to text, and back."""

import codecs
from contextlib import suppress


def _decoded(raw: bytes) -> str:
    """By its byte-order mark, else UTF-8, else Windows-1252."""
    if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return raw.decode("utf-32", "replace")
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", "replace")
    for encoding in ("utf-8", "windows-1252"):
        with suppress(UnicodeDecodeError):
            return raw.removeprefix(codecs.BOM_UTF8).decode(encoding)
    return raw.decode("latin-1")  # it has the five bytes that Windows-1252 leaves out


def as_text(raw: bytes) -> str:
    return _decoded(raw).replace("\n\ufeff", "\n")  # files that were joined end to end each keep their mark


def as_utf8(text: str) -> bytes:
    """Text that was cut short may end in half an emoji, which UTF-8 cannot hold. It is written as its escape."""
    return text.encode(errors="backslashreplace")
