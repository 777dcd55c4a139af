"""The two methods that solve a working set, as objects that hold their state between calls."""

import numpy as np

from ... import tuning
from ...records import Array, Subproblem
from ...tuning import admm_step_work
from ..runtime.threads import run_team
from . import admm, polish
from .cholesky import PANEL, Envelope
from .layout import lay_out
from .newton import Point, System
from .normal_equations import banded_order, entry_rows, envelope_starts

# Work is counted in rough nanoseconds, so that choices never depend on a clock.
_NEWTON_PAIR_WORK, _FORM_WORK, _FACTOR_WORK = 16.0, 0.5, 0.04
_WORK_PER_THREAD = 20_000
_BYTES_PER_NEWTON_PAIR = 150


def _padded(values: Array, size: int, fill: float) -> Array:
    result = np.full(size, fill)
    result[: values.size] = values
    return result


class Admm:
    """Halpern ADMM. `levels` and `prices` are those of the last iteration."""

    def __init__(
        self,
        subproblem: Subproblem,
        levels: Array,
        prices: Array,
        price_scales: Array,
        rho_factor: float,
    ) -> None:
        self._layout = lay_out(np.arange(levels.size), subproblem)
        self._iterate = admm.start_iterate(
            self._layout, subproblem.row_terms, levels, prices, price_scales, rho_factor
        )
        self.levels, self.prices = levels, prices
        self.step_work = admm_step_work(self._layout.cost.size, levels.size, prices.size)

    @property
    def rho_factor(self) -> float:
        return float(self._iterate.scalars[admm.RHO_FACTOR])

    def memory(self) -> admm.Memory:
        layout, it = self._layout, self._iterate
        return admm.Memory(
            row_start=layout.row_start,
            column=layout.column,
            state=it.state,
            levels=it.levels,
            column_rho=it.column_rho,
        )

    def carry_on_from(self, earlier: admm.Memory, was: Array) -> None:
        """Keep the `earlier` state, in which each row had the place `was`, or -1."""
        admm.carry_state(earlier, self._layout, self._iterate, was)

    def advance(self, count: int) -> None:
        threads = int(self.step_work / _WORK_PER_THREAD)
        self.levels, self.prices = np.empty_like(self.levels), np.empty_like(self.prices)
        run_team(
            admm.iterate, threads, self._layout, self._iterate, count, self.levels, self.prices
        )


class Polish:
    """The interior-point method. Making one only plans it: `step_work` and `size` tell its cost."""

    def __init__(self, subproblem: Subproblem) -> None:
        row_count = subproblem.pairs.counts.size
        self._arrange(np.arange(row_count), subproblem)
        # Ordering pays only where the factor, a third of rows cubed, rivals the work on the pairs.
        if _FACTOR_WORK * row_count**3 > _NEWTON_PAIR_WORK * subproblem.pairs.values.size:
            far_row = banded_order(self._layout, self._entry_row, row_count, 0)[0]
            self._arrange(
                banded_order(self._layout, self._entry_row, row_count, far_row), subproblem
            )
        self._first = envelope_starts(self._layout, self._entry_row)
        self._widths = PANEL * np.arange(1, self._first.size + 1) - self._first
        pairs, lengths = self._layout.cost.size, np.diff(self._layout.strip_start)
        self.step_work = float(
            _NEWTON_PAIR_WORK * (pairs + subproblem.cap.size)
            + _FORM_WORK * (lengths @ lengths) / 4
            + _FACTOR_WORK * PANEL * (self._widths @ self._widths)
        )
        self.size = _BYTES_PER_NEWTON_PAIR * pairs + 8 * PANEL * int(self._widths.sum())

    def _arrange(self, order: Array, subproblem: Subproblem) -> None:
        self._order, self._layout = order, lay_out(order, subproblem)
        self._entry_row = entry_rows(self._layout)

    def start(
        self,
        levels: Array,
        prices: Array,
        price_scales: Array,
        budget_price: float,
        gap: float,
        proximal_centre: Array,
        proximal_radius: float,
    ) -> None:
        """Start inward of a point whose duality gap is about `gap`.

        A proximal term holds each price within about `proximal_radius` scales of its centre.
        """
        layout, gap, inset = self._layout, tuning.START_GAP * gap, tuning.START_INSET
        pairs, columns, rows = layout.cost.size, layout.cap.size, layout.penalty.size
        self._levels_at = 2 * pairs + columns
        variables = self._levels_at + 2 * rows + 4
        self._point = Point(*np.zeros((4, variables)))
        ends = PANEL * np.cumsum(self._widths)
        base = ends - PANEL * (self._widths + self._first)
        matrix = Envelope(self._first, base, np.empty(ends[-1]), np.empty(rows))
        self._system = System(
            matrix=matrix,
            inverse=np.empty(pairs),
            coupling=np.zeros(pairs + 1),
            pair_term=np.zeros(pairs + 1),
            entry_coupling=np.empty(layout.slot.size),
            entry_row=self._entry_row,
            compliance=np.empty(columns),
            price_step=np.zeros(columns + 1),
            diagonal=np.empty(rows),
            level_step=np.empty(rows),
            budget_response=np.empty(rows),
            proximal_weight=(proximal_radius * price_scales) ** -2.0,
            proximal_centre=layout.cap - proximal_centre,
        )
        self._parts = np.empty((variables // polish.CHUNK + rows + 1, polish.MEASURES))
        self._progress = np.array([gap, gap, 0.0, 0.0])
        self._point.primal[-3:] = 1.0

        level = min(max(levels.mean(), 1 / levels.size), 0.5)
        inner_levels = _padded((1 - inset) * levels[self._order] + inset * level, rows, 0.5)
        product = gap / variables
        inner_prices = np.minimum(
            prices, layout.cap - np.maximum(0.1 * inset * price_scales, product)
        )
        budget_price = max(budget_price, product) if layout.budget < rows else product / rows
        polish.centre(layout, inner_levels, inner_prices, budget_price, product, self._point)

    def advance(self, wanted_gap: float, max_steps: int) -> None:
        """Step until `gap` is `wanted_gap`. It is infinite after a breakdown."""
        state = self._layout, self._point, self._system, self._parts, self._progress
        threads = int(self.step_work / (4 * _WORK_PER_THREAD))
        run_team(polish.polish, threads, *state, wanted_gap, max_steps)

    @property
    def gap(self) -> float:
        return float(max(self._progress[polish.GAP], self._progress[polish.INFEASIBILITY]))

    @property
    def steps(self) -> int:
        return int(self._progress[polish.STEPS])

    @property
    def levels(self) -> Array:
        levels = np.empty(self._order.size)
        levels[self._order] = self._point.primal[self._levels_at :][: levels.size]
        return levels

    def capped(self, price_scales: Array) -> Array:
        """Which columns use their slack variable."""
        slack = slice(self._levels_at - price_scales.size, self._levels_at)
        return self._point.primal[slack] * price_scales > self._point.dual[slack]

    @property
    def prices(self) -> Array:
        cap = self._layout.cap
        return np.maximum(cap - self._point.dual[self._levels_at - cap.size : self._levels_at], 0.0)
