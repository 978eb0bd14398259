"""Declare a model that is read from another tool's files, like any other algorithm."""

import hashlib
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path

from ncrbench.common.errors import InputError
from ncrbench.common.lazy import Lazy
from ncrbench.common.paths import as_path
from ncrbench.common.wording import counted, file_name
from ncrbench.config.study import Study
from ncrbench.data.files.predictions import PredictionsFile
from ncrbench.data.files.sheet import Sheet
from ncrbench.metrics.metric import Metric, Output, list_length
from ncrbench.models.algorithm import Algorithm, Need, Traits, WithoutRatings
from ncrbench.splitters.folds import Folds

_BYTES_A_ROW = 160  # of a file, while it is checked and sorted


@dataclass(frozen=True)
class _Files:
    folder: Path
    template: str
    n_seeds: dict[str, int]  # by dataset

    def path(self, dataset: str, fold: int, repeat: int = 0) -> Path:
        name = self.template.replace("{dataset}", file_name(dataset)).replace("{fold}", str(fold))
        name = name.replace("{seed}", str(repeat))
        return self.folder / as_path(name)

    def fingerprint(self, dataset: str, fold: int) -> str:
        digests = []
        for repeat in range(self.n_seeds[dataset]):
            with self.path(dataset, fold, repeat).open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return " ".join(digests)


def _is_score_an_estimate(file: PredictionsFile, metrics: list[Metric]) -> bool:
    """Whether the study asks for errors, and the file looks like test pairs. A trial checks that it has no others."""
    if not file.has_only_scores or not any(metric.kind.needs is Output.RATINGS for metric in metrics):
        return False
    length = list_length(metrics)
    return not length or file.fewest_rows_of_a_user < length


def _need(first: Sheet, file_sizes: list[int]) -> Need:
    """Files may be compressed, so their sizes say only how much larger than the `first` another is."""
    of_first = _BYTES_A_ROW * len(first.columns[0]) + 2 * sum(column.nbytes for column in first.columns)
    return Need(of_first * max(file_sizes) / file_sizes[0], "shorter lists")


def declare_imported(
    template: str, folder: Path, study: Study, metrics: list[Metric], folds: dict[str, Folds]
) -> Algorithm:
    """The first fold's file says what the model gives."""
    has_seeds = "{seed}" in template
    files = _Files(folder, template, {name: study.n_seeds(len(one)) if has_seeds else 1 for name, one in folds.items()})
    places = [
        (name, *place) for name, one in folds.items() for place in product(range(len(one)), range(files.n_seeds[name]))
    ]
    paths = [files.path(*place) for place in places]
    if len(set(paths)) < len(paths):
        raise InputError("each of the study's folds needs its own file. Put {dataset} and {fold} in `from`.")
    if missing := [path for path in paths if not path.is_file()]:
        raise InputError(
            f"{len(missing):,} of its {counted(len(paths), 'file')} do not exist, such as {missing[0]}. "
            "Folds and seeds count from 0, `seeds` says how many there are, and paths are relative to the config."
        )
    first = PredictionsFile(paths[0])
    need = _need(first.sheet, [path.stat().st_size for path in paths])
    if score_is_estimate := _is_score_an_estimate(first, metrics):
        first = PredictionsFile(paths[0], score_is_estimate)
    return Algorithm(
        WithoutRatings,
        partial(Lazy(__package__, "Imported"), files.path, score_is_estimate),
        lambda params, shape: need,
        first.gives,
        traits=Traits(takes_interactions=True, scores_rows=True, reads_history=True, has_seeds=has_seeds),
        file_digest=cache(files.fingerprint),
    )
