"""Gower's distance between the rows of a mixed table.

A number is stored over its column's range, and a category as a whole code. So each column adds
`min(|difference|, 1)`, and the distance is the mean over the columns that both rows have.

A candidate with few values would be near to many targets, only for lack of ways to differ. So each
value that it lacks, and the target has, counts as a difference of 1.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np

from sparse_select_kernels.cpu.distances.tiled import measure_mixed
from sparse_select_kernels.records import Array, read_only

from .._common.checks import non_negative, number
from .._devices import on_host
from .base import BlockMetric, Measure, Stored
from .tiled import in_tiles

_BY_COLUMN = "categorical", "ranges", "weights"
_FILLED_SHARE = 0.5  # A candidate with no more of its values is charged for the rest.


class Gower(BlockMetric):
    """`ranges` has each numeric column's range, and `categorical` names the others."""

    keywords, highest = (*_BY_COLUMN, "filled_share"), 1.0

    def stored(self, sets: dict[str, Any]) -> list[Stored]:
        import pandas

        frames = [_frame(points, name) for name, points in sets.items()]
        if list(frames[0].columns) != list(frames[-1].columns):
            raise ValueError("candidates and targets must have the same columns")
        whole, params = pandas.concat(frames, ignore_index=True), self.params
        given = {key: _by_column(params.get(key, ()), key, whole) for key in _BY_COLUMN}
        ranges, columns = given["ranges"], []
        for heading, column in whole.items():
            numbers = (
                None if heading in given["categorical"] else _numbers(column, heading in ranges)
            )
            if numbers is None:
                codes = pandas.factorize(column, sort=True)[0]
                columns.append(np.where(codes < 0, np.nan, codes))
                continue
            known = numbers[~np.isnan(numbers)]
            least, extent = (known.min(), np.ptp(known)) if known.size else (0.0, 0.0)
            ranges[heading] = float(
                non_negative(ranges.get(heading, extent), "ranges", (), finite=True)
            )
            # Where a column was constant, any other value is as far away as can be.
            codes = np.where(np.isnan(numbers), np.nan, pandas.factorize(numbers, sort=True)[0])
            columns.append((numbers - least) / ranges[heading] if ranges[heading] else codes)
        params |= {"ranges": ranges, "categorical": [own for own in whole if own not in ranges]}
        weights = [given["weights"].get(heading, 1.0) for heading in whole]
        checked = non_negative(weights, "weights", (len(weights),), finite=True)
        params["weights"] = dict(zip(whole, checked.tolist(), strict=True))
        share = params["filled_share"] = number(
            params.get("filled_share", _FILLED_SHARE), "filled_share"
        )
        if share > 1:
            raise ValueError(f"filled_share must be from 0 to 1, not {share:g}")
        parts = np.split(np.column_stack(columns), [len(frames[0])])
        return [read_only(part) for part in parts[: len(frames)]]

    def prepared(self, sets: list[Stored]) -> list[Stored]:
        self._weights = np.array(list(self.params["weights"].values()))
        return sets

    def is_zero_on_itself(self, points: Stored) -> bool:
        return bool((~np.isnan(points) @ self._weights).all())

    def work_per_pair(self, targets: Stored) -> float:
        return 0.4 + 0.1 * targets.shape[1]

    def to(self, targets: Stored) -> Measure:
        tiles = in_tiles(targets)
        return lambda own, out: measure_mixed(self._charged(own), tiles, self._weights, out)

    def _charged(self, candidates: Array) -> Array:
        """With +inf, which is 1 from any value, for what those with few values lack."""
        is_missing, share = np.isnan(candidates), self.params.get("filled_share", 0.0)
        has_few = ~is_missing @ self._weights <= share * self._weights.sum()
        return read_only(np.where(is_missing & has_few[:, None], np.inf, candidates))


def _frame(points: Any, name: str) -> Any:
    import pandas

    if hasattr(points, "columns") and not isinstance(points, pandas.DataFrame):
        points = {heading: points[heading].to_list() for heading in points.columns}
    elif np.ndim(on_host(points)) != 2:
        raise ValueError(f"{name} must be a table with one point a row")
    frame = pandas.DataFrame(on_host(points))
    if frame.empty or not frame.columns.is_unique:
        raise ValueError(f"{name} must have some rows, and columns with different headings")
    return frame


def _by_column(value: Any, key: str, frame: Any) -> dict[Hashable, Any]:
    given = dict(value) if hasattr(value, "items") else dict.fromkeys(value)
    if key != "categorical" and None in given.values():
        raise TypeError(f"metric_params[{key!r}] must map headings to numbers")
    if odd := [heading for heading in given if heading not in frame.columns]:
        raise ValueError(f"metric_params[{key!r}] has {odd[0]!r}, but no column has that heading")
    return given


def _numbers(column: Any, is_numeric: bool) -> Array | None:
    """None for a column of categories. Times count as numbers, and ordered categories as ranks."""
    import pandas

    if isinstance(column.dtype, pandas.CategoricalDtype):
        codes = column.cat.codes.to_numpy(float)
        return np.where(codes < 0, np.nan, codes) if column.cat.ordered else None
    if column.dtype.kind in "mM":
        return (column - column.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)
    kind = pandas.api.types.infer_dtype(column)
    if not (is_numeric or kind in ("integer", "floating", "mixed-integer-float", "decimal")):
        return None
    try:
        numbers = column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise TypeError(f"the column {column.name!r} must hold numbers ({error})") from None
    if np.isinf(numbers).any():
        raise ValueError(
            f"row {np.isinf(numbers).argmax()} of the column {column.name!r} is infinite"
        )
    return numbers
