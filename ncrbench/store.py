"""A run's folder: who may write to it, and its stored trials.

A trial's file is a CRC-32, a line of JSON, and the bytes of the arrays that the JSON lists.
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ncrbench.common.atomic import PARTIAL, read_checked, replacing, write_checked, write_text
from ncrbench.common.errors import InputError
from ncrbench.common.locking import locked
from ncrbench.trials import Outcome

FORMAT = 1
_MARKER = ".ncrbench"  # lists the report's files, so that outdated ones can be removed
_LOCK = ".ncrbench.lock"
_LITTER = (_LOCK, ".DS_Store", "Thumbs.db", ".gitkeep")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._trials, self._predictions = path, path / "trials", path / "predictions"

    def refuse_if_foreign(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give `--out` a folder.")
        if self.path.is_dir() and not (self.path / _MARKER).exists():
            if (self.path / "run.json").exists() and self._trials.is_dir():  # copied without its hidden files
                self.read_record()
            elif other := next((one for one in self.path.iterdir() if one.name not in _LITTER), None):
                raise InputError(
                    f"{self.path} holds other files, such as {other.name}, and is never written over. "
                    "Give `--out` a new or empty folder."
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock however the process ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path / _LOCK, wait=False):
            (self.path / _MARKER).touch()
            for unfinished in self.path.rglob(f"{PARTIAL}*"):
                unfinished.unlink()
            yield

    def save(self, key: str, outcome: Outcome) -> None:
        self._trials.mkdir(exist_ok=True)
        details = outcome.details
        if outcome.predictions is not None:
            with replacing(self._trials / f"{key}.parquet") as partial:
                partial.write_bytes(outcome.predictions)
            details = details | {"predictions_crc": zlib.crc32(outcome.predictions)}
        arrays = [(name, array.dtype.str, len(array)) for name, array in outcome.tallies.items()]
        head = json.dumps({"values": outcome.values, "reasons": outcome.reasons, "details": details, "arrays": arrays})
        body = b"".join((head.encode(), b"\n", *(array.tobytes() for array in outcome.tallies.values())))
        write_checked(self._trials / f"{key}.trial", body)

    def load(self, key: str) -> Outcome | None:
        """None if the trial is missing or damaged."""
        if (body := read_checked(self._trials / f"{key}.trial")) is None:
            return None
        offset = body.index(b"\n") + 1
        head, tallies = json.loads(body[:offset]), {}
        for name, dtype, length in head["arrays"]:
            tallies[name] = np.frombuffer(body, dtype, length, offset)
            offset += tallies[name].nbytes
        return Outcome(head["values"], head["reasons"], tallies, head["details"])

    def holds(self, key: str, with_predictions: bool) -> bool:
        outcome = self.load(key)
        if outcome is None or not with_predictions:
            return outcome is not None
        copies = (folder / f"{key}.parquet" for folder in (self._trials, self._predictions))
        copy = next((one for one in copies if one.exists()), None)
        return copy is not None and zlib.crc32(copy.read_bytes()) == outcome.details.get("predictions_crc")

    def show_predictions(self, keys: set[str]) -> None:
        """Leave in `predictions/` those of these trials alone. The others wait beside their trials."""
        for path in self._trials.glob("*.parquet"):
            if path.stem in keys:
                self._predictions.mkdir(exist_ok=True)
                path.replace(self._predictions / path.name)
        for path in self._predictions.glob("*.parquet"):
            if path.stem not in keys and (self._trials / f"{path.stem}.trial").exists():
                path.replace(self._trials / path.name)

    def save_user_ids(self, digest: str, ids: Iterable[str]) -> None:
        self._trials.mkdir(exist_ok=True)
        write_checked(self._trials / f"{digest[:32]}.users", json.dumps(list(ids)).encode())

    def load_user_ids(self, digest: str) -> list[str]:
        if (body := read_checked(self._trials / f"{digest[:32]}.users")) is None:
            raise self.damaged("a list of users")
        return json.loads(body)

    def damaged(self, what: str) -> InputError:
        return InputError(f"{self.path}: {what} is missing or damaged. Run the study again: it redoes only that.")

    def write_record(self, record: dict[str, Any]) -> None:
        write_text(self.path / "run.json", json.dumps({"format": FORMAT} | record, indent=1, ensure_ascii=False) + "\n")

    def read_record(self) -> dict[str, Any]:
        path = self.path / "run.json"
        if not path.is_file():
            if (self.path / _MARKER).exists():
                raise InputError(f"{self.path}: this run has not finished. Run the same command again.")
            raise InputError(f"{self.path}: there is no run here. Give a folder that `ncrbench run` wrote.")
        try:
            record = json.loads(path.read_bytes())
            version = int(record["format"])
        except (ValueError, KeyError, TypeError):
            raise self.damaged("run.json") from None
        if version > FORMAT:
            raise InputError(f"{path} has format {version}, from a later ncrbench. Upgrade to open it.")
        return record

    def note_report_files(self, written: Iterable[Path], remove_others: bool) -> None:
        """Note the files of the latest report. With `remove_others`, delete those that only earlier ones wrote."""
        marker, names = self.path / _MARKER, {path.relative_to(self.path).as_posix() for path in written}
        for name in set(marker.read_text("utf-8").splitlines()) - names:
            if not remove_others:
                names.add(name)
            elif (self.path / name).resolve().is_relative_to(self.path.resolve()) and (self.path / name).is_file():
                (self.path / name).unlink()
        write_text(marker, "".join(f"{name}\n" for name in sorted(names)))
