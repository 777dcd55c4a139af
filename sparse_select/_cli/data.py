"""The problem that the command line's files and options describe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array

from .._common.checks import is_sparse
from .._common.text import argument, listing
from .._devices import import_cupy
from .._metrics.coordinates import Coordinates
from .._points import Points, metric_of

_ROW_NUMBER = "row:"
OPTION_OF = {
    "weights": "weight",
    "demand": "demand",
    "penalty": "penalty",
    "capacity": "capacity",
    "groups": "group",
}


@dataclass(frozen=True)
class Choices:
    """The options that say what a table's columns and entries mean."""

    columns: str | None = None
    lat: str | None = None
    lon: str | None = None
    metric: str | None = None
    metric_params: dict[str, Any] | None = None
    radians: bool | None = None
    name: str | None = None
    # The columns that options name, by the solvers' keywords.
    of_targets: dict[str, str] = field(default_factory=dict)
    of_candidates: dict[str, str] = field(default_factory=dict)
    transpose: bool | None = None
    candidate_column: str | None = None
    target_column: str | None = None
    cost_column: str | None = None
    same_places: bool = False
    symmetric: bool = False
    similarities: bool = False
    as_is: bool = False
    names: bool | None = None
    exclude: tuple[str, ...] = ()


@dataclass
class Reading:
    """What was read, for the user to check. It is the `read` of `--json`."""

    file: str
    form: str  # "points", "matrix" or "pairs"
    shape: tuple[int, int]
    columns: list[str]
    metric: str | None = None
    name: str | None = None
    weight: str | None = None
    penalty: str | None = None
    capacity: str | None = None
    demand: str | None = None
    group: str | None = None
    candidates: str | None = None  # Their file, if they have one of their own.
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def with_columns(self, titles: dict[str, str]) -> "Reading":
        """`titles` are by the solvers' keywords."""
        vars(self).update({OPTION_OF[keyword]: title for keyword, title in titles.items()})
        return self


@dataclass(frozen=True)
class Data:
    costs: Any  # A matrix, or `Points`.
    row_names: Sequence[str] | None = None
    column_names: Sequence[str] | None = None
    terms: dict[str, Any] = field(default_factory=dict)  # From columns, by the solvers' keywords.
    reading: Reading | None = None
    target_table: Callable[[], Any] | None = None  # The user's DataFrame of targets, if any.
    dropped_rows: tuple[str, ...] = ()  # The names in --exclude that were no candidates.

    @property
    def weights(self) -> Array | None:
        return self.terms.get("weights")

    def costs_on(self, gpu: int | None) -> Any:
        if gpu is None or is_sparse(self.costs):  # Sparse costs are solved on the host.
            return self.costs
        cupy, costs = import_cupy(), self.costs
        with cupy.cuda.Device(gpu):
            if not isinstance(costs, Points):
                return cupy.asarray(costs)
            if not isinstance(metric_of(costs), Coordinates):  # These are measured on the host.
                return costs
            targets = None if costs.targets is costs.candidates else cupy.asarray(costs.targets)
            return Points(cupy.asarray(costs.candidates), targets, costs.metric)

    def resolved(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """A command's options, as the solvers take them."""
        result = keywords | self.terms
        for key in {"group_min", "group_max"} & keywords.keys():
            result[key] = self._group_limits(keywords[key], key)
        dropped = {name.casefold() for name in self.dropped_rows}
        for key in {"include", "exclude"} & keywords.keys():
            labels = [label for label in keywords[key] if label.casefold() not in dropped]
            result[key] = sorted({self._row(label, key) for label in labels})
        return result

    def _group_limits(self, counts: dict[str | None, int], key: str) -> Any:
        """The count under None is for the groups that are not named."""
        if not counts:
            return 0 if key == "group_min" else None
        groups = dict.fromkeys(self.terms["groups"])
        limits = dict.fromkeys(groups, counts[None]) if None in counts else {}
        loosely = {group.casefold(): group for group in groups}
        for name, count in counts.items():
            if name is not None:
                limits[name if name in groups else loosely.get(name.casefold(), name)] = count
        return limits

    def _row(self, label: str, option: str) -> int:
        names = self.row_names or ()
        rows = [row for row, name in enumerate(names) if name == label]
        rows = rows or [row for row, name in enumerate(names) if name.lower() == label.lower()]
        number = label.removeprefix(_ROW_NUMBER)
        if not rows and number.isdecimal() and (number != label or not names):
            return int(number)
        if not names:
            raise ValueError(f"the table has no row names, so {label!r} must be a row's number")
        if not rows:
            raise ValueError(f"no rows of the table are named {label!r}")
        if len(rows) > 1:
            options = (
                f"--{option} {_ROW_NUMBER}{row}{self._whereabouts(row)}" for row in rows[:10]
            )
            raise ValueError(f"{len(rows)} rows are named {label!r}; pass {' or '.join(options)}")
        return rows[0]

    def _whereabouts(self, row: int) -> str:
        if not (isinstance(self.costs, Points) and isinstance(metric_of(self.costs), Coordinates)):
            return ""
        return f" (at {listing(f'{value:g}' for value in self.costs.candidates[row])})"


def quantities(values: Array) -> Array:
    """Which of `values` can be weights, penalties and the like."""
    return np.isfinite(values) & (values >= 0)


def suggestion(option: str, name: str) -> str:
    return f"--{option} {argument(name)}"
