"""Standard streams that are closed, that nobody reads, or that lack some of our characters."""

import codecs
import errno
import io
import os
import sys
from typing import Any

_PLAIN = {"─": "-", "–": "-", "−": "-", "×": "x", "±": "+-", "χ": "chi", "²": "2", "≥": ">=", "…": "..."}


def _in_plain_signs(error: Any) -> tuple[str, int]:
    return "".join(_PLAIN.get(sign, "?") for sign in error.object[error.start : error.end]), error.end


class _Unread(io.FileIO):
    """Once the reader has gone, as `head` does, output is dropped. The work and its exit status go on."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports the second
                raise
            return len(data)


def prepare_streams() -> None:
    codecs.register_error("plain-signs", _in_plain_signs)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or open(os.devnull, "w")  # noqa: SIM115, PTH123  # it lasts as long as the process
        if not stream.isatty():
            buffer = io.BufferedWriter(_Unread(stream.fileno(), "w", closefd=False))
            setattr(sys, f"__{name}__", stream)  # or it would be closed along with its file
            stream = io.TextIOWrapper(buffer, stream.encoding, line_buffering=True)
        stream.reconfigure(errors="plain-signs")
        setattr(sys, name, stream)
