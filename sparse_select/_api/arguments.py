"""From a solver's arguments to checked problems, one for each member of a batch."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, cast

import numpy as np

from sparse_select_kernels.records import Array, ColumnTerms

from .._backends.base import Result
from .._common.chunks import is_dask
from .._costs import checked_costs, source_for
from .._costs.base import CostSource
from .._costs.dense import DenseCosts
from .._costs.within import CostsWithin
from .._devices import common_device, use_device
from .._labels import NO_LABELS, Labels, by_rows, by_targets, labels_of, row_positions
from .._points import Points
from .._relaxation.constraint import RowConstraint
from .._relaxation.jobs import Model, name_in_errors
from .constraint_checks import checked_capacities, checked_groups, with_capacities, with_quotas
from .model_checks import (
    NO_BUDGET,
    checked_max_cost,
    column_terms,
    constraint_type,
    row_limits,
    row_penalties,
)

_DEFAULTS = {"group_min": 0}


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


class Batch:
    """The cost matrices of one call, which may be a batch of one."""

    def __init__(self, costs: Any) -> None:
        self.is_batch = _is_batch(costs)
        is_stacked = self.is_batch and hasattr(costs, "ndim")
        self._given: Any = costs if self.is_batch else [costs]
        self.count = len(self._given)
        self._places: Sequence[int] = range(self.count)
        self.device = common_device([costs] if is_stacked else self._given)
        self.labels = [NO_LABELS] * self.count if is_stacked else list(map(labels_of, self._given))
        self._has_labels = not is_stacked and any(own is not NO_LABELS for own in self.labels)

    @cached_property
    def matrices(self) -> list[Points | CostSource]:
        with use_device(self.device):
            return self._map(checked_costs, (self._given[place] for place in self._places))

    @property
    def stacked(self) -> Array | None:
        """The costs as one checked array, if they are a 3-D array of floats."""
        shape: tuple[int, ...] = getattr(self._given, "shape", (0,))
        if not all(shape) or is_dask(self._given) or "float" not in str(self._given.dtype):
            return None
        try:
            whole = cast(DenseCosts, checked_costs(self._given.reshape(-1, shape[2])))
        except (TypeError, MemoryError):  # `matrices` names the problem.
            return None
        return whole.values.reshape(shape)

    def own_values(self, value: each, name: str, places: Sequence[int] | Array) -> Sequence[Any]:
        if not self.is_batch:
            raise TypeError(f"{name} is wrapped in each(), but costs is not a batch")
        if len(value.values) != self.count:
            raise ValueError(f"{name} has {len(value.values)} values for {self.count} problems")
        return value.values if len(places) == self.count else [value.values[i] for i in places]

    def only(self, places: list[int], arguments: dict[str, Any]) -> tuple["Batch", dict[str, Any]]:
        """The problems at `places`, and their arguments. Errors still name those places."""
        if len(places) == self.count:
            return self, arguments
        part = copy(self)
        vars(part).pop("matrices", None)
        part.count, part._places, part.labels = (
            len(places),
            places,
            [self.labels[i] for i in places],
        )
        return part, {
            name: each(self.own_values(value, name, places)) if isinstance(value, each) else value
            for name, value in arguments.items()
        }

    def share_source(self, *, many_passes: bool = False) -> None:
        """Let a lone problem keep its source, and the distances in it, from solve to solve."""
        if not self.is_batch:
            with use_device(self.device):
                self.matrices = [source_for(self.matrices[0], many_passes=many_passes)]

    def place(self, index: int) -> int | None:
        return self._places[index] if self.is_batch else None

    def _map(self, function: Callable[..., Result], *columns: Iterable[Any]) -> list[Result]:
        results: list[Result] = []
        try:
            for arguments in zip(*columns, strict=True):
                results.append(function(*arguments))
        except Exception:
            with name_in_errors(self.place(len(results))):
                raise
        return results

    def checked(self, check: Callable[..., Result], **arguments: object) -> list[Result]:
        """`check(shape, *arguments)` for each problem, or once a shape if they share them all."""
        shapes, places = [matrix.shape for matrix in self.matrices], range(self.count)
        if not any(isinstance(value, each) for value in arguments.values()):
            return self._map(cache(lambda shape: check(shape, *arguments.values())), shapes)
        columns = [
            self.own_values(value, name, places)
            if isinstance(value, each)
            else [value] * self.count
            for name, value in arguments.items()
        ]
        return self._map(check, shapes, *columns)

    def matched(self, match: Callable[[Labels, Any, str], Any], value: Any, name: str) -> Any:
        """The argument `value`, with its labels turned into each problem's positions."""
        if not self.is_batch:
            return match(self.labels[0], value, name)
        if value is None or not self._has_labels:
            return value
        values = self.checked(lambda _, own: own, **{name: value})
        return each(self._map(match, self.labels, values, [name] * len(values)))

    def models(
        self,
        *,
        budget: Any = NO_BUDGET,
        penalty: Any = None,
        norm: Any = np.inf,
        weights: Any = None,
        coverage: Any = 1,
        include: Any = (),
        exclude: Any = (),
        outlier_cost: Any = None,
        max_cost: Any = None,
        spends_all: bool = False,
        **limits_on_rows: Any,
    ) -> list[Model]:
        """Check the terms that define each problem. With `spends_all`, the budget is a count."""
        weights = self.matched(by_targets, weights, "weights")
        outlier_cost = self.matched(by_targets, outlier_cost, "outlier_cost")
        penalty = self.matched(by_rows, penalty, "penalty")
        include = self.matched(row_positions, include, "include")
        exclude = self.matched(row_positions, exclude, "exclude")
        terms = self.checked(
            column_terms, weights=weights, outlier_cost=outlier_cost, coverage=coverage
        )
        penalties = self.checked(row_penalties, penalty=0.0 if penalty is None else penalty)
        limits = self.checked(row_limits, budget=budget, include=include, exclude=exclude)
        kinds = self.checked(
            constraint_type,
            budget=budget,
            norm=norm,
            weights=weights,
            coverage=coverage,
            include=include,
        )
        constraints = [
            kind(own_penalty, *own_limits)
            for kind, own_penalty, own_limits in zip(kinds, penalties, limits, strict=True)
        ]
        is_given = [value is not _DEFAULTS.get(name) for name, value in limits_on_rows.items()]
        if any(is_given) or (spends_all and penalty is not None):
            constraints = self._limited(constraints, terms, weights, spends_all, **limits_on_rows)
        matrices = self.matrices
        if max_cost is not None:
            with use_device(self.device):
                max_costs = self.checked(checked_max_cost, max_cost=max_cost)
                matrices = self._map(_within, matrices, terms, max_costs)
        return list(map(Model, matrices, terms, constraints))

    def _limited(
        self,
        constraints: list[RowConstraint],
        terms: list[ColumnTerms],
        weights: Any,
        spends_all: bool,
        *,
        groups: Any = None,
        group_min: Any = 0,
        group_max: Any = None,
        capacity: Any = None,
        demand: Any = None,
    ) -> list[RowConstraint]:
        """The constraints with their quotas or capacities."""
        groups = self.matched(by_rows, groups, "groups")
        capacity = self.matched(by_rows, capacity, "capacity")
        demand = self.matched(by_targets, demand, "demand")

        def limited(
            plain: RowConstraint, own: ColumnTerms, named: Any, sizes: Any
        ) -> RowConstraint:
            if (named or sizes) and not plain.is_linear:
                raise ValueError(f"{'groups' if named else 'capacity'} is not defined for norm=2")
            if named and sizes:
                raise ValueError("capacity cannot be combined with groups")
            if sizes:
                return with_capacities(plain, own, sizes[0], sizes[1], spends_all)
            if named or (spends_all and plain.penalty.any()):
                return with_quotas(plain, named, spends_all)
            return plain

        named = self.checked(
            checked_groups, groups=groups, group_min=group_min, group_max=group_max
        )
        sizes = self.checked(checked_capacities, capacity=capacity, demand=demand, weights=weights)
        return self._map(limited, constraints, terms, named, sizes)


def _within(costs: Points | CostSource, terms: ColumnTerms, max_cost: float) -> Points | CostSource:
    """A pair that costs more than an outlier is never used in any case."""
    if max_cost >= terms.outlier[: costs.shape[1]].max():
        return costs
    return CostsWithin(source_for(costs), max_cost, terms.coverage)


def _is_batch(costs: Any) -> bool:
    if isinstance(costs, list | tuple):
        return not costs or isinstance(costs[0], Points) or np.ndim(costs[0]) == 2
    return getattr(costs, "ndim", None) == 3
