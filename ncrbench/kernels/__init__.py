"""The numba loops. They take plain arrays, check nothing, and release the GIL.

Indices are unsigned where it counts: numba tests a signed index for wrapping on every access.
"""
