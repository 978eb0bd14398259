"""Read YAML, and place a fault in it by file, line and key."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from ncrbench.common.decoding import as_text
from ncrbench.common.errors import InputError
from ncrbench.common.installation import shipped
from ncrbench.config.datasets import Frames
from ncrbench.config.schema import Misfit, Place, Schema, first_fault
from ncrbench.config.study import Study

LARGEST_FILE = 256 * 1024
MOST_VALUES = 50_000
DEEPEST = 20
_TAG = "tag:yaml.org,2002:"
_TEXT_KEYS = ("name", "label", "path", "test_path", "validation_path", "text", "sheet", "latex", "from", "anonymous")
S = TypeVar("S", bound=Schema)


class _Loader(yaml.SafeLoader):
    """Reads numbers as people mean them: YAML 1.1 takes 1e-3 for text, and 010 for eight."""

    def construct_yaml_int(self, node: Any) -> int:
        return int(node.value) if node.value.isdecimal() else super().construct_yaml_int(node)


_Loader.add_implicit_resolver(_TAG + "float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789")
_Loader.add_constructor(_TAG + "int", _Loader.construct_yaml_int)


@dataclass(frozen=True)
class Origin:
    """Where a config came from, so that a fault can be placed and a relative path followed."""

    name: str = "config"
    folder: Path = Path()
    lines: dict[Place, int] = field(default_factory=dict)
    is_shipped: bool = False

    def error(self, fault: Misfit) -> InputError:
        # pydantic adds the branches of a union to the place; they are not keys that the user wrote.
        place = tuple(key for key in fault.place if not re.search(r"[\[(]|^(str|int|constrained-\w+)$", str(key)))
        written = (place[:depth] for depth in range(len(place), 0, -1))
        line = next((f":{self.lines[part]}" for part in written if part in self.lines), "")
        keys = "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in place).lstrip(".")
        return InputError(f"{self.name}{line}: {keys + ': ' if keys else ''}{fault}")

    def validate(self, schema: type[S], given: Any) -> S:
        try:
            return schema.checked(in_plain_types(given))
        except Misfit as fault:
            raise self.error(fault) from None


@dataclass(frozen=True)
class Request:
    """A checked config, with where it came from and the Python objects that it refers to."""

    study: Study
    origin: Origin
    frames: Mapping[str, Frames]  # by dataset
    objects: Mapping[str, Any]  # by the name of an entry
    file: Path | None  # the config, or the ratings that got the default study


def in_plain_types(given: Any) -> Any:
    """Python callers pass numpy's numbers and arrays, ranges and tuples, where YAML would have numbers and lists."""
    if isinstance(given, Mapping):
        return {key: in_plain_types(value) for key, value in given.items()}
    if isinstance(given, list | tuple | range):
        return list(map(in_plain_types, given))
    return given.tolist() if type(given).__module__ == "numpy" and hasattr(given, "tolist") else given


def checked_argument(name: str, kind: Any, given: Any) -> Any:
    """An argument that is no key of a config, checked and converted as if it were."""
    try:
        return TypeAdapter(kind).validate_python(in_plain_types(given))
    except ValidationError as error:
        raise InputError(f"{name}: {first_fault(error)}") from None


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("configs").glob("*.yaml"))}


def _index(node: yaml.Node, place: Place, origin: Origin) -> None:
    """Record every value's line. Aliases are followed, so this also measures what they expand to."""
    origin.lines.setdefault(place, node.start_mark.line + 1)
    if len(origin.lines) > MOST_VALUES or len(place) > DEEPEST:
        raise InputError(
            f"{origin.name}: with its aliases written out, the config passes the limit of "
            f"{MOST_VALUES:,} values or {DEEPEST} levels. Make it smaller."
        )
    if isinstance(node, yaml.SequenceNode):
        for position, child in enumerate(node.value):
            _index(child, (*place, position), origin)
    elif isinstance(node, yaml.MappingNode):
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise origin.error(Misfit("a key must be a plain word.", *place))
            here = (*place, key.value)
            repeated = here in origin.lines
            origin.lines[here] = key.start_mark.line + 1
            if repeated:
                raise origin.error(Misfit("this key is given twice. Keep one.", *here))
            if key.value in _TEXT_KEYS and isinstance(child, yaml.ScalarNode) and child.tag != _TAG + "null":
                child.tag = _TAG + "str"  # a label such as 007 or no
            _index(child, here, origin)


def parse_yaml(text: str, name: str, folder: Path = Path()) -> tuple[Any, Origin]:
    origin = Origin(name, folder)
    try:
        loader = _Loader(text.replace("\xa0", " "))  # text copied from a web page has no-break spaces
        root = loader.get_single_node()
        if root is None:
            return None, origin
        _index(root, (), origin)
        return loader.construct_document(root), origin
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{name}:{line}: this is not valid YAML: {error.problem}. "
            "Check the indentation (spaces, not tabs), brackets and quotes here and on the line before."
        ) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{name}: this is not valid YAML: {error}") from None


def read_config(path: Path) -> tuple[dict[str, Any], Origin]:
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path}: a config may have at most {LARGEST_FILE // 1024} KB. Is this the right file?")
    given, origin = parse_yaml(as_text(path.read_bytes()), str(path), path.parent)
    if not isinstance(given, dict):
        raise InputError(f"{path}: a config is a list of `key: value` lines, with at least `datasets: [demo]`.")
    return {"name": path.stem} | given, origin
