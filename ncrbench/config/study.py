"""A whole study, and the checks that span its parts."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, model_validator

from ncrbench.common.wording import file_name, unknown
from ncrbench.config.claims import Claim
from ncrbench.config.datasets import DatasetSpec
from ncrbench.config.entries import AlgorithmEntry, Entry, RatingEntry
from ncrbench.config.schema import Count, Label, Misfit, Schema, Seed, Several, Some
from ncrbench.config.tuning import Budget, MetricName
from ncrbench.models.algorithm import Role
from ncrbench.models.references.spec import REFERENCES
from ncrbench.protocols import PLAIN_PROTOCOL, PROTOCOLS
from ncrbench.rating_methods.catalogue import PLAIN_RATING
from ncrbench.rating_methods.ncr import NCR_METHODS
from ncrbench.splitters.catalogue import split_from
from ncrbench.splitters.split import Split

MOST_TRIALS = 100_000
MOST_GROUPS = 50
_SEEDS_ON_ONE_FOLD = 5
Engine = Literal["fast", "surprise"]


def _known_protocol(name: str) -> str:
    if name not in PROTOCOLS:
        raise ValueError(unknown("protocol", name, PROTOCOLS))
    return name


class TopN(Schema):
    users: Count | Literal["all"] = 1000

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        return {"users": given} if given == "all" else given

    @property
    def limit(self) -> int | None:
        return None if self.users == "all" else self.users


def _edges_or_file(given: Any) -> Any:
    if isinstance(given, str | Path):
        return Path(given)
    edges = given if isinstance(given, list) else [given]
    if not (0 < len(edges) < MOST_GROUPS and all(type(edge) is int for edge in edges)) or any(
        low >= high for low, high in pairwise([0, *edges])
    ):
        raise ValueError(
            f"give up to {MOST_GROUPS - 1} ascending numbers of training ratings at which a group starts, such as "
            "[20, 50]; or a file of ids and their groups."
        )
    return edges


class Groups(Schema):
    users: Annotated[list[int] | Path, BeforeValidator(_edges_or_file)] | None = None
    items: Annotated[list[int] | Path, BeforeValidator(_edges_or_file)] | None = None


class Baseline(Schema):
    rating: str | None = None
    algorithm: str | None = None


def _labels(entries: Sequence[Entry]) -> list[str]:
    return [row.label for entry in entries for row, _ in entry.rows()]


class Rules(Schema):
    """What decides a trial's values, besides its data, its rating method and its algorithm."""

    seed: Seed = 42
    split: Annotated[SerializeAsAny[Split], BeforeValidator(split_from)] = Field("kfold", validate_default=True)
    rescale: bool = False
    average: Literal["ratings", "users"] = "ratings"
    top_n: TopN = Field(default_factory=TopN)
    seeds: Annotated[Count, Field(le=100)] | None = None

    def n_seeds(self, n_folds: int) -> int:
        """How often a model that draws random numbers is fitted in a fold. Each fold has seeds of its own."""
        return self.seeds or (_SEEDS_ON_ONE_FOLD if n_folds == 1 else 1)


class Study(Rules):
    name: Label = "study"
    datasets: Some[DatasetSpec]
    protocols: Some[Annotated[str, AfterValidator(_known_protocol)]] = [PLAIN_PROTOCOL]
    ratings: Some[RatingEntry] = Field([PLAIN_RATING, *NCR_METHODS], validate_default=True)
    algorithms: Some[AlgorithmEntry] = Field(
        ["KNNBasic", "KNNWithMeans", "KNNWithZScore", "SVD"], validate_default=True
    )
    metrics: Some[MetricName] = ["rmse", "mse", "mae", "fcp", "hit_rate"]
    tune: Budget | Literal[False] | None = None
    groups: Groups = Field(default_factory=Groups)
    baseline: Baseline = Field(default_factory=Baseline)
    claims: Several[Claim] = []

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        """Without `algorithms` it is the NCR paper's study, which trains on 1–5."""
        return {"rescale": "algorithms" not in given} | given if isinstance(given, dict) else given

    @property
    def rules(self) -> Rules:
        return Rules.model_construct(**{key: getattr(self, key) for key in Rules.model_fields})

    @property
    def baseline_rating(self) -> str:
        plain = [entry for entry in self.ratings if not entry.changes_ratings and not entry.keeps_scale]
        return self.baseline.rating or _labels(plain or self.ratings)[0]

    @property
    def baseline_algorithm(self) -> str:
        fixed = [entry for entry in self.algorithms if not entry.vary]
        return self.baseline.algorithm or _labels(fixed or self.algorithms)[0]

    def diagnostic_label(self, algorithm: AlgorithmEntry, diagnostic: str) -> str:
        shared = sum(diagnostic in other.diagnostics for other in self.algorithms) > 1
        return f"{diagnostic} ({algorithm.label})" if shared else diagnostic

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if file_name(self.name) != self.name or not self.name.strip(". "):
            raise Misfit("it names the results folder, so leave out characters such as / and :.", "name")
        if "split" in self.model_fields_set and all(spec.given_folds for spec in self.datasets):
            raise Misfit("every dataset has its test files already, so this would be ignored. Remove it.", "split")
        for key, entries in (("ratings", self.ratings), ("algorithms", self.algorithms)):
            for position, entry in enumerate(entries):
                try:
                    for row, _ in entry.rows():
                        row.candidates(self.seed)
                    if isinstance(entry, RatingEntry):
                        self._check_rating(entry)
                except Misfit as fault:
                    raise Misfit(str(fault), key, position, *fault.place) from None
        self._check_size()
        self._check_labels()
        return self

    def _check_size(self) -> None:
        folds = sum(len(spec.names) * (len(spec.given_folds) or self.split.n_folds) for spec in self.datasets)
        trials = folds * len(self.protocols) * len(_labels(self.ratings)) * len(_labels(self.algorithms))
        if trials > MOST_TRIALS:
            raise Misfit(
                f"this study has {trials:,} trials and the limit is {MOST_TRIALS:,}. "
                "Use fewer folds, or split it into several configs."
            )

    def _check_labels(self) -> None:
        ratings, models = _labels(self.ratings), _labels(self.algorithms)
        algorithms = models + [self.diagnostic_label(one, name) for one in self.algorithms for name in one.diagnostics]
        for key, names, fix in (
            ("datasets", [name for spec in self.datasets for name in spec.names], "Give each its own `name`."),
            ("ratings", ratings, "Give each its own `label`."),
            ("algorithms", algorithms, "Give each its own `label`."),
            ("protocols", self.protocols, "Remove one."),
            ("metrics", [name.rpartition(":")[2] for name in self.metrics], "Remove one."),
        ):
            seen = set()
            for position, name in enumerate(names):
                if name in seen:
                    raise Misfit(f"{name!r} is here twice. {fix}", key, position)
                seen.add(name)
        references = [label for label, row in REFERENCES.items() if row.role is Role.REFERENCE]
        for key, labels in (("rating", ratings), ("algorithm", models + references)):
            if getattr(self.baseline, key) not in (None, *labels):
                raise Misfit(unknown("label", getattr(self.baseline, key), labels), "baseline", key)
        for position, claim in enumerate(self.claims):
            labels = ratings if claim.statistic or claim.of[0] in ratings else algorithms
            for label in (*claim.of, *claim.against):
                if label not in labels:
                    raise Misfit(unknown("label", label, labels), "claims", position)
            for label in claim.algorithms:
                if label not in models:
                    raise Misfit(unknown("label", label, models), "claims", position, "algorithms")
            if claim.metric not in (None, *self.metrics):
                raise Misfit(f"add {claim.metric} to `metrics`, or drop this claim.", "claims", position)

    def _check_rating(self, rating: RatingEntry) -> None:
        on_all = [name for name in self.protocols if PROTOCOLS[name].fits_on_all]
        holds_out = len(on_all) < len(self.protocols)
        if rating.keeps_scale and not holds_out:
            raise Misfit(f"{rating.name} runs under held-out only. Add that to `protocols`.")
        if rating.tune and on_all:
            raise Misfit(
                f"under the {on_all[0]} protocol each candidate would have a target of its own, and the easiest "
                "would win. Remove that protocol, or `tune`.",
                "tune",
            )
