"""The base class of the sources that give kernels lists of pairs: all but a host matrix."""

import numpy as np

from sparse_select_kernels.records import (
    Array,
    Assignment,
    ColumnTerms,
    Lists,
    OpenRows,
    Pairs,
    as_lists,
    padded_width,
    plain_terms,
)

from .._common.arrays import spread_keys
from .base import CostSource

WORK_PER_PAIR = 2.0
_FEW_ROWS = 12
_SUBSET = 5  # One row in so many bounds what an assignment to all of them can need.
_JUST_ABOVE = 1e-9


class ListedCosts(CostSource):
    def pairs(self, rows: Array, limits: Array) -> Pairs:
        """Exactly the pairs under `limits`, with their raw costs."""
        gather, plain = self.backend.gather_pairs, plain_terms(limits.size)
        return self.backend.joined(self.map(gather, rows, limits, plain, limits))

    def view(self, rows: Array, limits: Array) -> Lists:
        return as_lists(self.backend.fetched(self.pairs(rows, limits)), rows, self.shape[0])

    def gather(self, rows: Array) -> Array:
        ascending, places = np.unique(rows, return_inverse=True)
        pairs = self.pairs(ascending, self._everywhere(np.inf))
        block = np.full((ascending.size, self.shape[1]), np.inf)
        block[np.repeat(np.arange(ascending.size), pairs.counts), pairs.columns] = pairs.values
        return block[places]

    def _everywhere(self, limit: float) -> Array:
        return np.where(np.arange(padded_width(self.shape[1])) < self.shape[1], limit, -np.inf)

    def assign(self, terms: ColumnTerms, open_rows: OpenRows, limits: Array) -> Assignment:
        """Try the pairs under `limits`, and gather more for the columns that those leave short."""
        rows, pieces, is_short = open_rows.rows, [], self._everywhere(np.inf) > limits
        if (limits > -np.inf).any():
            pieces.append(self.pairs(rows, limits))
            assignment = self._assign_from(pieces[0], terms, open_rows, limits)
            is_short[: self.shape[1]] &= assignment.unmet > 0
            if not is_short.any():
                return assignment
            lists = self.backend.as_lists(pieces[0], rows, self.shape[0])
            settled = np.where(is_short, -np.inf, limits)
            pieces[0] = self.backend.gather_pairs(lists, rows, plain_terms(limits.size), settled)
        sufficient = self._sufficient_limits(terms, open_rows, is_short)
        pairs = self.backend.side_by_side([*pieces, self.pairs(rows, sufficient)])
        return self._assign_from(pairs, terms, open_rows, np.where(is_short, sufficient, limits))

    def _assign_from(
        self, pairs: Pairs, terms: ColumnTerms, open_rows: OpenRows, limits: Array
    ) -> Assignment:
        return self.backend.assign_pairs(pairs, self.shape[1], terms, open_rows, limits)

    def _sufficient_limits(self, terms: ColumnTerms, open_rows: OpenRows, wanted: Array) -> Array:
        """Limits on the costs that the `wanted` columns use: what they pay with fewer rows."""
        rows, supply = open_rows
        limits = np.where(wanted, np.nextafter(terms.outlier, np.inf), -np.inf)
        pairs = rows.size * np.count_nonzero(wanted)
        if rows.size <= _FEW_ROWS or pairs <= self.backend.cheap_assignment:
            return limits
        # The largest supplies, spread evenly among equals, as neighbours in a file are often alike.
        order = np.lexsort((spread_keys(np.arange(rows.size)), -supply))
        count = max(rows.size // _SUBSET, open_rows.count_to_cover(order, terms.coverage))
        if 2 * count > rows.size:
            return limits
        places, plain = np.sort(order[:count]), plain_terms(limits.size)
        fewer = open_rows._replace(rows=rows[places], supply=supply[places])
        raw = terms._replace(offset=plain.offset, weight=plain.weight)
        coarse = self._sufficient_limits(terms, fewer, wanted)
        paid = self._assign_from(self.pairs(fewer.rows, coarse), raw, fewer, coarse).marginal
        paid += _JUST_ABOVE * np.abs(paid)
        np.minimum(limits[: paid.size], np.nextafter(paid, np.inf), out=limits[: paid.size])
        return limits

    def _lowest(self, rows: Array, wanted: Array) -> Array:
        """The least cost among `rows` of each `wanted` column; +inf for the others."""
        terms, open_rows = plain_terms(wanted.size), OpenRows(rows, np.ones(rows.size))
        limits = self._sufficient_limits(terms, open_rows, wanted)
        return self._assign_from(self.pairs(rows, limits), terms, open_rows, limits).marginal
