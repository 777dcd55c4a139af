"""Small steps on arrays of indices."""

import numpy as np

from sparse_select_kernels.records import Array

_GOLDEN_RATIO = 0.6180339887


def mask_of(indices: Array, size: int) -> Array:
    return np.bincount(indices, minlength=size) > 0


def ranks_in_runs(keys: Array) -> Array:
    """For sorted `keys`, each one's place among its equals."""
    return np.arange(keys.size) - np.searchsorted(keys, keys)


def spread_keys(indices: Array) -> Array:
    """Numbers in [0, 1), of which the least belong to indices that lie evenly apart."""
    return indices * _GOLDEN_RATIO % 1
