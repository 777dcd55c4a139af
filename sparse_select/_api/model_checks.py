"""Checks of the arguments that define one problem, given the shape of its costs."""

from typing import Any

import numpy as np

from sparse_select_kernels.constants import LARGEST_VALUE
from sparse_select_kernels.records import Array, ColumnTerms, padded_width

from .._common.checks import non_negative, number, real_array, require_all
from .._common.errors import InfeasibleError
from .._devices import on_host
from .._relaxation.constraint import Budget, RowConstraint
from .._relaxation.two_norm import TwoNorm
from .._results import Selection, Solution

NO_BUDGET = object()
_DEFAULTS = {"coverage": 1, "group_min": 0, "split": False}


def is_default(keyword: str, value: Any) -> bool:
    is_scalar = value is None or type(value) in (bool, int, float)
    return is_scalar and value == _DEFAULTS.get(keyword)


def moderate(values: Array, name: str) -> Array:
    is_moderate = (np.abs(values) <= LARGEST_VALUE) | (values == np.inf)
    require_all(is_moderate, values, name, f"a number of at most {LARGEST_VALUE:g} in size")
    return values


def column_terms(
    shape: tuple[int, int], weights: Any, outlier_cost: Any, coverage: Any
) -> ColumnTerms:
    width = shape[1]
    offset, weight, outlier = np.zeros((3, padded_width(width)))
    weight[:width], outlier[:width] = 1.0, np.inf
    if weights is not None:
        weight[:width] = moderate(
            non_negative(weights, "weights", (width,), finite=True), "weights"
        )
    if outlier_cost is not None:
        values = moderate(real_array(outlier_cost, "outlier_cost").astype(float), "outlier_cost")
        if values.shape not in ((), (width,)):
            raise ValueError(
                f"outlier_cost must be a scalar or have shape {(width,)}, not {values.shape}"
            )
        outlier[:width] = values
    if (coverage := number(coverage, "coverage", finite=True)) < 1:
        raise ValueError(f"coverage must be at least 1, but is {coverage:g}")
    return ColumnTerms(offset=offset, weight=weight, outlier=outlier, coverage=coverage)


def row_penalties(shape: tuple[int, int], penalty: Any) -> Array:
    return moderate(non_negative(penalty, "penalty", shape[:1], finite=True), "penalty")


def checked_max_cost(shape: tuple[int, int], max_cost: Any) -> float:
    if max_cost is None:
        return np.inf
    if (value := moderate(real_array(max_cost, "max_cost").astype(float), "max_cost")).ndim:
        raise ValueError(f"max_cost must be one number, but has shape {value.shape}")
    return float(value)


def row_mask(rows: Any, name: str, count: int) -> Array:
    indices = np.atleast_1d(list(rows) if isinstance(rows, set | frozenset) else on_host(rows))
    if indices.dtype == bool and indices.shape == (count,):
        return indices.copy()
    if indices.size and (indices.dtype.kind not in "iu" or indices.ndim > 1):
        raise TypeError(f"{name} must be row indices, labels or a boolean mask of {count} rows")
    if indices.size == count > 2 and indices.min() >= 0 and indices.max() <= 1:
        raise ValueError(
            f"{name} has a 0 or a 1 for each row, which could be a mask or row indices; pass "
            f"np.array({name}, bool) if it is a mask, or else name each row once"
        )
    require_all((indices >= 0) & (indices < count), indices, name, f"rows from 0 to {count - 1}")
    mask = np.zeros(count, bool)
    mask[indices.astype(np.int64)] = True
    return mask


def row_limits(
    shape: tuple[int, int], budget: Any, include: Any, exclude: Any
) -> tuple[Array, Array, float]:
    """The forced rows, the allowed rows, and the budget."""
    forced, shut = row_mask(include, "include", shape[0]), row_mask(exclude, "exclude", shape[0])
    if (both := np.flatnonzero(forced & shut)).size:
        raise ValueError(f"row {both[0]} is in both include and exclude")
    if shut.all():
        raise InfeasibleError("exclude shuts every row")
    if budget is NO_BUDGET:
        return forced, ~shut, np.inf
    budget, count = number(budget, "budget"), int(np.count_nonzero(forced))
    if count > budget:
        raise InfeasibleError(f"include opens {count} rows, but the budget is {budget:g}")
    return forced, ~shut, float(min(budget, shape[0]))


def constraint_type(
    shape: tuple[int, int], budget: Any, norm: Any, weights: Any, coverage: Any, include: Any
) -> type[RowConstraint]:
    if not np.isscalar(norm) or norm not in (2, np.inf):
        raise ValueError(f"norm must be 2 or np.inf, not {norm!r}")
    if norm == 2:
        given = {"weights": weights is not None, "coverage": coverage != 1}
        given["include"] = row_mask(include, "include", shape[0]).any()
        if name := next((name for name, is_given in given.items() if is_given), None):
            raise ValueError(f"{name} is not defined for norm=2; use norm=np.inf")
        return TwoNorm
    return RowConstraint if budget is NO_BUDGET else Budget


def warm_start_of(shape: tuple[int, int], warm_start: Any) -> Solution | None:
    if warm_start is None:
        return None
    if isinstance(warm_start, Selection):
        warm_start = warm_start.relaxation
    if not isinstance(warm_start, Solution):
        raise TypeError(
            f"warm_start must be a Solution or a Selection, not a {type(warm_start).__name__}; "
            "for a batch, wrap one for each problem in each()"
        )
    if (theirs := (warm_start.levels.size, warm_start.prices.size)) != shape:
        raise ValueError(f"warm_start solved costs of shape {theirs}, but these have {shape}")
    return warm_start
