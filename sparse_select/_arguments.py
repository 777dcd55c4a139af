"""From a solver's arguments to checked problems, one for each member of a batch."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sparse_select_kernels.cpu.solver.terms import LARGEST_VALUE, Terms, padded_width

from ._checks import Array, non_negative, number, real_array, require_all
from ._devices import as_cupy, common_device, entered, is_on_gpu, on_host
from ._errors import InfeasibleError
from ._labels import NO_LABELS, Labels, by_rows, by_targets, labels_of, row_positions
from ._points import Points
from ._results import Selection, Solution
from ._sources import checked_costs

_NO_BUDGET = object()


@dataclass(frozen=True)
class each:
    """Give each problem of a batch its own value of an argument.

    >>> import numpy as np, sparse_select as ss
    >>> batch = np.stack([1 - np.eye(3), 2 - 2 * np.eye(3)])
    >>> [round(s.objective, 6) for s in ss.solve_budget(batch, ss.each([1, 2]))]
    [2.0, 2.0]
    """

    values: tuple[Any, ...]

    def __init__(self, values: Iterable[Any]) -> None:
        object.__setattr__(self, "values", tuple(values))


class Task(NamedTuple):
    costs: Any  # `Points`, or a cost source.
    terms: Terms
    allowed: Array


@contextmanager
def naming(index: int | None) -> Iterator[None]:
    """Say in any error which problem of a batch it concerns."""
    try:
        yield
    except (ValueError, TypeError, RuntimeError) as error:
        if index is not None:
            error.args = (f"problem {index} of the batch: {error}",)
        raise


class Batch:
    """The cost matrices of one call, which may be a batch of one."""

    def __init__(self, costs: Any) -> None:
        self.is_batch = _is_batch(costs)
        self.device = common_device(
            costs if self.is_batch and not hasattr(costs, "ndim") else [costs]
        )
        with entered(self.device):
            whole = as_cupy(costs) if is_on_gpu(costs) else costs
            self.matrices: list[Any] = self._map(checked_costs, whole if self.is_batch else [whole])
        self.labels = [NO_LABELS] * len(self.matrices)
        if not (self.is_batch and hasattr(costs, "ndim")):
            self.labels = list(map(labels_of, costs if self.is_batch else [costs]))

    def label(self, index: int) -> int | None:
        return index if self.is_batch else None

    def _map(self, function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
        results: list[Any] = []
        try:
            results.extend(map(function, *columns))
        except Exception:
            with naming(self.label(len(results))):
                raise
        return results

    def checked(self, check: Callable[..., Any], **arguments: Any) -> list[Any]:
        """`check(shape, *arguments)` for each problem, or once a shape if they share them all."""
        count, shapes = len(self.matrices), [matrix.shape for matrix in self.matrices]
        if not any(isinstance(value, each) for value in arguments.values()):
            return self._map(cache(lambda shape: check(shape, *arguments.values())), shapes)
        columns = []
        for name, value in arguments.items():
            if isinstance(value, each) and not self.is_batch:
                raise TypeError(f"{name} is wrapped in each(), but costs is not a batch")
            columns.append(value.values if isinstance(value, each) else (value,) * count)
            if len(columns[-1]) != count:
                raise ValueError(f"{name} has {len(columns[-1])} values for {count} problems")
        return self._map(check, shapes, *columns)

    def matched(self, match: Callable[[Labels, Any, str], Any], value: Any, name: str) -> Any:
        """The argument `value`, with its labels turned into each problem's positions."""
        if not self.is_batch:
            return match(self.labels[0], value, name)
        if all(labels is NO_LABELS for labels in self.labels):
            return value
        values = self.checked(lambda _, own: own, **{name: value})
        return each(self._map(match, self.labels, values, [name] * len(values)))

    def tasks(
        self,
        *,
        budget: Any = _NO_BUDGET,
        penalty: Any = 0.0,
        norm: Any = np.inf,
        weights: Any = None,
        coverage: Any = 1,
        include: Any = (),
        exclude: Any = (),
        outlier_cost: Any = None,
    ) -> list[Task]:
        """Check the terms that define each problem."""
        weights = self.matched(by_targets, weights, "weights")
        outlier_cost = self.matched(by_targets, outlier_cost, "outlier_cost")
        penalty = self.matched(by_rows, penalty, "penalty")
        include = self.matched(row_positions, include, "include")
        exclude = self.matched(row_positions, exclude, "exclude")
        checked = zip(
            self.matrices,
            self.checked(_column_terms, weights=weights, outlier_cost=outlier_cost),
            self.checked(_penalty, penalty=penalty),
            self.checked(_row_terms, budget=budget, include=include, exclude=exclude),
            self.checked(_model, norm=norm, weights=weights, coverage=coverage, include=include),
            strict=True,
        )
        return [
            Task(costs, Terms._make((*columns, penalties, forced, left, *model)), allowed)
            for costs, columns, penalties, (forced, allowed, left), model in checked
        ]


def _is_batch(costs: Any) -> bool:
    if isinstance(costs, list | tuple):
        return not costs or isinstance(costs[0], Points) or np.ndim(costs[0]) == 2
    return getattr(costs, "ndim", None) == 3


def _moderate(values: Array, name: str) -> Array:
    is_moderate = (np.abs(values) <= LARGEST_VALUE) | (values == np.inf)
    require_all(is_moderate, values, name, f"a number of at most {LARGEST_VALUE:g} in size")
    return values


def _column_terms(shape: tuple[int, int], weights: Any, outlier_cost: Any) -> tuple[Array, ...]:
    width = shape[1]
    offset, weight, outlier = np.zeros((3, padded_width(width)))
    weight[:width], outlier[:width] = 1.0, np.inf
    if weights is not None:
        weight[:width] = _moderate(
            non_negative(weights, "weights", (width,), finite=True), "weights"
        )
    if outlier_cost is not None:
        values = _moderate(real_array(outlier_cost, "outlier_cost").astype(float), "outlier_cost")
        if values.shape not in ((), (width,)):
            raise ValueError(
                f"outlier_cost must be a scalar or have shape {(width,)}, not {values.shape}"
            )
        outlier[:width] = values
    return offset, weight, outlier


def _penalty(shape: tuple[int, int], penalty: Any) -> Array:
    values = np.empty(shape[0])
    if isinstance(penalty, float | np.ndarray) and np.shape(penalty) in ((), values.shape):
        values[:] = real_array(penalty, "penalty")  # Batches check thousands: pass good ones fast.
        if values.min() >= 0 and values.max() <= LARGEST_VALUE:
            return values
    return _moderate(non_negative(penalty, "penalty", values.shape, finite=True), "penalty")


def _row_mask(rows: Any, name: str, count: int) -> Array:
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


def _row_terms(
    shape: tuple[int, int], budget: Any, include: Any, exclude: Any
) -> tuple[Array, Array, float]:
    forced, shut = _row_mask(include, "include", shape[0]), _row_mask(exclude, "exclude", shape[0])
    if (both := np.flatnonzero(forced & shut)).size:
        raise ValueError(f"row {both[0]} is in both include and exclude")
    if shut.all():
        raise InfeasibleError("exclude shuts every row")
    if budget is _NO_BUDGET:
        return forced, ~shut, np.inf
    budget, count = number(budget, "budget"), int(np.count_nonzero(forced))
    if count > budget:
        raise InfeasibleError(f"include opens {count} rows, but the budget is {budget:g}")
    return forced, ~shut, float(min(budget, shape[0]) - count)


def _model(
    shape: tuple[int, int], norm: Any, weights: Any, coverage: Any, include: Any
) -> tuple[float, bool]:
    if not np.isscalar(norm) or norm not in (2, np.inf):
        raise ValueError(f"norm must be 2 or np.inf, not {norm!r}")
    if (coverage := number(coverage, "coverage", finite=True)) < 1:
        raise ValueError(f"coverage must be at least 1, but is {coverage:g}")
    if norm == 2:
        given = {"weights": weights is not None, "coverage": coverage != 1}
        given["include"] = _row_mask(include, "include", shape[0]).any()
        if name := next((name for name, is_given in given.items() if is_given), None):
            raise ValueError(f"{name} is not defined for norm=2; use norm=np.inf")
    return coverage, bool(norm == 2)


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
