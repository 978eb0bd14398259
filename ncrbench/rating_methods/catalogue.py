"""Every built-in rating method, by the name that a config uses."""

from ncrbench.config.schema import Parameters
from ncrbench.rating_methods.method import RatingDeclaration
from ncrbench.rating_methods.ncr import NCR_METHODS

PLAIN_RATING, UNSCALED_RATING = "original", "raw"

RATINGS = {
    PLAIN_RATING: RatingDeclaration(Parameters, None),
    **NCR_METHODS,
    UNSCALED_RATING: RatingDeclaration(Parameters, None, keeps_scale=True),
}
