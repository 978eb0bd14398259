"""Keep compiled kernels on disk. A damaged copy is compiled again, and a folder that cannot be written is done without.

numba's own cache misses a change to a kernel that another one calls, falls back to writing inside the
package, and raises on a damaged file.
"""

import hashlib
import os
import pickle
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, compiler, serialize

from ncrbench.common.atomic import read_checked, write_checked
from ncrbench.common.installation import source_digest
from ncrbench.common.progress import notice


@cache
def cache_folder() -> Path:
    """Named after all that the machine code depends on, but for the processor."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("ncrbench") / "kernels")
    build = (
        source_digest("native/*.py", "**/kernels.py", "**/kernels/*.py"),
        numba.__version__,
        sys.version,
        numba.config.BOUNDSCHECK,
    )
    return root / hashlib.sha256(repr(build).encode()).hexdigest()[:16]


@cache
def _say_so_once() -> None:
    notice("Compiling what has not been used before. That takes a few seconds, once.")


class KernelCache(caching.NullCache):
    def __init__(self, name: str) -> None:
        self.name = name

    def _path(self, signature: Any, context: Any) -> Path:
        key = hashlib.sha256(repr((signature, context.codegen().magic_tuple())).encode()).hexdigest()[:16]
        return cache_folder() / f"{self.name}-{key}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            if (body := read_checked(self._path(signature, context))) is not None:
                return compiler.CompileResult._rebuild(context, *pickle.loads(body))
        _say_so_once()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            write_checked(self._path(signature, compiled.target_context), serialize.dumps(compiled._reduce()))
