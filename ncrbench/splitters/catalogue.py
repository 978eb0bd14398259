"""Every kind of split, by the name that a config uses."""

from pkgutil import resolve_name
from typing import Any

from ncrbench.common.wording import unknown
from ncrbench.config.schema import Misfit
from ncrbench.splitters.split import Split

_CLASSES = {
    "kfold": "shuffled:KFold",
    "holdout": "shuffled:Holdout",
    "temporal": "temporal:Temporal",
    "leave-last-out": "leave_last_out:LeaveLastOut",
    "new-users": "new_users:NewUsers",
    "all-but-one": "all_but_one:AllButOne",
}
SPLITS: dict[str, type[Split]] = {kind: resolve_name(f"{__package__}.{name}") for kind, name in _CLASSES.items()}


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
