"""Fit one model as a trial would, and list what users should see."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ncrbench.common.arrays import Ints
from ncrbench.common.arrow import taken, text_array
from ncrbench.common.errors import InputError, TrialError
from ncrbench.common.progress import Progress, notice, stage
from ncrbench.common.threads import Work
from ncrbench.common.wording import counted
from ncrbench.data.files.cells import tidy_id
from ncrbench.data.ratings import Ratings
from ncrbench.evaluate.answers import DIVERGED
from ncrbench.evaluate.indexed_fold import IndexedFold
from ncrbench.evaluate.jobs import Setup
from ncrbench.evaluate.recipes import Recipe
from ncrbench.evaluate.tuning import tune
from ncrbench.evaluate.worker import running
from ncrbench.splitters.folds import Folds

_ROWS_A_BATCH = 1 << 17


class Recommender:
    def __init__(self, setup: Setup, folds: Folds, recipe: Recipe, number: int | None, threads: int) -> None:
        """It trains on one fold's training data or, without a `number`, on all the ratings."""
        self.setup, self.dataset, self.recipe, self.work = setup, folds.dataset, recipe, Work(threads)
        self.fold = IndexedFold(folds, folds.undivided() if number is None else folds[number], setup.rules, number)

    def _tuned(self) -> Recipe:
        if not self.recipe.tunings:
            return self.recipe
        best, search = tune(self.setup, self.fold, self.recipe, self.work)
        chosen = ", ".join(f"{key} = {value}" for key, value in search.chosen.items())
        notice(f"Tuning by {search.metric} chose {chosen}.")
        return self.recipe.candidates()[best]

    def everyone(self) -> Ints:
        """Those who have a training rating or a history, by the dataset's numbers."""
        return np.flatnonzero(self.fold.known.user_numbers >= 0)

    def one_user(self, given: str | float) -> Ints:
        known, user = self.everyone(), str(given)
        ids = self.dataset.ratings.user_ids[known]
        if isinstance(given, float) and given.is_integer() and user not in ids:  # from a DataFrame's row of numbers
            user = str(int(given))
        if not len(found := known[ids == tidy_id(user)]):
            alike = [one for one in ids if one.casefold().lstrip("0") == tidy_id(user).casefold().lstrip("0")]
            hint = f"Did you mean {alike[0]!r}?" if alike else f"Its ids look like {', '.join(map(repr, ids[:3]))}."
            raise InputError(
                f"user {user!r} is not among the {counted(len(ids), 'user')} of {self.dataset.name}, so there are no "
                f"ratings to recommend from. {hint}"
            )
        return found

    def lists(self, users: Ints, top: int, progress: Progress) -> Iterator[dict[str, Any]]:
        """Columns for some users at a time: user, item, rank, score, and where there are any, estimate and title."""
        fold, dataset, ratings = self.fold, self.dataset, self.dataset.ratings
        user_ids, item_ids = text_array(ratings.user_ids), text_array(ratings.item_ids)
        titles = text_array(dataset.titles.get(item, "") for item in ratings.item_ids) if dataset.titles else None
        own_items = fold.index.of_own_items(np.arange(ratings.n_items))
        length = min(top, len(own_items))
        step = max(_ROWS_A_BATCH // length, 1)
        with running(self.recipe):
            with stage(progress, "Training"):
                recipe = self._tuned()
                model, target = fold.fit([recipe], self.work)
            for first in range(0, len(users), step):
                some = users[first : first + step]
                (found,) = model.top_lists(fold.list_request(some, length, recipe))
                if found is None:
                    raise TrialError(DIVERGED)
                at_user, rank = np.nonzero(found.items >= 0)
                items, scores = own_items[found.items[at_user, rank]], found.scores[at_user, rank]
                rows = Ratings(some[at_user], items, scores, ratings.user_ids, ratings.item_ids)
                columns = {
                    "user": taken(user_ids, rows.users),
                    "item": taken(item_ids, rows.items),
                    "rank": rank + 1,
                    "score": rows.values,
                }
                if recipe.algorithm.declared.gives_ratings and not dataset.are_interactions:
                    columns["estimate"] = target.estimates(rows, rows.values)
                yield columns | ({"title": taken(titles, rows.items)} if titles else {})
                if len(users) > step:
                    progress("Listing", first + len(some), len(users))
