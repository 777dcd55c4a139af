"""What the sources share that hand kernels lists of pairs: all but a matrix on the host."""

import numpy as np

from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver.fill import Fill
from sparse_select_kernels.cpu.solver.lists import Lists, Pairs, as_lists
from sparse_select_kernels.cpu.solver.terms import Terms, padded_width, plain_terms

from .seam import CostSource

WORK_PER_PAIR = 2.0
_FEW_ROWS = 12
_SUBSET = 5  # One row in so many bounds what a fill from all of them can need.
_JUST_ABOVE = 1e-9


class ListedCosts(CostSource):
    def pairs(self, rows: Array, below: Array) -> Pairs:
        """Exactly the pairs under `below`, with their raw costs."""
        gather, plain = self.backend.gather_pairs, plain_terms(below.size)
        return self.backend.joined(self.map(gather, rows, below, plain, below))

    def view(self, rows: Array, below: Array) -> Lists:
        return as_lists(self.backend.fetched(self.pairs(rows, below)), rows, self.shape[0])

    def gather(self, rows: Array) -> Array:
        ascending, places = np.unique(rows, return_inverse=True)
        pairs = self.pairs(ascending, self._everywhere(np.inf))
        block = np.full((ascending.size, self.shape[1]), np.inf)
        block[np.repeat(np.arange(ascending.size), pairs.counts), pairs.columns] = pairs.values
        return block[places]

    def _everywhere(self, limit: float) -> Array:
        return np.where(np.arange(padded_width(self.shape[1])) < self.shape[1], limit, -np.inf)

    def fill(self, rows: Array, terms: Terms, capacity: Array, hint: Array) -> Fill:
        pieces, short = [], self._everywhere(np.inf) > hint
        if (hint > -np.inf).any():
            pieces.append(self.pairs(rows, hint))
            fill = self._fill_from(pieces[0], terms, capacity, hint)
            short[: self.shape[1]] &= fill.unmet > 0
            if not short.any():
                return fill
            lists = self.backend.as_lists(pieces[0], rows, self.shape[0])
            settled = np.where(short, -np.inf, hint)
            pieces[0] = self.backend.gather_pairs(lists, rows, plain_terms(hint.size), settled)
        enough = self._enough(rows, terms, capacity, short)
        pieces.append(self.pairs(rows, enough))
        pairs = self.backend.side_by_side(pieces)
        return self._fill_from(pairs, terms, capacity, np.where(short, enough, hint))

    def _fill_from(self, pairs: Pairs, terms: Terms, capacity: Array, limits: Array) -> Fill:
        return self.backend.fill_pairs(pairs, self.shape[1], terms, capacity, limits)

    def _enough(self, rows: Array, terms: Terms, capacity: Array, wanted: Array) -> Array:
        """Limits on the costs that the `wanted` columns use: what they pay with fewer rows."""
        limits = np.where(wanted, np.nextafter(terms.outlier, np.inf), -np.inf)
        if (
            rows.size <= _FEW_ROWS
            or rows.size * np.count_nonzero(wanted) <= self.backend.cheap_fill
        ):
            return limits
        # The widest rows, spread evenly among equals, because neighbours in a file are often alike.
        order = np.lexsort((np.arange(rows.size) * 0.6180339887 % 1, -capacity))
        mass = np.inf if terms.euclidean else np.cumsum(capacity[order])
        count = max(rows.size // _SUBSET, int(np.sum(mass < terms.coverage)) + 1)
        if 2 * count > rows.size:
            return limits
        few, plain = np.sort(order[:count]), plain_terms(limits.size)
        raw = terms._replace(offset=plain.offset, weight=plain.weight)
        below = self._enough(rows[few], terms, capacity[few], wanted)
        paid = self._fill_from(self.pairs(rows[few], below), raw, capacity[few], below).marginal
        paid += _JUST_ABOVE * np.abs(paid)
        np.minimum(limits[: paid.size], np.nextafter(paid, np.inf), out=limits[: paid.size])
        return limits

    def _lowest(self, rows: Array, wanted: Array) -> Array:
        """The least cost among `rows` of each `wanted` column; +inf for the others."""
        terms, capacity = plain_terms(wanted.size), np.ones(rows.size)
        below = self._enough(rows, terms, capacity, wanted)
        return self._fill_from(self.pairs(rows, below), terms, capacity, below).marginal
