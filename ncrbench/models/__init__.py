"""A folder for each model, or family of models.

Its `spec.py` has the parameters, the memory estimate and the declaration, and must not load numba. `model.py` fits
and scores, with the loops in `kernels.py` or `kernels/`.
"""
