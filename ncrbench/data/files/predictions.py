"""Read another tool's estimates, scores or ranked lists."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ncrbench.common.arrays import Flags, Floats, Ints, Texts
from ncrbench.common.errors import InputError
from ncrbench.config.datasets import DatasetSpec
from ncrbench.data.files.cells import read_ids, read_numbers
from ncrbench.data.files.columns import find_columns
from ncrbench.data.files.formats import open_sheet
from ncrbench.data.files.sheet import MISSING, Sheet, plain
from ncrbench.data.ratings import Ratings
from ncrbench.metrics.metric import Output

MASKED = "masked scores were left out"
PADDING = "rows of padding were left out"

_USUAL_NAMES = {
    "estimate": "estimates?|est|predictions?|pred|predicted|(estimated|predicted|pred)rating|ratingpred",
    "score": "scores?",
    "rank": "rank|position",
    "fallback": "fallback|wasimpossible",
}
_TREC_RUN = {"user": 0, "item": 2, "score": 4}  # trec_eval ignores the rank
_ELLIOT = {"user": 0, "item": 1, "score": 2}
_SPEC = DatasetSpec(name="predictions", rating="ignore")
_PADDING_IDS = {"", "-1", "-1.0", "[PAD]"}
_LOWEST_SCORE = -3.38e38  # just above the lowest float32 and bfloat16, which tools use as masks
_MASK_AS_TEXT = r"(?i)^\s*-(inf|infinity|1[.,]79\d*e\+?308)\s*$"
_TRUE, _FALSE = r"1([.,]0*)?|true|yes", r"0([.,]0*)?|false|no"


@dataclass(frozen=True)
class Predictions:
    """The file's rows, without masks and padding. A figure is NaN in a row that lacks it."""

    pairs: Ratings
    estimates: Floats | None
    fallback: Flags | None
    ranks: Floats | None
    scores: Floats | None
    left_out: dict[str, int]  # numbers of rows, by the reason


class PredictionsFile:
    def __init__(self, path: Path, score_is_estimate: bool = False) -> None:
        self.sheet = sheet = _unnested(open_sheet(path, _SPEC))
        if not sheet.columns or not len(sheet.columns[0]):
            raise InputError(f"{path}: there are no predictions in it.")
        self.is_trec = not sheet.header and len(sheet.columns) == 6 and sheet.cell(1, 0).upper() in ("Q0", "0")
        self.is_elliot = not sheet.header and len(sheet.columns) == 3 and sheet.separator == "\t"
        self.columns = _TREC_RUN if self.is_trec else _ELLIOT if self.is_elliot else _by_header(sheet)
        if score_is_estimate and self.has_only_scores:
            self.columns["estimate"] = self.columns.pop("score")

    @property
    def has_only_scores(self) -> bool:
        """If so, its columns do not say whether it holds lists or rating estimates."""
        return bool(self.sheet.header) and not {"estimate", "rank"} & set(self.columns)

    @property
    def fewest_rows_of_a_user(self) -> int:
        users, ids = read_ids(self.sheet.columns[self.columns["user"]])
        return int(min(np.bincount(users)[ids != ""], default=0))

    @property
    def gives(self) -> frozenset[Output]:
        """Beside a rank, an estimate is that of a listed item, and not of a test rating."""
        found = {Output.LISTS} if {"rank", "score"} & set(self.columns) else set()
        if "estimate" in self.columns and "rank" not in self.columns:
            found |= {Output.RATINGS, Output.ORDER} | ({Output.FALLBACKS} if "fallback" in self.columns else set())
        return frozenset(found)

    def _numbers(self, role: str) -> Floats:
        return read_numbers(self.sheet, self.columns[role], "auto", role)

    def _scores(self) -> Floats:
        """NaN where the score is masked."""
        columns, at = list(self.sheet.columns), self.columns["score"]
        if self.sheet.separator not in ("", ";"):  # where semicolons separate the fields, a point may group thousands
            with suppress(pa.ArrowInvalid):  # many times as fast as searching the text
                columns[at] = columns[at].cast(pa.float64())
        if pa.types.is_floating(columns[at].type):
            columns[at] = columns[at].cast(pa.float64())
            columns[at] = pc.if_else(pc.less(columns[at], _LOWEST_SCORE), None, columns[at])
        elif columns[at].type in (pa.string(), pa.large_string()):
            columns[at] = pc.if_else(pc.match_substring_regex(columns[at], _MASK_AS_TEXT), None, columns[at])
        scores = read_numbers(replace(self.sheet, columns=columns), at, "auto", "score")
        return np.where(scores < _LOWEST_SCORE, np.nan, scores)

    def _fallback(self) -> Flags:
        codes, spelt = read_ids(self.sheet.columns[self.columns["fallback"]])
        for code, text in enumerate(spelt):
            if not re.fullmatch(f"{_TRUE}|{_FALSE}", text.lower()) and text.lower() not in MISSING:
                place = self.sheet.place(int(np.argmax(codes == code)))
                raise InputError(f"{place}: the fallback {text!r:.80} is neither true nor false. Write 1 or 0.")
        return np.array([bool(re.fullmatch(_TRUE, text.lower())) for text in spelt])[codes]

    def _ids(self, role: str, known: Texts) -> tuple[Ints, Texts, Flags]:
        """Each row's code, the ids, and whether each row is padding. An id that the dataset has is no padding."""
        codes, ids = read_ids(self.sheet.columns[self.columns[role]])
        padding = _PADDING_IDS.difference(known)
        return codes, ids, np.array([text in padding for text in ids])[codes]

    def read(self, dataset: Ratings) -> Predictions:
        ranks = self._numbers("rank") if "rank" in self.columns else None
        scores = self._scores() if "score" in self.columns else None
        estimates = self._numbers("estimate") if Output.RATINGS in self.gives else None
        fallback = self._fallback() if Output.FALLBACKS in self.gives else None
        if ranks is not None and scores is not None and np.isnan(scores).all():
            scores = None
        users, user_ids, is_no_user = self._ids("user", dataset.user_ids)
        items, item_ids, is_no_item = self._ids("item", dataset.item_ids)
        is_padding, is_blank = is_no_user | is_no_item, (user_ids == "")[users] & (item_ids == "")[items]
        lacks_figure = [np.isnan(one) for one in (ranks, scores) if one is not None]
        is_masked = np.any(lacks_figure, axis=0) if lacks_figure else np.ones(len(users), bool)
        if estimates is not None:
            is_masked = is_masked & np.isnan(estimates)
        left_out = {MASKED: int((is_masked & ~is_padding).sum()), PADDING: int((is_padding & ~is_blank).sum())}
        kept = np.flatnonzero(~is_masked & ~is_padding)
        if not len(kept):
            raise InputError(f"{self.sheet.name}: there are no predictions in it: every row is masked or empty.")
        pairs = Ratings(users, items, np.zeros(len(users)), user_ids, item_ids)
        if len(kept) < len(pairs):
            pairs = pairs.take(kept).renumbered()
            estimates, ranks, scores = (None if one is None else one[kept] for one in (estimates, ranks, scores))
            fallback = None if fallback is None else fallback[kept]
        if self.is_elliot and scores is not None and ((np.diff(scores) > 0) & (np.diff(pairs.users) == 0)).any():
            raise InputError(
                f"{self.sheet.name}: it has no header, and its third column does not fall within each list, as a "
                "score would. Add a header that names it `score`, `rank` or `estimate`."
            )
        if self.is_trec and scores is not None:
            ranks, scores = _ranks_as_in_trec_eval(pairs, scores), None
        return Predictions(pairs, estimates, fallback, ranks, scores, left_out)


def _ranks_as_in_trec_eval(pairs: Ratings, scores: Floats) -> Floats:
    """It compares scores in single precision. Of equal ones, the item whose id is later as text comes first."""
    place_as_text = np.argsort(np.argsort(pairs.item_ids))[pairs.items]
    ranks = np.empty(len(scores))
    with np.errstate(over="ignore"):
        ranks[np.lexsort((-place_as_text, -scores.astype(np.float32)))] = np.arange(len(scores))
    return ranks


def _unnested(sheet: Sheet) -> Sheet:
    """LensKit writes a row for each user, with a list of records in its column `items`. Give each record a row."""
    for at, column in enumerate(sheet.columns):
        is_list = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
        if sheet.header and is_list and pa.types.is_struct(column.type.value_type):
            owners, records = pc.list_parent_indices(column), pc.list_flatten(column)
            others = [one for one in range(len(sheet.columns)) if one != at]
            return replace(
                sheet,
                header=[sheet.header[one] for one in others] + [field.name for field in records.type],
                columns=[sheet.columns[one].take(owners) for one in others] + records.flatten(),
                place=lambda row, owners=owners: sheet.place(owners[row].as_py()),  # type: ignore[misc]
            )
    return sheet


def _by_header(sheet: Sheet) -> dict[str, int]:
    header = sheet.header or []
    found = {
        role: at
        for role, usual in _USUAL_NAMES.items()
        for at, name in enumerate(header)
        if re.fullmatch(usual, plain(name))
    }
    if not found.keys() - {"fallback"}:
        raise InputError(
            f"{sheet.name}: it needs a header with `user`, `item`, and `estimate` for ratings or `score` or `rank` "
            "for lists. Only a TREC run, or a user, an item and a score between tabs, can do without."
        )
    others = [at for at in range(len(header)) if at not in found.values()]
    rest = replace(sheet, header=[header[at] for at in others], columns=[sheet.columns[at] for at in others])
    return found | {role: others[at] for role, at in find_columns(rest, _SPEC).items() if role != "time"}
