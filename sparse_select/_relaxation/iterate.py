"""The point that ADMM and the polish hand to each other."""

from dataclasses import dataclass

import numpy as np

from sparse_select_kernels.records import Array

from .working_set import WorkingSet

_AT_CAP = 1 - 1e-9


@dataclass(kw_only=True)
class Iterate:
    """Levels and prices, which need not be feasible, and each row's gain at the last pricing."""

    levels: Array
    prices: Array
    gains: Array
    working_set: WorkingSet

    def capped(self) -> Array:
        """The columns whose price is held down by their cap."""
        return self.prices >= _AT_CAP * self.working_set.caps

    def move_to(self, working_levels: Array, prices: Array) -> None:
        self.levels, self.prices = np.zeros(self.levels.size), prices
        self.levels[self.working_set.rows] = working_levels

    def lacks_rows(self) -> bool:
        return self.working_set.lacks_rows(self.gains)
