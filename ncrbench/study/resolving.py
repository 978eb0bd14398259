"""From a config's entries to their declarations, refusing what is wrong before anything is trained."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

from ncrbench.common.errors import InputError
from ncrbench.config.entries import AlgorithmEntry, Entry, RatingEntry
from ncrbench.config.loading import Origin
from ncrbench.config.resolved import Candidates, ResolvedAlgorithm, ResolvedRating
from ncrbench.config.schema import Misfit
from ncrbench.config.study import Engine, Study
from ncrbench.metrics.catalogue import metric_named
from ncrbench.metrics.metric import Metric
from ncrbench.metrics.user_metric import UserMetric
from ncrbench.models.imported.spec import declare_imported
from ncrbench.models.references.spec import REFERENCES
from ncrbench.models.surprise_classes.spec import on_surprise
from ncrbench.plugins import declaring
from ncrbench.plugins.loading import ObjectPlugin, find_plugin
from ncrbench.rating_methods.catalogue import RATINGS
from ncrbench.rating_methods.method import RatingMethod
from ncrbench.splitters.folds import Folds


@contextmanager
def placed(origin: Origin, *place: str | int, about: str = "") -> Iterator[None]:
    """Give an error its file, line and key in the config."""
    try:
        yield
    except InputError as error:
        raise origin.error(Misfit(f"{about}{error}", *place)) from None


def _names(entry: Entry) -> dict[str, Any]:
    return {"label": entry.label, "name": entry.name, "tuning": entry.tune or None, "latex": entry.latex}


class Resolver:
    def __init__(self, origin: Origin, objects: Mapping[str, Any], seed: int) -> None:
        """`objects` has the classes and instances that Python code passed in, by their entries' names."""
        self.origin, self.objects, self.seed = origin, objects, seed
        self._find = cache(self._find_anew)

    def _find_anew(self, name: str, base: type) -> tuple[declaring.Plugin, Any]:
        """A plug-in, and its class or instance."""
        if name in self.objects:
            return ObjectPlugin.of(self.objects[name]), self.objects[name]
        return find_plugin(name, self.origin.folder, base)

    def _plugin(self, entry: Entry, base: type) -> tuple[declaring.Plugin, Any, Candidates]:
        plugin, given = self._find(entry.name, base)
        candidates = entry.candidates(self.seed, partial(declaring.takes_whole_numbers, given))
        declaring.check_keywords(given, [params for _, params in candidates])
        return plugin, given, candidates

    def rating(self, entry: RatingEntry) -> ResolvedRating:
        if entry.is_plugin:
            plugin, _, candidates = self._plugin(entry, RatingMethod)
            rating = declaring.declare_rating(plugin)
        else:
            rating, candidates = RATINGS[entry.name], entry.candidates(self.seed)
        return ResolvedRating(
            **_names(entry), declared=rating, candidates=candidates, only_similarities=entry.use == "similarity"
        )

    def algorithm(self, entry: AlgorithmEntry) -> ResolvedAlgorithm:
        if entry.declared:
            algorithm, candidates = entry.declared, entry.candidates(self.seed)
        else:
            from ncrbench.common.surprise_import import surprise

            plugin, given, candidates = self._plugin(entry, surprise.AlgoBase)
            algorithm = declaring.declare_algorithm(plugin, given)
        if algorithm.package and not find_spec(algorithm.package):
            raise InputError(f"{entry.name} needs another package. Install it: `pip install {algorithm.package}`.")
        row = ResolvedAlgorithm(**_names(entry), declared=algorithm, candidates=candidates)
        if entry.tune and entry.tune.metric and not row.gives(metric_named(entry.tune.metric)):
            raise InputError(f"{entry.label} only ranks, so it has no {entry.tune.metric}. Tune it by a list metric.")
        return row

    def metrics(self, study: Study) -> dict[Metric, declaring.Plugin | None]:
        """Each with its plug-in, if it is a user's."""
        found: dict[Metric, declaring.Plugin | None] = {}
        for position, name in enumerate(study.metrics):
            if ":" not in name:
                found[metric_named(name)] = None
                continue
            with placed(self.origin, "metrics", position):
                plugin, given = self._find(re.sub(r"@[^@:]*$", "", name), UserMetric)
                found[declaring.declare_metric(name, given)] = plugin
        return found

    def ratings(self, study: Study) -> list[ResolvedRating]:
        found = []
        for position, entry in enumerate(study.ratings):
            with placed(self.origin, "ratings", position):
                found += [replace(self.rating(row), sweep=sweep, position=position) for row, sweep in entry.rows()]
        return found

    def _imported(self, entry: AlgorithmEntry, study: Study, folds: dict[str, Folds]) -> ResolvedAlgorithm:
        declared = declare_imported(entry.files or "", self.origin.folder, study, list(self.metrics(study)), folds)
        return ResolvedAlgorithm(**_names(entry), declared=declared, candidates=entry.candidates(self.seed))

    def algorithms(
        self, study: Study, engine: Engine, folds: dict[str, Folds] | None = None
    ) -> list[ResolvedAlgorithm]:
        """The study's own, then their diagnostics, then the reference rows.

        Until the `folds` are known, the models that are read from files are left out.
        """
        models, diagnostics = [], []
        for position, entry in enumerate(study.algorithms):
            for row, sweep in entry.within(study.tune).rows() if folds or not entry.files else ():
                with placed(self.origin, "algorithms", position):
                    model = self._imported(row, study, folds or {}) if row.files else self.algorithm(row)
                for name in entry.diagnostics:
                    label, declared = study.diagnostic_label(entry, name), model.declared.diagnostics[name]
                    diagnostics.append(
                        ResolvedAlgorithm(label=label, name=name, declared=declared, candidates=model.candidates)
                    )
                # Surprise's classes cannot leave a rating out.
                if engine == "surprise" and model.declared.stock and not study.split.leaves_out:
                    model = replace(model, declared=on_surprise(model.declared, model.declared.stock), on_surprise=True)
                models.append(replace(model, sweep=sweep, position=position))
        references = [
            ResolvedAlgorithm(label=name, name=name, declared=declared, candidates=[({}, declared.params())])
            for name, declared in REFERENCES.items()
        ]
        return models + diagnostics + references
