"""The entries under `datasets`."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_serializer, model_validator

from ncrbench.config.schema import Count, Label, Misfit, Number, Schema, Several

Column = Count | str


class Columns(Schema):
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


class Sample(Schema):
    users: Count
    count: Annotated[Count, Field(le=1000)] = 1


class Core(Schema):
    """The fewest ratings that a user, and an item, must keep."""

    users: Count = 1
    items: Count = 1

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        return {"users": given, "items": given} if isinstance(given, int | str) else given


def looks_like_path(text: str) -> bool:
    return bool(Path(text).suffix) or len(Path(text).parts) > 1


class Frames(NamedTuple):
    """Data that is in memory: one DataFrame under None, or one under each of the entry's paths."""

    by_path: dict[Path | None, Any]
    keeps_ids: bool = False  # a user's class is to get the ids as they are, and not as text


class GivenFiles(Schema):
    """One fold of a split that the user made."""

    path: Path
    test_path: Path
    validation_path: Path | None = None


class DatasetSpec(Schema):
    name: Label
    path: Path | None = None
    test_path: Path | None = None
    validation_path: Path | None = None
    folds: Several[GivenFiles] = []
    refit: bool = True
    overlap: Literal["refuse", "drop"] = "refuse"
    columns: Columns = Field(default_factory=Columns)
    layout: Literal["long", "wide", "lists"] = "long"
    rows: Literal["users", "items"] | None = None
    rating: Literal["value", "count", "ignore"] = "value"
    duplicates: Literal["latest", "mean", "sum", "error"] = "latest"
    decimal: Literal["auto", ".", ","] = "auto"
    missing: Several[Number] = []
    anonymous: list[str] | None = None  # an empty list says that every id is a real user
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

    @field_validator("anonymous", mode="before")
    @classmethod
    def _as_ids(cls, given: Any) -> list[str]:
        """YAML has made numbers of some ids, and None of every spelling of null."""
        ids = []
        for one in given if isinstance(given, list | tuple) else [given]:
            if isinstance(one, bool) or not isinstance(one, str | int | float | None):
                raise ValueError("give the id as the file has it, in quotes.")
            ids += ["null", "Null", "NULL"] if one is None else [str(one).strip()]
        return ids

    @model_serializer(mode="wrap")
    def _without_unset_anonymous(self, dump: Any) -> Any:
        """Read back, `anonymous: null` would name the user `null`."""
        return {key: value for key, value in dump(self).items() if key != "anonymous" or value is not None}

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
        if not self.refit and not any(files.validation_path for files in self.given_folds):
            raise Misfit("it keeps a validation file out of training. Add `validation_path`, or remove it.", "refit")
        if self.given_folds and (self.sample or self.k_core):
            key = "sample" if self.sample else "k_core"
            raise Misfit(f"a given split is used as it is. Remove `{key}`.", key)
        if self.rows and self.layout != "wide":
            raise Misfit("it says what the rows of a matrix are. Add `layout: wide`, or remove it.", "rows")
        return self
