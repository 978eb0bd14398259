"""The base of every part of the config: unknown keys and names are errors that offer a fix."""

from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ncrbench.common.wording import unknown

Place = tuple[str | int, ...]
T = TypeVar("T")


class Misfit(ValueError):
    """A fault, and the keys that lead to it from the part that found it."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place: Place = place


def first_fault(error: ValidationError) -> Misfit:
    found = error.errors()[0]
    cause = found.get("ctx", {}).get("error")
    if isinstance(cause, ValueError):
        return Misfit(str(cause), *found["loc"], *getattr(cause, "place", ()))
    if found["type"] == "missing":
        return Misfit("this is required. Add it.", *found["loc"])
    if found["input"] is None:
        return Misfit("it has no value. Give one, or remove the line.", *found["loc"])
    expected = found["msg"].replace("Input should", "it should").replace(" after validation", "")
    return Misfit(f"{found['input']!r:.80} is not valid: {expected}.", *found["loc"])


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"a number is needed here, not {str(value).lower()}.")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_switch)]
Number = Annotated[float, BeforeValidator(_not_a_switch), Field(allow_inf_nan=False)]
Count = Annotated[Whole, Field(ge=1, lt=2**31)]
CountOrZero = Annotated[Whole, Field(ge=0, lt=2**31)]
Seed = Annotated[Whole, Field(ge=0, lt=2**32)]
NonNegative = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(gt=0, lt=1)]
Label = Annotated[str, Field(min_length=1, max_length=100)]
Several = Annotated[list[T], BeforeValidator(_as_list)]
Some = Annotated[Several[T], Field(min_length=1)]


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def spelt_out(cls, given: Any) -> Any:
        """Turn a short form, such as a bare name, into the mapping that it stands for."""
        return given

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        given = cls.spelt_out(given)
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        if not isinstance(given, dict):
            raise ValueError(f"expected `key: value` pairs ({', '.join(fields)}), but found {given!r:.80}.")
        if cls.model_config.get("extra") == "allow":
            return given
        for key, value in given.items():
            if key not in fields:
                raise Misfit(unknown("key", key, fields), key)
            annotation = fields[key].annotation
            if get_origin(annotation) is Literal and value not in get_args(annotation):
                raise Misfit(unknown("value", value, get_args(annotation)), key)
        return given

    @classmethod
    def checked(cls, given: Any, *place: str | int) -> Self:
        """Validate a mapping and fill in its defaults. A fault is reported as lying under `place`."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = first_fault(error)
            raise Misfit(str(fault), *place, *fault.place) from None


class Parameters(Schema):
    """The base of the parameters of every algorithm and rating method. By itself, those of one that has none."""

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
