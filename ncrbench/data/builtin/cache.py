"""Built-in datasets: verify one, parse it once, and keep the result in the cache."""

import csv
import hashlib
import re
import tarfile
import zipfile
import zlib
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path

import numpy as np

from ncrbench.common.arrays import texts
from ncrbench.common.atomic import replacing
from ncrbench.common.decoding import as_text
from ncrbench.common.errors import InputError
from ncrbench.common.installation import PACKAGE
from ncrbench.common.locking import locked
from ncrbench.common.progress import Progress, notice
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.builtin.archives import is_archive, members
from ncrbench.data.builtin.download import fetch_archive, has_checksum, mismatch
from ncrbench.data.builtin.lock import Source, cache_folder
from ncrbench.data.files.reading import TimesWanted, read_ratings
from ncrbench.data.files.text import read_text
from ncrbench.data.files.user_lists import read_lists
from ncrbench.data.ratings import Profile, Ratings

_JESTER_UNRATED = 99
DAMAGE = (OSError, EOFError, ValueError, KeyError, zlib.error, zipfile.BadZipFile, tarfile.TarError)


@dataclass(frozen=True)
class Parsed:
    ratings: Ratings
    titles: dict[str, str]

    @property
    def years(self) -> dict[str, int]:
        """MovieLens ends a film's title with its year."""
        found = ((item, re.search(r"\((\d{4})\)\s*(\(V\))?\s*$", title)) for item, title in self.titles.items())
        return {item: int(year[1]) for item, year in found if year}


def _parse_jester(source: Source, content: bytes) -> Ratings:
    import xlrd

    sheet = xlrd.open_workbook(file_contents=content).sheet_by_index(0)
    matrix = np.array([sheet.row_values(row, 1) for row in range(sheet.nrows)])  # column 0 is a count, not an id
    users, items = np.nonzero(matrix != _JESTER_UNRATED)
    user_ids = texts(str(source.first_user + row) for row in range(sheet.nrows))
    item_ids = texts(str(joke + 1) for joke in range(matrix.shape[1]))
    return Ratings(users, items, matrix[users, items], user_ids, item_ids).renumbered()


def _parse_titles(name: str, content: bytes) -> dict[str, str]:
    lines = as_text(content).split("\n")
    separator = {"u.item": "|", "movies.dat": "::", "artists.dat": "\t"}.get(name)
    rows = (line.split(separator) for line in lines) if separator else csv.reader(lines)
    return {row[0]: row[1].strip() for row in rows if len(row) > 1 and row[0].isdigit()}


def _check_counts(source: Source, path: Path, profile: Profile) -> None:
    for what, expected in source.counts.items():
        if (found := getattr(profile, what)) != expected:
            raise InputError(
                f"{path}: it has {found:,} {what}, but {source.title} has {expected:,}. "
                "Give the complete, unchanged data; or use your file by its path."
            )


def _parse(source: Source, path: Path) -> Parsed:
    """Verify and parse an archive, a folder, or the ratings file itself."""
    names = (source.ratings, source.titles)
    found = {name: stream.read() for name, stream in members(path, names.__contains__)}
    if path.is_file() and not is_archive(path):
        found = {source.ratings: found[path.name]}
        if (beside := path.with_name(source.titles or path.name)) != path and beside.is_file():
            found[source.titles] = beside.read_bytes()
    if source.ratings not in found:
        raise InputError(f"{path}: there is no {source.ratings} in it. Give {source.archive}, or that file.")
    content = found[source.ratings]
    checksum = f"sha256:{hashlib.sha256(content).hexdigest()}"
    if source.ratings_checksum not in ("", checksum):
        raise InputError(
            f"{path}: this is not the official {source.ratings}: {mismatch(source)} "
            "Get it again, or use your file by its path."
        )
    if source.format == "jester":
        ratings = _parse_jester(source, content)
    else:
        spec = DatasetSpec(name=source.name)
        sheet = read_lists(str(path), content) if source.format == "lists" else read_text(str(path), content, spec)
        reason = "the dataset keeps its times"
        ratings = read_ratings(sheet, spec, TimesWanted(reason, reason)).ratings
    _check_counts(source, path, ratings.profile())
    return Parsed(ratings, _parse_titles(source.titles, found.get(source.titles, b"")))


def _store(source: Source, path: Path) -> None:
    try:
        if source.is_streamed:
            from ncrbench.data.builtin import netflix

            notice("Reading the Netflix ratings, once. This takes a minute or two.")
            netflix.convert(path, source.parsed, partial(_check_counts, source, path))
            return
        parsed = _parse(source, path)
    except DAMAGE as error:
        raise InputError(f"{path}: it could not be read into the cache ({error}).") from None
    arrays = {key: value for key, value in vars(parsed.ratings).items() if value is not None}
    arrays |= {"titled": list(parsed.titles), "titles": list(parsed.titles.values())}
    for key in ("user_ids", "item_ids", "titled", "titles"):
        arrays[key] = np.frombuffer("\n".join(arrays[key]).encode(), np.uint8)
    with replacing(source.parsed) as unfinished:
        np.savez(unfinished, **arrays)


def _open_stored(source: Source) -> Parsed:
    with source.parsed.open("rb") as file, np.load(file) as stored:  # numpy would leave a damaged file open
        arrays = dict(stored)
    for key in ("user_ids", "item_ids", "titled", "titles"):
        arrays[key] = texts(arrays[key].tobytes().decode().split("\n"))
    titles = {item: title for item, title in zip(arrays.pop("titled"), arrays.pop("titles"), strict=True) if item}
    return Parsed(Ratings(**arrays), titles)


def fetch(source: Source, progress: Progress) -> None:
    """Bring a dataset into the cache. A second run that wants it waits for the first."""
    for piece in source.pieces:
        if not piece.is_at_hand:
            cache_folder().mkdir(parents=True, exist_ok=True)
            with locked(cache_folder() / f".{piece.name}.lock", wait=True):
                if not piece.is_at_hand:
                    _store(piece, fetch_archive(piece, progress))


def add(source: Source, path: Path) -> None:
    """Verify a copy that the user has, and cache it."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    if source.bundled:
        raise InputError(f"{source.name} comes with ncrbench, so there is nothing to add.")
    pieces = source.pieces
    if source.parts and path.is_file():
        pieces = [one for one in pieces if any(has_checksum(path, c) for c in (one.checksum, one.ratings_checksum))]
        if not pieces:
            raise InputError(f"{path}: this is none of the files of {source.title}: {mismatch(source)}")
    cache_folder().mkdir(parents=True, exist_ok=True)
    for piece in pieces:
        copy = path / piece.archive if (path / piece.archive).is_file() else path
        if copy.name == piece.archive and not has_checksum(copy, piece.checksum):
            raise InputError(f"{copy}: {mismatch(piece)} Get it again, or unpack it and use the ratings by path.")
        _store(piece, copy)


def open_builtin(source: Source, progress: Progress) -> Parsed:
    pieces = []
    for piece in source.pieces:
        if piece.bundled:
            pieces.append(_parse(piece, PACKAGE / "data" / piece.name))
            continue
        fetch(piece, progress)
        try:
            pieces.append(_open_stored(piece))
        except DAMAGE:
            notice(f"The cached copy of {piece.name} is damaged, so it is read again.")
            piece.parsed.unlink()
            fetch(piece, progress)
            pieces.append(_open_stored(piece))
    ratings = reduce(Ratings.followed_by, (piece.ratings for piece in pieces))
    return Parsed(ratings, pieces[0].titles)
