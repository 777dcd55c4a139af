"""A local minimum of `linear . mix + levels . interactions levels / 2` over mixtures of points."""

import numpy as np

from ... import tuning
from ...records import Array
from ..runtime.jit import hot_subroutine, kernel


@hot_subroutine
def coupling_of(one: Array, interactions: Array, other: Array) -> float:
    value = 0.0
    for i in range(one.size):
        for k in range(other.size if one[i] else 0):
            value += one[i] * interactions[i, k] * other[k]
    return value


@kernel
def improve_mix(
    vertices: Array, linear: Array, interactions: Array, mix: Array, slack: float
) -> float:
    """Shift weight from the worst vertex in use to the best, by exact line searches.

    `vertices` has each one's levels. Returns the objective of the new `mix`.
    """
    count = mix.size
    coupling, slope = np.empty((count, count)), linear.copy()
    for a in range(count):
        for b in range(count):
            coupling[a, b] = coupling_of(vertices[a], interactions, vertices[b])
            slope[a] += coupling[a, b] * mix[b]
    for _ in range(tuning.HULL_STEPS):
        best = worst = 0
        for a in range(count):
            if slope[a] < slope[best]:
                best = a
            if mix[a] > 0 and (not mix[worst] or slope[a] > slope[worst]):
                worst = a
        fall = slope[worst] - slope[best]
        if fall <= slack:
            break
        curvature = coupling[best, best] - 2 * coupling[best, worst] + coupling[worst, worst]
        shift = fall / curvature if fall < curvature * mix[worst] else mix[worst]
        mix[best], mix[worst] = mix[best] + shift, mix[worst] - shift
        for a in range(count):
            slope[a] += shift * (coupling[a, best] - coupling[a, worst])
    value = 0.0
    for a in range(count):
        value += 0.5 * mix[a] * (linear[a] + slope[a])
    return value
