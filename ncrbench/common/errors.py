"""The errors that users see."""

import traceback
from pathlib import Path

from ncrbench.common.installation import PACKAGE


class InputError(Exception):
    """Bad config, data or arguments. The message gives the place, the cause and the fix."""


class TrialError(Exception):
    """A model or rating method failed in a way that we can explain."""


def describe(error: BaseException) -> str:
    """One line on why a trial failed, with the place in a user's own code if it lies there."""
    if isinstance(error, TrialError | InputError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [one for one in frames if "site-packages" not in one.filename and not one.filename.startswith(str(PACKAGE))]
    place = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())}{place}"
