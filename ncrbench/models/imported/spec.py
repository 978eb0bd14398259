"""Declare a model that is read from another tool's files, like any other algorithm."""

import hashlib
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from ncrbench.common.errors import InputError
from ncrbench.common.lazy import Lazy
from ncrbench.common.wording import counted, file_name
from ncrbench.config.study import Study
from ncrbench.data.files.predictions import PredictionsFile
from ncrbench.metrics.catalogue import list_length, metric_named
from ncrbench.metrics.metric import Output
from ncrbench.models.algorithm import Algorithm, Need, Traits, WithoutRatings
from ncrbench.splitters.folds import Folds

_BYTES_A_BYTE = 12  # of a file, once it is read and sorted


@dataclass(frozen=True)
class _Files:
    folder: Path
    template: str

    def path(self, dataset: str, fold: int, repeat: int = 0) -> Path:
        name = self.template.replace("{dataset}", file_name(dataset)).replace("{fold}", str(fold))
        name = name.replace("{seed}", str(repeat))
        return self.folder / Path(name).expanduser()

    def fingerprint(self, dataset: str, fold: int) -> str:
        with self.path(dataset, fold).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def _is_score_an_estimate(file: PredictionsFile, metrics: list[str]) -> bool:
    """Whether the study asks for errors, and the file looks like test pairs. A trial checks that it has no others."""
    if not file.has_only_scores or not any(metric_named(name).kind.needs is Output.RATINGS for name in metrics):
        return False
    length = list_length(metrics)
    return not length or file.fewest_rows_of_a_user < length


def declare_imported(template: str, folder: Path, study: Study, folds: dict[str, Folds]) -> Algorithm:
    """The first fold's file says what the model gives."""
    files = _Files(folder, template)
    places = [(name, number) for name, of_dataset in folds.items() for number in range(len(of_dataset))]
    paths = [files.path(*place) for place in places]
    if len(set(paths)) < len(paths):
        raise InputError(
            f"each of the study's {counted(len(paths), 'fold')} needs its own file. "
            "Put {dataset} and {fold} in `from`."
        )
    if missing := [path for path in paths if not path.is_file()]:
        raise InputError(
            f"{len(missing):,} of its {counted(len(paths), 'file')} do not exist, such as {missing[0]}. "
            "Folds count from 0, and paths are relative to the config."
        )
    need = Need(_BYTES_A_BYTE * max(path.stat().st_size for path in paths), "shorter lists")
    first = PredictionsFile(paths[0])
    if score_is_estimate := _is_score_an_estimate(first, study.metrics):
        first = PredictionsFile(paths[0], score_is_estimate)
    return Algorithm(
        WithoutRatings,
        partial(Lazy(__package__, "Imported"), files.path, score_is_estimate),
        lambda params, shape: need,
        first.gives,
        traits=Traits(takes_interactions=True, scores_rows=True, reads_history=True),
        file_digest=cache(files.fingerprint),
    )
