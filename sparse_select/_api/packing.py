"""Pack the tiny problems of a batch into flat arrays.

Only shapes and types are checked here, and the kernels check the values. Whatever either refuses
goes to the main loop, whose checks name the fault.
"""

from typing import Any

import numpy as np

from sparse_select_kernels.records import Array, Packed, read_only

from .._backends.cpu import CPU
from .._batches import tuning
from .._batches.compiled import TinyProblems
from .._common.checks import real_array
from .._common.memory import available_memory
from .._costs.dense import DenseCosts
from .._devices import import_cupy, is_on_gpu, on_host
from .._labels import by_rows, by_targets, row_positions
from .arguments import Batch, each
from .model_checks import NO_BUDGET, is_default, row_mask

_BYTES_PER_PAIR = 32


def flat_values(value: Any, batch: Batch, places: Array, sizes: Array, ndim: int = 1) -> Array:
    """Each problem's scalar, vector or square matrix, of its size in `sizes`, as one array."""
    if not isinstance(value, each):
        lines = real_array(value, "")[None]
    else:
        values = batch.own_values(value, "", places)
        if np.ma.MaskedArray in set(map(type, values)):
            raise TypeError("stacking would drop the masks")
        try:
            lines = real_array(values, "")
        except (ValueError, TypeError, RuntimeError):  # They differ in shape, or are on a GPU.
            parts = [
                flat_values(own, batch, places, sizes[place : place + 1], ndim)
                for place, own in enumerate(values)
            ]
            return np.concatenate(parts)
    if lines.ndim == 1:
        return np.repeat(np.broadcast_to(lines.astype(float), sizes.shape), sizes**ndim)
    if lines.shape[1:] != (sizes[0],) * ndim or np.ptp(sizes):
        raise ValueError("the shapes do not match")
    return np.array(
        np.broadcast_to(lines, (sizes.size, *lines.shape[1:])), float, order="C"
    ).ravel()


def _flat_mask(rows: Any, batch: Batch, places: Array, sizes: Array) -> Array:
    """Each problem's set of rows, as one mask."""
    rows = batch.matched(row_positions, rows, "")
    if isinstance(rows, each):
        owns = batch.own_values(rows, "", places)
        return np.concatenate([row_mask(own, "", n) for own, n in zip(owns, sizes, strict=True)])
    shared = row_mask(rows, "", sizes.min())
    for size in set(sizes.tolist()):
        row_mask(rows, "", size)  # It must be valid for each.
    starts, mask = np.cumsum(sizes) - sizes, np.zeros(sizes.sum(), bool)
    mask[starts[:, None] + np.flatnonzero(shared)] = True
    return mask


def whole_numbers(value: Any) -> bool:
    values = value.values if isinstance(value, each) else [value]
    return all(issubclass(kind, int | np.integer) for kind in set(map(type, values)))


def _tiny_costs(batch: Batch) -> tuple[Array, Array, Array]:
    """The places and shapes of the tiny matrices, and their costs, which may be on a GPU."""
    if (stacked := batch.stacked(tuning.SMALL_ENTRIES)) is not None:
        return np.arange(batch.count), np.tile(stacked.shape[1:], (batch.count, 1)), stacked.ravel()
    tiny = {
        place: matrix
        for place, matrix in enumerate(batch.matrices)
        if isinstance(matrix, DenseCosts) and matrix.values.size <= tuning.SMALL_ENTRIES
    }
    arrays = [matrix.values.ravel() for matrix in tiny.values()]
    if arrays and all(matrix.backend is not CPU for matrix in tiny.values()):
        costs = import_cupy().concatenate(arrays)
    else:
        costs = np.concatenate([np.empty(0), *map(on_host, arrays)])
    return np.array(list(tiny)), np.array([matrix.shape for matrix in tiny.values()]), costs


def pack(
    batch: Batch,
    deadline: float,
    *,
    tol: Any,
    max_iter: Any = None,
    budget: Any = NO_BUDGET,
    penalty: Any = None,
    norm: Any = np.inf,
    weights: Any = None,
    outlier_cost: Any = None,
    coverage: Any = 1,
    include: Any = (),
    exclude: Any = (),
    max_cost: Any = None,
    **others: Any,
) -> TinyProblems | None:
    """The problems that the kernels may be able to solve, if all `others` have their defaults."""
    if not (batch.is_batch and batch.count and all(map(is_default, others, others.values()))):
        return None
    places, shapes, costs = _tiny_costs(batch)
    if not places.size or _BYTES_PER_PAIR * costs.size > available_memory():
        return None
    (rows, widths), ones = shapes.T, np.ones(places.size, np.int64)

    def flat(value: Any, default: float, sizes: Array = ones, ndim: int = 0) -> Array:
        return flat_values(default if value is None else value, batch, places, sizes, ndim)

    try:
        norms = flat(norm, np.nan)
        packed = Packed(
            costs=read_only(on_host(costs).astype(float, copy=False)),
            pair_start=np.append(0, np.cumsum(rows * widths)),
            row_start=np.append(0, np.cumsum(rows)),
            column_start=np.append(0, np.cumsum(widths)),
            weight=flat(batch.matched(by_targets, weights, "weights"), 1.0, widths, 1),
            outlier=flat(
                batch.matched(by_targets, outlier_cost, "outlier_cost"), np.inf, widths, 1
            ),
            penalty=flat(batch.matched(by_rows, penalty, "penalty"), 0.0, rows, 1),
            is_included=_flat_mask(include, batch, places, rows),
            is_excluded=_flat_mask(exclude, batch, places, rows),
            coverage=flat(coverage, np.nan),
            max_cost=flat(max_cost, np.inf),
            budget=np.full(places.size, np.inf) if budget is NO_BUDGET else flat(budget, np.nan),
            has_two_norm=norms == 2,
            tol=flat(tol, np.nan),
            max_iter=np.clip(flat(max_iter, np.inf), 0, tuning.SMALL_ITERATIONS).astype(np.int64),
        )
    except (ValueError, TypeError):
        return None
    has_norms = np.isin(norms, (2, np.inf) if weights is None else np.inf).all()
    if not (has_norms and (max_iter is None or whole_numbers(max_iter))):
        return None
    has_all_rows = not (packed.is_included.any() or packed.is_excluded.any())
    can_propose = (
        is_on_gpu(costs) and has_all_rows and max_cost is None and packed.coverage.max() == 1
    )
    return TinyProblems(places, packed, costs if can_propose else None, deadline)
