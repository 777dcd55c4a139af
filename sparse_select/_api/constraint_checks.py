"""Checks of the groups and the capacities, with errors that say what cannot be met."""

import numbers
from collections.abc import Hashable
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array, ColumnTerms

from .._common.checks import non_negative
from .._common.errors import InfeasibleError
from .._devices import on_host
from .._relaxation.capacities import Capacities
from .._relaxation.constraint import RowConstraint
from .._relaxation.quotas import Groups, Quotas, one_group
from .model_checks import moderate

_ROUNDING = 1 + 1e-12
NamedGroups = tuple[list[Hashable], Groups]


def checked_groups(
    shape: tuple[int, int], groups: Any, least: Any, most: Any
) -> NamedGroups | None:
    if groups is None:
        if most is not None or not (isinstance(least, numbers.Real) and least == 0):
            raise TypeError("group_min and group_max need groups, with a label for each row")
        return None
    labels = on_host(groups)
    labels = labels.tolist() if hasattr(labels, "tolist") else labels
    if isinstance(labels, str) or not isinstance(labels, list | tuple | range):
        raise TypeError(f"groups must be a sequence of labels, not a {type(groups).__name__}")
    if len(labels) != shape[0]:
        raise ValueError(f"groups has {len(labels)} labels, but there are {shape[0]} rows")
    places: dict[Hashable, int] = {}
    try:
        of_row = np.array([places.setdefault(label, len(places)) for label in labels], np.int64)
    except TypeError:
        raise TypeError(
            "groups must have one label, such as a name or a number, for each row"
        ) from None
    for label, place in places.items():
        if label is None or str(label != label) != "False":  # NaN, or pandas' NA.
            raise ValueError(f"row {int((of_row == place).argmax())} has no group, but {label}")
    least = _limits(least, "group_min", places, 0.0)
    most = _limits(most, "group_max", places, np.inf)
    return list(places), Groups(of_row, least, most)


def _limits(value: Any, name: str, places: dict[Hashable, int], default: float) -> Array:
    limits = np.full(len(places), default)
    if hasattr(value, "items"):
        for label, count in value.items():
            if label not in places:
                raise ValueError(f"{name} has the label {label!r}, but no row is in that group")
            limits[places[label]] = _count(count, name)
    elif value is not None:
        limits[:] = _count(value, name)
    return limits


def _count(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, or a mapping from labels to numbers")
    if not (0 <= float(value) == np.floor(float(value))):
        raise ValueError(f"{name} counts rows, so it must be a whole number from 0, not {value}")
    return float(value)


def with_quotas(plain: RowConstraint, named: NamedGroups | None, spends_all: bool) -> Quotas:
    """`spends_all` says that the budget is an exact count."""
    rows = plain.penalty, plain.forced, plain.allowed
    if not named:
        return Quotas(*rows, plain.budget, one_group(plain.penalty.size), spends_all)
    labels, (of_row, least, most) = named
    included, sizes = (np.bincount(of_row[mask], minlength=least.size) for mask in rows[1:])
    faults = [
        (least > most, "group_min is {least:g} for the group {label!r}, but group_max is {most:g}"),
        (least > sizes, "the group {label!r} needs {least:g} rows, but only {size} may be chosen"),
        (
            included > most,
            "include has {included} rows of the group {label!r}, which may have {most:g}",
        ),
    ]
    for is_faulty, message in faults:
        if is_faulty[g := is_faulty.argmax()]:
            values = {"least": least[g], "most": most[g], "size": sizes[g], "included": included[g]}
            raise InfeasibleError(message.format(label=labels[g], **values))
    budget = f"{'k' if spends_all else 'the budget'} is {plain.budget:g}"
    if (needed := np.maximum(least, included).sum()) > plain.budget:
        raise InfeasibleError(
            f"the {least.size} groups need {needed:g} rows together, but {budget}"
        )
    if spends_all and (possible := np.minimum(most, sizes).sum()) < plain.budget:
        raise InfeasibleError(
            f"the {least.size} groups may have {possible:g} rows together, but {budget}"
        )
    return Quotas(*rows, plain.budget, named[1], spends_all)


def checked_capacities(
    shape: tuple[int, int], capacity: Any, demand: Any, weights: Any
) -> tuple[Array, Array] | None:
    if capacity is None:
        if demand is not None:
            raise TypeError("demand needs capacity; to scale the targets' costs, pass weights")
        return None
    demand = next(value for value in (demand, weights, 1.0) if value is not None)
    return (
        moderate(non_negative(capacity, "capacity", shape[:1], finite=False), "capacity"),
        moderate(non_negative(demand, "demand", shape[1:], finite=True), "demand"),
    )


def with_capacities(
    plain: RowConstraint, terms: ColumnTerms, capacity: Array, demand: Array, spends_all: bool
) -> Capacities:
    if terms.coverage != 1:
        raise ValueError("capacity cannot be combined with a coverage above 1")
    rows = plain.penalty, plain.forced, plain.allowed
    constraint = Capacities(*rows, plain.budget, capacity, demand, spends_all)
    levels = constraint.largest_levels()
    needed = demand[terms.outlier[: demand.size] == np.inf].sum()
    most = levels @ constraint.capacity
    if needed > _ROUNDING * most:
        raise InfeasibleError(
            f"the demand is {needed:,.10g}, but {levels.sum():g} rows have a capacity of at most "
            f"{most:,.10g}; allow more rows, raise capacity, or pass outlier_cost"
        )
    return constraint


def require_whole_targets_to_fit(constraint: Capacities, terms: ColumnTerms) -> None:
    demand = np.where(terms.outlier[: constraint.demand.size] == np.inf, constraint.demand, 0.0)
    levels = constraint.largest_levels()
    remedy = "raise capacity, or pass split=True or outlier_cost"
    if demand.max() > _ROUNDING * (largest := constraint.capacity[levels > 0].max()):
        raise InfeasibleError(
            f"target {demand.argmax()} has a demand of {demand.max():,.10g}, but the largest "
            f"capacity is {largest:,.10g}; {remedy}"
        )
    if count := np.count_nonzero(demand):
        most = levels @ np.floor(_ROUNDING * constraint.capacity / demand[demand > 0].min())
        if count > most:
            raise InfeasibleError(
                f"{levels.sum():g} rows have room for at most {most:,.0f} whole targets, but there "
                f"are {count:,}; {remedy}"
            )
