"""Cut points in few dimensions into cells, so that each cell can stand in for its points.

The cells are nodes of a k-d tree. Merging a cell errs by about its weight times its radius, so the
nodes where that is largest are cut first. This gives each cluster about as many cells.
"""

import numpy as np

from sparse_select_kernels.records import Array

from .boxes import halved

_MOST_LEAVES = 2**21


class Cells:
    def __init__(self, points: Array, weight: Array, order: Array) -> None:
        """`order` is that of a k-d tree of `points`, and every `weight` is positive."""
        self._order, self._weight = order, weight[order]
        self._points = points.take(order, axis=0).astype(float, copy=False)
        levels = [np.array([[0, order.size]])]
        while 2 * len(levels[-1]) <= min(order.size, _MOST_LEAVES):
            levels.append(halved(levels[-1]))
        starts = levels[-1][:, 0]
        mass, means = self._merge(starts)
        offsets = self._points - np.repeat(means, np.diff(levels[-1])[:, 0], axis=0)
        squares = np.add.reduceat(self._weight * np.einsum("ij,ij->i", offsets, offsets), starts)
        # For each point, the error of the smallest node that holds it and the point before it.
        self._errors = np.repeat(np.sqrt(mass) * np.sqrt(squares), np.diff(levels[-1])[:, 0])
        for ranges in levels[:0:-1]:  # Merge the nodes in pairs, from the leaves up.
            share, apart = mass[1::2] / (mass[::2] + mass[1::2]), means[1::2] - means[::2]
            squares = (
                squares[::2]
                + squares[1::2]
                + mass[::2] * share * np.einsum("ij,ij->i", apart, apart)
            )
            mass, means = mass[::2] + mass[1::2], means[::2] + share[:, None] * apart
            self._errors[ranges[1::2, 0]] = np.sqrt(mass) * np.sqrt(squares)
        self._errors[0] = np.inf

    def _merge(self, starts: Array) -> tuple[Array, Array]:
        mass = np.add.reduceat(self._weight, starts)
        sums = [np.add.reduceat(self._weight * axis, starts) for axis in self._points.T]
        return mass, np.column_stack(sums) / mass[:, None]

    def cut(self, count: int) -> tuple[Array, Array]:
        """Each point's cell, among about `count`, and the cells' centroids."""
        count = min(count, self._errors.size)
        starts = np.sort(np.argpartition(self._errors, -count)[-count:])
        cell_of = np.empty(self._order.size, np.int64)
        cell_of[self._order] = np.repeat(
            np.arange(starts.size), np.diff(starts, append=self._order.size)
        )
        return cell_of, self._merge(starts)[1]
