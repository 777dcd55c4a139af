"""The plan that `--output` writes: the user's table of targets, with who serves each."""

from pathlib import Path
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array

from .._costs import checked_costs, source_for
from .._results import Selection, Solution
from .._selection.labelling import costs_of_pairs
from .data import Data
from .output import require_fit, write_table

_MOST_ADDED = 5


class Plan:
    """Make it before the solve, so that a table that cannot be written costs no wait."""

    def __init__(self, data: Data, path: Path) -> None:
        import pandas

        self._data, self._path = data, path
        if data.target_table:
            self._frame = data.target_table().reset_index(drop=True)
        else:
            targets = data.column_names or range(data.costs.shape[1])
            weights = {} if data.weights is None else {"weight": data.weights}
            self._frame = pandas.DataFrame({"target": targets} | weights)
        require_fit(self._frame, path, _MOST_ADDED)

    def write_selection(self, selection: Selection) -> None:
        rows = np.append(selection.indices, -1)[selection.labels]
        added = {"cost": selection.target_costs}
        if (counts := np.diff((z := selection.assignment).indptr)).max() > 1:
            names = self._data.row_names or range(z.shape[0])
            groups = np.split(z.indices, np.cumsum(counts)[:-1])
            others = [
                [str(names[i]) for i in own if i != row]
                for own, row in zip(groups, rows, strict=True)
            ]
            added["also_served_by"] = np.array(list(map("; ".join, others)), object)
        if z.nnz and z.data.min() < 1:
            added["share"] = z.max(axis=0).toarray().ravel()
        self._write(rows, added)

    def write_solution(self, solution: Solution) -> None:
        """A target's representative is the row with its largest share."""
        z = solution.assignment
        shares = z.max(axis=0).toarray().ravel()
        rows = np.where(shares > 0, z.argmax(axis=0), -1)
        self._write(rows, {"cost": self._costs_to(rows), "share": shares})

    def _costs_to(self, rows: Array) -> Array:
        source, costs = source_for(checked_costs(self._data.costs)), np.full(rows.size, np.inf)
        costs[rows >= 0] = costs_of_pairs(source, rows[rows >= 0], np.flatnonzero(rows >= 0))
        return costs

    def _write(self, rows: Array, added: dict[str, Array]) -> None:
        import pandas

        names, numbers = self._data.row_names, pandas.array(rows, "Int64")
        columns: dict[str, Any] = {
            "representative": np.array(names, object)[rows] if names else numbers
        }
        if names and len(set(names)) < len(names):
            columns["representative_row"] = numbers
        extra = pandas.DataFrame(columns | added)
        frame = pandas.concat([self._frame, extra[rows >= 0]], axis=1)
        write_table(frame.set_axis(_distinct(list(frame.columns)), axis=1), self._path)


def _distinct(headings: list[Any]) -> list[str]:
    """A second `cost` becomes `cost_2`, so that none of the user's columns is lost."""
    result: dict[str, None] = {}
    for heading in map(str, headings):
        name, count = heading, 1
        while name in result:
            count += 1
            name = f"{heading}_{count}"
        result[name] = None
    return list(result)
