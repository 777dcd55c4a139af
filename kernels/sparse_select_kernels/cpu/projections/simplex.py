"""Projection onto the simplex."""

import math

import numpy as np

from sparse_select_kernels.cpu.jit import Array, kernel, subroutine
from sparse_select_kernels.cpu.projections.slices import fill, slice_at
from sparse_select_kernels.cpu.projections.threshold import find_threshold


@kernel
def project_simplices(x: Array, out: Array, start: int, stop: int, radii: Array) -> None:
    """Project slices along the middle axis onto `z >= 0, sum z = radius`; -inf is a mask."""
    values = np.empty(x.shape[1], np.float64)
    for index in range(start, stop):
        source, target = slice_at(x, index), slice_at(out, index)
        top = _load(source, values)
        if not math.isfinite(top):
            fill(target, math.nan)
            continue
        depth, _ = find_threshold(values, top, radii[index])
        for i in range(len(source)):
            target[i] = max(source[i] - top + depth, 0.0)


@subroutine
def _load(source: Array, values: Array) -> float:
    """Copy `source` into `values` and return its maximum, or NaN if it holds one."""
    top = -math.inf
    for i in range(len(source)):
        if math.isnan(source[i]):
            return math.nan
        values[i] = source[i]
        top = max(top, values[i])
    return top
