"""Fit one model as a trial would, and list what users should see."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ncrbench.common.arrays import Ints
from ncrbench.common.arrow import taken, text_array
from ncrbench.common.errors import InputError, TrialError
from ncrbench.common.progress import Progress, notice, stage
from ncrbench.common.wording import counted
from ncrbench.data.dataset import Dataset
from ncrbench.data.files.cells import tidy_id
from ncrbench.data.ratings import Ratings
from ncrbench.evaluate.answers import DIVERGED
from ncrbench.evaluate.fold import Fold
from ncrbench.evaluate.jobs import Setup
from ncrbench.evaluate.rows import Pairing
from ncrbench.evaluate.training import Training
from ncrbench.evaluate.tuning import tune
from ncrbench.evaluate.worker import running

_ROWS_A_BATCH = 1 << 17


class Recommender:
    def __init__(self, setup: Setup, dataset: Dataset, pairing: Pairing, fold: int | None, threads: int) -> None:
        """Without a `fold`, it trains on all the ratings."""
        self.setup, self.dataset, self.pairing, self.threads = setup, dataset, pairing, threads
        self.training = (
            Training(dataset, setup.rules, dataset.whole)
            if fold is None
            else Fold.of(dataset, setup.rules, fold).training
        )

    def everyone(self) -> Ints:
        """Those who have a training rating, by the dataset's numbers."""
        return np.flatnonzero(self.training.index.user_numbers >= 0)

    def one_user(self, user: str) -> Ints:
        known = self.everyone()
        ids = self.dataset.ratings.user_ids[known]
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
        training, dataset, ratings = self.training, self.dataset, self.dataset.ratings
        user_ids, item_ids = text_array(ratings.user_ids), text_array(ratings.item_ids)
        titles = text_array(dataset.titles.get(item, "") for item in ratings.item_ids) if dataset.titles else None
        own_items = training.index.of_own_items(np.arange(ratings.n_items))
        length = min(top, len(own_items))
        step = max(_ROWS_A_BATCH // length, 1)
        with running(self.pairing):
            with stage(progress, "Training"):
                recipe, search = tune(self.setup, training, self.pairing, self.threads)
                model, train = training.fit([recipe], self.threads)
            if search:
                chosen = ", ".join(f"{key} = {value}" for key, value in search.chosen.items())
                notice(f"Tuning by {search.metric} chose {chosen}.")
            for first in range(0, len(users), step):
                some = users[first : first + step]
                (found,) = model.top_lists(training.list_request(training.index.user_numbers[some], length, recipe))
                if found is None:
                    raise TrialError(DIVERGED)
                at_user, rank = np.nonzero(found.items >= 0)
                rows = Ratings(
                    some[at_user],
                    own_items[found.items[at_user, rank]],
                    found.scores[at_user, rank],
                    ratings.user_ids,
                    ratings.item_ids,
                )
                columns = {
                    "user": taken(user_ids, rows.users),
                    "item": taken(item_ids, rows.items),
                    "rank": rank + 1,
                    "score": rows.values,
                }
                if recipe.algorithm.gives_ratings and train.target and not dataset.are_interactions:
                    columns["estimate"] = train.target.estimates(rows, rows.values)
                yield columns | ({"title": taken(titles, rows.items)} if titles else {})
                if len(users) > step:
                    progress("Listing", first + len(some), len(users))
