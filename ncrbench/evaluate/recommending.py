"""Train on all the ratings, and list what one user should see."""

import numpy as np

from ncrbench.common.errors import InputError, TrialError
from ncrbench.common.wording import counted
from ncrbench.config.methods import AlgorithmSpec, RatingSpec
from ncrbench.data.dataset import Dataset
from ncrbench.data.files.cells import tidy_id
from ncrbench.data.ratings import Ratings
from ncrbench.evaluate.fold import Training
from ncrbench.evaluate.scoring import DIVERGED
from ncrbench.evaluate.target import Target
from ncrbench.metrics import top_lists
from ncrbench.models.catalogue import Catalogue, Recipe


def user_number(dataset: Dataset, user: str) -> int:
    ids = dataset.ratings.user_ids
    found = np.flatnonzero(ids == tidy_id(user))
    if not len(found):
        alike = [one for one in ids if one.casefold().lstrip("0") == tidy_id(user).casefold().lstrip("0")]
        hint = f"Did you mean {alike[0]!r}?" if alike else f"Its ids look like {', '.join(map(repr, ids[:3]))}."
        raise InputError(
            f"user {user!r} is not among the {counted(len(ids), 'user')} of {dataset.name}, so there are no ratings "
            f"to recommend from. {hint}"
        )
    return int(found[0])


def recommend_items(
    dataset: Dataset, user: int, catalogue: Catalogue, algorithm: AlgorithmSpec, rating: RatingSpec, top: int
) -> dict[str, list[object]]:
    """Columns of rank, item, title (where the dataset has titles), score and estimated rating."""
    ratings = dataset.ratings
    training, target = Training.of(dataset, ratings), Target(rating, catalogue.plugins, ratings, dataset.scale)
    model = catalogue.fit(training.trainset(target), [Recipe(algorithm.name, algorithm.params)])
    users, rated = training.user_numbers[[user]], training.layout.by("user", ascending=True)
    (found,) = top_lists(
        model.score_all(users), 1, users, rated, training.turns(catalogue.seed)[1], min(top, ratings.n_items)
    )
    if found is None:
        raise TrialError(DIVERGED)
    listed = found[0][0] >= 0
    items, scores = np.argsort(training.item_numbers)[found[0][0][listed]], found[1][0][listed]
    pairs = Ratings(np.full(len(items), user), items, scores, ratings.user_ids, ratings.item_ids)
    ids = ratings.item_ids[items].tolist()
    return {
        "rank": list(range(1, len(ids) + 1)),
        "item": ids,
        **({"title": [dataset.titles.get(item, "") for item in ids]} if dataset.titles else {}),
        "score": scores.tolist(),
        "estimate": target.estimates("held-out", pairs, scores).tolist(),
    }
