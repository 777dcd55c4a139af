"""Projection onto the l1,inf ball.

The projection clips each row at its own level. Every row with a positive level loses the same
mass, and the levels sum to the radius. A level is convex and piecewise linear in that mass, with
slope `-1 / count` when `count` entries are clipped, so Newton's method finds the mass from below.
"""

import math

import numpy as np

from sparse_select_kernels.cpu.jit import Array, kernel, subroutine
from sparse_select_kernels.cpu.projections.slices import (
    clip_magnitudes,
    fill,
    largest_magnitude,
    load_magnitudes,
    safe_scale,
)
from sparse_select_kernels.cpu.projections.threshold import find_threshold


@kernel
def project_l1inf_balls(x: Array, out: Array, start: int, stop: int, radii: Array) -> None:
    """Project the matrices `x[start:stop]` onto `sum_i max_j |z_ij| <= radius`."""
    rows = x.shape[1]
    tops = np.empty(rows, np.float64)
    for index in range(start, stop):
        matrix, radius = x[index], radii[index]
        top = norm = 0.0
        for row in range(rows):
            tops[row] = largest_magnitude(matrix[row])
            top = max(top, tops[row])
            norm += tops[row]
        if top == math.inf:
            for row in range(rows):
                fill(out[index, row], math.nan)
            continue
        levels = tops if norm <= radius else _find_levels(matrix, tops, radius, safe_scale(top))
        for row in range(rows):
            clip_magnitudes(matrix[row], levels[row], out[index, row])


@subroutine
def _find_levels(matrix: Array, tops: Array, radius: float, scale: float) -> Array:
    """Return the levels for a matrix outside the ball, given its rows' largest magnitudes."""
    rows, columns = matrix.shape
    levels = np.empty(rows, np.float64)
    if radius == 0.0:
        fill(levels, 0.0)
        return levels
    norms = np.empty(rows, np.float64)
    counts = np.empty(rows, np.float64)
    rates = np.empty(rows, np.float64)  # How fast each level falls; 0 once it has reached 0.
    magnitudes = np.empty(columns, np.float64)
    heaviest = 0.0
    for row in range(rows):
        norms[row] = load_magnitudes(matrix[row], scale, magnitudes)
        heaviest = max(heaviest, norms[row])
        levels[row] = tops[row] * scale
        counts[row] = rates[row] = 1.0

    mass = _lower_levels(levels, rates, radius * scale)
    counts_grew = True
    while counts_grew:
        counts_grew = False
        for row in range(rows):
            # A tangent reaches 0 before its level does, so the norm decides which rows are gone.
            levels[row] = rates[row] = 0.0
            if norms[row] > mass or norms[row] == heaviest:
                load_magnitudes(matrix[row], scale, magnitudes)
                depth, count = find_threshold(magnitudes, tops[row] * scale, max(mass, 0.0))
                levels[row] = max(tops[row] * scale - depth, 0.0)
                rates[row] = 1.0 / count
                if count > counts[row]:
                    counts[row] = count
                    counts_grew = True
        mass += _lower_levels(levels, rates, radius * scale)

    for row in range(rows):
        levels[row] /= scale
    return levels


@subroutine
def _lower_levels(levels: Array, rates: Array, radius: float) -> float:
    """Move the levels along their tangents until they sum to `radius`; return the added mass.

    Correcting the levels, and not deriving them from the mass, keeps their sum accurate when the
    radius is tiny beside the entries.
    """
    mass = 0.0
    previous_total = math.inf
    while True:
        total = rate = last_zero = 0.0
        for row in range(len(levels)):
            if rates[row] > 0.0:
                total += levels[row]
                rate += rates[row]
                last_zero = max(last_zero, levels[row] / rates[row])
        step = (total - radius) / rate
        mass += step

        # A step that cancels most of the total leaves a rounding error worth another pass.
        again = 2.0 * radius < total < previous_total
        previous_total = total
        for row in range(len(levels)):
            lowered = levels[row] - step * rates[row]
            # Only rounding can take the last rows below 0, so those stay.
            if lowered < 0.0 and levels[row] / rates[row] < last_zero:
                rates[row] = 0.0
                previous_total = math.inf
                again = True
            levels[row] = max(lowered, 0.0)
        if not again:
            return mass
