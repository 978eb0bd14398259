"""The base of the parameters of every algorithm and rating method."""

from typing import Any, get_args

from pydantic import ConfigDict

from ncrbench.config.schema import Schema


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
