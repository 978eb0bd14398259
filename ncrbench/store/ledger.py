"""The folder's hidden file: whose run it is, whether that has finished, and what we wrote into each file."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path

from ncrbench.common.atomic import write_whole

NAME = ".ncrbench"


class State(StrEnum):
    FINISHED = "finished"
    RUNNING = "running"
    CLEARING = "clearing"  # `--fresh` has yet to remove the old trials


@dataclass
class Ledger:
    state: State = State.FINISHED
    source: str | None = None  # the config or the data that the run came from
    files: dict[str, list[str]] = field(default_factory=dict)  # each file's checksum; two while it is replaced
    lists_all_files: bool = True  # if so, any other table or figure is the user's own

    @classmethod
    def of(cls, folder: Path) -> "Ledger":
        """An empty one if the folder is new, was copied without its hidden files, or has format 1."""
        try:
            stored = json.loads((folder / NAME).read_bytes())
            return cls(State(stored["state"]), stored["source"], stored["files"], stored["lists_all_files"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return cls(lists_all_files=not (folder / NAME).exists() and not (folder / "run.json").exists())

    def save(self, folder: Path) -> None:
        write_whole(folder / NAME, json.dumps(asdict(self), indent=1) + "\n")
