"""A whole study, and the checks that span its parts."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, model_validator

from ncrbench.common.wording import file_name, unknown
from ncrbench.config.claims import Claim
from ncrbench.config.datasets import DatasetSpec
from ncrbench.config.entries import AlgorithmEntry, RatingEntry
from ncrbench.config.schema import Count, Label, Misfit, Schema, Seed, Several, Some
from ncrbench.config.tuning import MetricName
from ncrbench.models.algorithm import Role
from ncrbench.models.references.spec import REFERENCES
from ncrbench.protocols import PLAIN_PROTOCOL, PROTOCOLS
from ncrbench.rating_methods.catalogue import PLAIN_RATING
from ncrbench.rating_methods.ncr import NCR_METHODS
from ncrbench.splitters.catalogue import split_from
from ncrbench.splitters.split import Split

MOST_TRIALS = 100_000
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


class Baseline(Schema):
    rating: str | None = None
    algorithm: str | None = None


class Rules(Schema):
    """What decides a trial's values, besides its data, its rating method and its algorithm."""

    seed: Seed = 42
    split: Annotated[SerializeAsAny[Split], BeforeValidator(split_from)] = Field("kfold", validate_default=True)
    rescale: bool = False
    average: Literal["ratings", "users"] = "ratings"
    top_n: TopN = Field(default_factory=TopN)


class Study(Rules):
    name: Label = "study"
    datasets: Some[DatasetSpec]
    protocols: Some[Annotated[str, AfterValidator(_known_protocol)]] = [PLAIN_PROTOCOL]
    ratings: Some[RatingEntry] = Field([PLAIN_RATING, *NCR_METHODS], validate_default=True)
    algorithms: Some[AlgorithmEntry] = Field(
        ["KNNBasic", "KNNWithMeans", "KNNWithZScore", "SVD"], validate_default=True
    )
    metrics: Some[MetricName] = ["rmse", "mse", "mae", "fcp", "hit_rate"]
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
        return self.baseline.rating or (plain or self.ratings)[0].label

    @property
    def baseline_algorithm(self) -> str:
        return self.baseline.algorithm or self.algorithms[0].label

    def diagnostic_label(self, algorithm: AlgorithmEntry, diagnostic: str) -> str:
        shared = sum(diagnostic in other.diagnostics for other in self.algorithms) > 1
        return f"{diagnostic} ({algorithm.label})" if shared else diagnostic

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if file_name(self.name) != self.name or not self.name.strip(". "):
            raise Misfit("it names the results folder, so leave out characters such as / and :.", "name")
        self._check_size()
        self._check_labels()
        if "split" in self.model_fields_set and all(spec.given_folds for spec in self.datasets):
            raise Misfit("every dataset has its test files already, so this would be ignored. Remove it.", "split")
        for key, entries in (("ratings", self.ratings), ("algorithms", self.algorithms)):
            for position, entry in enumerate(entries):
                try:
                    entry.candidates(self.seed)
                    if isinstance(entry, RatingEntry):
                        self._check_rating(entry)
                except Misfit as fault:
                    raise Misfit(str(fault), key, position, *fault.place) from None
        return self

    def count_folds(self, spec: DatasetSpec) -> int:
        """Of each of an entry's datasets, before it is read."""
        return len(spec.given_folds) or self.split.n_folds

    def _check_size(self) -> None:
        folds = sum(len(spec.names) * self.count_folds(spec) for spec in self.datasets)
        trials = folds * len(self.protocols) * len(self.ratings) * len(self.algorithms)
        if trials > MOST_TRIALS:
            raise Misfit(
                f"this study has {trials:,} trials and the limit is {MOST_TRIALS:,}. "
                "Use fewer folds, or split it into several configs."
            )

    def _check_labels(self) -> None:
        ratings, models = [entry.label for entry in self.ratings], [entry.label for entry in self.algorithms]
        algorithms = models + [self.diagnostic_label(one, name) for one in self.algorithms for name in one.diagnostics]
        for key, names, fix in (
            ("datasets", [name for spec in self.datasets for name in spec.names], "Give each its own `name`."),
            ("ratings", ratings, "Give each its own `label`."),
            ("algorithms", algorithms, "Give each its own `label`."),
            ("protocols", self.protocols, "Remove one."),
            ("metrics", self.metrics, "Remove one."),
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
