"""From the bytes of a file that a person saved to text."""


def as_text(raw: bytes) -> str:
    """By its byte-order mark, else UTF-8, else Windows-1252."""
    if raw.isascii():  # spares the import
        return raw.decode()
    from bs4 import UnicodeDammit

    return UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
