"""The fast engine's models as Surprise algorithms, for `cross_validate`, `GridSearchCV` and the rest of Surprise."""
