"""Turn the classes and instances that Python code passes into a config's entries."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ncrbench.as_surprise.names import built_in_name
from ncrbench.common.errors import InputError
from ncrbench.config.loading import in_plain_types
from ncrbench.models.catalogue import ALGORITHMS
from ncrbench.plugins.signatures import class_of


def _unusual(params: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    found = {
        key: _unusual(one, defaults[key]) if isinstance(one, dict) and key in defaults else one
        for key, one in params.items()
    }
    return {key: value for key, value in found.items() if value not in (defaults.get(key), {})}


def _parameters_of(name: str, instance: Any) -> dict[str, Any]:
    """Those that differ from the defaults."""
    from ncrbench.as_surprise.base import keywords_of

    params = in_plain_types(keywords_of(instance, ALGORITHMS[name].params))
    if not isinstance(params.get("random_state", 0), int):
        raise InputError(f"{name}: a generator would give each fold what the last left. Give `random_state` a number.")
    return _unusual(params, ALGORITHMS[name].params().keywords())


def plugin_name(given: Any, base: str, objects: dict[str, Any]) -> str:
    """A name for a class or an instance, under which it is put in `objects`."""
    cls = class_of(given)
    if base not in (parent.__name__ for parent in cls.__mro__):
        raise InputError(f"{given!r:.80} is neither a name nor {base}'s subclass or instance.")
    name = f"{cls.__module__}:{cls.__name__}"
    while objects.setdefault(name, given) is not given:
        name = f"_{name}"
    return name


def _in_words(params: Mapping[str, Any]) -> str:
    return ", ".join(_in_words(value) if isinstance(value, dict) else f"{key}={value}" for key, value in params.items())


def with_entries(given: Any, base: str, objects: dict[str, Any]) -> list[Any]:
    """`base` names the class that each must inherit. Users' own are put in `objects`, by their entries' names."""
    entries, unlabelled = [], []
    for one in given if isinstance(given, list | tuple) else [given]:
        entry = dict(one) if isinstance(one, Mapping) else {"name": one}
        if entry.get("name") is None or isinstance(entry["name"], str | int | float):
            entries.append(one)
            continue
        thing, params = entry["name"], {}
        if base == "AlgoBase" and (name := built_in_name(class_of(thing))):
            params = {} if isinstance(thing, type) else _parameters_of(name, thing)
        else:
            name = plugin_name(thing, base, objects)
        entries.append(entry := entry | {"name": name, "params": params | dict(entry.get("params") or {})})
        if "label" not in entry:
            unlabelled.append(entry)
    # Two instances of one class are told apart by their parameters, or else by number.
    taken = {
        one if isinstance(one, str) else str(one.get("label", one.get("name")))
        for one in entries
        if isinstance(one, str | Mapping) and not any(one is other for other in unlabelled)
    }
    counts = Counter(entry["name"].rpartition(":")[2] for entry in unlabelled)
    for entry in unlabelled:
        label = stem = entry["name"].rpartition(":")[2]
        if entry["params"] and (counts[stem] > 1 or stem in taken):
            label = f"{stem}({_in_words(entry['params'])})"[:100]
        number = 1
        while label in taken:
            number += 1
            label = f"{stem} {number}"
        taken.add(entry.setdefault("label", label))
    return entries
