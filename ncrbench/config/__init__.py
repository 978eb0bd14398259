"""The typed config, with every name and parameter. Light to import: no numpy, no numba."""
