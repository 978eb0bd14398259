"""The entries under `datasets`, and `split`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ncrbench.config.section import Count, Label, Misfit, Number, Section, Several, Share

Column = Count | str


class Columns(Section):
    """Names, or positions from 1."""

    user: Column | None = None
    item: Column | None = None
    rating: Column | None = None
    time: Column | None = None

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {"time" if key == "timestamp" else key: value for key, value in given.items()}
        return given


class Sample(Section):
    users: Count
    count: Annotated[Count, Field(le=1000)] = 1


class Core(Section):
    """The fewest ratings that a user, and an item, must keep."""

    users: Count = 1
    items: Count = 1

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        return {"users": given, "items": given} if isinstance(given, int | str) else given


def looks_like_path(text: str) -> bool:
    return bool(Path(text).suffix) or len(Path(text).parts) > 1


class GivenFiles(Section):
    """One fold of a split that the user made."""

    path: Path
    test_path: Path
    validation_path: Path | None = None


class DatasetSpec(Section):
    name: Label
    path: Path | None = None
    test_path: Path | None = None
    validation_path: Path | None = None
    folds: Several[GivenFiles] = []
    overlap: Literal["refuse", "drop"] = "refuse"
    columns: Columns = Field(default_factory=Columns)
    layout: Literal["long", "wide", "lists"] = "long"
    rows: Literal["users", "items"] | None = None
    rating: Literal["value", "count", "ignore"] = "value"
    duplicates: Literal["latest", "mean", "sum", "error"] = "latest"
    decimal: Literal["auto", ".", ","] = "auto"
    missing: Several[Number] = []
    date_format: str | None = None
    sheet: str | None = None
    scale: tuple[Number, Number] | None = None
    relevant: Number | Literal["any"] | None = None
    log: bool | None = None
    sample: Sample | None = None
    k_core: Core | None = None

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        if isinstance(given, Path) or (isinstance(given, str) and looks_like_path(given)):
            given = {"path": given}
        if isinstance(given, str):
            return {"name": given}
        if isinstance(given, dict) and isinstance(given.get("path"), str | Path):
            path = Path(given["path"])
            return {"name": Path(path.name.removesuffix(".gz")).stem[:100] or "ratings"} | given
        return given

    @property
    def names(self) -> list[str]:
        """What the results call it: one name for each sample."""
        count = self.sample.count if self.sample else 1
        return [f"{self.name}-{number + 1}" for number in range(count)] if count > 1 else [self.name]

    @property
    def given_folds(self) -> list[GivenFiles]:
        if self.path and self.test_path:
            return [GivenFiles(path=self.path, test_path=self.test_path, validation_path=self.validation_path)]
        return self.folds

    @property
    def paths(self) -> list[Path]:
        """Every file that it names; none for a built-in dataset or a DataFrame."""
        named = [path for files in self.given_folds for _, path in files] or [self.path]
        return [path for path in named if path]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.scale and not self.scale[0] < self.scale[1]:
            raise Misfit("give the lowest rating and then the highest, such as [1, 5].", "scale")
        if self.folds and (self.path or self.test_path or self.validation_path):
            raise Misfit("each fold names its own files. Remove the paths beside `folds`.", "folds")
        if self.test_path and not self.path:
            raise Misfit("a test file needs its training file. Add `path`.", "test_path")
        if self.validation_path and not self.test_path:
            raise Misfit("a validation file belongs to a given split. Add `test_path`.", "validation_path")
        if self.given_folds and (self.sample or self.k_core):
            key = "sample" if self.sample else "k_core"
            raise Misfit(f"a given split is used as it is. Remove `{key}`.", key)
        if self.rows and self.layout != "wide":
            raise Misfit("it says what the rows of a matrix are. Add `layout: wide`, or remove it.", "rows")
        return self


class SplitSpec(Section):
    kind: Literal["kfold", "holdout", "temporal", "all-but-one"] = "kfold"
    folds: Annotated[Count, Field(ge=2)] | None = None
    repeats: Count | None = None
    share: Share | None = None
    per_user: Count | None = None
    ties: Literal["test", "train"] | None = None

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        given = {"kind": given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        kind = given.get("kind", "kfold")
        if kind == "kfold":
            return {"folds": 10} | given
        return {"share": 0.2} | given if kind in ("holdout", "temporal") and "per_user" not in given else given

    @property
    def n_folds(self) -> int:
        return (self.folds or 1) * (self.repeats or 1)

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        takes = {
            "kfold": ("folds", "repeats"),
            "holdout": ("share", "per_user", "repeats"),
            "temporal": ("share", "per_user", "ties"),
            "all-but-one": ("per_user",),
        }[self.kind]
        for key in ("folds", "repeats", "share", "per_user", "ties"):
            if getattr(self, key) is not None and key not in takes:
                raise Misfit(f"a {self.kind} split takes only {', '.join(takes)}. Remove {key}.", key)
        if self.share and self.per_user:
            raise Misfit("give `share` or `per_user`, not both.", "per_user")
        if self.kind != "all-but-one" and not (self.folds or self.share or self.per_user):
            raise Misfit(f"give {takes[0]} a value.", takes[0])
        return self
