"""The problem with capacities as a program for HiGHS, on some of the rows and pairs."""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from sparse_select_kernels.records import Array

from .._results import Entries
from .capacities import Capacities
from .highs import Answer, Program, solve_program
from .problem import Problem

_ROUNDING = 1e-9


class Links(NamedTuple):
    """Pairs, each with its row among all of the problem's, its column and its excess cost."""

    rows: Array
    columns: Array
    costs: Array

    def at(self, places: Array) -> "Links":
        return Links(*(field[places] for field in self))


class Point(NamedTuple):
    objective: float  # +inf if it is not feasible.
    levels: Array
    entries: Entries


def links_of(problem: Problem, rows: Array, caps: Array) -> Links:
    counts, columns, costs = problem.backend.fetched(problem.pairs(rows, caps))
    return Links(np.repeat(rows, counts), columns.astype(np.int64), costs)


def checked_point(problem: Problem, links: Links, shares: Array, least_levels: Array) -> Point:
    """These shares with the levels that they need, of at least `least_levels`."""
    constraint, width = cast(Capacities, problem.constraint), problem.width
    used = np.flatnonzero(shares > 1e-3 * _ROUNDING)
    used = used[np.argsort(links.columns[used], kind="stable")]
    (rows, columns, costs), shares = links.at(used), np.minimum(shares[used], 1.0)
    loads = np.bincount(rows, shares * constraint.demand[columns], problem.row_count)
    levels = np.maximum(least_levels, constraint.forced).astype(float)
    np.maximum.at(levels, rows, shares)
    with np.errstate(divide="ignore", invalid="ignore"):
        levels = np.fmax(levels, loads / constraint.capacity)
    unmet = 1 - np.bincount(columns, shares, width)
    is_short, is_within = unmet > _ROUNDING, levels.max() <= 1 + _ROUNDING
    levels = np.minimum(levels, 1.0)
    paid = costs @ shares + unmet[is_short] @ problem.outlier_costs[:width][is_short]
    is_within &= unmet.min() >= -_ROUNDING and levels.sum() <= constraint.budget * (1 + _ROUNDING)
    objective = float(paid + constraint.penalty @ levels) if is_within else math.inf
    return Point(objective, levels, Entries(np.bincount(columns, minlength=width), rows, shares))


class CapacityProgram:
    """Its variables are the levels of `rows`, the shares of `links`, and unmet shares."""

    def __init__(self, problem: Problem, rows: Array, links: Links, unit: float) -> None:
        """`unit` is about what a column pays."""
        self._problem, self._rows, self._links, self._unit = problem, rows, links, unit
        self._constraint = cast(Capacities, problem.constraint)
        self._places = np.searchsorted(rows, links.rows)

    def _program(self, levels: Array | None) -> Program:
        from scipy.sparse import block_array, coo_array, diags_array, eye_array

        constraint = self._constraint
        rows = self._rows
        links = self._links
        width = self._problem.width
        pairs, outlier = np.arange(links.rows.size), self._problem.outlier_costs[:width]
        capacity = constraint.capacity[rows]
        scale = np.where(capacity > 0, capacity, constraint.demand.max() or 1.0)
        loads = constraint.demand[links.columns] / scale[self._places]
        ones, size = np.ones(pairs.size), (rows.size, pairs.size)
        blocks = [
            [
                None,
                coo_array((ones, (links.columns, pairs)), (width, pairs.size)),
                eye_array(width),
            ],
            [diags_array(-capacity / scale), coo_array((loads, (self._places, pairs)), size), None],
            [coo_array(np.ones((1, rows.size))), None, None],
        ]
        total = constraint.budget if constraint.spends_all else 0.0
        low, high = [1.0, -np.inf, total], [1.0, 0.0, constraint.budget]
        least, most = constraint.forced[rows], np.ones(rows.size)
        if levels is None:
            of_row = coo_array((-ones, (pairs, self._places)), size[::-1])
            blocks = [*blocks, [of_row, eye_array(pairs.size), None]]
            low = [*low, -np.inf]
            high = [*high, 0.0]
        else:
            least = most = levels[rows]
            low[2], high[2] = 0.0, np.inf
        sizes = [width, rows.size, 1, pairs.size][: len(blocks)]
        costs = [constraint.penalty[rows], links.costs, np.where(outlier < np.inf, outlier, 0.0)]
        return Program(
            costs=np.concatenate(costs) / self._unit,
            matrix=block_array(blocks, format="csc"),
            low=np.repeat(low, sizes),
            high=np.repeat(high, sizes),
            least=np.append(least, np.zeros(pairs.size + width)),
            most=np.concatenate([most, most[self._places], outlier < np.inf]),
        )

    def _shares(self, values: Array) -> Array:
        return values[self._rows.size :][: self._places.size]

    def solve_relaxed(self, levels: Array | None, deadline: float) -> tuple[Point, Array] | None:
        """With the `levels` fixed, if given. Also returns the prices."""
        answer, problem = solve_program(self._program(levels), deadline), self._problem
        if answer.values is None:
            return None
        shares, none = self._shares(answer.values), np.zeros(problem.row_count)
        prices = problem.padded(self._unit * answer.duals[: problem.width])
        return checked_point(problem, self._links, shares, none), np.clip(
            prices, 0, problem.ceiling
        )

    def solve_whole(
        self, split: bool, start: Point | None, deadline: float, **options: Any
    ) -> tuple[Point | None, Answer]:
        """With whole levels, and unless `split` with whole shares."""
        problem, rows, links = self._problem, self._rows, self._links
        program = self._program(None)._replace(whole=rows.size + (0 if split else links.rows.size))
        answer = solve_program(program, deadline, start and self._values_of(start), **options)
        answer = answer._replace(bound=self._unit * answer.bound)
        if answer.values is None:
            return None, answer
        shares = self._shares(answer.values)
        levels = np.bincount(rows, answer.values[: rows.size].round(), problem.row_count)
        shares = (shares if split else shares.round()) * levels[links.rows]
        return checked_point(problem, links, shares, levels), answer

    def _values_of(self, point: Point) -> Array:
        from scipy.sparse import csc_array

        counts, rows, shares = point.entries
        z = csc_array((shares, rows, np.append(0, np.cumsum(counts))), self._problem.source.shape)
        shares = z[self._links.rows, self._links.columns] if self._places.size else np.zeros(0)
        unmet = 1 - np.bincount(self._links.columns, shares, counts.size)
        return np.concatenate([point.levels[self._rows], shares, np.maximum(unmet, 0.0)])
