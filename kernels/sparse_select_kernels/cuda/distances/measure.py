"""Launch the kernels that measure distances."""

import cupy
import numpy as np

from ...records import Array, DeviceArray, Pairs
from ..launch import Kernel, blocks_for
from ..solver.lists import starts_of
from ..solver.scans import pieces_per_row
from ..tuning import BLOCK, WARP

_COUNT, _LIST, _MEASURE = (
    Kernel("distances/measure.cu", name) for name in ("count_marks", "list_marks", "measure")
)
_TEAM, _LEAST_SHARED_DEPTH = 8, 12


def _measure(
    candidates: DeviceArray,
    rows: DeviceArray,
    targets: DeviceArray,
    columns: DeviceArray | None,
    form: int,
    out: DeviceArray,
) -> None:
    width, dimensions = targets.shape
    team = _TEAM if dimensions >= _LEAST_SHARED_DEPTH else 1
    _MEASURE(
        blocks_for(out.size * team), BLOCK,
        candidates, targets, dimensions, rows, columns, width, out.size, form, out,
        of=(candidates.dtype, targets.dtype, team),
    )  # fmt: skip


def measure_all(
    candidates: DeviceArray, rows: Array, targets: DeviceArray, form: int
) -> DeviceArray:
    out = cupy.empty((rows.size, len(targets)))
    _measure(candidates, rows.astype(np.uint32), targets, None, form, out)
    return out


def measure_marked(
    candidates: DeviceArray,
    rows: Array,
    targets: DeviceArray,
    screened: DeviceArray,
    marks: DeviceArray,
    form: int,
) -> Pairs:
    """The marked pairs of `rows` and the targets `screened`."""
    found = cupy.empty((rows.size, pieces_per_row(*marks.shape)), np.int64)
    described, blocks = (marks, *marks.shape, found.shape[1]), blocks_for(found.size * WARP)
    _COUNT(blocks, BLOCK, described, found)
    starts = starts_of((counts := found.get()).ravel())
    owners, columns = (cupy.empty(int(starts[-1]), np.uint32) for _ in range(2))
    _LIST(blocks, BLOCK, described, starts, rows.astype(np.uint32), screened, owners, columns)
    pairs = Pairs(counts.sum(axis=1), columns, cupy.empty(columns.size))
    _measure(candidates, owners, targets, columns, form, pairs.values)
    return pairs
