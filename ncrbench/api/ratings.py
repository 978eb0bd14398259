"""Work with one dataset: describe it, and put it through a rating method."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ncrbench.api.objects import with_entries
from ncrbench.api.sources import Data, dataset_entry, is_frame, type_name
from ncrbench.common import portable
from ncrbench.common.arrays import Floats
from ncrbench.common.arrow import as_table, taken
from ncrbench.common.errors import InputError
from ncrbench.common.paths import as_path
from ncrbench.common.progress import Progress, silent
from ncrbench.config.datasets import DatasetSpec
from ncrbench.config.entries import RatingEntry
from ncrbench.config.loading import Origin
from ncrbench.config.resolved import ResolvedRating
from ncrbench.data.builtin.lock import sources
from ncrbench.data.dataset import Dataset
from ncrbench.data.files.cells import read_ids
from ncrbench.data.files.formats import frame_sheet
from ncrbench.data.files.scales import check_scale
from ncrbench.data.files.writing import refuse_to_replace, write_rows
from ncrbench.data.loading import load_datasets, open_netflix
from ncrbench.data.ratings import Ratings
from ncrbench.rating_methods.target import Target

if TYPE_CHECKING:
    from pandas import DataFrame


def _load(data: Data, options: Mapping[str, Any] | None, progress: Progress, to_run: bool = True) -> Dataset:
    entry, frames = dataset_entry(data, options or {})
    spec = Origin("arguments").validate(DatasetSpec, entry)
    return load_datasets(spec, frames=frames.get(spec.name), to_run=to_run, progress=progress)[0]


def describe(data: Data, *, dataset: Mapping[str, Any] | None = None, progress: Progress = silent) -> dict[str, Any]:
    """Counts and means of a dataset, with notes on how it was read."""
    if isinstance(data, str) and data in sources() and sources()[data].is_streamed and not dataset:
        return asdict(open_netflix(progress, lambda converted: converted.profile)) | {"notes": []}
    found = _load(data, dataset, progress, to_run=False)
    return asdict(found.whole.profile()) | {"notes": list(map(str, found.notes))}


def _values_of(frame: "DataFrame") -> Floats:
    """Those under `rating`, with NaN where there is none."""
    if not is_frame(frame):
        raise InputError(f"a {type_name(frame)} cannot be used here. Give a pandas DataFrame.")
    if frame.empty or any(list(frame.columns).count(name) != 1 for name in ("user", "item", "rating")):
        raise InputError("the DataFrame needs rows under the columns user, item and rating, once each. Rename yours.")
    try:
        return frame["rating"].to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"the DataFrame's column `rating` must hold numbers ({error}).") from None


class FittedRating:
    """A rating method, fitted. Its frames have the columns `user`, `item` and `rating`; a missing value stays so."""

    def __init__(self, method: ResolvedRating, dataset: Dataset) -> None:
        self._method, self._dataset = method, dataset

    def _target(self, fitted_on: Ratings) -> Target:
        return Target(self._method, fitted_on, self._dataset.scale, rescale=True)

    def _table(self) -> pa.Table:
        rows = self._dataset.whole
        with self._method.declared.surroundings():
            users, items = taken(rows.user_ids, rows.users), taken(rows.item_ids, rows.items)
            return as_table({"user": users, "item": items, "rating": self._target(rows).values(rows)})

    def _converted(self, frame: "DataFrame", values: Floats, convert: Callable[[Target, Ratings], Floats]) -> Floats:
        """The method is fitted with room for the frame's users and items, but on its own ratings alone."""
        columns = frame_sheet(frame[["user", "item"]].reset_index(drop=True), DatasetSpec(name="data")).columns
        (users, user_ids), (items, item_ids) = map(read_ids, columns)
        whole, has_value, converted = self._dataset.whole, np.flatnonzero(~np.isnan(values)), values.copy()
        both = whole.followed_by(Ratings(users, items, values, user_ids, item_ids))
        with self._method.declared.surroundings():
            target = self._target(both.take(slice(len(whole))))
            converted[has_value] = convert(target, both.take(len(whole) + has_value))
        return converted

    def apply(self, frame: "DataFrame | None" = None) -> "DataFrame":
        """Replace each rating by the method's value. By default, those that it was fitted on."""
        if frame is None:
            return self._table().to_pandas()
        dataset, values = self._dataset, _values_of(frame)
        low, high = dataset.as_given(np.array(dataset.scale))
        check_scale(values, (low, high), lambda row: f"DataFrame, row {row + 1}")
        values = portable.log1p(values) if dataset.is_logarithm else values
        return frame.assign(rating=self._converted(frame, values, Target.values))

    def invert(self, frame: "DataFrame") -> "DataFrame":
        """Turn a model's scores, in `rating`, back into ratings as the data has them."""
        estimates = self._converted(frame, _values_of(frame), lambda target, rows: target.estimates(rows, rows.values))
        return frame.assign(rating=self._dataset.as_given(estimates))


def fit_rating(
    data: Data, rating: Any = "ncr-wr", *, dataset: Mapping[str, Any] | None = None, progress: Progress = silent
) -> FittedRating:
    """Fit a rating method on all of `data`. To evaluate with it, give the training ratings alone.

    `rating` is a name, an entry as under `ratings` in a config, or a `RatingMethod`.
    """
    from ncrbench.study.resolving import Resolver

    origin, objects = Origin("rating"), dict[str, Any]()
    entry = origin.validate(RatingEntry, with_entries([rating], "RatingMethod", objects)[0])
    if entry.tune:
        raise InputError("a rating method is tuned for an algorithm, in a study. Give the `params` that a run chose.")
    method, found = Resolver(origin, objects, 0).rating(entry), _load(data, dataset, progress)
    if found.are_interactions:
        raise InputError(
            f"{found.name} has interactions and no ratings, so there is nothing for {entry.label} to rebuild."
        )
    return FittedRating(replace(method, only_similarities=False), found)


def transform(
    data: Data, rating: Any, out: str | Path, *, dataset: Mapping[str, Any] | None = None, progress: Progress = silent
) -> int:
    """Write the method's values as CSV, TSV or Parquet, by the file's ending. Returns the number of rows."""
    refuse_to_replace(as_path(out))
    fitted = fit_rating(data, rating, dataset=dataset, progress=progress)
    ratings = fitted._dataset.whole
    return write_rows(as_path(out), [fitted._table()], ratings.user_ids, ratings.item_ids)
