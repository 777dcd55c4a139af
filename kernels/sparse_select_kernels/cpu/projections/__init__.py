"""Exact Euclidean projections.

Each projection kernel takes `(x, out, start, stop, ...)`, where `x` and `out` are C-contiguous and
3-D, and handles the slices numbered `start` to `stop - 1`. It reads an entry for the last time
before it writes it, so `out` may be `x`. Arithmetic is in float64 whatever the arrays hold.
"""
