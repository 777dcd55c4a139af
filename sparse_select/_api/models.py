"""From a solver's arguments to checked problems, one for each member of a batch."""

from typing import Any

import numpy as np

from sparse_select_kernels.records import ColumnTerms

from .._costs import source_for
from .._costs.base import CostSource
from .._costs.within import CostsWithin
from .._devices import use_device
from .._labels import by_rows, by_targets, row_positions
from .._points import Points
from .._relaxation.constraint import RowConstraint
from .._relaxation.jobs import Model
from .arguments import Batch
from .constraint_checks import checked_capacities, checked_groups, with_capacities, with_quotas
from .model_checks import (
    NO_BUDGET,
    checked_max_cost,
    column_terms,
    constraint_type,
    is_default,
    row_limits,
    row_penalties,
)


def models_of(
    batch: Batch,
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
    weights = batch.matched(by_targets, weights, "weights")
    outlier_cost = batch.matched(by_targets, outlier_cost, "outlier_cost")
    penalty = batch.matched(by_rows, penalty, "penalty")
    include = batch.matched(row_positions, include, "include")
    exclude = batch.matched(row_positions, exclude, "exclude")
    terms = batch.checked(
        column_terms, weights=weights, outlier_cost=outlier_cost, coverage=coverage
    )
    penalties = batch.checked(row_penalties, penalty=0.0 if penalty is None else penalty)
    limits = batch.checked(row_limits, budget=budget, include=include, exclude=exclude)
    kinds = batch.checked(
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
    is_plain = all(map(is_default, limits_on_rows, limits_on_rows.values()))
    if not is_plain or (spends_all and penalty is not None):
        constraints = _limited(batch, constraints, terms, weights, spends_all, **limits_on_rows)
    matrices = batch.matrices
    if max_cost is not None:
        with use_device(batch.device):
            max_costs = batch.checked(checked_max_cost, max_cost=max_cost)
            matrices = batch.map(_within, matrices, terms, max_costs)
    return list(map(Model, matrices, terms, constraints))


def _limited(
    batch: Batch,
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
    groups = batch.matched(by_rows, groups, "groups")
    capacity = batch.matched(by_rows, capacity, "capacity")
    demand = batch.matched(by_targets, demand, "demand")

    def limited(plain: RowConstraint, own: ColumnTerms, named: Any, sizes: Any) -> RowConstraint:
        if (named or sizes) and not plain.is_linear:
            raise ValueError(f"{'groups' if named else 'capacity'} is not defined for norm=2")
        if named and sizes:
            raise ValueError("capacity cannot be combined with groups")
        if sizes:
            return with_capacities(plain, own, sizes[0], sizes[1], spends_all)
        if named or (spends_all and plain.penalty.any()):
            return with_quotas(plain, named, spends_all)
        return plain

    named = batch.checked(checked_groups, groups=groups, group_min=group_min, group_max=group_max)
    sizes = batch.checked(checked_capacities, capacity=capacity, demand=demand, weights=weights)
    return batch.map(limited, constraints, terms, named, sizes)


def _within(costs: Points | CostSource, terms: ColumnTerms, max_cost: float) -> Points | CostSource:
    """A pair that costs more than an outlier is never used in any case."""
    if max_cost >= terms.outlier[: costs.shape[1]].max():
        return costs
    return CostsWithin(source_for(costs), max_cost, terms.coverage)
