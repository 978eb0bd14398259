"""Keep two runs from writing to one place."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ncrbench.common.errors import InputError
from ncrbench.common.progress import notice

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path, wait: bool) -> Iterator[None]:
    """The system releases the lock however the process ends. Some network file systems have no locks."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        try:
            held.enter_context(FileLock(path).acquire(blocking=wait))
        except Timeout:
            raise InputError(f"{path.parent} is in use by another run. Wait for it, or give another `--out`.") from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            notice(f"The file system of {path.parent} has no locks, so start no second run on it.")
        yield
