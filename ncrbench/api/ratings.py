"""Work with one dataset: describe it, transform it, and recommend from it."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ncrbench.api.sources import Data, dataset_entry
from ncrbench.common.atomic import replacing
from ncrbench.common.errors import InputError
from ncrbench.common.progress import Progress, silent
from ncrbench.config.datasets import DatasetSpec
from ncrbench.config.loading import Origin
from ncrbench.config.methods import RatingSpec
from ncrbench.config.study import Study
from ncrbench.data.dataset import Dataset
from ncrbench.data.files.cells import read_ids
from ncrbench.data.files.formats import frame_sheet
from ncrbench.data.files.scales import check_scale
from ncrbench.data.loading import load_datasets
from ncrbench.data.ratings import Ratings
from ncrbench.evaluate.jobs import Job, Row, Setup
from ncrbench.evaluate.target import Target
from ncrbench.models.catalogue import Catalogue
from ncrbench.study.preparing import find_plugins, load_study_data

if TYPE_CHECKING:
    from pandas import DataFrame

Method = str | Mapping[str, Any]
"""A name, or an entry as under `ratings` or `algorithms` in a config."""


def describe(data: Data, *, dataset: Mapping[str, Any] | None = None, progress: Progress = silent) -> dict[str, Any]:
    """Counts and means of a dataset, with notes on how it was read."""
    entry, frames = dataset_entry(data, dataset or {})
    spec = Origin("arguments").validate(DatasetSpec, entry)
    if spec.name == "netflix" and spec == DatasetSpec(name="netflix"):
        from ncrbench.data.loading import open_netflix

        return asdict(open_netflix(progress, lambda converted: converted.profile)) | {"notes": []}
    found = load_datasets(spec, frame=frames.get(spec.name), to_run=False, progress=progress)[0]
    return asdict(found.whole.profile()) | {"notes": list(map(str, found.notes))}


def _load(data: Data, options: Mapping[str, Any] | None, progress: Progress, **settings: Any) -> tuple[Setup, Dataset]:
    entry, frames = dataset_entry(data, options or {})
    origin = Origin("arguments")
    study = origin.validate(Study, {"datasets": [entry], "split": {"folds": 2}, **settings})
    catalogue = Catalogue("fast", study.seed, find_plugins(study, origin))
    return Setup(study, catalogue), next(iter(load_study_data(study, origin, frames, progress).values()))


class FittedRating:
    """A rating method, fitted. Its frames have the columns `user`, `item` and `rating`."""

    def __init__(self, spec: RatingSpec, catalogue: Catalogue, dataset: Dataset) -> None:
        self._spec, self._catalogue, self._dataset = spec.model_copy(update={"use": "target"}), catalogue, dataset

    def _with(self, frame: "DataFrame | None") -> tuple[Target, Ratings]:
        """The method is fitted with room for the frame's users and items, but on its own ratings alone."""
        fitted_on = rows = self._dataset.ratings
        if frame is not None:
            if not {"user", "item", "rating"} <= set(frame.columns) or frame.empty:
                raise InputError("the DataFrame needs rows under the columns user, item and rating. Rename yours.")
            columns = frame_sheet(frame[["user", "item"]].reset_index(drop=True), DatasetSpec(name="data")).columns
            (users, user_ids), (items, item_ids) = map(read_ids, columns)
            both = fitted_on.followed_by(
                Ratings(users, items, frame["rating"].to_numpy(float, copy=True), user_ids, item_ids)
            )
            fitted_on, rows = both.take(slice(len(fitted_on))), both.take(slice(len(fitted_on), None))
        return Target(self._spec, self._catalogue.plugins, fitted_on, self._dataset.scale), rows

    def apply(self, frame: "DataFrame | None" = None) -> "DataFrame":
        """Replace each rating by the method's value. By default, those that it was fitted on."""
        import pandas as pd

        target, rows = self._with(frame)
        if frame is None:
            return pd.DataFrame(
                {"user": rows.user_ids[rows.users], "item": rows.item_ids[rows.items], "rating": target.values(rows)}
            )
        check_scale(rows.values, self._dataset.scale, lambda row: f"DataFrame, row {row + 1}")
        return frame.assign(rating=target.values(rows))

    def invert(self, frame: "DataFrame") -> "DataFrame":
        """Turn a model's scores, in `rating`, back into ratings on the data's own scale."""
        target, rows = self._with(frame)
        return frame.assign(rating=target.estimates("held-out", rows, rows.values))


def fit_rating(
    data: Data, rating: Method = "ncr-wr", *, dataset: Mapping[str, Any] | None = None, progress: Progress = silent
) -> FittedRating:
    """Fit a rating method on all of `data`. To evaluate with it, give the training ratings alone."""
    setup, found = _load(data, dataset, progress, ratings=[rating])
    return FittedRating(setup.study.ratings[0], setup.catalogue, found)


def transform(
    data: Data,
    rating: Method,
    out: str | Path,
    *,
    dataset: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> int:
    """Write the method's values as CSV, TSV or Parquet, by the file's ending. Returns the number of rows."""
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    out, suffix = Path(out), Path(out).suffix.lower()
    if suffix not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"{out}: the name must end in .csv, .tsv or .parquet.")
    if out.exists():
        raise InputError(f"{out} exists already, and was left as it is. Remove it, or give another `--out`.")
    table = pa.Table.from_pandas(
        fit_rating(data, rating, dataset=dataset, progress=progress).apply(), preserve_index=False
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as partial:
        if suffix == ".parquet":
            pyarrow.parquet.write_table(table, partial)
        else:
            options = {"delimiter": "\t" if suffix == ".tsv" else ",", "quoting_header": "none"}
            try:  # some tools take no quotes, so use them only if an id needs them
                pyarrow.csv.write_csv(table, partial, pyarrow.csv.WriteOptions(quoting_style="none", **options))
            except pa.ArrowInvalid:
                pyarrow.csv.write_csv(table, partial, pyarrow.csv.WriteOptions(**options))
    return len(table)


def recommend(
    data: Data,
    user: str | int,
    *,
    algorithm: Method = "SVD",
    rating: Method = "original",
    top: int = 10,
    seed: int = 42,
    dataset: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> "DataFrame":
    """Train on all of `data`, and list the best items that the user has not rated."""
    import pandas as pd

    from ncrbench.evaluate.recommending import recommend_items, user_number
    from ncrbench.study.memory import available_memory, fit_in_memory

    setup, found = _load(data, dataset, progress, ratings=[rating], algorithms=[algorithm], seed=seed)
    spec, method = setup.study.algorithms[0], setup.study.ratings[0]
    if spec.tune or top < 1:
        raise InputError("recommend needs `top` of at least 1, and `params` in place of `tune`: take what a run chose.")
    number = user_number(found, str(user))
    fit_in_memory(
        setup,
        [Job(found.name, 0, method, False, [(Row(spec.label, spec), [])])],
        {found.name: found},
        1,
        available_memory(),
    )
    return pd.DataFrame(recommend_items(found, number, setup.catalogue, spec, method, top))
