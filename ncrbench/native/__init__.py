"""What the numba loops (kernels) of all models share.

A kernel takes plain arrays, checks nothing, and releases the GIL. Indices are unsigned where speed counts,
as numba tests a signed index for wrapping on every access.
"""
