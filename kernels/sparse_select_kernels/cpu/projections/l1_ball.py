"""Projection onto the l1 ball, and what it leaves over, which is the prox of the max norm."""

import math

import numpy as np

from sparse_select_kernels.cpu.jit import Array, kernel
from sparse_select_kernels.cpu.projections.slices import (
    clip_magnitudes,
    fill,
    largest_magnitude,
    load_magnitudes,
    slice_at,
)
from sparse_select_kernels.cpu.projections.threshold import find_threshold


@kernel
def split_at_l1_balls(
    x: Array, out: Array, start: int, stop: int, radii: Array, remainder: bool
) -> None:
    """Project slices along the middle axis onto `sum |z| <= radius`, or store `x - z`."""
    magnitudes = np.empty(x.shape[1], np.float64)
    for index in range(start, stop):
        source, target = slice_at(x, index), slice_at(out, index)
        top = largest_magnitude(source)
        if top == math.inf:
            fill(target, math.nan)
        elif load_magnitudes(source, 1.0, magnitudes) <= radii[index]:
            clip_magnitudes(source, 0.0 if remainder else top, target)
        else:
            depth = min(find_threshold(magnitudes, top, radii[index])[0], top)
            if remainder:
                clip_magnitudes(source, top - depth, target)
            else:
                for i in range(len(source)):
                    target[i] = math.copysign(max(abs(source[i]) - top + depth, 0.0), source[i])
