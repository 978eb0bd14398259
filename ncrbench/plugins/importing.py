"""Keep each plug-in's modules to itself, with the code that they had when the run started."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType

from ncrbench.plugins.fingerprints import Sources, is_users_own
from ncrbench.plugins.reads import note_read


class _Loader(SourceFileLoader):
    source: bytes

    def get_data(self, path: str) -> bytes:
        content = super().get_data(path)
        if path != self.path:
            return content
        note_read(path, is_outdated=content != self.source)
        return self.source


class _Finder:
    """It asks Python's own finders, and then puts in the source that the plug-in's fingerprint covers."""

    def __init__(self, sources: Sources) -> None:
        self.sources, self.others = sources, [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in self.others)), None)
        if spec is None:  # the module may appear later
            for folder in path or sys.path:
                for ending in ("", ".py"):
                    note_read(Path(folder, name.rpartition(".")[2] + ending))
        elif spec.origin in self.sources:
            spec.loader = loader = _Loader(name, spec.origin)
            loader.source = self.sources[spec.origin]
        return spec


def _users_modules(names: set[str]) -> set[str]:
    """Those of the user's own packages. One with compiled parts is left out, as it may not be imported twice."""
    attributes = {name: getattr(sys.modules[name], "__dict__", {}) for name in names}
    files = {
        name: str(one.get("__file__") or next(iter(one.get("__path__", ())), "")) for name, one in attributes.items()
    }
    packages = {name for name, file in files.items() if "." not in name and file and is_users_own(Path(file))}
    packages -= {name.partition(".")[0] for name, file in files.items() if file.endswith(tuple(EXTENSION_SUFFIXES))}
    return {name for name in names if name.partition(".")[0] in packages}


@contextmanager
def own_imports(home: Path, sources: Sources, modules: dict[str, ModuleType]) -> Iterator[None]:
    """Make `home` and `modules` importable. Afterwards, move the user's newly imported modules into `modules`.

    So two plug-ins may each have a `settings`, and each is seen to read the files of a module that they share.
    """
    before, path, wrote_bytecode = set(sys.modules), list(sys.path), sys.dont_write_bytecode
    sys.modules.update(modules)
    sys.path.append(str(home))
    sys.meta_path = [finder := _Finder(sources), *sys.meta_path]  # a new list: another thread may be reading the old
    sys.dont_write_bytecode = True  # it keeps its source's time in whole seconds, so it can hide a quick edit
    importlib.invalidate_caches()
    try:
        yield
    finally:
        modules |= {name: sys.modules.pop(name) for name in _users_modules(set(sys.modules) - before)}
        sys.meta_path = [one for one in sys.meta_path if one is not finder]
        # A path that the plug-in added itself stays, as it is not run a second time.
        sys.path[:] = [one for one in sys.path if one != str(home) or one in path]
        sys.dont_write_bytecode = wrote_bytecode
