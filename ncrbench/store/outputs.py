"""Write a report's files. An edited or unknown file is never deleted or overwritten: it moves to `earlier-N/`."""

import codecs
import hashlib
import io
import re
import shutil
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO

from ncrbench.common.atomic import PARTIAL, replacing
from ncrbench.common.progress import notice
from ncrbench.common.wording import counted
from ncrbench.store.ledger import Ledger

# Release 0.2.0 also wrote names such as `settings.new.csv` and `earlier-1/settings.csv`.
_PRIVATE = re.compile(r"(earlier-\d+/)?(settings|per_user)(\.new)*\.csv")
# The names that are always a report's, and those that may be where the ledger does not list all files.
_OURS = re.compile(rf"{_PRIVATE.pattern}|report\.(md|html)|tuning\.csv|tables/main\.(tex|csv)")
_PERHAPS_OURS = re.compile(r"tables/.*\.(tex|csv|bib)|figures/.*\.(pdf|png)")
_PIECE = 1 << 20


def _checksum(file: IO[bytes]) -> str:
    file.seek(0)
    digest = hashlib.sha256()
    while lines := file.read(_PIECE) + file.readline():
        digest.update(lines.replace(b"\r\n", b"\n"))  # git may change the line ends
    return digest.hexdigest()[:16]


class Outputs:
    """Collect a report's files with `add`, then `write` them together."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.contents = folder, dict[str, IO[bytes]]()

    def add(self, name: str, content: bytes | str | Iterator[str], encoding: str = "utf-8") -> None:
        """`name` is a path within the folder, with forward slashes. A long text comes in pieces, and waits on disk."""
        while name in self.contents:  # two labels can make the same file name
            name = str(PurePosixPath(name).with_stem(PurePosixPath(name).stem + "_"))
        if isinstance(content, str):
            content = content.encode(encoding)
        if isinstance(content, bytes):
            self.contents[name] = io.BytesIO(content)
        else:
            self.contents[name] = tempfile.TemporaryFile(prefix=PARTIAL, dir=self.folder)  # noqa: SIM115  # `write` closes it
            self.contents[name].writelines(codecs.iterencode(content, encoding))

    def _on_disk(self, name: str) -> str | None:
        if not (self.folder / name).is_file():
            return None
        with (self.folder / name).open("rb") as file:
            return _checksum(file)

    def are_as_before(self, *names: str) -> bool:
        """Whether the last report wrote the same content into these files."""
        files = Ledger.of(self.folder).files
        return all(_checksum(self.contents[name]) in (files.get(name) or {self._on_disk(name)}) for name in names)

    def _of_earlier_reports(self, ledger: Ledger) -> set[str]:
        found = set()
        for pattern in ("*", "tables/*", "figures/*", "earlier-*/settings*.csv", "earlier-*/per_user*.csv"):
            for path in self.folder.glob(pattern):
                name = path.relative_to(self.folder).as_posix()
                # A link may lead to a paper's folder, whose other files are not ours.
                is_inside = path.parent.resolve().is_relative_to(self.folder.resolve())
                may_be_ours = not ledger.lists_all_files and is_inside and _PERHAPS_OURS.fullmatch(name)
                if name in ledger.files or _OURS.fullmatch(name) or may_be_ours:
                    found.add(name)
        return found

    def _move_aside(self, names: list[str], home: Path) -> None:
        if not names:
            return
        aside = next(folder for number in count(1) if not (folder := home / f"earlier-{number}").exists())
        for name in names:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.folder / name, aside / name)
        notice(f"Moved {counted(len(names), 'file')} that may have been edited, such as {names[0]}, to {aside}.")

    def write(self, remove_others: bool) -> None:
        """With `remove_others`, the files that only earlier reports wrote are outdated, and go."""
        ledger = Ledger.of(self.folder)
        new = {name: _checksum(content) for name, content in self.contents.items()}
        outdated = self._of_earlier_reports(ledger) - new.keys() if remove_others else set()
        edited = [
            name
            for name in sorted({*new, *outdated})
            if self._on_disk(name) not in (None, new.get(name), *ledger.files.get(name, ()))
        ]
        self._move_aside([name for name in edited if not _PRIVATE.fullmatch(name)], self.folder)
        self._move_aside([name for name in edited if _PRIVATE.fullmatch(name)], self.folder / "trials")
        for name in outdated:  # first, so that a kill cannot leave them beside newer results
            (self.folder / name).unlink(missing_ok=True)
        ledger.lists_all_files |= remove_others
        # Until the last file is written, each may have its old content or its new.
        ledger.files = {name: known for name, known in ledger.files.items() if name not in outdated}
        ledger.files |= {name: [*ledger.files.get(name, ()), checksum] for name, checksum in new.items()}
        ledger.save(self.folder)
        for name, content in self.contents.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            with content, replacing(self.folder / name) as partial, partial.open("wb") as file:
                content.seek(0)
                shutil.copyfileobj(content, file)
        ledger.files |= {name: [checksum] for name, checksum in new.items()}
        ledger.save(self.folder)
