"""The entries under `claims`: what a paper says, in a form that the results can test."""

from typing import Literal, Self

from pydantic import model_validator

from ncrbench.config.schema import Count, Misfit, Number, Schema, Several
from ncrbench.config.tuning import MetricName

_NEEDS = {
    "change": ("metric", "of", "against", "paper"),
    "value": ("metric", "of", "paper"),
    "setting": ("setting", "of", "paper"),
    "friedman": ("metric", "of", "paper"),
    "times-best": ("metric", "of", "against", "paper"),
    "best": ("metric", "of", "against"),
    "always-better": ("metric", "of", "against", "at_least"),
    "significant": ("metric", "of", "against"),
    "lower": ("statistic", "of", "against"),
    "nearly-equal": ("statistic", "of"),
    "between": ("statistic", "of", "low"),
}


class Claim(Schema):
    text: str
    kind: Literal[tuple(_NEEDS)]  # type: ignore[valid-type]
    of: Several[str] = []
    against: Several[str] = []
    paper: Number | None = None
    metric: MetricName | None = None
    datasets: Several[str] = []
    algorithms: Several[str] = []
    setting: Literal["size", "significance", "timing"] | None = None
    statistic: Literal["median", "iqr", "whiskers", "outliers", "skewness"] | None = None
    at_least: Count | None = None
    level: Number = 0.05
    within: Number = 0.05
    low: Number | None = None
    high: Number | None = None

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        for key in _NEEDS[self.kind]:
            if getattr(self, key) in (None, []):
                raise Misfit(f"a claim of kind {self.kind!r} needs `{key}`. Add it.", key)
        return self
