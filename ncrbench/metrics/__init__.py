"""The metrics, and how a trial is scored by them. Importing these does not load numba."""
