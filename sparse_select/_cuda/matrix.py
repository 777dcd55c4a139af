"""A matrix in a GPU's memory."""

import cupy

from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cuda.solver.scans import summarise_columns

from .._sources.dense import DenseCosts
from .._sources.listed import ListedCosts
from .backend import GPU


class DeviceMatrix(ListedCosts, DenseCosts):
    """Passes read it in place. Fills, and kernels on the host, get lists of its cheap pairs."""

    backend = GPU

    def _fold_into(self, summary: Array, rows: Array) -> None:
        summarise_columns(self.values, rows, summary)

    def gather(self, rows: Array) -> Array:
        return self.values[cupy.asarray(rows)].get()
