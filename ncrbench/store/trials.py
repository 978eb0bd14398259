"""The stored trials, with the predictions and the user ids that belong to them.

A trial's file is a CRC-32, a line of JSON, and the bytes of the arrays that the JSON lists.
"""

import json
import zlib
from collections.abc import Iterable
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from ncrbench.common.atomic import read_checked, replacing, write_checked
from ncrbench.metrics.lists import JudgedLists
from ncrbench.metrics.tallies import Tallies
from ncrbench.trials import Details, Outcome

_LISTS, _HITS = "lists.", "lists.hits"


@cache
def _details() -> TypeAdapter[Details]:
    return TypeAdapter(Details)


class TrialStore:
    def __init__(self, run_folder: Path) -> None:
        self.path, self._predictions = run_folder / "trials", run_folder / "predictions"

    def save(self, key: str, outcome: Outcome) -> None:
        self.path.mkdir(exist_ok=True)
        if outcome.predictions is not None:
            with replacing(self.path / f"{key}.parquet") as partial:
                partial.write_bytes(outcome.predictions)
            outcome.predictions_crc = zlib.crc32(outcome.predictions)
        elif outcome.predictions_crc is None:  # they would be those of an earlier fit
            self._remove_predictions(key)
        arrays = {"user": outcome.users} | outcome.tallies
        if outcome.lists:
            arrays |= {_LISTS + name: array for name, array in vars(outcome.lists).items()}
            arrays[_HITS] = np.packbits(arrays[_HITS], axis=1)
        head = {
            "values": outcome.values,
            "reasons": outcome.reasons,
            "details": _details().dump_python(outcome.details, mode="json", fallback=repr),
            "predictions_crc": outcome.predictions_crc,
            "arrays": [(name, array.dtype.str, *array.shape) for name, array in arrays.items()],
        }
        line = json.dumps(head).encode() + b"\n"
        write_checked(self.path / f"{key}.trial", line, *map(np.ascontiguousarray, arrays.values()))

    def read(self, key: str) -> tuple[dict[str, Any], Tallies] | None:
        """The JSON and the arrays, of any format. None if the trial is missing or damaged."""
        if (body := read_checked(self.path / f"{key}.trial")) is None:
            return None
        offset = body.index(b"\n") + 1
        head, arrays = json.loads(body[:offset]), {}
        for name, dtype, *shape in head["arrays"]:
            arrays[name] = np.frombuffer(body, dtype, int(np.prod(shape)), offset).reshape(shape)
            offset += arrays[name].nbytes
        return head, arrays

    def tallies(self, key: str) -> Tallies | None:
        """With "user", which says whose they are."""
        found = self.read(key)
        return found and {name: array for name, array in found[1].items() if not name.startswith(_LISTS)}

    def load(self, key: str) -> Outcome | None:
        if (found := self.read(key)) is None:
            return None
        head, arrays = found
        lists = None
        if _HITS in arrays:
            arrays[_HITS] = np.unpackbits(arrays[_HITS], axis=1, count=arrays[_LISTS + "items"].shape[1]).view(bool)
            lists = JudgedLists(*(arrays.pop(_LISTS + one.name) for one in fields(JudgedLists)))
        users, details = arrays.pop("user"), _details().validate_python(head["details"])
        return Outcome(users, details, head["values"], head["reasons"], arrays, lists, None, head["predictions_crc"])

    def _copies(self, key: str) -> list[Path]:
        return [folder / f"{key}.parquet" for folder in (self.path, self._predictions)]

    def holds_predictions(self, key: str, outcome: Outcome) -> bool:
        copy = next((one for one in self._copies(key) if one.exists()), None)
        return copy is not None and zlib.crc32(copy.read_bytes()) == outcome.predictions_crc

    def _remove_predictions(self, key: str) -> None:
        for copy in self._copies(key):
            copy.unlink(missing_ok=True)

    def discard(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._remove_predictions(key)
            (self.path / f"{key}.trial").unlink(missing_ok=True)

    def show_predictions(self, keys: set[str]) -> None:
        """Leave in `predictions/` those of these trials alone. The others wait beside their trials."""
        for path in self.path.glob("*.parquet"):
            if path.stem in keys:
                self._predictions.mkdir(exist_ok=True)
                path.replace(self._predictions / path.name)
        for path in self._predictions.glob("*.parquet"):
            if path.stem not in keys and len(path.stem) == 32 and not path.stem.strip("0123456789abcdef"):
                path.replace(self.path / path.name)

    def save_user_ids(self, digest: str, ids: Iterable[str]) -> None:
        self.path.mkdir(exist_ok=True)
        write_checked(self.path / f"{digest[:32]}.users", json.dumps(list(ids)).encode())

    def load_user_ids(self, digest: str) -> list[str] | None:
        body = read_checked(self.path / f"{digest[:32]}.users")
        return None if body is None else json.loads(body)
