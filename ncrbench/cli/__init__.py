"""The command line: arguments, progress and exit codes. The work is done by `ncrbench.api`."""

import gc
import os
import signal
import sys

from ncrbench.common.errors import InputError, TrialError
from ncrbench.common.wording import printable

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def _stop(message: str, status: int) -> int:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return status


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
        advice = "Free some space, or choose a place that can be written, and run again. Finished trials are kept."
        return _stop(f"error: {place}{error.strerror or error}. {advice}", BAD_INPUT)
    return 0


def main() -> None:
    # We spread the work over the cores ourselves. BLAS's own threads would only compete.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = _run_command()
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:
        _stop("Interrupted. Finished trials are kept: run the same command to do the rest.", status)
    if status in (INTERRUPTED, BAD_INPUT):
        sys.stdout.flush()
        os._exit(status)  # a normal exit would wait for kernels that are still running
    gc.freeze()  # spares a last pass over every module
    sys.exit(status)
