"""A model that was trained elsewhere, and is known by its file. What would bias a comparison is refused."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ncrbench.common.arrays import Floats, Ints, Texts, place_in_group
from ncrbench.common.errors import InputError, TrialError
from ncrbench.common.wording import counted
from ncrbench.config.study import Rules
from ncrbench.data.files.ids import why_unmatched
from ncrbench.data.files.predictions import PredictionsFile
from ncrbench.data.ratings import Ratings
from ncrbench.models.model import Fitting, Model, Pairs, Prediction
from ncrbench.models.top_lists import ListRequest, TopLists
from ncrbench.native.shortlists import all_rounded
from ncrbench.rating_methods.method import stretch
from ncrbench.splitting import count_folds, dataset_rows

_FEWEST_TO_NAME_A_FOLD = 10
RATED, UNTRAINED = (
    "listed items were rated in training, and were removed",
    "listed items are not in training, and were removed",
)


class Imported(Model):
    def __init__(self, path_of: Callable[[str, int], Path], rules: Rules, fitting: Fitting) -> None:
        assert fitting.dataset is not None and fitting.fold is not None
        self.dataset, self.fold, self.rules, self.train = fitting.dataset, fitting.fold, rules, fitting.train
        self.path, self._counts = path_of(self.dataset.name, self.fold), dict[str, int]()
        try:
            self.file = PredictionsFile(self.path).read()
        except InputError as error:
            raise TrialError(f"{self.path.name} cannot be read", str(error)) from None
        ratings, pairs = self.dataset.ratings, self.file.pairs
        self.users = self._numbers("user", pairs.users, pairs.user_ids, ratings.user_ids, ratings.item_ids)
        self.items = self._numbers("item", pairs.items, pairs.item_ids, ratings.item_ids, ratings.user_ids)
        self.keys = self.users * ratings.n_items + self.items
        self.order = np.argsort(self.keys, kind="stable")
        self.sorted_keys = self.keys[self.order]
        if n_repeats := int(np.count_nonzero(np.diff(self.sorted_keys) == 0)):
            raise self._fault(f"{counted(n_repeats, 'row')} repeat a user and item. Keep one of each")
        self.is_trained_on = np.zeros(len(self.keys), bool)
        self.is_trained_on[self._rows_among(self.train.index.source)] = True
        self._refuse_another_fold()

    def _fault(self, cause: str, private: str = "") -> TrialError:
        return TrialError(f"in {'/'.join(self.path.parts[-3:])}, {cause}", private)

    def _numbers(self, role: str, codes: Ints, ids: Texts, known: Texts, other_side: Texts) -> Ints:
        number_of = {text: number for number, text in enumerate(known)}
        numbers = np.array([number_of.get(text, -1) for text in ids], dtype=np.int64)
        if (numbers < 0).any():
            cause = (
                f"{np.count_nonzero(numbers < 0):,} of {counted(len(ids), role)} match none of {self.dataset.name}'s"
            )
            raise self._fault(cause, why_unmatched(role, ids[numbers < 0], known, other_side))
        return numbers[codes]

    def _rows_with(self, keys: Ints) -> Ints:
        """Each key's row in the file, or -1. Keys that ascend are found many times as fast."""
        at = np.minimum(np.searchsorted(self.sorted_keys, keys), len(self.keys) - 1)
        return np.where(self.sorted_keys[at] == keys, self.order[at], -1)

    def _rows_of(self, pairs: Ratings) -> Ints:
        keys, rows = pairs.pair_keys(), np.empty(len(pairs), np.int64)
        order = np.argsort(keys)
        rows[order] = self._rows_with(keys[order])
        return rows

    def _rows_among(self, pairs: Ratings) -> Ints:
        rows = self._rows_with(np.sort(pairs.pair_keys()))
        return rows[rows >= 0]

    def _refuse_another_fold(self) -> None:
        """That fold's file avoids its training pairs, and so has pairs that this one trains on."""
        if (n_trained := int(self.is_trained_on.sum())) < _FEWEST_TO_NAME_A_FOLD:
            return
        is_in_file = self._rows_of(self.dataset.ratings) >= 0
        for other in range(count_folds(self.dataset, self.rules.split)):
            if not is_in_file[dataset_rows(self.dataset, self.rules.split, self.rules.seed, other)[0]].any():
                raise self._fault(
                    f"{counted(n_trained, 'pair')} are training data of fold {self.fold}, and none is of fold {other}: "
                    f"it was made for fold {other}. Check how the files are numbered"
                )

    def _refuse_another_scale(self, estimates: Floats) -> None:
        (low, high), values, mean = self.dataset.scale, self.train.values, float(estimates.mean())
        n_outside = np.count_nonzero(np.abs(estimates - (low + high) / 2) > 0.75 * (high - low))
        gap, on_unit = abs(mean - values.mean()), float(stretch(values, self.dataset.scale).mean())
        share = (on_unit - 1) / 4
        resembles_another = any(abs(mean - other) < gap / 4 for other in (0.0, share, on_unit, 1 + 9 * share))
        if 20 * n_outside > len(estimates) or gap > values.std() * (0.25 if resembles_another else 1):
            units = " The study has `log: true`: estimate the `log_rating` column." if self.dataset.is_logarithm else ""
            raise self._fault(
                f"the estimates seem to be on another scale: they run from {estimates.min():.3g} to "
                f"{estimates.max():.3g} with a mean of {mean:.3g}, and {n_outside:,} of {len(estimates):,} lie far "
                f"outside {low:g} to {high:g}, where the training ratings have a mean of {values.mean():.3g}.{units}"
            )

    def predict(self, pairs: Pairs) -> list[Prediction]:
        file = self.file
        if file.estimates is None or pairs.rows is None:
            raise self._fault("there is no `estimate` column, as the first fold's file has")
        rows = self._rows_of(pairs.rows)
        if n_missing := int(np.count_nonzero((rows < 0) | np.isnan(file.estimates[rows]))):
            n_cold = np.count_nonzero(((rows < 0) | np.isnan(file.estimates[rows])) & ~pairs.known)
            raise self._fault(
                f"{n_missing:,} of {counted(len(rows), 'test pair')} have no estimate ({n_cold:,} of them with a user "
                "or item that training lacks). Every model is scored on all of test.csv, so give each an estimate"
            )
        self._refuse_another_scale(file.estimates[rows])
        return [Prediction(file.estimates[rows], ~pairs.known if file.fallback is None else file.fallback[rows])]

    def top_lists(self, request: ListRequest) -> list[TopLists | None]:
        file, index, n = self.file, self.train.index, len(request.users)
        if not file.order:
            raise self._fault("there is no `score` or `rank` column, as the first fold's file has")
        position = np.full(index.size("user") + 1, -1)
        position[request.users] = np.arange(n)
        owners, items = position[index.user_numbers[self.users]], index.item_numbers[self.items]
        is_offered = (owners >= 0) & ~np.isnan(file.order[0])
        if n_missing := n - len(np.unique(owners[is_offered])):
            raise self._fault(f"{n_missing:,} of the {counted(n, 'user')} who are ranked have no list. List every user")
        removed = {RATED: is_offered & self.is_trained_on, UNTRAINED: is_offered & (items < 0)}
        self._counts = {what: count for what, flags in removed.items() if (count := int(flags.sum()))}
        rows = np.flatnonzero(is_offered & ~self.is_trained_on & (items >= 0))
        rows = rows[np.argsort(owners[rows], kind="stable")]
        keys = [key[rows] if file.is_ranked else all_rounded(key[rows]) for key in file.order]
        if not ((np.diff(keys[0]) > 0) | (np.diff(owners[rows]) > 0)).all():  # most files have each list in order
            rows = rows[np.lexsort((request.tie_ranks[items[rows]], *reversed(keys), owners[rows]))]
        wanted = np.minimum(index.size("item") - request.rated.counts[request.users], request.length)
        if n_short := int(np.count_nonzero((lengths := np.bincount(owners[rows], minlength=n)) < wanted)):
            raise self._fault(
                f"{n_short:,} of {counted(n, 'list')} have fewer than the {request.length} items that a metric needs "
                f"(the shortest has {lengths.min()}, once {sum(self._counts.values()):,} that were rated in training "
                "or are not in it are removed). Give longer lists"
            )
        ranks, lists = place_in_group(owners[rows]), np.full((n, request.length), -1, np.int32)
        kept = ranks < request.length
        lists[owners[rows[kept]], ranks[kept]] = items[rows[kept]]
        return [TopLists(lists, np.zeros(lists.shape))]

    def counts(self) -> dict[str, int]:
        return self._counts
