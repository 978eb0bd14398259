"""Each algorithm, metric, split, protocol and rating method, declared once.

Every other layer asks a declaration what its component is, and never compares its name. A declaration
names its code lazily, so that reading a config loads neither numpy nor numba.
"""
