"""The command line: arguments, progress and exit codes. The work is done by `ncrbench.api`."""

import errno
import gc
import os
import signal
import sys
import threading
from contextlib import suppress

from ncrbench.cli.streams import prepare_streams
from ncrbench.common.errors import InputError, TrialError
from ncrbench.common.wording import printable

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def _stop(message: str, status: int) -> int:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return status


def _advice(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "Free some space, and run again."
    if isinstance(error, PermissionError) or error.errno in (errno.EBUSY, errno.ETXTBSY):
        return "Close any program that has it open, or choose a place that can be written, and run again."
    return "Choose a place that can be written, and run again."


def _run_command() -> int:
    from ncrbench.cli.commands import app

    try:
        app(prog_name="ncrbench")
    except SystemExit as stop:
        return int(stop.code or 0)
    except InputError as error:
        return _stop(f"error: {error}", BAD_INPUT)
    except TrialError as error:
        return _stop(f"error: {error}.", FAILED)
    except UnicodeEncodeError as error:
        return _stop(f"error: this locale cannot name the file {error.object!a}. Set LANG=C.UTF-8.", BAD_INPUT)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _stop(f"error: {place}{error.strerror or error}. {_advice(error)} Finished trials are kept.", BAD_INPUT)
    return 0


def main() -> None:
    # We spread the work over the cores ourselves. BLAS's own threads would only compete.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    gc.set_threshold(500_000)  # imports make many objects and no garbage
    bytes(31 << 20)  # glibc maps each large array afresh, page by page, until it has seen a larger one freed
    prepare_streams()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = _run_command()
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:
        _stop("Interrupted. Finished trials are kept: run the same command to do the rest.", status)
    with suppress(OSError):
        sys.stdout.flush()
    if any(not thread.daemon for thread in threading.enumerate()[1:]):
        os._exit(status)  # a normal exit would wait for a kernel, or a plug-in's thread, that is still running
    gc.freeze()  # spares a last pass over every module
    sys.exit(status)
