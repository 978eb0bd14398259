"""The ways to name a study or a dataset."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ncrbench.api.objects import plugin_name, with_entries
from ncrbench.common.errors import InputError
from ncrbench.common.paths import as_path
from ncrbench.common.wording import file_name, unknown
from ncrbench.config.datasets import DatasetSpec, Frames, looks_like_path
from ncrbench.config.loading import Origin, Request, checked_argument, read_config, shipped_configs
from ncrbench.config.study import Study
from ncrbench.data.builtin.lock import sources

if TYPE_CHECKING:
    from pandas import DataFrame
    from surprise.dataset import Dataset as SurpriseDataset

Data: TypeAlias = "str | Path | DataFrame | SurpriseDataset"
"""A built-in dataset's name, a ratings file, a DataFrame of ratings, or a dataset of Surprise's."""
_BASES = {"algorithms": "AlgoBase", "ratings": "RatingMethod"}


def _from_surprise(data: Any) -> tuple[dict[str, Any], Frames]:
    """With its scale; and with its folds, if it was loaded from such files."""
    import pandas as pd

    def frame(rows: list[Any]) -> "DataFrame":
        return pd.DataFrame(rows, columns=["user", "item", "rating", "time"]).dropna(axis=1, how="all")

    entry: dict[str, Any] = {"scale": list(data.reader.rating_scale)}
    if not hasattr(data, "folds_files"):
        return entry, Frames({None: frame(data.raw_ratings)}, keeps_ids=True)
    entry["folds"] = [{"path": train, "test_path": test} for train, test in data.folds_files]
    return entry, Frames(
        {Path(path): frame(data.read_ratings(path)) for pair in data.folds_files for path in pair}, keeps_ids=True
    )


def is_frame(data: Any) -> bool:
    """Whether it is a pandas DataFrame, without the time to import pandas."""
    return hasattr(data, "iloc") and data.ndim == 2


def type_name(data: Any) -> str:
    """Such as polars.DataFrame."""
    return f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}".removeprefix("builtins.")


def _checked(dataset_options: Mapping[str, Any]) -> dict[str, Any]:
    return checked_argument("dataset", dict[str, Any], dataset_options)


def dataset_entry(data: Data, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Frames]]:
    """An entry for `datasets`, and by its name any data that is in memory."""
    options = _checked(options)
    if isinstance(data, str) and (data in sources() or not (looks_like_path(data) or Path(data).exists())):
        return {"name": data, **options}, {}
    if isinstance(data, str | Path):
        return {"path": data, **options}, {}
    if is_frame(data):
        entry, frames = dict[str, Any](), Frames({None: data})
    elif hasattr(data, "reader") and hasattr(data, "construct_trainset"):
        entry, frames = _from_surprise(data)
    else:
        raise InputError(
            f"a {type_name(data)} is no dataset. Give a name, a path, a pandas DataFrame or a surprise.Dataset."
        )
    entry = {"name": "data", **entry, **options}
    return entry, {entry["name"]: frames}


def is_config(study: Any) -> bool:
    if not isinstance(study, str | Path):
        return isinstance(study, Mapping)
    is_shipped = str(study) in shipped_configs() and not Path(study).is_file()
    return is_shipped or Path(study).suffix.lower() in (".yaml", ".yml")


def _config(study: Any) -> tuple[Mapping[str, Any], Origin, Path | None]:
    if isinstance(study, Mapping):
        return study, Origin(), None
    if (path := as_path(study)).is_file():
        return *read_config(path), path
    if str(study) not in shipped_configs():
        raise InputError(f"{study}: there is no such file. `ncrbench init` writes a config to start from.")
    return read_config(shipped_configs()[str(study)])[0], Origin(str(study), is_shipped=True), None


def resolve_study(
    study: "Data | Mapping[str, Any]", dataset_options: Mapping[str, Any], settings: Mapping[str, Any]
) -> Request:
    """`settings` override a config's keys. Data by itself gets the default study."""
    frames, objects = dict[str, Frames](), dict[str, Any]()
    if is_config(study):
        given, origin, file = _config(study)
        if _checked(dataset_options):
            raise InputError(
                f"{origin.name}: in a config, set `{next(iter(dataset_options))}` on the entry under `datasets`."
            )
    else:
        if isinstance(study, str) and not (looks_like_path(study) or Path(study).exists() or study in sources()):
            raise InputError(unknown("study", study, [*shipped_configs(), *sources()]) + " Or give a file.")
        entry, frames = dataset_entry(study, dataset_options)
        origin = Origin("arguments")
        spec = origin.validate(DatasetSpec, entry)
        given, file = {"name": file_name(spec.name), "datasets": [entry]}, spec.path
    given = {**given, **settings}
    given |= {
        key: with_entries(given[key], base, objects) for key, base in _BASES.items() if given.get(key) is not None
    }
    if isinstance(given.get("metrics"), list | tuple):
        given["metrics"] = [
            one if isinstance(one, str | int | float | None) else plugin_name(one, "UserMetric", objects)
            for one in given["metrics"]
        ]
    return Request(origin.validate(Study, given), origin, frames, objects, file)
