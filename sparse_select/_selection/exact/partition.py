"""Which rows and columns belong to which region. `regions.py` has the mathematics."""

import numpy as np

from sparse_select_kernels.cpu.tree.regions import border_caps, understatements
from sparse_select_kernels.records import Array, Pairs, padded_width

from ..._backends.cpu import CPU
from .. import tuning
from ..restricted import restricted_of
from .tree import Root

LOOSE = -1


def _spans(starts: Array, indices: Array) -> tuple[Array, Array]:
    """The entries of these lists, one after another, each with its list's place in `indices`."""
    counts = starts[indices + 1] - starts[indices]
    places = np.repeat(np.arange(indices.size), counts)
    return np.arange(places.size) + (starts[indices] - np.cumsum(counts) + counts)[places], places


class Partition:
    """`region_of` has each row's region, or `LOOSE`.

    Regions are made of whole neighbourhoods: a row that the relaxation uses, and the others whose
    cheapest column it serves.
    """

    def __init__(self, root: Root) -> None:
        self.root, instance, height = root, root.instance, root.levels.size
        starts, rows, costs = instance.by_column
        width, is_used = instance.cap.size, root.levels > tuning.USED_LEVEL
        used = np.flatnonzero(is_used[rows])
        used_columns = np.searchsorted(starts, used, "right") - 1
        # A column that no row serves has a neighbourhood of its own, after those of the rows.
        self._server = height + np.arange(width)
        self._server[used_columns[::-1]] = rows[used[::-1]]
        self._neighbourhood = np.arange(height)
        filled = np.flatnonzero(np.diff(instance.row_start[: height + 1]))
        least = np.full(height, np.inf)
        least[filled] = np.minimum.reduceat(instance.cost, instance.row_start[filled])
        pair_rows = np.repeat(np.arange(height), np.diff(instance.row_start[: height + 1]))
        earned = np.maximum(root.prices[instance.column] - instance.cost, 0.0)
        self.gains = np.bincount(pair_rows, earned, height)
        cheapest = np.flatnonzero((instance.cost == least[pair_rows]) & ~is_used[pair_rows])
        self._neighbourhood[pair_rows[cheapest]] = self._server[instance.column[cheapest]]
        self._labels, self._is_active = np.arange(height + width), np.zeros(height + width, bool)

        self._is_undecided = is_undecided = (
            is_used & (root.levels < 1 - tuning.USED_LEVEL) & ~instance.forced
        )
        is_shared = np.append(is_undecided, np.zeros(width, bool))[self._server[used_columns]]
        is_shared &= costs[used] <= root.prices[used_columns] * (1 + 1e-6)
        self._join(used_columns[is_shared], rows[used[is_shared]])

    def _join(self, columns: Array, rows: Array) -> None:
        """Put each of `columns` in one region with its row in `rows`."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        servers = self._server[columns]
        neighbourhoods = self._neighbourhood[rows]
        size = self._labels.size
        self._is_active[servers] = self._is_active[neighbourhoods] = True
        ends = self._labels[servers], self._labels[neighbourhoods]
        graph = coo_array((np.ones(rows.size, bool), ends), (size, size))
        self._labels = connected_components(graph, directed=False)[1][self._labels]
        labels = np.where(self._is_active, self._labels, LOOSE)
        self._sizes = np.bincount(self._labels)
        self.region_of, self._owner = labels[self._neighbourhood], labels[self._server]
        self._caps = border_caps(self.root.instance, self.root.prices, self.region_of, self._owner)

    def extent(self, rows: Array) -> int:
        """How many neighbourhoods the region of these rows has."""
        return int(self._sizes[self.region_of[rows[:1]]].sum())

    def largest_share(self) -> float:
        """That of the undecided rows which the largest region holds."""
        regions = self.region_of[self._is_undecided]
        return float(np.bincount(regions - LOOSE).max() / regions.size) if regions.size else 1.0

    def members(self) -> dict[int, Array]:
        order = np.argsort(self.region_of, kind="stable")
        labels, firsts = np.unique(self.region_of[order], return_index=True)
        return dict(zip(labels.tolist(), np.split(order, firsts[1:]), strict=True))

    def grow(self, chosen: Array, tolerance: float) -> bool:
        """Grow until the cost of the subset `chosen` is understated by at most `tolerance`."""
        instance, prices = self.root.instance, self.root.prices
        errors, last = understatements(
            instance, prices, self.region_of, self._owner, self._caps, chosen
        )
        order = np.argsort(errors)
        columns = order[np.cumsum(errors[order]) > tolerance]
        if not columns.size:
            return False
        entries, places = _spans(instance.by_column.starts, columns)
        columns, rows = columns[places], instance.by_column.places[entries]
        costs, prices, last = instance.by_column.values[entries], prices[columns], last[columns]
        matters = (np.maximum(costs, prices) < last) | (chosen[rows] & (costs < prices))
        self._join(columns[matters], rows[matters])
        return True

    def root_of(self, rows: Array) -> Root:
        """The region of these rows. What a row earns outside becomes a column of its own."""
        whole, levels, prices, scales = self.root
        columns = np.flatnonzero(self._owner == self.region_of[rows[0]])
        place_of = np.full(whole.cap.size, -1)
        place_of[columns] = np.arange(columns.size)
        pairs, places = _spans(whole.row_start, rows)
        column, cost = whole.column[pairs], whole.cost[pairs]
        is_own = place_of[column] >= 0
        earned = np.bincount(places, np.maximum(prices[column] - cost, 0.0) * ~is_own, rows.size)
        earners, kept = np.flatnonzero(earned), np.flatnonzero(is_own & (cost < self._caps[column]))
        width = columns.size + earners.size
        places = np.concatenate([places[kept], earners])
        order = np.argsort(places, kind="stable")
        own_pairs = Pairs(
            counts=np.bincount(places, minlength=rows.size),
            columns=np.append(place_of[column[kept]], np.arange(columns.size, width))[order].astype(
                np.uint32
            ),
            values=np.append(cost[kept], np.zeros(earners.size))[order],
        )
        cap = np.append(self._caps[columns], earned[earners])
        instance = restricted_of(
            CPU,
            own_pairs,
            cap,
            whole.penalty[rows],
            whole.forced[rows],
            whole.coverage,
            whole.keeps_size,
        )
        own_prices, own_scales = np.zeros((2, padded_width(width)))
        own_prices[:width] = np.append(prices[columns], earned[earners])
        own_scales[:] = np.median(scales[columns]) if columns.size else scales.max()
        own_scales[: columns.size] = scales[columns]
        return Root(instance, levels[rows], own_prices, own_scales)
