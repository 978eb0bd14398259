"""Read another tool's estimates, scores or ranked lists."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ncrbench.common.arrays import Flags, Floats
from ncrbench.common.errors import InputError
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.cells import read_ids, read_numbers
from ncrbench.data.files.columns import find_columns
from ncrbench.data.files.formats import open_sheet
from ncrbench.data.files.sheet import Sheet, plain
from ncrbench.data.ratings import Ratings
from ncrbench.metrics.metric import Output

_USUAL_NAMES = {
    "estimate": "estimates?|est|predictions?|pred|predicted|(estimated|predicted|pred)rating|ratingpred",
    "score": "scores?",
    "rank": "rank|position",
    "fallback": "fallback|wasimpossible",
}
_TREC_RUN = {"user": 0, "item": 2, "rank": 3, "score": 4}
_SIDES = "user", "item"
_SPEC = DatasetSpec(name="predictions", rating="ignore")


@dataclass(frozen=True)
class Predictions:
    """An entry for each row, with NaN where it has no such figure."""

    pairs: Ratings
    estimates: Floats | None
    fallback: Flags | None
    order: list[Floats]  # what sorts a list, from the first key to the last; lower comes first
    is_ranked: bool  # it is an order already, so that no score is rounded


class PredictionsFile:
    def __init__(self, path: Path) -> None:
        self.sheet = sheet = open_sheet(path, _SPEC)
        if not sheet.columns or not len(sheet.columns[0]):
            raise InputError(f"{path}: there are no predictions in it.")
        self.is_trec = len(sheet.columns) == 6 and sheet.cell(1, 0).upper() in ("Q0", "0") and not sheet.header
        self.columns = _TREC_RUN if self.is_trec else _by_header(sheet)

    @property
    def gives(self) -> frozenset[Output]:
        """Beside a rank, an estimate is that of a listed item, and not of a test rating."""
        found = {Output.LISTS} if {"rank", "score"} & set(self.columns) else set()
        if "estimate" in self.columns and "rank" not in self.columns:
            found |= {Output.RATINGS, Output.ORDER} | ({Output.FALLBACKS} if "fallback" in self.columns else set())
        return frozenset(found)

    def _numbers(self, role: str) -> Floats:
        return read_numbers(self.sheet, self.columns[role], "auto", role)

    def _fallback(self) -> Flags:
        codes, spelt = read_ids(self.sheet.columns[self.columns["fallback"]])
        return np.array([text.lower() in ("1", "true", "yes") for text in spelt])[codes]

    def read(self) -> Predictions:
        keys = {"rank": self._numbers("rank")} if "rank" in self.columns else {}
        if "score" in self.columns:
            keys["score"] = -self._numbers("score")
        order = list(keys.values())[:: -1 if self.is_trec else 1]  # trec_eval goes by the score
        estimates = self._numbers("estimate") if Output.RATINGS in self.gives else None
        fallback = self._fallback() if Output.FALLBACKS in self.gives else None
        (users, user_ids), (items, item_ids) = (read_ids(self.sheet.columns[self.columns[role]]) for role in _SIDES)
        kept = np.flatnonzero(~np.isnan(order if estimates is None else [*order, estimates]).all(axis=0))
        pairs = Ratings(users, items, np.zeros(len(users)), user_ids, item_ids)
        if not len(kept):
            raise InputError(f"{self.sheet.name}: there are no predictions in it: every figure is empty.")
        if len(kept) < len(pairs):
            pairs, order = pairs.take(kept).renumbered(), [key[kept] for key in order]
            estimates = None if estimates is None else estimates[kept]
            fallback = None if fallback is None else fallback[kept]
        return Predictions(pairs, estimates, fallback, order, "rank" in keys)


def _by_header(sheet: Sheet) -> dict[str, int]:
    names = list(map(plain, sheet.header or []))
    found = {
        role: at for role, usual in _USUAL_NAMES.items() for at, name in enumerate(names) if re.fullmatch(usual, name)
    }
    if not found.keys() - {"fallback"}:
        raise InputError(
            f"{sheet.name}: it needs a header with `user`, `item`, and `estimate` for ratings or `score` or `rank` "
            "for lists; or the six fields of a TREC run."
        )
    others = [at for at in range(len(names)) if at not in found.values()]
    rest = Sheet(
        sheet.name,
        sheet.form,
        [(sheet.header or [])[at] for at in others],
        [sheet.columns[at] for at in others],
        sheet.place,
    )
    return found | {role: others[at] for role, at in find_columns(rest, _SPEC).items() if role != "time"}
