"""A fold with all that its fits share. Trials, tuning and `recommend` all fit their models through it."""

from dataclasses import replace

import numpy as np

from ncrbench.common.arrays import Flags, Ints
from ncrbench.common.errors import Undefined
from ncrbench.common.threads import Memo, Work
from ncrbench.config.study import Rules
from ncrbench.evaluate.jobs import n_kept_values
from ncrbench.evaluate.recipes import Recipe
from ncrbench.evaluate.truth import truth_of
from ncrbench.metrics.estimates import FEWEST_RANKED, TestUsers
from ncrbench.metrics.groups import Grouping
from ncrbench.metrics.kernels import mark_hits
from ncrbench.models.algorithm import Role
from ncrbench.models.model import Fitting, Model, Pairs
from ncrbench.models.top_lists import ListRequest
from ncrbench.models.trainset import RatingIndex, Side, Trainset
from ncrbench.rating_methods.target import Target
from ncrbench.splitters.folds import Folds, model_seed
from ncrbench.splitters.split import Fold
from ncrbench.trials import Sizes, Truth


class IndexedFold:
    def __init__(self, folds: Folds, fold: Fold, rules: Rules, number: int | None, on_all: Memo | None = None) -> None:
        """`number` is None for a fit on all the data. Folds with the same `whole` may share the memo `on_all`."""
        self.folds, self.fold, self.rules, self.number = folds, fold, rules, number
        self.dataset, self.train, self.test = folds.dataset, fold.train, fold.test
        releases = None if fold.train.times is None else self.dataset.releases
        self.index = self.known = RatingIndex.of(fold.train, releases)
        if len(fold.history):
            self.known = RatingIndex.of(fold.train.followed_by(fold.history), releases)
        hidden = replace(fold.test, values=np.broadcast_to(np.nan, len(fold.test)))
        self.pairs = Pairs(self.known.user_numbers[fold.test.users], self.index.item_numbers[fold.test.items], hidden)
        self.test_users = TestUsers(fold.test.users)
        self.sizes = self._sizes()
        n_kept = n_kept_values(self.dataset)
        self._memo, self._trainsets, self._targets_on_all = Memo(), Memo(keep=n_kept), on_all or Memo(keep=32)

    def _sizes(self) -> Sizes:
        fold, pairs = self.fold, self.pairs
        sides: list[tuple[RatingIndex, Side, Ints]] = [
            (self.known, "user", pairs.users),
            (self.index, "item", pairs.items),
        ]
        cold_users, cold_items = (
            np.append(index.by(side).counts - fold.leaves_out, 0)[numbers] == 0  # -1 finds the 0
            for index, side, numbers in sides
        )
        n_cold, n_users = int((cold_users | cold_items).sum()), len(self.test_users.users)
        return Sizes(
            len(fold.train) - fold.leaves_out, len(fold.test), n_cold, n_users, int(cold_users.sum()), len(fold.history)
        )

    def in_item_groups(self, grouping: Grouping) -> tuple[Ints, TestUsers]:
        """The test rows of each group of items in turn, and their users, numbered group × n_users + user."""

        def find() -> tuple[Ints, TestUsers]:
            groups, rows = np.nonzero(grouping.members(self.truth.popularity[1:])[:, self.test.items])
            return rows, TestUsers(groups * self.test.n_users + self.test.users[rows])

        return self._memo.get("item groups", find)

    def inner(self, share: float) -> "IndexedFold":
        """The training data, divided into a part to fit on and a part to validate on."""
        return self._memo.get(share, lambda: IndexedFold(self.folds, self.fold.inner(share), self.rules, self.number))

    def for_tuning(self, share: float) -> "IndexedFold":
        """Its own inner fold, or that of the fold whose search serves this one too."""
        if self.number is None or (number := self.folds.split.tuned_on(self.number)) == self.number:
            return self.inner(share)
        return IndexedFold(self.folds, self.folds[number].inner(share), self.rules, number)

    def trainset(self, recipe: Recipe) -> Trainset:
        def target() -> Target:
            fitted_on = self.fold.whole if recipe.on_all else self.train
            return Target(recipe.rating, fitted_on, self.dataset.scale, self.rules.rescale)

        def make() -> Trainset:
            fitted = self._targets_on_all.get(recipe.rating_key, target) if recipe.on_all else target()
            return Trainset.of(self.index, fitted)

        return self._trainsets.get(recipe.rating_key, make)

    def fit(
        self, recipes: list[Recipe], work: Work, repeat: int = 0, is_screening: bool = False
    ) -> tuple[Model, Target]:
        """The recipes must be one group of `shared_fits`, each with its parameters chosen. `repeat` counts seeds."""
        declared, train = recipes[0].algorithm.declared, self.trainset(recipes[0])
        assert train.target is not None
        fit = declared.leaving_out.fit if self.fold.leaves_out and declared.leaving_out else declared.fit
        if is_screening and declared.screening:
            fit = declared.screening.fit
        fitting = Fitting(
            train,
            [recipe.algorithm.params for recipe in recipes],
            self.rules.seed if self.number is None else model_seed(self.rules.seed, self.number, repeat),
            work,
            self.fold.leaves_out,
            with_history=None if self.known is self.index else Trainset.of(self.known, train.target),
            folds=self.folds,
            fold=self.number,
            repeat=repeat,
            test=self.test if declared.role is Role.DIAGNOSTIC else None,
        )
        return fit(fitting), train.target

    @property
    def truth(self) -> Truth:
        return self._memo.get("truth", lambda: truth_of(self.fold, self.dataset, self.rules))

    def tie_ranks(self) -> Ints:
        """The seeded order that breaks ties between items, by the dataset's numbers."""
        return self._memo.get("ties", lambda: np.random.RandomState(self.rules.seed).permutation(self.train.n_items))

    def ranked_users(self) -> Ints:
        """Who gets a list, by the dataset's numbers. Raises `Undefined` where lists would mean nothing."""
        if self.fold.leaves_out:
            raise Undefined(
                "all-but-one has no single training set to rank from; use `split: {kind: holdout, per_user: 1}`"
            )
        users = self.truth.users[self.truth.ranked]
        # Lists are all that a small log can be judged by, and the tests allow for how few there are.
        if self.dataset.are_interactions and not len(users):
            raise Undefined("no test user is known in training; use a split that keeps some of each user's rows")
        if not self.dataset.are_interactions and len(users) < FEWEST_RANKED:
            raise Undefined(
                f"fewer than {FEWEST_RANKED} users could be ranked; use fewer folds, "
                "lower `relevant`, or raise `top_n: {users: ...}`"
            )
        return users

    def list_request(self, users: Ints, length: int, recipe: Recipe) -> ListRequest:
        """`users` have the dataset's numbers."""
        known, on_rating_scale = self.known, recipe.algorithm.declared.gives_ratings
        tie_ranks = self._memo.get("own ties", lambda: self.index.of_own_items(self.tie_ranks()))
        return ListRequest(
            known.user_numbers[users], length, known.by("user", ascending=True), tie_ranks, on_rating_scale
        )

    def listed_items(self, lists: Ints) -> Ints:
        """From a model's lists, which have the training numbers and end in -1s, to the items of `Lists`."""
        n_items = self.train.n_items
        items = self._memo.get("items", lambda: np.append(self.index.of_own_items(np.arange(n_items)) + 1, 0))
        return items.astype(np.min_scalar_type(n_items))[lists]  # `take` would first copy them to 64 bits

    def hits(self, items: Ints) -> Flags:
        """Which of the ranked users' `listed_items` are relevant."""
        truth, hits = self.truth, np.empty(items.shape, bool)
        mark_hits(items, truth.relevant_starts, truth.relevant_items, np.zeros(len(truth.popularity), bool), hits)
        return hits
