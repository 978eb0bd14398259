"""Keep compiled kernels on disk. A damaged copy is compiled again, and a folder that cannot be written is done without.

numba's own cache misses a change to a kernel that another one calls, falls back to writing inside the
package, and raises on a damaged file.
"""

import hashlib
import pickle
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize

from ncrbench.common.atomic import read_checked, write_checked
from ncrbench.common.installation import PACKAGE, kernel_folder
from ncrbench.common.progress import notice


@cache
def _sources(package: str) -> list[str]:
    """The text of the kernels in a package such as `models.knn.`, and of those in the packages that they import."""
    folder = PACKAGE / package.replace(".", "/")
    own = [path.read_text("utf-8") for path in sorted([*folder.glob("kernels.py"), *folder.glob("kernels/*.py")])]
    imported = set(re.findall(r"ncrbench\.([\w.]+\.)kernels", "".join(own))) - {package}
    return own + [text for other in sorted(imported) for text in _sources(other)]


@cache
def _say_so_once() -> None:
    notice("Compiling what has not been used before. That takes a few seconds, once.")


class KernelCache(caching.NullCache):
    def __init__(self, name: str) -> None:
        self.name = name

    def _path(self, signature: Any, context: Any) -> Path:
        sources = _sources(self.name.partition("kernels")[0])
        build = sources, signature, context.codegen().magic_tuple(), numba.config.BOUNDSCHECK
        key = hashlib.sha256(repr(build).encode()).hexdigest()[:16]
        return kernel_folder() / f"{self.name}-{key}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            if (body := read_checked(self._path(signature, context))) is not None:
                return compiler.CompileResult._rebuild(context, *pickle.loads(body))
        _say_so_once()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            kernel_folder().mkdir(parents=True, exist_ok=True)
            write_checked(self._path(signature, compiled.target_context), serialize.dumps(compiled._reduce()))
