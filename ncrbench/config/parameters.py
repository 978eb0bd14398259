"""The parameters of every built-in algorithm and rating method. Surprise's keep its names and defaults."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import ConfigDict, Field, model_validator

from ncrbench.config.declarations.lazy import Lazy
from ncrbench.config.schema import (
    Count,
    CountOrZero,
    Misfit,
    NonNegative,
    Number,
    Schema,
    Seed,
    Several,
    Some,
)

Factors = Annotated[CountOrZero, Field(le=10_000)]


class Parameters(Schema):
    """By itself, those of a component that has none."""

    def keywords(self) -> dict[str, Any]:
        """As a constructor would take them."""
        return self.model_dump(exclude_none=True)

    @classmethod
    def is_whole(cls, key: str) -> bool:
        """Whether the parameter under a dotted key takes whole numbers only."""
        outer, _, inner = key.partition(".")
        annotation: Any = cls.model_fields[outer].annotation if outer in cls.model_fields else None
        if inner:
            return isinstance(annotation, type) and issubclass(annotation, Parameters) and annotation.is_whole(inner)
        return _holds_int(annotation)


def _holds_int(annotation: Any) -> bool:
    return annotation is int or any(map(_holds_int, get_args(annotation)))


class Keywords(Parameters):
    """A plug-in's, which are checked against its signature instead."""

    model_config = ConfigDict(extra="allow")

    def keywords(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class SimOptions(Parameters):
    name: Literal["msd", "cosine", "pearson", "pearson_baseline"] = "msd"
    user_based: bool = True
    min_support: CountOrZero = 1
    shrinkage: NonNegative = 100.0

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("name"), str):
            return given | {"name": given["name"].lower()}  # Surprise's own docs write MSD
        return given


class BslOptions(Parameters):
    """The defaults depend on the method, so they are left to the model."""

    method: Literal["als", "sgd"] = "als"
    n_epochs: CountOrZero | None = None
    reg_u: NonNegative | None = None
    reg_i: NonNegative | None = None
    reg: NonNegative | None = None
    learning_rate: NonNegative | None = None

    @model_validator(mode="after")
    def _keys_suit_the_method(self) -> Self:
        for key in ("reg", "learning_rate") if self.method == "als" else ("reg_u", "reg_i"):
            if getattr(self, key) is not None:
                raise Misfit(f"method {self.method!r} does not use it. Remove it, or change `method`.", key)
        return self


class _Quiet(Parameters):
    verbose: bool = False


class _Seeded(_Quiet):
    random_state: Seed | None = None


class BaselineOnly(_Quiet):
    bsl_options: BslOptions = Field(default_factory=BslOptions)


class KNN(BaselineOnly):
    centring: ClassVar[Callable[..., Any]]  # how the neighbours' ratings are made comparable
    k: Count = 40
    min_k: CountOrZero = 1
    sim_options: SimOptions = Field(default_factory=SimOptions)


class KNNBasic(KNN):
    centring = Lazy("algorithms.knn:uncentred")


class KNNWithMeans(KNN):
    centring = Lazy("algorithms.knn:by_means")


class KNNWithZScore(KNN):
    centring = Lazy("algorithms.knn:by_z_scores")


class KNNBaseline(KNN):
    centring = Lazy("algorithms.knn:by_baselines")


class GradientDescent(_Seeded):
    n_factors: Factors
    lr_all: NonNegative
    n_epochs: CountOrZero = 20
    init_mean: Number = 0.0
    init_std_dev: NonNegative = 0.1
    reg_all: NonNegative = 0.02
    lr_bu: NonNegative | None = None
    lr_bi: NonNegative | None = None
    lr_pu: NonNegative | None = None
    lr_qi: NonNegative | None = None
    reg_bu: NonNegative | None = None
    reg_bi: NonNegative | None = None
    reg_pu: NonNegative | None = None
    reg_qi: NonNegative | None = None


class SVD(GradientDescent):
    n_factors: Factors = 100
    lr_all: NonNegative = 0.005
    biased: bool = True


class SVDpp(GradientDescent):
    n_factors: Factors = 20
    lr_all: NonNegative = 0.007
    lr_yj: NonNegative | None = None
    reg_yj: NonNegative | None = None
    cache_ratings: bool = False


class NMF(_Seeded):
    n_factors: Factors = 15
    n_epochs: CountOrZero = 50
    biased: bool = False
    reg_pu: NonNegative = 0.06
    reg_qi: NonNegative = 0.06
    reg_bu: NonNegative = 0.02
    reg_bi: NonNegative = 0.02
    lr_bu: NonNegative = 0.005
    lr_bi: NonNegative = 0.005
    init_low: NonNegative = 0.0
    init_high: NonNegative = 1.0


class CoClustering(_Seeded):
    n_cltr_u: Count = 3
    n_cltr_i: Count = 3
    n_epochs: CountOrZero = 20


class NormalPredictor(Parameters):
    random_state: Seed | None = None


class BayesianFM(Parameters):
    rank: Annotated[Count, Field(le=1000)] = 10
    n_iter: Annotated[Count, Field(ge=10)] = 200
    random_state: Seed | None = None


class Feedback(NamedTuple):
    """What a ranker counts as a positive."""

    values: Callable[..., Any]  # from a `Fitting` to each training pair's entry in X
    in_words: str
    uses_ratings: bool = False  # those that the rating method gives


FEEDBACK = {
    "any": Feedback(Lazy("algorithms.feedback:of_every_pair"), "every rated pair"),
    "relevant": Feedback(Lazy("algorithms.feedback:of_relevant_pairs"), "every relevant rating"),
    "values": Feedback(Lazy("algorithms.feedback:of_values"), "every rated pair, weighted by its value,", True),
}
Positive = Annotated[Number, Field(gt=0)]
Power = Annotated[NonNegative, Field(le=10)]


class Ranker(Parameters):
    feedback: Literal["any", "relevant", "values"] = "any"

    @property
    def declared_feedback(self) -> Feedback:
        return FEEDBACK[self.feedback]


class EASE(Ranker):
    reg: Positive = 250.0


class RP3beta(Ranker):
    k: Count = 100
    alpha: Power = 1.0
    beta: Power = 0.5
    normalize: bool = True


class ItemKNN(Ranker):
    k: Count = 100
    shrink: NonNegative = 0.0


class IALS(Ranker):
    n_factors: Annotated[Count, Field(le=10_000)] = 64
    alpha0: NonNegative = 0.3
    reg: Positive = 0.007
    n_epochs: Count = 12
    random_state: Seed | None = None


Setting = Literal["size", "significance", "timing"]
SETTINGS: tuple[Setting, ...] = ("size", "significance", "timing")
MOST_COMBINATIONS = 20_000
# A faster decay would overflow on the ages of old films.
Decay = Annotated[Number, Field(ge=-3, le=3)]


class Candidates(Schema):
    size: Some[NonNegative] | None = None
    significance: Some[Count] = [1, 3, 5, 10, 15, 20, 30, 40, 50]
    timing: Some[Decay] = [-1.0, -0.3, 0.0, 0.3, 1.0]


class PersonalizedKNN(Parameters):
    personalize: Several[Setting] = ["size", "significance"]
    choose: Literal["average", "global", "blend"] = "average"
    size_form: Literal["best-n", "threshold"] = "best-n"
    significance_form: Literal["cut-off", "weight"] = "cut-off"
    size: NonNegative | None = None
    significance: Count | None = None
    timing: Decay | None = None
    candidates: Candidates = Field(default_factory=Candidates)
    unknown_items: Literal["global-mean", "user-mean"] = "global-mean"
    validation_items: Annotated[Count, Field(le=1000)] = 10
    random_state: Seed | None = None

    def values(self, setting: Setting) -> list[float]:
        """The values that the search tries for a setting, with the one that wins a tie first."""
        by_count = self.size_form == "best-n"
        if setting not in self.personalize:
            default = {"size": 40 if by_count else 0, "significance": 1, "timing": 0}[setting]
            return [default if getattr(self, setting) is None else getattr(self, setting)]
        sizes = range(1, 101) if by_count else [step / 20 for step in range(20)]
        return sorted(set(getattr(self.candidates, setting) or sizes), key=lambda value: (abs(value), value))

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        for setting in self.personalize:
            if getattr(self, setting) is not None:
                raise Misfit(
                    f"{setting} is personalised, so one value for everyone would be ignored. "
                    "List values under `candidates`, or take it out of `personalize`.",
                    setting,
                )
        sizes, significances, timings = map(self.values, SETTINGS)
        for size in sizes:
            if self.size_form == "best-n" and (size < 1 or size % 1):
                raise Misfit(f"size {size:g} is no number of neighbours. Did you want `size_form: threshold`?")
            if self.size_form == "threshold" and size >= 1:
                raise Misfit(f"size {size:g} is no similarity threshold. Give one below 1.")
        if len(sizes) * len(significances) * len(timings) > MOST_COMBINATIONS:
            raise Misfit(f"the limit is {MOST_COMBINATIONS:,} combinations. Give fewer.", "candidates")
        return self


class Exponents(Schema):
    user: Annotated[NonNegative, Field(le=100)] = 1.0
    item: Annotated[NonNegative, Field(le=100)] = 1.0
    rating: Annotated[Number, Field(gt=0, le=100)] = 1.0  # at 0 the rating could not be recovered

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        is_triple = isinstance(given, list | tuple) and len(given) == 3
        return dict(zip(cls.model_fields, given, strict=True)) if is_triple else given


class NCR(Parameters):
    activity: Literal["min-max", "log", "rank"] = "min-max"
    exponents: Exponents = Field(default_factory=Exponents)


class WeightedNCR(NCR):
    percentile: Annotated[Number, Field(ge=0, le=100)] = 90.0
