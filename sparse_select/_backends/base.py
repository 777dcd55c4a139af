"""What a processor does for the solvers. `cpu` and `cuda` each have one such back end.

Pairs stay where the back end keeps them, and all else is on the host. Work is counted in the time
that one CPU core would need for it, in rough nanoseconds.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from sparse_select_kernels.records import (
    Array,
    Assignment,
    Columns,
    ColumnTerms,
    Costs,
    Lists,
    OpenRows,
    Pairs,
    Subproblem,
    Subset,
    Swaps,
)

Result = TypeVar("Result")


class AdmmMethod(Protocol):
    """ADMM on one working set. `levels` and `prices` are those of the last iteration."""

    levels: Array
    prices: Array
    step_work: float

    @property
    def rho_factor(self) -> float: ...

    def advance(self, count: int) -> None: ...

    def memory(self) -> Any:
        """The part of the state that outlives its working set, in the back end's own form."""

    def carry_on_from(self, earlier: Any, was: Array) -> None:
        """Keep the `earlier` memory, in which each row had the place `was`, or -1."""


class Backend(Protocol):
    speed: float  # The work that it does in a nanosecond.
    round_work: float  # What the main loop spends on any round,
    iteration_work: float  # and ADMM on any iteration.
    block_work: float  # Limits on a block of rows whose pairs are measured together.
    block_rows: int
    block_pairs: int
    cheap_assignment: int  # So many pairs are quicker to assign from than to narrow down.

    def most_kept_pairs(self) -> float:
        """How many pairs a source of points may hold between passes."""

    def require_memory(self, size: int, purpose: str, /) -> None: ...

    def in_blocks(
        self,
        run: Callable[[int, int], Result],
        length: int,
        work: float,
        /,
        *,
        largest: float = ...,
    ) -> list[Result]:
        """`run(first, last)` for ranges that cover `length`, each of at most `largest` work."""

    def fetched(self, value: Result, /) -> Result:
        """An array, or a record of arrays, on the host."""

    # The passes over some rows, which `CostSource.map` runs. The CPU's kernels document them.

    def price_rows(
        self, costs: Costs, rows: Array, terms: ColumnTerms, prices: Array, squares: bool, /
    ) -> Array: ...

    def lower_prices(
        self,
        costs: Costs,
        rows: Array,
        terms: ColumnTerms,
        penalty: Array,
        gains: Array,
        prices: Array,
        /,
    ) -> Array: ...

    def gather_pairs(
        self, costs: Costs, rows: Array, terms: ColumnTerms, limits: Array, /
    ) -> Pairs: ...

    def price_swaps(
        self,
        costs: Costs,
        rows: Array,
        terms: ColumnTerms,
        penalty: Array,
        keeps_size: bool,
        limits: Array,
        subset: Subset,
        /,
    ) -> Swaps: ...

    # Lists of pairs.

    def as_lists(self, pairs: Pairs, rows: Array, row_count: int, /) -> Lists: ...

    def joined(self, parts: list[Pairs], /) -> Pairs:
        """Join the pairs of successive blocks of rows."""

    def side_by_side(self, pieces: list[Pairs], /) -> Pairs:
        """Join pieces that hold different columns of the same rows."""

    def cheapest_first(self, pairs: Pairs, width: int, /) -> Columns: ...

    def assign_pairs(
        self, pairs: Pairs, width: int, terms: ColumnTerms, open_rows: OpenRows, limits: Array, /
    ) -> Assignment:
        """Serve each column from its `pairs`, which are those below `limits`."""

    def admm(
        self,
        subproblem: Subproblem,
        levels: Array,
        prices: Array,
        price_scales: Array,
        rho_factor: float,
        /,
    ) -> AdmmMethod: ...


def map_rows(
    backend: Backend,
    kernel: Callable[..., Result],
    costs: Costs,
    rows: Array,
    row_work: float,
    *args: object,
) -> list[Result]:
    """`kernel(costs, block, *args)` for blocks of `rows`, on costs that are all at hand."""
    return backend.in_blocks(
        lambda first, last: kernel(costs, rows[first:last], *args), rows.size, rows.size * row_work
    )
