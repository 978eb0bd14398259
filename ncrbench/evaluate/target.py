"""A fitted rating method: what the model learns, what counts as the truth, and the way from score to estimate."""

from dataclasses import replace

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.common.errors import TrialError
from ncrbench.config.methods import RatingSpec
from ncrbench.data.ratings import Ratings, Scale
from ncrbench.plugins import Plugin
from ncrbench.transforms import UNIT_SCALE, RatingMethod, builtin_method, stretch, unstretch


class Target:
    def __init__(
        self, spec: RatingSpec, plugins: dict[str, Plugin], fitted_on: Ratings, scale: Scale, rescale: bool = True
    ) -> None:
        self.spec, self.dataset_scale = spec, scale
        self.scale = UNIT_SCALE if rescale and spec.name != "raw" else scale  # the model's
        self.fitted = (
            plugins[spec.name].load()(**spec.params) if spec.is_plugin else builtin_method(spec.name, spec.params)
        )
        if spec.is_fitted:
            self.fitted.fit(replace(fitted_on, values=self.stretched(fitted_on)))
        self.method: RatingMethod = self.fitted if spec.use == "target" else RatingMethod()

    def stretched(self, ratings: Ratings) -> Floats:
        return ratings.values if self.dataset_scale == UNIT_SCALE else stretch(ratings.values, self.dataset_scale)

    def _forward(self, method: RatingMethod, ratings: Ratings, values: Floats) -> Floats:
        values = np.asarray(method.forward(ratings.users, ratings.items, values), dtype=np.float64)
        if self.spec.is_plugin and (values.shape != (len(ratings),) or not (np.abs(values - 3) <= 2 + 1e-9).all()):
            raise TrialError(f"{self.spec.name}: forward() must give one value from 1 to 5 for each rating")
        return values

    def _for_model(self, values: Floats) -> Floats:
        return values if self.scale == UNIT_SCALE else unstretch(values, self.scale)

    @property
    def _is_untouched(self) -> bool:
        return self.scale == self.dataset_scale and not (self.spec.is_fitted and self.spec.use == "target")

    def values(self, ratings: Ratings) -> Floats:
        if self._is_untouched:
            return ratings.values
        return self._for_model(self._forward(self.method, ratings, self.stretched(ratings)))

    def similarity_values(self, ratings: Ratings) -> Floats | None:
        if self.spec.use != "similarity":
            return None
        return self._for_model(self._forward(self.fitted, ratings, self.stretched(ratings)))

    def null_scores(self, train: Ratings, test: Ratings, leave_out: bool) -> Floats:
        """What a model that knows nothing of taste would say: the mean rating, through the method."""
        known, own = (one.values if self._is_untouched else self.stretched(one) for one in (train, test))
        means = (known.sum() - own) / (len(known) - 1) if leave_out else np.full(len(test), known.mean())
        return means if self._is_untouched else self._for_model(self._forward(self.method, test, means))

    def truth(self, protocol: str, test: Ratings) -> Floats:
        return self._forward(self.method, test, self.stretched(test)) if protocol == "paper" else test.values

    def estimates(self, protocol: str, test: Ratings, scores: Floats) -> Floats:
        clipped = np.clip(scores, *self.scale)
        if protocol != "paper" and self._is_untouched:
            return clipped
        clipped = clipped if self.scale == UNIT_SCALE else stretch(clipped, self.scale)
        if protocol == "paper":
            return clipped
        ratings = np.clip(self.method.inverse(test.users, test.items, clipped), *UNIT_SCALE)
        if np.isnan(ratings).any():
            raise TrialError(f"{self.spec.name}: inverse() gave a value that is not a number")
        return unstretch(ratings, self.dataset_scale)
