"""A run's folder: who may write to it, and its record."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from ncrbench.common.errors import InputError
from ncrbench.common.locking import TRANSIENT, locked_folder
from ncrbench.store import FORMAT, ledger
from ncrbench.store.ledger import Ledger, State
from ncrbench.store.migrations import MIGRATIONS
from ncrbench.store.record import Record
from ncrbench.store.trials import TrialStore

RESULTS = Path("results")  # where runs go by default
_LITTER = (*TRANSIENT, ".DS_Store", "Thumbs.db", ".gitkeep")


class Damaged(InputError):
    def __init__(self, folder: Path, what: str) -> None:
        super().__init__(f"{folder}: {what} is missing or damaged. Run the study again: it redoes only that.")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.trials = path, TrialStore(path)

    @property
    def holds_run(self) -> bool:
        return (self.path / "run.json").is_file()

    @property
    def ledger(self) -> Ledger:
        return Ledger.of(self.path)

    def refuse_if_foreign(self) -> None:
        """Raise an `InputError` unless the folder is new, empty, or one that ncrbench wrote."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Give `--out` a folder.")
        # List the files first: a run that is just starting writes its ledger before any of them.
        others = [one.name for one in self.path.glob("*") if not one.name.startswith(_LITTER)]
        if not others or (self.path / ledger.NAME).exists():
            return
        if not self.earlier_record():  # with a record, it is a run that was copied without its hidden files
            raise InputError(
                f"{self.path} holds other files, such as {others[0]}, and is never written over. "
                "Give `--out` a new or empty folder."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only command that writes here. A new folder is removed again if an error leaves it empty."""
        self.refuse_if_foreign()
        with locked_folder(self.path) as is_new:
            self.refuse_if_foreign()  # another command may have filled it meanwhile
            self.ledger.save(self.path)
            try:
                yield
            except BaseException:
                if is_new and all(one.name.startswith((ledger.NAME, *_LITTER)) for one in self.path.iterdir()):
                    (self.path / ledger.NAME).unlink()
                raise

    def note(self, state: State, source: str | None = None) -> None:
        """Write the run's state into the ledger and, if given, the config or data that it came from."""
        noted = self.ledger
        noted.state, noted.source = state, source or noted.source
        noted.save(self.path)

    def earlier_record(self) -> Record | None:
        """The record of the last run that finished, or None if there is none that can be read."""
        try:
            return self._record() if self.holds_run else None
        except Damaged:
            return None

    def finished_record(self) -> Record | None:
        """The record, unless a run has started since and not finished. One of a later format raises either way."""
        record = self.earlier_record()
        return record if self.ledger.state is State.FINISHED else None

    def read_record(self) -> Record:
        """The record in the current format. An unfinished, missing or damaged run raises an `InputError`."""
        if self.path.is_dir() and self.ledger.state is not State.FINISHED:
            raise InputError(f"{self.path}: its latest run has not finished. Run the same command again.")
        if not self.holds_run:
            raise InputError(f"{self.path}: there is no run here. Give a folder that `ncrbench run` wrote.")
        return self._record()

    def _record(self) -> Record:
        try:
            stored = json.loads((self.path / "run.json").read_bytes())
            if stored["format"] > FORMAT:
                raise InputError(
                    f"{self.path} has format {stored['format']}, from a later ncrbench. Upgrade to open it."
                )
            while stored["format"] < FORMAT:
                stored = MIGRATIONS[stored["format"]](stored, self.path)
            record = Record.model_validate(stored)
        except ValidationError as error:
            raise Damaged(self.path, f"`{'.'.join(map(str, error.errors()[0]['loc']))}` in run.json") from None
        except (ValueError, LookupError, TypeError, AttributeError, FileNotFoundError) as error:
            raise Damaged(self.path, f"run.json, or what it refers to ({error}),") from None
        if fault := record.fault():
            raise Damaged(self.path, f"{fault} in run.json")
        return record
