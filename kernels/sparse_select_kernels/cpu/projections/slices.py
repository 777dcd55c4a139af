"""Find a slice in a batch, and measure it."""

import math

from sparse_select_kernels.cpu.jit import Array, subroutine

_HUGE = 2.0**900
_SHRINK = 2.0**-124  # A power of two, so scaling by it does not round.


@subroutine
def slice_at(batch: Array, index: int) -> Array:
    """View one slice along the middle axis of an outer x length x inner array."""
    outer, inner = divmod(index, batch.shape[2])
    return batch[outer, :, inner]


@subroutine
def fill(target: Array, value: float) -> None:
    """Set every entry; slice assignment is slower to compile."""
    for i in range(len(target)):
        target[i] = value


@subroutine
def largest_magnitude(source: Array) -> float:
    """Return max |source|, or infinity if any entry is not finite."""
    largest = 0.0
    for i in range(len(source)):
        if not math.isfinite(source[i]):
            return math.inf
        largest = max(largest, abs(source[i]))
    return largest


@subroutine
def safe_scale(magnitude: float) -> float:
    """Return a factor that keeps sums of numbers up to `magnitude` from overflowing."""
    return _SHRINK if magnitude > _HUGE else 1.0


@subroutine
def load_magnitudes(source: Array, scale: float, magnitudes: Array) -> float:
    """Store `scale * |source|` in `magnitudes` and return their sum."""
    total = 0.0
    for i in range(len(source)):
        magnitudes[i] = scale * abs(source[i])
        total += magnitudes[i]
    return total


@subroutine
def clip_magnitudes(source: Array, level: float, target: Array) -> None:
    """Store `source`, limited to [-level, level], in `target`."""
    for i in range(len(source)):
        target[i] = math.copysign(min(abs(source[i]), level), source[i])
