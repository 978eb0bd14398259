"""Every kind of split, by the name that a config uses."""

from typing import Any

from ncrbench.common.wording import unknown
from ncrbench.config.schema import Misfit
from ncrbench.splitters.all_but_one import AllButOne
from ncrbench.splitters.leave_last_out import LeaveLastOut
from ncrbench.splitters.new_users import NewUsers
from ncrbench.splitters.shuffled import Holdout, KFold
from ncrbench.splitters.split import Split
from ncrbench.splitters.temporal import Temporal

SPLITS: dict[str, type[Split]] = {
    "kfold": KFold,
    "holdout": Holdout,
    "temporal": Temporal,
    "leave-last-out": LeaveLastOut,
    "new-users": NewUsers,
    "all-but-one": AllButOne,
}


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
