"""The built-in datasets, as `datasets.lock` pins them."""

import os
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import platformdirs

from ncrbench.common.errors import InputError
from ncrbench.common.installation import shipped
from ncrbench.common.paths import as_path
from ncrbench.common.wording import unknown


@dataclass(frozen=True)
class Source:
    name: str
    title: str
    format: str
    scale: list[float]
    counts: dict[str, int]
    licence: str
    citation: str
    archive: str = ""
    urls: list[str] = field(default_factory=list)
    checksum: str = ""
    mismatch_hint: str = ""
    ratings: str = ""
    ratings_checksum: str = ""
    titles: str = ""
    are_counts: bool = False
    are_interactions: bool = False
    bundled: bool = False
    parts: list[str] = field(default_factory=list)
    first_user: int = 1

    @property
    def pieces(self) -> list["Source"]:
        return [source_named(part) for part in self.parts] or [self]

    @property
    def is_streamed(self) -> bool:
        """Whether it is too large to hold, and is read a sample at a time."""
        return self.format == "netflix"

    @property
    def parsed(self) -> Path:
        """Where the verified, parsed ratings are cached. The name changes if the pin does."""
        suffix = "parquet" if self.is_streamed else "npz"
        return cache_folder() / f"{self.name}-{self.checksum.partition(':')[2][:12]}.{suffix}"

    @property
    def is_at_hand(self) -> bool:
        return all(piece.bundled or piece.parsed.exists() for piece in self.pieces)


def cache_folder() -> Path:
    return as_path(os.environ.get("NCRBENCH_DATA") or platformdirs.user_cache_path("ncrbench") / "data")


@cache
def sources() -> dict[str, Source]:
    pinned = tomllib.loads(shipped("datasets.lock").read_text("utf-8"))
    return {name: Source(name, **entry) for name, entry in pinned.items()}


def source_named(name: str) -> Source:
    if name not in sources():
        raise InputError(unknown("dataset", name, sources()) + " Or give the path of a ratings file.")
    return sources()[name]
