"""Where ncrbench's own files are."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).parent.parent


def shipped(name: str) -> Path:
    """Find `configs` or `datasets.lock`: inside an installed wheel, or at the top of a checkout."""
    return PACKAGE / name if (PACKAGE / name).exists() else PACKAGE.parent / name


def source_digest(*patterns: str) -> str:
    """Hash some of our source files, whichever line ends it was checked out with."""
    sources = (path.read_text("utf-8") for pattern in patterns for path in sorted(PACKAGE.glob(pattern)))
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()
