"""The errors that users see."""

import traceback
from pathlib import Path
from typing import NamedTuple

from ncrbench.common.installation import PACKAGE


class InputError(Exception):
    """Bad config, data or arguments. The message gives the place, the cause and the fix."""


class TrialError(Exception):
    """A model or rating method failed in a way that we can explain. Only `private` may name a user or an item."""

    def __init__(self, message: str, private: str = "") -> None:
        super().__init__(f"{message}: {private}" if private else message)
        self.shareable = message


class Undefined(Exception):
    """A metric has no value on this fold. The message says why."""


class Failure(NamedTuple):
    """Why a trial failed. Other people's messages may name users, so a run's files get only the `shareable` part."""

    text: str
    shareable: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, TrialError):
            return cls(str(error), error.shareable)
        if isinstance(error, InputError | Undefined):
            return cls(str(error), str(error))
        frames = traceback.extract_tb(error.__traceback__)
        own = [one for one in frames if "-packages" not in one.filename and not one.filename.startswith(str(PACKAGE))]
        place = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
        kind = type(error).__name__
        return cls(f"{kind}: {' '.join(str(error).split())}{place}", f"{kind}{place}")
