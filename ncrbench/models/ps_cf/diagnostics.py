"""Reference rows that see test ratings on purpose, to show what figures like the PS-CF paper's would take."""

from typing import Any

from ncrbench.common.arrays import Floats
from ncrbench.models.model import Fitting, Model, Pairs, Prediction
from ncrbench.models.ps_cf.kernels.sums import KEEP, SKIP, SUBTRACT
from ncrbench.models.ps_cf.model import Personalized
from ncrbench.models.trainset import RatingIndex, Trainset


class _Diagnostic(Model):
    """It answers for the fold's test ratings alone."""

    def __init__(self, prediction: Prediction) -> None:
        self.prediction = prediction

    def predict(self, pairs: Pairs) -> list[Prediction]:
        return [self.prediction]


def _test_ratings(fitting: Fitting, train: Trainset) -> tuple[Pairs, Floats]:
    test, index = fitting.test, train.index
    assert test is not None and train.target is not None
    return Pairs(index.user_numbers[test.users], index.item_numbers[test.items]), train.target.values(test)


def _size_alone(fitting: Fitting) -> Any:
    return fitting.params.model_copy(update={"size": None, "personalize": ["size"]})


def look_ahead(fitting: Fitting) -> Model:
    """For each test rating, the combination that comes closest to it."""
    model = Personalized(fitting.train, fitting.params, fitting.threads, SUBTRACT if fitting.leave_out else KEEP)
    return _Diagnostic(model.closest_to(*_test_ratings(fitting, fitting.train)))


def best_on_test(fitting: Fitting) -> Model:
    """The one size with the least test error."""
    model = Personalized(fitting.train, _size_alone(fitting), fitting.threads, SUBTRACT if fitting.leave_out else KEEP)
    return _Diagnostic(model.best_for_all(*_test_ratings(fitting, fitting.train)))


def similarities_once(fitting: Fitting) -> Model:
    """The same, with similarities and means that include the test ratings."""
    train = fitting.train
    assert fitting.test is not None and train.target is not None and fitting.dataset is not None
    if not fitting.leave_out:
        both = train.index.source.followed_by(fitting.test)
        train = Trainset.of(
            RatingIndex.of(both, None if both.times is None else fitting.dataset.releases), train.target
        )
    model = Personalized(train, _size_alone(fitting), fitting.threads, SKIP, n_neighbour_rows=len(fitting.train.values))
    return _Diagnostic(model.best_for_all(*_test_ratings(fitting, train)))
