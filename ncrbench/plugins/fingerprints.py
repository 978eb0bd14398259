"""Hash users' code, with all of their own that it imports."""

import ast
import hashlib
import io
import os
import pickletools
import site
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from ncrbench.common.installation import PACKAGE

_LIBRARIES = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), str(PACKAGE)]
_LIBRARY_PREFIXES = tuple(os.path.normcase(os.path.realpath(library)) + os.sep for library in _LIBRARIES)

Sources = dict[str, bytes]  # the user's Python files, by their paths


def is_users_own(path: Path) -> bool:
    """Whether it lies outside Python, the installed libraries and ncrbench."""
    real = os.path.normcase(os.path.realpath(path)) + os.sep
    return not real.startswith(_LIBRARY_PREFIXES) and f"{os.sep}site-packages{os.sep}" not in real


def _imported_names(source: bytes, package: str) -> Iterator[str]:
    """The modules that a source's `import` statements may name, also those inside functions."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def _files_of(name: str) -> Iterator[tuple[str, Path]]:
    """The files that importing a module runs, each with its package. Nothing is imported."""
    top, *inner = name.split(".")
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    while spec:
        if spec.has_location and spec.origin:
            yield spec.parent or "", Path(spec.origin)
        if not inner or not spec.submodule_search_locations:
            return
        spec = PathFinder.find_spec(f"{spec.name}.{inner.pop(0)}", list(spec.submodule_search_locations))


def code_fingerprint(names: list[str], source: bytes = b"") -> tuple[str, Sources]:
    """A hash of some modules and a source, with all that they import; and the user's files that went into it.

    An installed library counts by its version, unless it is among the `names` itself.
    """
    sources: Sources = {}
    parts, pending, seen = {source}, [*names, *_imported_names(source, "")], set[Path]()
    while pending:
        name = pending.pop()
        for package, path in _files_of(name):
            if not is_users_own(path) and name not in names:
                parts.add(repr((name, getattr(sys.modules.get(name.partition(".")[0]), "__version__", ""))).encode())
            elif path not in seen:
                seen.add(path)
                content = path.read_bytes()
                parts.add(f"{package}/{path.name}".encode() + content)
                if path.suffix == ".py" and is_users_own(path):
                    sources[str(path)] = content
                    pending += _imported_names(content, package)
    return hashlib.sha256(b"\0".join(sorted(parts))).hexdigest(), sources


def pickled(thing: Any) -> tuple[bytes, str, Sources]:
    """An object as another process can load it, its fingerprint, and the sources of the modules that it needs.

    What a notebook or a script defines is in the pickle itself. For the rest the pickle names a module.
    """
    import cloudpickle

    modules = set[str]()

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, ModuleType):
                modules.add(part.__name__)
            elif isinstance(part, type | FunctionType):
                modules.add(part.__module__)
            return super().reducer_override(part)

    file = io.BytesIO()
    Pickler(file).dump(thing)
    # cloudpickle gives each class a random name, which would make every run of a script a new study.
    random_names = getattr(cloudpickle.cloudpickle, "_DYNAMIC_CLASS_TRACKER_BY_ID", {})
    of_modules, sources = code_fingerprint(sorted(modules - {"__main__", None}))
    digest = hashlib.sha256(of_modules.encode())
    for code, argument, _ in pickletools.genops(file.getvalue()):
        if not (isinstance(argument, str) and argument in random_names):
            digest.update(repr((code.name, argument)).encode())
    return file.getvalue(), digest.hexdigest(), sources
