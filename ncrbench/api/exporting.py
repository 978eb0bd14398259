"""A study's folds, for other tools to train on."""

import filecmp
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ncrbench.api.sources import Data, resolve_study
from ncrbench.common.arrow import as_table, taken
from ncrbench.common.errors import InputError
from ncrbench.common.locking import scratch_folder
from ncrbench.common.paths import as_path
from ncrbench.common.progress import Progress, silent
from ncrbench.common.threads import in_threads
from ncrbench.common.wording import file_name
from ncrbench.config.tuning import DEFAULT_VALIDATION
from ncrbench.data.dataset import Dataset
from ncrbench.data.files.writing import write_rows
from ncrbench.data.ratings import Ratings
from ncrbench.splitters.folds import Folds, model_seed
from ncrbench.splitters.split import Fold
from ncrbench.study.datasets import load_folds

if TYPE_CHECKING:
    from pandas import DataFrame


def _table(dataset: Dataset, ratings: Ratings) -> pa.Table:
    """Some of a dataset's rows, with the ids, ratings and times as the user had them."""
    columns = {"user": taken(ratings.user_ids, ratings.users), "item": taken(ratings.item_ids, ratings.items)}
    if not dataset.are_interactions:
        columns["rating"] = dataset.as_given(ratings.values)
    if ratings.stamps is not None:
        columns["timestamp"] = ratings.stamps
    elif ratings.times is not None:
        columns["timestamp"] = ratings.times.astype(np.int64)
    if dataset.is_logarithm:
        columns["log_rating"] = ratings.values
    return as_table(columns)


@dataclass(frozen=True)
class FoldFrames:
    """One fold. Each part is a fresh DataFrame, with its rows in the order that the study's models see them."""

    dataset: str
    fold: int
    seed: int  # a model's default `random_state` in this fold
    _folds: Folds = field(repr=False)
    _validation_share: float = field(repr=False)

    def _fold(self) -> Fold:
        return self._folds[self.fold]

    def _inner(self, outer: Fold | None = None) -> Fold:
        """The fold that tuning uses. `outer` is this fold, if the caller has made it already."""
        tuned_on = self._folds.split.tuned_on(self.fold)
        if outer is None or tuned_on != self.fold:
            outer = self._folds[tuned_on]
        return outer.inner(self._validation_share)

    def _frame(self, part: Ratings) -> "DataFrame":
        return _table(self._folds.dataset, part).to_pandas()

    @property
    def train(self) -> "DataFrame":
        return self._frame(self._fold().train)

    @property
    def history(self) -> "DataFrame":
        """What a model may read when it scores, and must not be fitted on. It is empty under most splits."""
        return self._frame(self._fold().history)

    @property
    def test(self) -> "DataFrame":
        return self._frame(self._fold().test)

    @property
    def tuning_train(self) -> "DataFrame":
        """What tuning fits its candidates on."""
        return self._frame(self._inner().train)

    @property
    def tuning_history(self) -> "DataFrame":
        return self._frame(self._inner().history)

    @property
    def validation(self) -> "DataFrame":
        return self._frame(self._inner().test)


def _write_fold(fold: FoldFrames, folder: Path) -> None:
    dataset = fold._folds.dataset

    def write_part(part: tuple[str, Ratings]) -> None:
        name, ratings = part
        texts = [one for one in (ratings.user_ids, ratings.item_ids, dataset.events.stamps) if one is not None]
        write_rows(folder / f"{name}.csv", [_table(dataset, ratings)], *texts)

    outer = fold._fold()
    inner = fold._inner(outer)
    parts = {"train": outer.train, "history": outer.history, "test": outer.test}
    parts |= {"tuning-train": inner.train, "tuning-history": inner.history, "validation": inner.test}
    list(in_threads(write_part, [part for part in parts.items() if len(part[1])], 2))
    relevant = dataset.relevant if np.isfinite(dataset.relevant) else "any"
    (folder / "fold.json").write_text(
        json.dumps({"scale": dataset.scale, "relevant": relevant, "seed": fold.seed}) + "\n"
    )


def _write(folds: list[FoldFrames], out: Path, progress: Progress) -> None:
    """All or nothing. A file that is there already must be the very one that would be written."""
    names: dict[str, str] = {}
    for name in (fold.dataset for fold in folds):
        if (other := names.setdefault(file_name(name).casefold().rstrip(". "), name)) != name:
            raise InputError(f"the datasets {other!r} and {name!r} would get one folder. Give one another `name`.")
    with scratch_folder(out) as scratch:
        for done, fold in enumerate(folds):
            progress("Writing folds", done, len(folds))
            _write_fold(fold, scratch / file_name(fold.dataset) / str(fold.fold))
        files = {path: out / path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file()}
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
    config, datasets = request.study, load_folds(request, [], progress, as_written=True)
    if any(one.split.leaves_out for one in datasets.values()):
        raise InputError(
            f"{config.split.in_words} has a training set for each rating. Use `split: {{kind: holdout, per_user: 1}}`."
        )
    entries = (*(entry.within(config.tune) for entry in config.algorithms), *config.ratings)
    share = next((entry.tune.validation for entry in entries if entry.tune), DEFAULT_VALIDATION)
    folds = [
        FoldFrames(name, number, model_seed(config.seed, number), one, share)
        for name, one in datasets.items()
        for number in range(len(one))
    ]
    if out:
        _write(folds, as_path(out), progress)
    return folds
