"""The class that stands for each built-in algorithm. Importing this loads neither Surprise nor any model."""

import re

from ncrbench.models.catalogue import ALGORITHMS

# From a class's name to the algorithm's name in a config, such as GFCF to GF-CF.
ALGORITHM_OF_CLASS = {re.sub(r"\W", "", name): name for name in ALGORITHMS}


def built_in_name(cls: type) -> str | None:
    """Surprise's own classes, and ours, stand for the algorithm of their name. A subclass of one does not."""
    return ALGORITHM_OF_CLASS.get(cls.__name__) if cls.__module__.startswith(("surprise.", "ncrbench.")) else None
