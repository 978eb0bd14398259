"""What a run keeps under `trials/`: each trial's outcome, each fold's truth, and each dataset's user ids.

A file of the first two kinds is a CRC-32, a line of JSON, and the bytes of the arrays that the JSON lists.
"""

import json
import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from ncrbench.common.atomic import read_checked, write_checked
from ncrbench.metrics.tallies import Tallies
from ncrbench.trials import Details, Outcome, Truth

_PREDICTION = "prediction."


@cache
def _details() -> TypeAdapter[Details]:
    return TypeAdapter(Details)


class TrialStore:
    """What is missing or damaged is read as None."""

    def __init__(self, run_folder: Path) -> None:
        self.path = run_folder / "trials"

    def _write(self, name: str, head: dict[str, Any], arrays: Tallies) -> None:
        self.path.mkdir(exist_ok=True)
        head = head | {"arrays": [(name, array.dtype.str, *array.shape) for name, array in arrays.items()]}
        write_checked(self.path / name, json.dumps(head).encode() + b"\n", *map(np.ascontiguousarray, arrays.values()))

    def read(self, name: str) -> tuple[dict[str, Any], Tallies] | None:
        """A file's JSON and its arrays, in any format."""
        if (body := read_checked(self.path / name)) is None:
            return None
        offset = body.index(b"\n") + 1
        head, arrays = json.loads(body[:offset]), {}
        for name, dtype, *shape in head["arrays"]:
            arrays[name] = np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape)
            offset += arrays[name].nbytes
        return head, arrays

    def save(self, key: str, outcome: Outcome) -> None:
        arrays = {"user": outcome.users, **outcome.tallies}
        arrays |= {_PREDICTION + name: column for name, column in outcome.predictions.items()}
        if outcome.lists is not None and outcome.hits is not None:
            arrays |= {"lists": outcome.lists, "hits": np.packbits(outcome.hits, axis=1)}
        details = _details().dump_python(outcome.details, mode="json", fallback=repr)
        self._write(
            f"{key}.trial", {"details": details, "reasons": outcome.reasons, "files": outcome.files_read}, arrays
        )

    def load(self, key: str) -> Outcome | None:
        if (found := self.read(f"{key}.trial")) is None:
            return None
        head, arrays = found
        outcome = Outcome(arrays.pop("user"), _details().validate_python(head["details"]), arrays, head["reasons"])
        if "lists" in arrays:
            outcome.lists = arrays.pop("lists")
            outcome.hits = np.unpackbits(arrays.pop("hits"), axis=1, count=outcome.lists.shape[1]).view(bool)
        saved = [name for name in arrays if name.startswith(_PREDICTION)]
        outcome.predictions = {name.removeprefix(_PREDICTION): arrays.pop(name) for name in saved}
        outcome.files_read = head["files"]
        return outcome

    def discard(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self.path / f"{key}.trial").unlink(missing_ok=True)

    def save_truth(self, key: str, truth: Truth) -> None:
        self._write(f"{key}.fold", {}, vars(truth))

    def load_truth(self, key: str) -> Truth | None:
        found = self.read(f"{key}.fold")
        return Truth(**found[1]) if found else None

    def save_user_ids(self, digest: str, ids: Iterable[str]) -> None:
        self.path.mkdir(exist_ok=True)
        write_checked(self.path / f"{digest[:32]}.users", json.dumps(list(ids)).encode())

    def load_user_ids(self, digest: str) -> list[str] | None:
        body = read_checked(self.path / f"{digest[:32]}.users")
        return None if body is None else json.loads(body)
