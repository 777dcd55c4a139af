"""pandas labels: match arguments to the costs by label, and name the chosen rows.

Nothing here imports pandas. Whoever has a pandas object has loaded it.
"""

import numbers
import sys
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from sparse_select_kernels.records import Array


class Labels(NamedTuple):
    """The pandas index of the rows and of the targets, or None where the input had none."""

    rows: Any = None
    targets: Any = None


NO_LABELS = Labels()


def is_pandas(value: object, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return bool(pandas and isinstance(value, getattr(pandas, kind)))


def labels_of(costs: Any) -> Labels:
    if is_pandas(costs, "DataFrame"):
        return Labels(costs.index, costs.columns)
    return getattr(costs, "_labels", NO_LABELS)


def _is_default(index: Any) -> bool:
    return bool(index.equals(sys.modules["pandas"].RangeIndex(len(index))))


def names_of(index: Any, rows: Array) -> tuple[Hashable, ...] | None:
    return None if index is None or _is_default(index) else tuple(index[rows])


def in_order_of(index: Any, value: Any, name: str) -> Any:
    """A Series in the order of `index`, or a DataFrame along both axes. All else is unchanged."""
    if index is not None and is_pandas(value, "Series"):
        return value.iloc[_order(value.index, index, name)]
    if index is not None and is_pandas(value, "DataFrame") and value.shape == (len(index),) * 2:
        return value.iloc[_order(value.index, index, name), _order(value.columns, index, name)]
    return value


def _order(own: Any, wanted: Any, name: str) -> Array | slice:
    if own.equals(wanted) or _is_default(own):
        return slice(None)
    odd = [*wanted[~wanted.isin(own)][:1], *own[~own.isin(wanted)][:1]]
    if not odd and own.is_unique and wanted.is_unique:
        return own.get_indexer(wanted)
    if _is_default(wanted):
        return slice(None)
    cause = f"only one of them has the label {odd[0]!r}" if odd else "a label is repeated"
    raise ValueError(
        f"{name} is matched to the data by label, but {cause}; "
        f"correct the labels, or pass {name}.to_numpy() to match by position"
    )


def by_targets(labels: Labels, value: Any, name: str) -> Any:
    return in_order_of(labels.targets, value, name)


def by_rows(labels: Labels, value: Any, name: str) -> Any:
    return in_order_of(labels.rows, value, name)


def row_positions(labels: Labels, rows: Any, name: str) -> Any:
    """`include` or `exclude`, with a mask in the rows' order and labels turned into positions."""
    if labels.rows is None:
        return rows
    if is_pandas(rows, "Series") and rows.dtype.kind == "b":
        return in_order_of(labels.rows, rows, name).to_numpy(bool)
    if getattr(getattr(rows, "dtype", None), "kind", "O") in "biuf" or hasattr(rows, "is_cuda"):
        return rows
    rows = [rows] if isinstance(rows, str) or not np.iterable(rows) else rows
    return [
        row if isinstance(row, numbers.Number | np.bool_) else _position(labels.rows, row, name)
        for row in rows
    ]


def _position(index: Any, label: Hashable, name: str) -> int:
    found = index.get_indexer_for([label])
    if found[0] < 0:
        raise ValueError(f"{name} has {label!r}, but no row has that label")
    if found.size > 1:
        raise ValueError(
            f"{name} has {label!r}, which labels the rows at the positions {found[:10].tolist()}; "
            "pass the position that you mean"
        )
    return int(found[0])
