"""Keep `predictions/` in step with the current trials. Its files are made from what the trials stored."""

import zlib
from collections.abc import Container

import numpy as np
import pyarrow as pa

from ncrbench.common.arrow import as_arrow, taken
from ncrbench.common.atomic import write_whole
from ncrbench.common.threads import in_threads
from ncrbench.evaluate.jobs import Trial
from ncrbench.metrics.tallies import Tallies
from ncrbench.splitters.folds import Folds
from ncrbench.store.folder import RunFolder
from ncrbench.study.planning import digest
from ncrbench.study.running import Plan

_COLUMNS = {"truth": "float64", "score": "float64", "estimate": "float64", "fallback": "bool"}
_ROWS_AT_ONCE = 1 << 16  # with their labels, rows take several times the memory that they are stored in


def _parquet(trial: Trial, stored: Tallies, folds: Folds, kinds: dict[str, str]) -> bytes:
    import pyarrow.parquet

    ratings, place, file = folds.dataset.ratings, trial.cell._asdict(), pa.BufferOutputStream()
    ids = {"user": as_arrow(ratings.user_ids), "item": as_arrow(ratings.item_ids)}
    label_kinds = dict.fromkeys(place, "string") | {"fold": "int64"} | dict.fromkeys(ids, "string")
    schema = pa.schema(label_kinds | kinds)
    stored = {"fallback": np.zeros(len(stored["user"]), bool)} | stored
    with pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=list(label_kinds)) as writer:
        for first in range(0, len(stored["user"]), _ROWS_AT_ONCE):
            some = {name: column[first : first + _ROWS_AT_ONCE] for name, column in stored.items()}
            n = len(some["user"])
            columns = {name: pa.repeat(value, n) for name, value in (place | {"fold": trial.fold}).items()}
            columns |= {side: taken(of_side, some[side]) for side, of_side in ids.items()}
            columns |= {name: some[name] if name in some else pa.nulls(n) for name in kinds}
            writer.write_table(pa.table(columns).cast(schema))
    return file.getvalue().to_pybytes()


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def show_predictions(run: RunFolder, plan: Plan, failed: Container[str]) -> None:
    """A file is named after its trial, its labels and its checksum."""
    folder, store, folds = run.path / "predictions", run.trials, plan.prepared.folds
    trials = [
        trial
        for trial in plan.trials
        if plan.stored.get(trial.key, trial.key not in failed and plan.setup.saves_predictions_of(trial.recipe))
    ]
    has_lists = any(not trial.recipe.algorithm.declared.gives_ratings for trial in trials)
    kinds = _COLUMNS | ({"rank": "int64"} if has_lists else {})
    # A model that no rating method changes is saved once.
    once = {(trial.key, trial.cell.dataset, trial.recipe): trial for trial in reversed(trials)}
    wanted = {digest(trial.key, trial.cell, kinds): trial for trial in once.values()}
    for path in folder.glob("*.parquet"):
        name, _, checksum = path.stem.partition("-")
        if checksum != _checksum(path.read_bytes()):
            path.replace(store.path / path.name)  # we could not write it again
        elif not wanted.pop(name, None):
            path.unlink()

    def write(name: str) -> None:
        trial = wanted[name]
        outcomes = store.load(trial.key)
        assert outcomes is not None
        content = _parquet(trial, outcomes[0].predictions, folds[trial.cell.dataset], kinds)
        folder.mkdir(exist_ok=True)
        write_whole(folder / f"{name}-{_checksum(content)}.parquet", content)

    list(in_threads(write, wanted, max(plan.budget.workers, 1)))
