"""The threshold search behind the simplex, the l1 ball, its dual prox and the l1,inf ball."""

from sparse_select_kernels.cpu.jit import Array, subroutine
from sparse_select_kernels.cpu.projections.slices import safe_scale


@subroutine
def find_threshold(values: Array, top: float, mass: float) -> tuple[float, int]:
    """Solve `sum max(values - top + depth, 0) = mass`, where `top` is the largest value.

    Returns `depth` and the number of values at or above the threshold `top - depth`, and
    overwrites `values`. Measuring from the top keeps a small mass accurate among large values.

    This is Newton's method from below, which is exact once no value is left to drop. Each pass
    halves either the survivors or the excess mass, so there are few passes on any input.
    """
    scale = safe_scale(mass)
    mass *= scale
    count = len(values)
    for i in range(count):
        values[i] = (top - values[i]) * scale

    depth = mass
    while True:
        kept = 0
        total = lost = widest = 0.0
        for i in range(count):
            gap = values[i]
            if gap <= depth:
                values[kept] = gap
                kept += 1
                widest = max(widest, gap)
                # Compensated, because over many ties rounding errors share a sign and add up.
                rounded = total + gap
                lost += min(total, gap) - (rounded - max(total, gap))
                total = rounded
        # Rounding must not deepen the threshold past values that were already dropped.
        depth = min(depth, (mass + lost + total) / kept)
        if widest <= depth:
            return depth / scale, kept
        count = kept
