"""A user's class in a form that can be found again in another process."""

import hashlib
import importlib
import pickle
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from ncrbench.common.errors import InputError
from ncrbench.common.wording import unknown
from ncrbench.plugins.fingerprints import code_fingerprint, pickled

_importing = threading.RLock()
_modules_of: dict[str, dict[str, ModuleType]] = {}  # by the fingerprint of the plug-in that imported them


@dataclass(frozen=True)
class ObjectPlugin:
    """A class or an instance that Python code passed in."""

    content: bytes = field(repr=False)
    fingerprint: str

    @classmethod
    def of(cls, given: Any) -> "ObjectPlugin":
        try:
            return cls(*pickled(given))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise InputError(
                f"it cannot be sent to a worker process ({error}). Open files and connections in `fit`, not before."
            ) from None

    @contextmanager
    def surroundings(self) -> Iterator[None]:
        yield

    def load(self) -> Any:
        return pickle.loads(self.content)


@dataclass(frozen=True)
class NamedPlugin:
    """`module:Class`, or `file.py:Class`, whose source travels with it."""

    name: str
    folder: Path
    source: bytes | None = field(repr=False)
    fingerprint: str = ""

    @property
    def _target(self) -> str:
        return self.name.rpartition(":")[0]

    @contextmanager
    def surroundings(self) -> Iterator[None]:
        """Its folder is importable, and what it imports from there stays its own: another may have a `settings` too."""
        home = self.folder if self.source is None else (self.folder / self._target).parent
        with _importing:
            own = _modules_of.setdefault(self.fingerprint, {}) if self.fingerprint else {}
            before, path, wrote_bytecode = set(sys.modules), list(sys.path), sys.dont_write_bytecode
            sys.modules.update(own)
            sys.path.append(str(home))
            sys.dont_write_bytecode = True  # its time is in whole seconds, so it can hide a quick edit
            importlib.invalidate_caches()
            try:
                yield
            finally:
                for name in set(sys.modules) - before:
                    if _lies_in(sys.modules[name], name, home):
                        own[name] = sys.modules.pop(name)
                # A path that the plug-in added itself stays, as it is not run a second time.
                sys.path[:] = [one for one in sys.path if one != str(home) or one in path]
                sys.dont_write_bytecode = wrote_bytecode

    def module(self) -> ModuleType:
        """Call it within the `surroundings`."""
        if self.source is None:
            return importlib.import_module(self._target)
        path = self.folder / self._target
        name = "ncrbench_plugin_" + hashlib.sha256(bytes(path)).hexdigest()[:16]
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(path)
            try:
                exec(compile(self.source, path, "exec"), module.__dict__)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]

    def load(self) -> Any:
        return getattr(self.module(), self.name.rpartition(":")[2])


def _lies_in(module: ModuleType, name: str, home: Path) -> bool:
    """Whether it was imported from this very folder, and not from an environment that lies within it."""
    if name.startswith("ncrbench_plugin_"):
        return True
    places = [vars(module).get("__file__"), *vars(module).get("__path__", ())]
    top = name.partition(".")[0]
    return top != "ncrbench" and any(
        Path(place).is_relative_to(home / top) or Path(place) == home / f"{top}.py" for place in places if place
    )


def find_plugin(name: str, folder: Path, base: type) -> tuple[NamedPlugin, type]:
    """Import a plug-in, check that it subclasses `base`, and hash its source."""
    target, _, class_name = name.rpartition(":")
    folder, is_file = folder.resolve(), target.endswith(".py")
    if is_file and not (folder / target).is_file():
        raise InputError(f"there is no file {folder / target}. Paths are relative to the config file.")
    plugin = NamedPlugin(name, folder, (folder / target).read_bytes() if is_file else None)
    with plugin.surroundings():
        try:
            module = plugin.module()
            fingerprint = code_fingerprint([] if is_file else [target], plugin.source or b"")
        except (Exception, SystemExit) as error:
            raise InputError(f"importing {target} failed with {type(error).__name__}: {error}") from None
    classes = [key for key, value in vars(module).items() if isinstance(value, type) and issubclass(value, base)]
    if class_name not in classes:
        raise InputError(unknown(f"{base.__name__} subclass", class_name, classes))
    return replace(plugin, fingerprint=fingerprint), getattr(module, class_name)
