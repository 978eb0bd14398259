"""What `run.json` holds. It names no user, and is all that a report needs but for each user's own values."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from ncrbench.config.claims import Claim
from ncrbench.config.tuning import Choice, Sweep
from ncrbench.data.dataset import Credit, Population
from ncrbench.data.ratings import Profile, Scale
from ncrbench.metrics.catalogue import METRICS
from ncrbench.metrics.metric import Output
from ncrbench.metrics.user_metric import UserMetricFacts
from ncrbench.models.algorithm import Role
from ncrbench.protocols import PROTOCOLS
from ncrbench.store.comparisons import Comparison
from ncrbench.trials import Cell, Details


@dataclass(frozen=True)
class Box:
    """The figures of a box plot, with whiskers to the last values within 1.5 IQR."""

    min: float
    low: float
    q1: float
    median: float
    q3: float
    high: float
    max: float
    outliers: int | None = None  # the values beyond the whiskers; release 0.2.0 did not store these two
    skewness: float | None = None

    @property
    def iqr(self) -> float:
        return self.q3 - self.q1

    @property
    def whiskers(self) -> float:
        """Their two lengths together."""
        return self.high - self.low - self.iqr


@dataclass(frozen=True)
class DatasetFacts:
    digest: str
    times_digest: str | None
    profile: Profile
    n_user_ids: int
    scale: Scale
    relevant: float | Literal["any"]
    folds: int
    split: str  # in words
    quantiles: dict[str, Box]  # by rating method
    notes: list[str]
    are_interactions: bool = False
    is_logarithm: bool = False
    credit: Credit | None = None
    sample_of: Population | None = None
    split_entry: dict[str, Any] = field(default_factory=dict)  # as under `split` in a config; empty for a given one
    split_remarks: list[str] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)  # the names of those of "users", and of "items"
    group_keys: dict[str, str] = field(default_factory=dict)  # under which those two groupings are stored
    fold_keys: list[str] = field(default_factory=list)  # under which each fold's truth is stored


@dataclass(frozen=True)
class RatingFacts:
    name: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    changes_ratings: bool = True
    only_similarities: bool = False
    family: str = ""  # set if it is one of a family as published, and no variant of one
    choices: list[Choice] = field(default_factory=list)  # that tuning tried
    sweep: Sweep | None = None
    latex: str | None = None
    citation: str = ""


@dataclass(frozen=True)
class AlgorithmFacts:
    name: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    role: Role = Role.CONTENDER
    gives: list[Output] = field(default_factory=lambda: list(Output))
    uses_ratings: bool = True
    is_tuned: bool | None = None  # None for a model that was trained elsewhere
    choices: list[Choice] = field(default_factory=list)
    positives: str = ""  # what a ranker counted as one
    has_settings: bool = False  # that it chooses for each user
    on_surprise: bool = False
    sweep: Sweep | None = None
    latex: str | None = None
    citation: str = ""


@dataclass(frozen=True)
class Place:
    dataset: str
    protocol: str
    rating: str
    algorithm: str
    fold: int
    key: str

    @property
    def cell(self) -> Cell:
        return Cell(self.dataset, self.protocol, self.rating, self.algorithm)


@dataclass(frozen=True)
class FailedTrial(Place):
    error: str


class GroupValues(NamedTuple):
    """A metric in each of a dataset's groups, with the number of users whom each value rests on."""

    values: list[float | None]
    sizes: list[int] | None


@dataclass(frozen=True)
class TrialFacts(Place):
    """One that failed has no values and no details."""

    values: dict[str, float | None] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    details: Details | None = None
    by_seed: dict[str, list[float]] = field(default_factory=dict)  # by metric, if it has several seeds
    groups: dict[str, dict[str, GroupValues]] = field(default_factory=dict)  # by `by`, and then by metric


@dataclass(frozen=True)
class Timings:
    finished: str
    seconds: float
    trials_computed: int


class Config(BaseModel):
    """The resolved config. Its other keys are only shown, so a report needs none of the study's plug-ins."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)
    name: str
    seed: int
    split: dict[str, Any]
    top_n: dict[str, Any]
    average: Literal["ratings", "users"]
    metrics: list[str]
    claims: list[Claim] = []


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)
    format: int
    timings: Timings
    config: Config
    engine: str
    versions: dict[str, str]
    scored: str = ""  # a hash of all that decides the trials' values and `comparisons`
    baseline: dict[Literal["rating", "algorithm"], str]
    datasets: dict[str, DatasetFacts]
    ratings: dict[str, RatingFacts]
    algorithms: dict[str, AlgorithmFacts]
    failures: list[FailedTrial]
    trials: list[TrialFacts]
    comparisons: list[Comparison] | None = None
    user_metrics: dict[str, UserMetricFacts] = {}  # by name
    remarks: list[str] = []  # for the findings

    def fault(self) -> str | None:
        """What is named in one part of the record, and is missing from another."""
        entries = set(self.datasets), set(PROTOCOLS), set(self.ratings), set(self.algorithms)
        for trial in self.trials:
            for name, known in zip(trial.cell, entries, strict=True):
                if name not in known:
                    return f"the entry of {name!r}"
            if not trial.values.keys() <= set(self.config.metrics):
                return "the list of metrics"
        for name in self.config.metrics:
            if name.partition("@")[0] not in METRICS and name not in self.user_metrics:
                return f"the metric {name!r}"
        return None if self.trials and len(self.baseline) == 2 else "`trials` or `baseline`"

    def as_json(self) -> str:
        """With a line for each trial and comparison."""
        lists = {"trials", "comparisons"}
        parts = self.model_dump(mode="json", exclude=lists)
        parts |= self.model_dump(mode="json", include=lists, exclude_defaults=True, fallback=repr)
        parts["config"] = self.config.model_dump(mode="json", exclude_none=True)

        def written(value: Any) -> str:
            if isinstance(value, list) and value:
                return "[\n" + ",\n".join(json.dumps(one, ensure_ascii=False) for one in value) + "\n]"
            return json.dumps(value, indent=1, ensure_ascii=False)

        return "{\n" + ",\n".join(f'"{key}": {written(value)}' for key, value in parts.items()) + "\n}\n"
