"""Where ncrbench's own files are."""

import hashlib
import os
import sys
from functools import cache
from glob import glob
from pathlib import Path

PACKAGE = Path(__file__).parent.parent


def shipped(name: str) -> Path:
    """Find `configs` or `datasets.lock`: inside an installed wheel, or at the top of a checkout."""
    return PACKAGE / name if (PACKAGE / name).exists() else PACKAGE.parent / name


def source_digest(*patterns: str) -> str:
    """Hash some of our source files, whichever line ends it was checked out with."""
    sources = (path.read_text("utf-8") for pattern in patterns for path in sorted(PACKAGE.glob(pattern)))
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()


@cache
def kernel_folder() -> Path:
    """Where compiled kernels are kept. It is named after what the machine code of every kernel depends on."""
    from importlib.metadata import version  # `--help` need not wait for these

    import platformdirs

    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("ncrbench") / "kernels")
    build = source_digest("native/*.py"), version("numba"), sys.version
    return root / hashlib.sha256(repr(build).encode()).hexdigest()[:16]


def is_uncompiled(package: str) -> bool:
    """Whether a package such as `ncrbench.models.knn` has kernels, and none of them has been compiled here."""
    name = package.removeprefix("ncrbench.")
    has_kernels = any(PACKAGE.joinpath(*name.split(".")).glob("kernels*"))
    compiled = glob(f"{name}.*", root_dir=kernel_folder())  # noqa: PTH207  # Path's would raise if it is unreadable
    return has_kernels and not compiled
