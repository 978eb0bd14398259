"""The splits. Each is declared by the class of its entry under `split`."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ncrbench.common.lazy import Lazy
from ncrbench.common.wording import counted, unknown
from ncrbench.config.schema import Count, Misfit, Schema, Share


class Split(Schema):
    rows: ClassVar[Callable[..., Any]]  # from the ratings, the split, the seed and a fold to training and test rows
    needs_times: ClassVar[bool] = False
    leaves_out: ClassVar[bool] = False  # the test ratings lie in the training data, for the model to take out in turn
    kind: str

    @property
    def n_folds(self) -> int:
        return 1

    @property
    def test_to_train(self) -> float | None:
        """The ratio of a fold's sizes, if the entry alone gives it."""
        return None

    @property
    def in_words(self) -> str:
        return f"a {self.kind} split"

    def validation(self, share: float) -> "Split":
        """How tuning divides a fold's training data."""
        return Holdout(kind="holdout", share=share)


class _Repeated(Split):
    repeats: Count | None = None

    def _with_repeats(self, text: str) -> str:
        return f"{text}, {self.repeats} times" if self.repeats and self.repeats > 1 else text


class KFold(_Repeated):
    rows = Lazy("ncrbench", "k_fold", "splitting")
    folds: Annotated[Count, Field(ge=2)] = 10

    @property
    def n_folds(self) -> int:
        return self.folds * (self.repeats or 1)

    @property
    def test_to_train(self) -> float:
        return 1 / (self.folds - 1)

    @property
    def in_words(self) -> str:
        return self._with_repeats(f"{self.folds} random folds")


class _Sized(Split):
    """It takes one of several keys that say how much is tested."""

    sizes: ClassVar[tuple[str, ...]] = ("share", "per_user")
    share: Share | None = None
    per_user: Count | None = None

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        return given if any(key in given for key in cls.sizes) else given | {"share": 0.2}

    @property
    def test_to_train(self) -> float | None:
        return self.share and self.share / (1 - self.share)

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        given = [key for key in self.sizes if getattr(self, key) is not None]
        if len(given) > 1:
            raise Misfit(f"give `{given[0]}` or `{given[1]}`, not both.", given[1])
        if not given:
            raise Misfit("give share a value.", "share")
        return self


class Holdout(_Sized, _Repeated):
    rows = Lazy("ncrbench", "holdout", "splitting")

    @property
    def n_folds(self) -> int:
        return self.repeats or 1

    @property
    def in_words(self) -> str:
        size = f"{counted(self.per_user, 'rating')} a user" if self.per_user else f"{100 * (self.share or 0):g}%"
        return self._with_repeats(f"a random holdout of {size}")


class Temporal(_Sized):
    rows = Lazy("ncrbench", "temporal", "splitting")
    needs_times = True
    sizes = ("share", "per_user", "at")
    at: datetime | None = None
    ties: Literal["test", "train"] = "test"

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        if isinstance(given.get("at"), int | float):  # 2020 or 20200101 would pass for seconds since 1970
            raise Misfit("write a date, such as 2020-01-01.", "at")
        if type(day := given.get("at")) is date:
            given = given | {"at": datetime(day.year, day.month, day.day)}
        return super().spelt_out(given)

    @property
    def at_seconds(self) -> float | None:
        return self.at.replace(tzinfo=self.at.tzinfo or UTC).timestamp() if self.at else None

    @property
    def in_words(self) -> str:
        if self.at:
            return f"a temporal split at {self.at.isoformat(' ').removesuffix(' 00:00:00')}"
        size = f"each user's last {self.per_user}" if self.per_user else f"the latest {100 * (self.share or 0):g}%"
        return f"a temporal split of {size}"

    def validation(self, share: float) -> Split:
        return self if self.per_user else Temporal(kind=self.kind, share=share)


class AllButOne(Split):
    rows = Lazy("ncrbench", "all_but_one", "splitting")
    leaves_out = True
    per_user: Count | None = None

    @property
    def in_words(self) -> str:
        return "all-but-one"


SPLITS: dict[str, type[Split]] = {"kfold": KFold, "holdout": Holdout, "temporal": Temporal, "all-but-one": AllButOne}


def split_from(given: Any) -> Split:
    """Check an entry under `split` by the class of its kind."""
    if isinstance(given, Split):
        return given
    given = {"kind": given} if isinstance(given, str) else given
    if not isinstance(given, dict):
        raise ValueError(f"expected a kind of split, or `key: value` pairs, but found {given!r:.80}.")
    kind = given.get("kind", "kfold")
    if not isinstance(kind, str) or kind not in SPLITS:
        raise Misfit(unknown("value", kind, SPLITS), "kind")
    return SPLITS[kind].checked({"kind": kind} | given)
