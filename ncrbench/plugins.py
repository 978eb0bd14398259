"""Load users' classes, named as `module:Class` or `file.py:Class`."""

import hashlib
import importlib
import inspect
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ncrbench.common.errors import InputError
from ncrbench.common.wording import unknown

_importing = threading.RLock()


@dataclass(frozen=True)
class Plugin:
    """Enough to find the class again in another process. A file's source travels with it."""

    name: str
    folder: Path
    source: bytes | None
    digest: str = ""

    def module(self) -> ModuleType:
        target = self.name.rpartition(":")[0]
        path = self.folder / target
        with _importing:
            neighbours = str(self.folder if self.source is None else path.parent)
            if neighbours not in sys.path:
                sys.path.append(neighbours)
            if self.source is None:
                return importlib.import_module(target)
            # Named by its content, so that an edited file is never mistaken for the one already loaded.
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


def _own_files(module: ModuleType, root: Path, found: set[Path]) -> set[Path]:
    """The module's file, and those under `root` that it takes modules, classes or functions from."""
    path = Path(getattr(module, "__file__", None) or "/")
    if path not in found and path.is_relative_to(root) and "site-packages" not in path.relative_to(root).parts:
        found.add(path)
        for value in list(vars(module).values()):
            if used := inspect.getmodule(value):
                _own_files(used, root, found)
    return found


def find_plugin(name: str, folder: Path, base: type) -> Plugin:
    """Import a plug-in, check that it subclasses `base`, and hash its source."""
    target, _, class_name = name.rpartition(":")
    folder = folder.resolve()
    if target.endswith(".py") and not (folder / target).is_file():
        raise InputError(f"there is no file {folder / target}. Paths are relative to the config file.")
    plugin = Plugin(name, folder, (folder / target).read_bytes() if target.endswith(".py") else None)
    try:
        module = plugin.module()
    except (Exception, SystemExit) as error:
        raise InputError(f"importing {target} failed with {type(error).__name__}: {error}") from None
    classes = [key for key, value in vars(module).items() if isinstance(value, type) and issubclass(value, base)]
    if class_name not in classes:
        raise InputError(unknown(f"{base.__name__} subclass", class_name, classes))
    files = _own_files(module, Path(module.__file__ or folder).parent, set())
    digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in sorted(files))).hexdigest()
    return Plugin(name, folder, plugin.source, digest)


def parameter_names(cls: type) -> list[str]:
    """The keywords that a class takes, following `**kwargs` up to its parents."""
    names: list[str] = []
    for parent in cls.__mro__[:-1]:
        if "__init__" in vars(parent):
            _, *parameters = inspect.signature(vars(parent)["__init__"]).parameters.values()
            names += [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
            if not any(p.kind is p.VAR_KEYWORD for p in parameters):
                break
            if parent.__name__ == "AlgoBase":  # it reads these two from its **kwargs
                names += ["sim_options", "bsl_options"]
    return list(dict.fromkeys(names))
