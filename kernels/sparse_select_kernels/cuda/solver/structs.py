"""The structs that the solver's kernels take, under their names in the .cu files.

The launcher refuses a record whose fields differ from its struct's. Nothing here needs CuPy.
"""

from typing import NamedTuple

from ...records import DeviceArray


class Costs(NamedTuple):
    values: DeviceArray
    begin: DeviceArray | None
    end: DeviceArray | None
    columns: DeviceArray | None
    width: int


class Filter(NamedTuple):
    offset: DeviceArray
    weight: DeviceArray
    limits: DeviceArray


class Pieces(NamedTuple):
    rows: DeviceArray
    count: int  # type: ignore[assignment]
    per_row: int


class Terms(NamedTuple):
    offset: DeviceArray
    weight: DeviceArray
    outlier: DeviceArray
    limits: DeviceArray


class Layout(NamedTuple):
    rows: int
    width: int
    row_start: DeviceArray
    row_order: DeviceArray
    long_rows: int
    column: DeviceArray
    cost: DeviceArray
    price_scale: DeviceArray
    column_start: DeviceArray
    slot: DeviceArray
    entry_row: DeviceArray
    entry_cost: DeviceArray
    column_scale: DeviceArray
    cap: DeviceArray
    penalty: DeviceArray
    charge: DeviceArray
    budget: float
    coverage: float
    two_norm: bool


class Iterate(NamedTuple):
    state: DeviceArray
    anchor: DeviceArray
    levels: DeviceArray
    anchor_levels: DeviceArray
    norms: DeviceArray
    lines: DeviceArray
    thresholds: DeviceArray


class Scalars(NamedTuple):
    rho_factor: float
    budget_price: float = 0.0
    run: float = 0.0
    age: float = 0.0
    first_residual: float = 0.0
    last_residual: float = 0.0


class Subset(NamedTuple):
    servers: DeviceArray
    paid: DeviceArray
    units: int
    members: int
    loss: DeviceArray
    tick: DeviceArray
