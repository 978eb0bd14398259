"""Every kind of split, by the name that a config uses."""

from typing import Any

from ncrbench.common.lazy import collected
from ncrbench.common.wording import unknown
from ncrbench.config.schema import Misfit
from ncrbench.splitters.split import Split

SPLITS: dict[str, type[Split]] = collected(
    "SPLITS",
    "splitters.shuffled",
    "splitters.temporal",
    "splitters.leave_last_out",
    "splitters.new_users",
    "splitters.all_but_one",
)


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
