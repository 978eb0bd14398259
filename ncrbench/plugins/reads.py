"""Note which of the user's files a plug-in reads, and tell later whether they still hold the same."""

import hashlib
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

from ncrbench.plugins.fingerprints import is_users_own

_ABSENT, _CHANGED = "absent", "changed"  # in place of a hash; the second equals no file's
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/")
_COMPILED = (".nbi", ".nbc", ".kernel")  # numba's cache of compiled code, and ours
# Python's audit events, each with the positions of the paths among its arguments.
_READING = {"open": 0, "os.listdir": 0, "os.scandir": 0, "sqlite3.connect": 0, "ctypes.dlopen": 0, "import": 1}
_WRITING = {"os.rename": (0, 1), "os.remove": (0,), "os.mkdir": (0,)}
_TEMPORARY = ("tempfile.mkstemp", "tempfile.mkdtemp")
_EVENTS = {*_READING, *_WRITING, *_TEMPORARY}
_WRITE_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL

Stamp = tuple[int, ...]
_hashes: dict[tuple[Path, Stamp], str] = {}
_watching: list["Reads"] = []
_noting = threading.local()  # hashing a file opens it, which must not be noted in turn


def _stamp(path: Path) -> Stamp:
    """It changes when the file does, unless that is within one tick of the file system's clock."""
    try:
        stat = path.stat()
    except (OSError, ValueError):
        return ()
    return stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino


def _hash(path: Path) -> str:
    """Of a file's content, or of the names in a folder."""
    stamp, found = _stamp(path), _ABSENT
    if (path, stamp) in _hashes:
        return _hashes[path, stamp]
    with _not_noted(), suppress(OSError):
        if path.is_dir():
            names = sorted(one.name for one in path.iterdir() if not one.name.startswith((".", "__pycache__")))
            found = hashlib.sha256(repr(names).encode()).hexdigest()
        elif path.is_file():
            with path.open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
    if stamp and time.time_ns() - stamp[0] > 2e9:  # on some file systems, two edits within 2 s get the same time
        _hashes[path, stamp] = found
    return found


def are_unchanged(folder: Path, files: dict[str, str]) -> bool:
    """Whether the `files` of `Reads.files` still hold the same. `folder` is where the project lies now.

    If the project was moved or copied, the plug-in may read a file in its old place or its new, so both count.
    """
    for name, noted in files.items():
        expected, _, from_folder = noted.partition(" ")
        places = {Path(name).absolute(), *([folder / from_folder] if from_folder else [])}
        if {_hash(place) for place in places} - {_ABSENT} != {expected} - {_ABSENT}:
            return False
    return True


class Reads:
    """What one plug-in has read in this process."""

    def __init__(self) -> None:
        self._read: dict[Path, tuple[Stamp, str]] = {}
        self._relative: set[Path] = set()  # those that it named from the working folder
        self._written: set[Path] = set()
        self._temporary: set[Path] = set()
        self._working_folder = Path.cwd()

    def _now(self) -> dict[Path, str]:
        return {
            path: found if _stamp(path) == stamp and _hash(path) == found else _CHANGED
            for path, (stamp, found) in list(self._read.items())
            if path not in self._written
        }

    @property
    def are_outdated(self) -> bool:
        return _CHANGED in self._now().values()

    def files(self, folder: Path) -> dict[str, str]:
        """Each path as the plug-in gave it, with its hash and, after a space, the way to it from `folder`."""
        files = {}
        for path, found in self._now().items():
            if path in self._relative:
                files[os.path.relpath(path, self._working_folder)] = found
            elif path.anchor == folder.anchor:
                files[str(path)] = f"{found} {os.path.relpath(path, folder)}"
            else:  # on another drive
                files[str(path)] = found
        return files

    def _note(self, given: Path, path: Path) -> None:
        if path not in self._read and path not in self._written and self._temporary.isdisjoint((path, *path.parents)):
            self._read[path] = _stamp(path), _hash(path)
            if not given.is_absolute() and Path.cwd() == self._working_folder:
                self._relative.add(path)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note what any thread of this process reads meanwhile."""
        _install_hook()
        for outer in _watching:  # an algorithm may use a module that the rating method has loaded
            self._read = outer._read | self._read
            self._relative |= outer._relative
            self._written |= outer._written
        with ExitStack() as afterwards:
            for owner, name, note in _WITHOUT_EVENTS:
                original = getattr(owner, name)
                setattr(owner, name, _followed_by(note, original))
                afterwards.callback(setattr, owner, name, original)
            _watching.append(self)
            afterwards.callback(_watching.remove, self)
            yield


def _followed_by(note: Callable[[Any, Any], None], function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def noting(path: Any, **options: Any) -> Any:
        note(path, result := function(path, **options))
        return result

    return noting


def _note_if_absent(path: Any, is_found: bool) -> None:
    if not is_found and not os.path.lexists(path):
        note_read(path)


def _note_if_table(_: Any, path: Any) -> None:
    """pandas and pyarrow open Parquet in C++, but their readers first expand any `~` in the path, in Python."""
    callers = (
        (frame.f_globals.get("__name__", ""), frame.f_code.co_name)
        for frame, _ in traceback.walk_stack(sys._getframe())
    )
    if any(module.startswith(("pandas.io", "pyarrow")) and name.startswith("read") for module, name in callers):
        note_read(path)
        for folder, _, names in os.walk(path):  # a table may be a folder of files
            for name in names:
                note_read(Path(folder, name))


# These functions raise no audit event, so they are wrapped while a plug-in runs.
_WITHOUT_EVENTS: list[tuple[Any, str, Callable[[Any, Any], None]]] = [
    (os.path, "exists", _note_if_absent),
    (os.path, "isfile", _note_if_absent),
    (Path, "exists", _note_if_absent),
    (Path, "is_file", _note_if_absent),
    (os.path, "expanduser", _note_if_table),
]


@contextmanager
def _not_noted() -> Iterator[None]:
    before, _noting.is_off = getattr(_noting, "is_off", False), True
    try:
        yield
    finally:
        _noting.is_off = before


def _users_path(given: Any) -> Path | None:
    """The absolute path, unless it is a file descriptor, or belongs to a library or the system."""
    if not isinstance(given, str | bytes | os.PathLike) or "\0" in (name := os.fsdecode(given)):
        return None
    path = Path(name).absolute()
    if str(path).startswith(_SYSTEM) or path.suffix in _COMPILED or not is_users_own(path):
        return None
    return path


def note_read(given: Any, is_outdated: bool = False) -> None:
    """Count a path as read. With `is_outdated`, the plug-in got an earlier content than the file has now."""
    if _watching and not getattr(_noting, "is_off", False) and (path := _users_path(given)):
        for reads in _watching:
            reads._note(Path(os.fsdecode(given)), path)
            if is_outdated:
                reads._read[path] = (), _CHANGED


def _note_written(given: Any, is_temporary: bool = False) -> None:
    if path := _users_path(given):
        for reads in _watching:
            reads._written |= {path, path.parent}  # the names in its folder change too
            if is_temporary:
                reads._temporary.add(path)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _watching:
        return
    if event in _TEMPORARY:
        _note_written(arguments[0], is_temporary=True)
    elif event in _WRITING:
        for position in _WRITING[event]:
            _note_written(arguments[position])
    elif event == "open" and arguments[2] & _WRITE_FLAGS:
        _note_written(arguments[0])
    elif event == "open" and "__pycache__" in str(arguments[0]):
        # Bytecode keeps its source's time in whole seconds, so it can hide an edit. Python now reads the source.
        if str(arguments[0]).endswith(".pyc") and _users_path(arguments[0]):
            raise FileNotFoundError(arguments[0])
    elif event != "os.listdir" or "importlib" not in sys._getframe(1).f_globals.get("__name__", ""):
        note_read(arguments[_READING[event]])  # but not the folders that Python lists in search of a module


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_event)  # it cannot be removed, so it returns at once while no plug-in runs
