"""A study's folds, for other tools to train on."""

import filecmp
import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ncrbench.api.sources import Data, resolve_study
from ncrbench.common.arrays import Ints
from ncrbench.common.arrow import as_arrow, taken
from ncrbench.common.atomic import PARTIAL
from ncrbench.common.errors import InputError
from ncrbench.common.progress import Progress, silent
from ncrbench.common.threads import in_threads
from ncrbench.common.wording import file_name
from ncrbench.config.study import Study
from ncrbench.config.tuning import DEFAULT_VALIDATION
from ncrbench.data.dataset import Dataset
from ncrbench.data.files.writing import table_writer
from ncrbench.splitting import count_folds, dataset_rows, model_seed, validation_rows
from ncrbench.study.preparing import check_split, load_data

if TYPE_CHECKING:
    from pandas import DataFrame

_ROWS_A_BATCH = 1 << 20
_FILES = {"train": "train.csv", "test": "test.csv", "tuning_train": "tuning-train.csv", "validation": "validation.csv"}


@dataclass(frozen=True)
class _Columns:
    """A dataset's rows, with the ids, ratings and times as the user had them."""

    dataset: Dataset

    @cached_property
    def _all(self) -> dict[str, Any]:
        dataset, ratings = self.dataset, self.dataset.ratings
        columns = {
            "user": taken(ratings.user_ids, ratings.users),
            "item": taken(ratings.item_ids, ratings.items),
        }
        if not dataset.are_interactions:
            columns["rating"] = as_arrow(dataset.as_given(ratings.values))
        if ratings.stamps is not None:
            columns["timestamp"] = ratings.stamps
        elif ratings.times is not None:
            columns["timestamp"] = as_arrow(ratings.times.astype(np.int64))
        if dataset.is_logarithm:
            columns["log_rating"] = as_arrow(ratings.values)
        return columns

    @cached_property
    def texts(self) -> tuple[Any, ...]:
        ratings = self.dataset.ratings
        return tuple(as_arrow(one) for one in (ratings.user_ids, ratings.item_ids, ratings.stamps) if one is not None)

    def of(self, rows: Ints) -> dict[str, Any]:
        return {name: taken(column, rows) for name, column in self._all.items()}


@dataclass(frozen=True)
class FoldFrames:
    """One fold. Each part is a fresh DataFrame, with its rows in the order that the study's models see them."""

    dataset: str
    fold: int
    seed: int  # a model's default `random_state` in this fold
    _columns: _Columns = field(repr=False)
    _study: Study = field(repr=False)

    def _rows(self) -> dict[str, Ints]:
        dataset, study = self._columns.dataset, self._study
        share = next(
            (entry.tune.validation for entry in (*study.algorithms, *study.ratings) if entry.tune), DEFAULT_VALIDATION
        )
        train, test = dataset_rows(dataset, study.split, study.seed, self.fold)
        inner = validation_rows(dataset, dataset.ratings.take(train), study.split, study.seed, self.fold, share)
        return dict(zip(_FILES, (train, test, train[inner[0]], train[inner[1]]), strict=True))

    def _frame(self, part: str) -> "DataFrame":
        import pyarrow as pa

        return pa.table(self._columns.of(self._rows()[part])).to_pandas()

    @property
    def train(self) -> "DataFrame":
        return self._frame("train")

    @property
    def test(self) -> "DataFrame":
        return self._frame("test")

    @property
    def tuning_train(self) -> "DataFrame":
        """`train` without `validation`."""
        return self._frame("tuning_train")

    @property
    def validation(self) -> "DataFrame":
        return self._frame("validation")


def _write_fold(fold: FoldFrames, folder: Path) -> None:
    def write_part(part: tuple[str, Ints]) -> None:
        name, rows = part
        with table_writer(folder / _FILES[name], *fold._columns.texts) as write:
            for first in range(0, len(rows), _ROWS_A_BATCH):
                write(fold._columns.of(rows[first : first + _ROWS_A_BATCH]))

    list(in_threads(write_part, fold._rows().items(), 2))
    dataset = fold._columns.dataset
    relevant = dataset.relevant if np.isfinite(dataset.relevant) else "any"
    (folder / "fold.json").write_text(
        json.dumps({"scale": dataset.scale, "relevant": relevant, "seed": fold.seed}) + "\n"
    )


def _write(folds: list[FoldFrames], out: Path, progress: Progress) -> None:
    """All or nothing. A file that is there already must be the very one that would be written."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=out) as scratch:
        for done, fold in enumerate(folds):
            progress("Writing folds", done, len(folds))
            _write_fold(fold, Path(scratch, file_name(fold.dataset), str(fold.fold)))
        files = {path: out / path.relative_to(scratch) for path in Path(scratch).rglob("*") if path.is_file()}
        for new, path in files.items():
            if path.exists() and not filecmp.cmp(new, path, shallow=False):
                raise InputError(
                    f"{path} exists already, with other content. Nothing was changed. Give another `--out`."
                )
        for new, path in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            new.replace(path)
    progress("Writing folds", len(folds), len(folds))


def splits(
    study: "Data | Mapping[str, Any]",
    *,
    out: str | Path | None = None,
    dataset: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> list[FoldFrames]:
    """The folds that `run` makes of the same arguments. With `out`, they are also written to `out/DATASET/FOLD/`."""
    request = resolve_study(study, dataset or {}, settings)
    config = request.study
    if config.split.leaves_out:
        raise InputError(
            f"{config.split.in_words} has a training set for each rating. Use `split: {{kind: holdout, per_user: 1}}`."
        )
    datasets = load_data(request, None, progress, as_written=True)
    check_split(request, datasets)
    folds = [
        FoldFrames(name, number, model_seed(config.seed, number), columns, config)
        for name, columns in ((name, _Columns(one)) for name, one in datasets.items())
        for number in range(count_folds(columns.dataset, config.split))
    ]
    if out:
        _write(folds, Path(out), progress)
    return folds
