"""The folder's hidden file: whose run it is, whether that has finished, and what we wrote into each file."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path

from ncrbench.common.atomic import write_text

NAME = ".ncrbench"


class State(StrEnum):
    FINISHED = "finished"
    RUNNING = "running"
    CLEARING = "clearing"  # `--fresh` has yet to remove the old trials


@dataclass
class Ledger:
    state: State = State.FINISHED
    source: str | None = None  # the config or the data that the run came from
    files: dict[str, list[str]] = field(default_factory=dict)  # the checksums that each may have; none if unknown
    lists_all_files: bool = True

    @classmethod
    def of(cls, folder: Path) -> "Ledger":
        if not (folder / NAME).exists():  # copied without its hidden files, or new
            return cls(lists_all_files=not (folder / "run.json").exists())
        text = (folder / NAME).read_text("utf-8", errors="replace")
        try:
            stored = json.loads(text)
            return cls(State(stored["state"]), stored["source"], stored["files"], stored["lists_all_files"])
        except (ValueError, KeyError, TypeError):  # format 1 has a name on each line
            return cls(files={name: [] for name in text.splitlines()}, lists_all_files=False)

    def save(self, folder: Path) -> None:
        write_text(folder / NAME, json.dumps(asdict(self), indent=1) + "\n")
