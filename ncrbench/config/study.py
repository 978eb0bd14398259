"""A whole study, and the checks that span its parts."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ncrbench.common.wording import unknown
from ncrbench.config.claims import Claim
from ncrbench.config.datasets import DatasetSpec, SplitSpec
from ncrbench.config.methods import AlgorithmSpec, MetricName, RatingSpec
from ncrbench.config.parameters import PAPER_RATINGS
from ncrbench.config.section import Count, Label, Misfit, Section, Seed, Several, Some

MOST_TRIALS = 100_000
Protocol = Literal["held-out", "paper"]
Engine = Literal["fast", "surprise"]
_HOLD_ONE_OUT = "Hold out one rating of each user instead: `split: {kind: holdout, per_user: 1}`."


class TopN(Section):
    users: Count | Literal["all"] = 1000

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        return {"users": given} if given == "all" else given


class Baseline(Section):
    rating: str | None = None
    algorithm: str | None = None


class Study(Section):
    name: Label = "study"
    seed: Seed = 42
    datasets: Some[DatasetSpec]
    split: SplitSpec = Field(default_factory=SplitSpec)
    protocols: Some[Protocol] = ["held-out"]
    rescale: bool
    ratings: Some[RatingSpec] = Field(["original", *PAPER_RATINGS], validate_default=True)
    algorithms: Some[AlgorithmSpec] = Field(
        ["KNNBasic", "KNNWithMeans", "KNNWithZScore", "SVD"],
        validate_default=True,
    )
    metrics: Some[MetricName] = ["rmse", "mse", "mae", "fcp", "hit_rate"]
    average: Literal["ratings", "users"] = "ratings"
    top_n: TopN = Field(default_factory=TopN)
    baseline: Baseline = Field(default_factory=Baseline)
    claims: Several[Claim] = []

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        """Without `algorithms` it is the NCR paper's study, which trains on 1–5."""
        return {"rescale": "algorithms" not in given} | given if isinstance(given, dict) else given

    @property
    def baseline_rating(self) -> str:
        originals = [rating for rating in self.ratings if rating.name == "original"]
        return self.baseline.rating or (originals or self.ratings)[0].label

    @property
    def baseline_algorithm(self) -> str:
        return self.baseline.algorithm or self.algorithms[0].label

    def diagnostic_label(self, algorithm: AlgorithmSpec, diagnostic: str) -> str:
        shared = sum(diagnostic in other.diagnostics for other in self.algorithms) > 1
        return f"{diagnostic} ({algorithm.label})" if shared else diagnostic

    @property
    def diagnostic_labels(self) -> list[str]:
        return [self.diagnostic_label(spec, name) for spec in self.algorithms for name in spec.diagnostics]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if set(self.name) & set('/\\:*?"<>|\0') or not self.name.strip(". "):
            raise Misfit("it names the results folder, so leave out characters such as / and :.", "name")
        self._check_size()
        self._check_labels()
        self._check_protocols()
        for position, algorithm in enumerate(self.algorithms):
            try:
                self._check_candidates(algorithm)
            except Misfit as fault:
                raise Misfit(str(fault), "algorithms", position, *fault.place) from None
        return self

    def _check_size(self) -> None:
        folds = sum(len(spec.names) * (1 if spec.test_path else self.split.n_folds) for spec in self.datasets)
        trials = folds * len(self.protocols) * len(self.ratings) * len(self.algorithms)
        if trials > MOST_TRIALS:
            raise Misfit(
                f"this study has {trials:,} trials and the limit is {MOST_TRIALS:,}. "
                "Use fewer folds, or split it into several configs."
            )

    def _check_labels(self) -> None:
        ratings = [spec.label for spec in self.ratings]
        algorithms = [spec.label for spec in self.algorithms] + self.diagnostic_labels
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
        for key, labels in (("rating", ratings), ("algorithm", [spec.label for spec in self.algorithms])):
            if getattr(self.baseline, key) not in (None, *labels):
                raise Misfit(unknown("label", getattr(self.baseline, key), labels), "baseline", key)
        for position, claim in enumerate(self.claims):
            labels = ratings if claim.statistic or claim.of[0] in ratings else algorithms
            for label in (*claim.of, *claim.against):
                if label not in labels:
                    raise Misfit(unknown("label", label, labels), "claims", position)
            if claim.metric not in (None, *self.metrics):
                raise Misfit(f"add {claim.metric} to `metrics`, or drop this claim.", "claims", position)

    def _check_protocols(self) -> None:
        for position, rating in enumerate(self.ratings):
            fault = None
            if rating.name == "raw" and "held-out" not in self.protocols:
                fault = "raw runs under held-out only. Add that to `protocols`."
            elif rating.use == "similarity" and not any(spec.has_neighbours for spec in self.algorithms):
                fault = "`use: similarity` needs a KNN. Add one to `algorithms`."
            elif rating.is_fitted and self.split.kind == "all-but-one" and "held-out" in self.protocols:
                fault = (
                    f"under all-but-one, {rating.label} would need a refit for each held-out rating. "
                    f"{_HOLD_ONE_OUT} Or use `ratings: [original]`."
                )
            elif rating.is_fitted and self.split.kind == "temporal" and "paper" in self.protocols:
                fault = f"the paper protocol would fit {rating.label} on the future. Use `protocols: [held-out]`."
            if fault:
                raise Misfit(fault, "ratings", position)

    def _check_candidates(self, algorithm: AlgorithmSpec) -> None:
        params = algorithm.candidates(self.seed)[0]
        if self.split.kind == "all-but-one" and (algorithm.tune or not can_leave_out(algorithm.name, params)):
            raise Misfit(
                f"under all-but-one, {algorithm.label} would need a refit for each rating: only untuned "
                f"PersonalizedKNN and user-based Pearson KNNWithMeans do without. {_HOLD_ONE_OUT}"
            )


def can_leave_out(name: str, params: dict[str, Any]) -> bool:
    """Whether the PS-CF kernel, which can subtract one rating from its sums, computes this model."""
    if name != "KNNWithMeans":
        return name == "PersonalizedKNN"
    options = params["sim_options"]
    return options["name"] == "pearson" and options["user_based"] and params["min_k"] <= 1
