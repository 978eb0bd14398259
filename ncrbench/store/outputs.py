"""Write a report's files. One that has changed since we wrote it is never deleted or overwritten."""

import hashlib
from itertools import count
from pathlib import Path, PurePosixPath

from ncrbench.common.atomic import replacing
from ncrbench.common.progress import notice
from ncrbench.common.wording import counted
from ncrbench.store.ledger import Ledger

EARLIER = "earlier"
# Programs take these for the run's own, so an edited one is moved out of the way, and not left in place.
_READ_BY_PROGRAMS = ("run.json", "results.csv", "stats.csv")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]  # git may change the line ends


class Outputs:
    def __init__(self, folder: Path) -> None:
        self.folder, self.contents = folder, dict[str, bytes]()

    def add(self, name: str, content: str | bytes, encoding: str = "utf-8") -> None:
        while name in self.contents:  # two labels can make the same file name
            name = _with_mark(name, "_")
        self.contents[name] = content.encode(encoding) if isinstance(content, str) else content

    def _on_disk(self, name: str) -> str | None:
        path = self.folder / name
        is_inside = path.resolve().is_relative_to(self.folder.resolve())
        return _checksum(path.read_bytes()) if is_inside and path.is_file() else None

    def are_as_before(self, *names: str) -> bool:
        """Whether the last report had these files as this one has them."""
        files = Ledger.of(self.folder).files
        return all(_checksum(self.contents[name]) in (files.get(name) or {self._on_disk(name)}) for name in names)

    def _move_aside(self, names: list[str]) -> None:
        if names:
            folders = (self.folder / f"{EARLIER}-{number}" for number in count(1))
            aside = next(folder for folder in folders if not folder.exists())
            for name in names:
                (aside / name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name).replace(aside / name)
            notice(f"Moved {counted(len(names), 'file')} that may have been edited, such as {names[0]}, to {aside}.")

    def write(self, remove_others: bool) -> None:
        """With `remove_others`, the files that only earlier reports wrote are outdated."""
        ledger, to_write, doubtful = Ledger.of(self.folder), dict[str, bytes](), list[str]()
        for name, content in self.contents.items():
            target = name
            while (found := self._on_disk(target)) not in (None, _checksum(content), *ledger.files.get(target, ())):
                is_unknown = not ledger.files.get(target, ledger.lists_all_files)
                if is_unknown or name in _READ_BY_PROGRAMS:
                    doubtful.append(target)
                    break
                target = _with_mark(target, ".new")
            if target != name:
                notice(f"{self.folder / name} has been edited, so it stays. The current one is {target}.")
            to_write[target] = content
        outdated = []
        for name in sorted(ledger.files.keys() - to_write.keys()) if remove_others else ():
            if (found := self._on_disk(name)) in ledger.files[name]:
                outdated.append(name)
            elif found and not ledger.files[name]:
                doubtful.append(name)
            elif found and name not in self.contents:
                notice(f"{self.folder / name} has been edited, so it stays, though the results have changed.")
        self._move_aside(doubtful)
        self._replace(ledger, to_write, outdated)

    def _replace(self, ledger: Ledger, to_write: dict[str, bytes], outdated: list[str]) -> None:
        """Until the last file is written, each may have its old content or its new."""
        checksums = {name: _checksum(content) for name, content in to_write.items()}
        ledger.files |= {name: [*ledger.files.get(name, ()), new] for name, new in checksums.items()}
        ledger.save(self.folder)
        for name, content in to_write.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            with replacing(self.folder / name) as partial:
                partial.write_bytes(content)
        for name in outdated:
            (self.folder / name).unlink()
        ledger.files |= {name: [new] for name, new in checksums.items()}
        ledger.files = {name: known for name, known in ledger.files.items() if (self.folder / name).exists()}
        ledger.save(self.folder)


def _with_mark(name: str, mark: str) -> str:
    path = PurePosixPath(name)
    return str(path.with_stem(path.stem + mark))
