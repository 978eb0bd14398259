"""Parameters, memory and declaration."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ncrbench.common.lazy import Lazy
from ncrbench.config.schema import Count, Misfit, NonNegative, Number, Schema, Seed, Several, Some
from ncrbench.config.tuning import SearchSpace
from ncrbench.metrics.metric import Output
from ncrbench.models.algorithm import Algorithm, AlgorithmParameters, LeavingOut, Need, Role, Shape, Traits

Setting = Literal["size", "significance", "timing"]
SETTINGS: tuple[Setting, ...] = ("size", "significance", "timing")
MOST_COMBINATIONS = 20_000
# A faster decay would overflow on the ages of old films.
Decay = Annotated[Number, Field(ge=-3, le=3)]


class Candidates(Schema):
    size: Some[NonNegative] | None = None
    significance: Some[Count] = [1, 3, 5, 10, 15, 20, 30, 40, 50]
    timing: Some[Decay] = [-1.0, -0.3, 0.0, 0.3, 1.0]


class PersonalizedKNN(AlgorithmParameters):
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

    @property
    def is_seeded(self) -> bool:
        """The seed draws the items on which settings are chosen."""
        return super().is_seeded and any(len(self.values(setting)) > 1 for setting in SETTINGS)

    @property
    def needs_times(self) -> bool:
        return any(self.values("timing"))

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


def _memory(params: PersonalizedKNN, shape: Shape) -> Need:
    of_rating, of_user = 60 + 16 * len(params.values("timing")), 200 + 5 * params.validation_items
    of_combinations = 400 * MOST_COMBINATIONS  # at most
    return Need(
        of_rating * shape.ratings + of_user * shape.users,
        of_thread=2600 * shape.users + 1000 * shape.items + of_combinations,
    )


def _ps_cf(fit: Lazy, **more: Any) -> Algorithm:
    return Algorithm(
        PersonalizedKNN,
        fit,
        _memory,
        traits=Traits(has_neighbours=True, has_settings=True),
        search=SearchSpace({"choose": ["global", "average", "blend"], "significance_form": ["cut-off", "weight"]}),
        citation="I. Im and B. H. Kim, The Effect of the Personalized Settings for CF-Based Recommender Systems, 2012",
        leaving_out=LeavingOut(fit),
        **more,
    )


_DIAGNOSTICS = {
    name: _ps_cf(
        Lazy(__package__, name.replace("-", "_"), module="diagnostics"),
        gives=frozenset({Output.RATINGS, Output.FALLBACKS}),
        role=Role.DIAGNOSTIC,
    )
    for name in ("best-on-test", "similarities-once", "look-ahead")
}

ALGORITHMS = {"PersonalizedKNN": _ps_cf(Lazy(__package__, "fit_personalized"), diagnostics=_DIAGNOSTICS)}
