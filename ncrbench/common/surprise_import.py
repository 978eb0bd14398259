"""Import Surprise without its side effect: on import it makes its data folder, or fails if it may not."""

import os
import sys
from importlib import import_module
from pathlib import Path

_VARIABLE = "SURPRISE_DATA_FOLDER"


def _import_without_a_new_folder() -> None:
    """Show it a folder that exists, and then point its datasets to where it would have looked for them."""
    given, stand_in = os.environ.get(_VARIABLE), str(Path(__file__).parent)
    os.environ[_VARIABLE] = stand_in
    try:
        datasets = import_module("surprise.builtin_datasets").BUILTIN_DATASETS
    finally:
        del os.environ[_VARIABLE]
        if given is not None:
            os.environ[_VARIABLE] = given
    folder = os.path.expanduser("~/.surprise_data") if given is None else given  # noqa: PTH111 (Path raises without a home)
    for name, dataset in datasets.items():
        datasets[name] = dataset._replace(path=str(folder / Path(dataset.path).relative_to(stand_in)))


if "surprise" not in sys.modules:
    _import_without_a_new_folder()

import surprise  # noqa: E402

__all__ = ["surprise"]
