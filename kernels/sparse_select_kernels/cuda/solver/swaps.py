"""Price swaps on the device."""

import cupy
import numpy as np

from ...records import FREE, Array, ColumnTerms, Costs, Subset, Swaps
from ..launch import Kernel, processors
from ..tuning import BLOCK
from . import structs
from .scans import Scan

_PRICE_SWAPS = Kernel("solver/swaps.cu", "price_swaps")
_BLOCKS_PER_PROCESSOR = 8
_TICKS = 2.0**61  # In the most that a member can be relieved of.


def price_swaps(
    costs: Costs,
    rows: Array,
    terms: ColumnTerms,
    penalty: Array,
    keeps_size: bool,
    limits: Array,
    subset: Subset,
) -> Swaps:
    """The best move that opens each of `rows`, which are shut. `limits` cover the next cheapest."""
    members, spare = subset.members[: subset.counts[FREE]], subset.loss.size - 1
    places = np.full(spare + 1, -1, np.int32)
    places[members] = np.arange(members.size)
    servers, paid = places[subset.servers[:, :-1]], subset.paid[:, -2:]
    reliefs = np.repeat(paid[:, 1] - paid[:, 0], servers.shape[1])
    most = np.bincount(servers.ravel() + 1, reliefs, members.size + 1)[1:]
    ticks = np.maximum(most / _TICKS, np.finfo(float).tiny)
    described = structs.Subset(
        servers=servers,
        paid=paid,
        units=servers.shape[1],
        members=members.size,
        loss=subset.loss[members],
        tick=ticks,
    )

    scan, ends = Scan(costs, rows, terms, limits), cupy.empty((3, rows.size))
    blocks = min(rows.size, processors() * _BLOCKS_PER_PROCESSOR)
    _PRICE_SWAPS(
        blocks, BLOCK, scan.costs, scan.filter, scan.rows, rows.size, described,
        cupy.zeros((blocks, members.size), np.int64), ends, of=(scan.dtype,),
    )  # fmt: skip
    gains, losses, leaving = ends.get()
    losses = losses if keeps_size else np.minimum(losses, 0.0)
    return Swaps(penalty[rows] - gains + losses, np.r_[members, spare][leaving.astype(int)])
