"""Import Surprise without its side effect: on import it makes a folder in the home directory, or fails."""

import os
import tempfile

_was_set = "SURPRISE_DATA_FOLDER" in os.environ
os.environ.setdefault("SURPRISE_DATA_FOLDER", tempfile.gettempdir())
try:
    import surprise
finally:
    if not _was_set:
        del os.environ["SURPRISE_DATA_FOLDER"]

__all__ = ["surprise"]
