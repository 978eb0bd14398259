"""Keep two commands from writing to one place."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ncrbench.common.atomic import PARTIAL
from ncrbench.common.errors import InputError
from ncrbench.common.progress import notice

_LOCK = ".ncrbench.lock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
TRANSIENT = (_LOCK, PARTIAL, ".filelock-")  # how the names begin of the files that only a command at work needs


@contextmanager
def locked(path: Path, wait: bool) -> Iterator[None]:
    """Hold the lock file `path`. If another process holds it, wait or raise an `InputError`.

    The system releases the lock however the process ends. Some network file systems have no locks.
    """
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


@contextmanager
def locked_folder(folder: Path) -> Iterator[bool]:
    """Be the only command that writes to `folder`, and clear what a killed one left there.

    It gives whether the folder is new. A new folder that stays empty is removed again.
    """
    new = [one for one in (folder, *folder.parents) if not one.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        cleanup.callback(_remove_if_empty, new)
        cleanup.enter_context(locked(folder / _LOCK, wait=False))
        try:
            _clear_partial(folder)
            yield bool(new)
        finally:
            if new and all(one.name == _LOCK for one in folder.iterdir()):
                with suppress(OSError):  # Windows cannot remove an open file, but there filelock does it on release
                    (folder / _LOCK).unlink()  # filelock gives no other process the lock of a removed file


def _remove_if_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def _clear_partial(folder: Path) -> None:
    for path in [*folder.glob(f"{PARTIAL}*"), *folder.glob(f"*/{PARTIAL}*")]:
        if path.parent != folder and (path.parent / _LOCK).exists():  # another command's `--out`
            continue
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


@contextmanager
def scratch_folder(out: Path) -> Iterator[Path]:
    """Lock `out`, creating it if need be, and give a hidden folder in it that is removed afterwards."""
    with locked_folder(out), tempfile.TemporaryDirectory(prefix=PARTIAL, dir=out) as scratch:
        yield Path(scratch)
