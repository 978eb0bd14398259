"""A user's class in a form that can be found again in another process."""

import hashlib
import importlib
import pickle
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from ncrbench.common.errors import InputError
from ncrbench.common.isolation import Isolation
from ncrbench.common.paths import as_path
from ncrbench.common.wording import unknown
from ncrbench.plugins.fingerprints import Sources, code_fingerprint, pickled
from ncrbench.plugins.importing import own_imports
from ncrbench.plugins.reads import Reads, are_unchanged

_importing = threading.RLock()
# What each plug-in has imported and read in this process: by its id, and the latest by its home and fingerprint.
_loaded: dict[str | tuple[Path, str], tuple[dict[str, ModuleType], Reads]] = {}


@dataclass(frozen=True, kw_only=True)
class Plugin:
    folder: Path  # the project's: that of the config, or else the working folder
    home: Path  # from which it imports its helpers
    fingerprint: str = ""
    sources: Sources = field(default_factory=dict, repr=False, compare=False)
    id: str = field(default_factory=lambda: uuid.uuid4().hex, repr=False, compare=False)  # new in each run

    def load(self) -> Any:
        """The class or the instance. Call it within the isolation's `surroundings`."""
        raise NotImplementedError

    @property
    def isolation(self) -> Isolation:
        check = partial(are_unchanged, self.folder)
        return Isolation(self.fingerprint, self._surroundings, files_read=self._files_read, are_unchanged=check)

    @contextmanager
    def _surroundings(self) -> Iterator[None]:
        key = self.home, self.fingerprint
        with _importing:
            # Classes of one file share its modules. A cluster's worker may have outdated ones from an earlier run.
            if self.id not in _loaded and (key not in _loaded or _loaded[key][1].are_outdated):
                _loaded[key] = {}, Reads()
            modules, reads = _loaded.setdefault(self.id, _loaded[key])
            with own_imports(self.home, self.sources, modules), reads.watching():
                yield

    def _files_read(self) -> dict[str, str]:
        return _loaded[self.id][1].files(self.folder)


@dataclass(frozen=True)
class ObjectPlugin(Plugin):
    """A class or an instance that Python code passed in."""

    content: bytes = field(repr=False)

    @classmethod
    def of(cls, given: Any) -> "ObjectPlugin":
        try:
            content, fingerprint, sources = pickled(given)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise InputError(
                f"it cannot be sent to a worker process ({error}). Open files and connections in `fit`, not before."
            ) from None
        return cls(content, folder=Path.cwd(), home=Path.cwd(), fingerprint=fingerprint, sources=sources)

    def load(self) -> Any:
        return pickle.loads(self.content)


@dataclass(frozen=True)
class NamedPlugin(Plugin):
    """`module:Class`, or `file.py:Class`, whose source travels with it."""

    name: str
    source: bytes | None = field(repr=False)

    def module(self) -> ModuleType:
        """Call it within the isolation's `surroundings`."""
        target = self.name.rpartition(":")[0]
        if self.source is None:
            return importlib.import_module(target)
        path = self.folder / as_path(target)
        name = "ncrbench_plugin_" + hashlib.sha256(bytes(path) + self.source).hexdigest()[:16]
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


def find_plugin(name: str, folder: Path, base: type) -> tuple[NamedPlugin, type]:
    """Import a plug-in, check that it subclasses `base`, and hash its source. Its path starts from `folder`."""
    target, _, class_name = name.rpartition(":")
    folder, is_file = folder.resolve(), target.endswith(".py")
    path = folder / as_path(target)
    if is_file and not path.is_file():
        raise InputError(f"there is no file {path}. Paths are relative to the config file.")
    plugin = NamedPlugin(
        name, path.read_bytes() if is_file else None, folder=folder, home=path.parent if is_file else folder
    )
    with _importing, own_imports(plugin.home, {}, {}):
        try:
            module = plugin.module()
            fingerprint, sources = code_fingerprint([] if is_file else [target], plugin.source or b"")
        except (Exception, SystemExit) as error:
            raise InputError(f"importing {target} failed with {type(error).__name__}: {error}") from None
    classes = [key for key, value in vars(module).items() if isinstance(value, type) and issubclass(value, base)]
    if class_name not in classes:
        raise InputError(unknown(f"{base.__name__} subclass", class_name, classes))
    return replace(plugin, fingerprint=fingerprint, sources=sources), getattr(module, class_name)
