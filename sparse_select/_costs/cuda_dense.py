"""A matrix in a GPU's memory."""

import cupy

from sparse_select_kernels.cuda.solver.scans import summarise_columns
from sparse_select_kernels.records import Array

from .._backends.cuda import GPU
from .dense import DenseCosts
from .listed import ListedCosts


class DeviceMatrix(ListedCosts, DenseCosts):
    """Passes read it in place. Assignments and the host's kernels get lists of its cheap pairs."""

    backend = GPU

    def _fold_into(self, summary: Array, rows: Array) -> None:
        summarise_columns(self.values, rows, summary)

    def gather(self, rows: Array) -> Array:
        return self.values[cupy.asarray(rows)].get()
