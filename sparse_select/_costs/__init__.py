"""Cost sources: how the main loops read costs. `base` says what each must do."""

from typing import Any

import numpy as np

from sparse_select_kernels.records import Array, read_only

from .._common.checks import (
    EXACT_INTEGERS,
    is_sparse,
    numeric_matrix,
    require_exact_floats,
    stored_copy,
    stored_type,
)
from .._common.chunks import is_dask
from .._common.memory import available_memory
from .._devices import is_on_gpu
from .._points import Points
from .base import CostSource
from .dense import DenseCosts
from .distances import Distances, distances_of
from .geometry import Items, geometry_of
from .points import PointCosts
from .sparse import SparseCosts

_MATRIX = "a matrix of candidates x targets, or a batch of such matrices"
_ONE_BLOCK = 2**18  # Points with no more distances than this are measured once, in full.
_MOST_KEPT_WHOLE = 2**26  # The same, where they would be measured again and again.


def checked_costs(costs: Any) -> Points | CostSource:
    """`costs` as `Points` or a source, copied only if its type or order rules out reading it."""
    if isinstance(costs, Points | CostSource):
        return costs
    if type(costs) is not np.ndarray:
        if is_sparse(costs):
            return SparseCosts(costs)
        if is_dask(costs):
            from .dask import DaskCosts

            return DaskCosts(costs)
    array = numeric_matrix(costs, "costs", _MATRIX)
    # A few huge integers stand for forbidden pairs, and may be rounded. A huge offset may not.
    if array.dtype.kind in "iu" and abs(int(array.min())) > EXACT_INTEGERS:
        require_exact_floats(array, "costs")
    dtype = stored_type(array.dtype)
    is_host = isinstance(array, np.ndarray)
    if (
        array.dtype != dtype
        or not array.flags.c_contiguous
        or (is_host and not array.flags.aligned)
    ):
        array = stored_copy(array, f"a C-ordered {dtype} copy of costs")
    return _dense(array)


def _dense(values: Array) -> DenseCosts:
    if not is_on_gpu(values):
        return DenseCosts(read_only(values))
    from .cuda_dense import DeviceMatrix

    return DeviceMatrix(values)


def source_for(costs: Points | Distances | CostSource, *, many_passes: bool = False) -> CostSource:
    """The source of `checked_costs`. That of points holds memory, so drop it after use.

    With `many_passes`, a matrix of moderate size is quicker than measuring the near pairs for each.
    """
    if isinstance(costs, CostSource):
        return costs
    distances = distances_of(geometry_of(costs)) if isinstance(costs, Points) else costs
    rows, width = distances.geometry.shape
    many_passes |= isinstance(distances.geometry.candidates, Items)  # They have no screen.
    most = min(_MOST_KEPT_WHOLE, available_memory() // 16) if many_passes else 0
    if rows * width > max(_ONE_BLOCK, most):
        return PointCosts(distances)
    return _dense(distances.of_rows(np.arange(rows)))
