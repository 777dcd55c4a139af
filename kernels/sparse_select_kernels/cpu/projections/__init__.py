"""Exact Euclidean projections, which `schedule` runs, and their backward passes.

Each projection handles the slices `start` to `stop - 1` of `x` and `out`, which are C-contiguous
and 3-D. It reads an entry for the last time before it writes it, so `out` may be `x`. The plain
threshold searches work in the arrays' own precision, and the other kernels in float64.
"""
