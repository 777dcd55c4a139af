"""Other ways to project, each as `project(x, radius, out)` along the last axis of a matrix."""

import numba
import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating]


def sorted_threshold(heights: Matrix, radius: float) -> Matrix:
    sums = np.cumsum(np.sort(heights)[..., ::-1], axis=-1)
    sums -= radius
    sums /= np.arange(1, heights.shape[-1] + 1, dtype=heights.dtype)
    return sums.max(axis=-1, keepdims=True)


def by_sort(name: str, x: Matrix, radius: float, out: Matrix) -> Matrix:
    if name == "simplex":
        return np.maximum(np.subtract(x, sorted_threshold(x, radius), out=out), 0, out=out)
    level = np.maximum(sorted_threshold(np.abs(x, out=out), radius), 0)
    np.clip(x, -level, level, out=out)
    return out if name == "prox_linf" else np.subtract(x, out, out=out)


@numba.njit(inline="always")
def _condat_threshold(row: Matrix, radius: float, magnitudes: bool, kept: Matrix) -> float:
    """Condat's scan (Mathematical Programming 158, 2016). `kept[:waiting]` is its second list."""
    kept[0] = abs(row[0]) if magnitudes else row[0]
    waiting, size, level = np.uint64(0), np.uint64(1), kept[0] - radius
    one = np.uint64(1)
    for i in range(one, np.uint64(row.size)):
        value = abs(row[i]) if magnitudes else row[i]
        if value > level:
            kept[size] = value
            size += one
            level += (value - level) / (size - waiting)
            if level <= value - radius:
                waiting, level = size - one, value - radius
    first = waiting
    while waiting:
        waiting -= one
        if kept[waiting] > level:
            first -= one
            kept[first] = kept[waiting]
            level += (kept[first] - level) / (size - first)
    while True:
        before, left = size, size - first
        size = first
        for i in range(first, before):
            if kept[i] > level:
                kept[size] = kept[i]
                size += one
            elif left > one:
                left -= one
                level += (level - kept[i]) / left
        if size == before:
            return level


@numba.njit(cache=True, error_model="numpy")
def _condat(x: Matrix, radius: float, kind: int, out: Matrix) -> None:
    kept = np.empty(x.shape[1], np.float64)
    for r in range(x.shape[0]):
        row, result, zero = x[r], out[r], x.dtype.type(0)
        if kind == 0:
            level = x.dtype.type(_condat_threshold(row, radius, False, kept))
            for i in range(row.size):
                result[i] = max(row[i] - level, zero)
        else:
            level = x.dtype.type(max(_condat_threshold(row, radius, True, kept), 0.0))
            for i in range(row.size):
                clipped = min(max(row[i], -level), level)
                result[i] = clipped if kind == 2 else row[i] - clipped


def by_condat(name: str, x: Matrix, radius: float, out: Matrix) -> Matrix:
    _condat(x, radius, ["simplex", "l1_ball", "prox_linf"].index(name), out)
    return out


def l1inf_by_sort(x: Matrix, radius: float, out: Matrix) -> Matrix:
    """Sort each row once, then Newton's method on the mass that every open row loses."""
    heights = np.sort(np.abs(x))[:, ::-1]
    sums = np.cumsum(heights, axis=1)
    breaks = sums - heights * np.arange(1, x.shape[1] + 1, dtype=x.dtype)
    rows, mass = np.arange(len(x)), 0.0
    while True:
        counts = np.count_nonzero(breaks <= mass, axis=1)
        rates = (sums[:, -1] > mass) / counts
        means = sums[rows, counts - 1] * rates
        better = (means.sum() - radius) / rates.sum()
        if better <= mass:
            levels = np.maximum(means - mass * rates, 0).astype(x.dtype)[:, None]
            return np.clip(x, -levels, levels, out=out)
        mass = better


def capped_by_sort(x: Matrix, radius: float, upper: float) -> Matrix:
    """Going down, the sum's slope rises by 1 at each `x`, and falls by 1 at each `x - upper`."""
    breaks = np.concatenate([x, x - upper], axis=1)
    order = np.argsort(-breaks)
    breaks = np.take_along_axis(breaks, order, 1)
    slopes = np.where(order < x.shape[1], 1, -1).cumsum(1)
    sums = np.cumsum(slopes[:, :-1] * -np.diff(breaks), axis=1)
    piece = np.count_nonzero(sums < radius, axis=1, keepdims=True)
    low, total, slope = (
        np.take_along_axis(part, piece, 1) for part in (breaks[:, 1:], sums, slopes)
    )
    return np.clip(x - (low + (total - radius) / slope), 0, upper)


def weighted_by_sort(x: Matrix, radius: float, weights: Matrix) -> Matrix:
    heights = np.abs(x)
    order = np.argsort(-heights / weights)
    rates = weights[order]
    sums = np.cumsum(rates * np.take_along_axis(heights, order, 1), axis=1) - radius
    threshold = (sums / np.cumsum(rates * rates, axis=1)).max(axis=1, keepdims=True, initial=0)
    return np.copysign(np.maximum(heights - threshold * weights, 0), x)


def by_pyproximal(x: Matrix, radius: float, rates: Matrix, upper: float) -> Matrix:
    """Its bisection onto a hyperplane within a box, one row at a time."""
    from pyproximal.projection import HyperPlaneBoxProj

    project = HyperPlaneBoxProj(rates, radius, lower=0, upper=upper)
    return np.array([project(row) for row in x])
