"""What a run keeps under `trials/`: each trial's outcome, each fold's truth, the groups, and the users' ids.

A file of the first three kinds is a CRC-32, a line of JSON, and the bytes of the arrays that the JSON lists.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from ncrbench.common.atomic import read_checked, write_checked
from ncrbench.metrics.groups import GROUPINGS, Grouping
from ncrbench.metrics.tallies import Tallies
from ncrbench.trials import Details, Outcome, Truth

# The fields of an `Outcome` that are stored as they are.
_PLAIN, _NAMED_ARRAYS = ("reasons", "item_groups", "files_read"), ("tallies", "by_item_group", "predictions")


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

    def save(self, key: str, outcomes: list[Outcome]) -> None:
        """There is an outcome for each seed."""
        heads, arrays = [], Tallies()
        for seed, outcome in enumerate(outcomes):
            lists = {"user": outcome.users}
            if outcome.lists is not None and outcome.hits is not None:
                lists |= {"items": outcome.lists, "hits": np.packbits(outcome.hits, axis=1)}
            for part, named in ({"lists": lists} | {part: getattr(outcome, part) for part in _NAMED_ARRAYS}).items():
                arrays |= {f"{seed}/{part}/{name}": array for name, array in named.items()}
            details = _details().dump_python(outcome.details, mode="json", fallback=repr)
            heads.append({"details": details} | {name: getattr(outcome, name) for name in _PLAIN})
        self._write(f"{key}.trial", {"outcomes": heads}, arrays)

    def load(self, key: str) -> list[Outcome] | None:
        if (found := self.read(f"{key}.trial")) is None:
            return None
        parts: dict[tuple[int, str], Tallies] = defaultdict(dict)
        for path, array in found[1].items():
            number, part, name = path.split("/", 2)
            parts[int(number), part][name] = array
        outcomes = []
        for seed, head in enumerate(found[0]["outcomes"]):
            lists, details = parts[seed, "lists"], _details().validate_python(head.pop("details"))
            outcome = Outcome(lists["user"], details, **head | {part: parts[seed, part] for part in _NAMED_ARRAYS})
            if "items" in lists:
                outcome.lists = lists["items"]
                outcome.hits = np.unpackbits(lists["hits"], axis=1, count=outcome.lists.shape[1]).view(bool)
            outcomes.append(outcome)
        return outcomes

    def discard(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self.path / f"{key}.trial").unlink(missing_ok=True)

    def save_truth(self, key: str, truth: Truth) -> None:
        self._write(f"{key}.fold", {}, vars(truth))

    def load_truth(self, key: str) -> Truth | None:
        found = self.read(f"{key}.fold")
        return Truth(**found[1]) if found else None

    def save_grouping(self, grouping: Grouping) -> None:
        arrays = {name: one for name, one in vars(grouping).items() if isinstance(one, np.ndarray)}
        plain = {name: one for name, one in vars(grouping).items() if name not in arrays}
        self._write(f"{grouping.digest}.groups", {"kind": type(grouping).__name__, "fields": plain}, arrays)

    def load_grouping(self, digest: str) -> Grouping | None:
        found = self.read(f"{digest}.groups")
        return GROUPINGS[found[0]["kind"]](**found[0]["fields"], **found[1]) if found else None

    def save_user_ids(self, digest: str, ids: Iterable[str]) -> None:
        self.path.mkdir(exist_ok=True)
        write_checked(self.path / f"{digest[:32]}.users", json.dumps(list(ids)).encode())

    def load_user_ids(self, digest: str) -> list[str] | None:
        body = read_checked(self.path / f"{digest[:32]}.users")
        return None if body is None else json.loads(body)
