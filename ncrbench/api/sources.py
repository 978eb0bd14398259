"""The ways to name a study or a dataset."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ncrbench.common.errors import InputError
from ncrbench.common.wording import unknown
from ncrbench.config.datasets import DatasetSpec, looks_like_path
from ncrbench.config.loading import Origin, read_config, shipped_configs
from ncrbench.config.study import Study
from ncrbench.data.builtin.lock import sources

if TYPE_CHECKING:
    from pandas import DataFrame

Data: TypeAlias = "str | Path | DataFrame"
"""A built-in dataset's name, a ratings file, or a DataFrame of ratings."""


def _is_frame(given: object) -> bool:
    return hasattr(given, "iloc")


def dataset_entry(data: Data, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """An entry for `datasets`, and its DataFrame by name if it has one."""
    if _is_frame(data):
        entry = {"name": "data", **options}
        return entry, {entry["name"]: data}
    if isinstance(data, str) and (data in sources() or not (looks_like_path(data) or Path(data).exists())):
        return {"name": data, **options}, {}
    return {"path": data, **options}, {}


def resolve_study(
    study: "Data | Mapping[str, Any]", dataset_options: Mapping[str, Any], settings: Mapping[str, Any]
) -> tuple[Study, Origin, dict[str, Any]]:
    """`settings` override a config's keys. Data by itself gets the default study."""
    origin, frames, given = Origin(), dict[str, Any](), study
    if isinstance(study, str | Path):
        path = Path(study)
        if str(study) in shipped_configs() and not path.is_file():
            given, origin = read_config(shipped_configs()[str(study)])[0], Origin(str(study))
        elif path.suffix.lower() in (".yaml", ".yml"):
            if not path.is_file():
                raise InputError(f"{path}: there is no such file. `ncrbench init` writes a config to start from.")
            given, origin = read_config(path)
        elif not (looks_like_path(str(study)) or path.exists() or study in sources()):
            raise InputError(unknown("study", str(study), [*shipped_configs(), *sources()]) + " Or give a file.")
    if not isinstance(given, Mapping):
        entry, frames = dataset_entry(given, dataset_options)
        origin = Origin("arguments")
        name = origin.validate(DatasetSpec, entry).name
        given = {"name": "".join("-" if one in '/\\:*?"<>|' else one for one in name), "datasets": [entry]}
    elif dataset_options:
        raise InputError(
            f"{origin.name}: in a config, set `{next(iter(dataset_options))}` on the entry under `datasets`."
        )
    return origin.validate(Study, {**given, **settings}), origin, frames
