"""Load all that a study names, and refuse what is wrong, before anything is trained."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from ncrbench.common.errors import InputError
from ncrbench.common.progress import Progress
from ncrbench.common.wording import unknown
from ncrbench.config import parameters
from ncrbench.config.loading import Origin
from ncrbench.config.methods import AlgorithmSpec, Method
from ncrbench.config.section import Misfit
from ncrbench.config.study import Study
from ncrbench.data.builtin.lock import source_named
from ncrbench.data.dataset import Dataset
from ncrbench.data.loading import load_datasets
from ncrbench.plugins import Plugin, find_plugin, parameter_names
from ncrbench.splits import dataset_rows
from ncrbench.transforms import RatingMethod


@contextmanager
def _placed(origin: Origin, *place: str | int, about: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise origin.error(Misfit(f"{about}{error}", *place)) from None


def _plugin_for(spec: Method, origin: Origin, seed: int) -> Plugin:
    base: type = RatingMethod
    candidates = [spec.params]
    if isinstance(spec, AlgorithmSpec):
        from ncrbench.models.foundation import surprise

        base, candidates = surprise.AlgoBase, spec.candidates(seed)
    plugin = find_plugin(spec.name, origin.folder, base)
    names = parameter_names(plugin.load())
    for key in candidates[0]:
        if key not in names:
            raise InputError(unknown("parameter", key, names))
    for key, section in (("sim_options", parameters.SimOptions), ("bsl_options", parameters.BslOptions)):
        for params in candidates:
            Origin(key).validate(section, params.get(key, {}))
    return plugin


def find_plugins(study: Study, origin: Origin) -> dict[str, Plugin]:
    plugins = {}
    for key in ("ratings", "algorithms"):
        for position, spec in enumerate(getattr(study, key)):
            with _placed(origin, key, position):
                if spec.is_plugin:
                    plugins[spec.name] = _plugin_for(spec, origin, study.seed)
                elif spec.name == "BayesianFM" and not find_spec("myfm"):
                    raise InputError("BayesianFM needs the myfm package. Install it: `pip install myfm`.")
    return plugins


def _time_needed_for(study: Study) -> str | None:
    if study.split.kind == "temporal":
        return "a temporal split needs them"
    for spec in study.algorithms:
        candidates = spec.candidates(study.seed) if spec.name == "PersonalizedKNN" else []
        if any(parameters.PersonalizedKNN(**params).needs_times for params in candidates):
            return f"the timing setting of {spec.label} needs them"
    return None


def load_study_data(study: Study, origin: Origin, frames: dict[str, Any], progress: Progress) -> dict[str, Dataset]:
    for position, spec in enumerate(study.datasets):  # a slip in the last entry should not wait for a download
        with _placed(origin, "datasets", position):
            if not spec.paths and spec.name not in frames:
                source_named(spec.name)
            for path in spec.paths:
                if not (origin.folder / path.expanduser()).exists():
                    raise InputError(f"there is no file {origin.folder / path}. Paths are relative to the config.")
    datasets = {}
    for spec in study.datasets:
        for dataset in load_datasets(
            spec,
            seed=study.seed,
            folder=origin.folder,
            frame=frames.get(spec.name),
            time_needed_for=_time_needed_for(study),
            progress=progress,
        ):
            with _placed(origin, "split", about=f"in {dataset.name}, "):
                if not study.split.folds or study.split.folds > len(dataset.ratings):
                    dataset_rows(dataset, study.split, study.seed, 0)
            if dataset.are_interactions:
                raise InputError(f"{dataset.name}: it has interactions and no ratings, so there is nothing to predict.")
            datasets[dataset.name] = dataset
    return datasets
