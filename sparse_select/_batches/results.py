"""What the solvers return for a batch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar, overload

import numpy as np

from sparse_select_kernels.records import BOUND, GAP, OBJECTIVE, Array, read_only

from .._results import Selection, Solution

Item = TypeVar("Item", Solution, Selection)
_FORMAT = 1


class Compiled(ABC, Generic[Item]):
    """The results that compiled code has left in arrays, for the problems at `places`."""

    places: Array
    figures: Array

    @abstractmethod
    def item(self, position: int) -> Item:
        """The result of problem `places[position]`."""

    @abstractmethod
    def row_values(self) -> Array | None:
        """The levels or indices as a matrix, if they have one length."""


class _Results(Sequence[Item]):
    def __init__(self, items: Mapping[int, Item], compiled: Compiled[Item] | None = None) -> None:
        self._items: dict[int, Item] = dict(items)
        self._compiled: Compiled[Item] | None = compiled
        self._places = np.empty(0, np.int64) if compiled is None else compiled.places
        self._count = len(items) + self._places.size
        self._others = sorted(items)

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | list[Item]:
        place = range(self._count)[index]
        if isinstance(place, range):
            return [self[own] for own in place]
        if self._compiled and place not in self._items:
            self._items[place] = self._compiled.item(int(self._places.searchsorted(place)))
        return self._items[place]

    def __add__(self, other: Iterable[Item]) -> list[Item]:
        return list(self) + list(other)

    def __radd__(self, other: Iterable[Item]) -> list[Item]:
        return list(other) + list(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | _Results) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return _open_results, (_FORMAT, type(self), list(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._count} problems, gap={self.gaps.max(initial=0):.1e})"

    def _figure(self, figure: int, name: str) -> Array:
        values = np.empty(self._count)
        if self._compiled:
            values[self._places] = self._compiled.figures[:, figure]
        values[self._others] = [getattr(self._items[place], name) for place in self._others]
        return read_only(values)

    def _row_values(self, name: str) -> Array:
        known = self._compiled.row_values() if self._compiled else None
        others = range(self._count) if known is None else self._others
        own = [getattr(self[place], name) for place in others]
        sizes: set[int] = {values.size for values in own}
        if known is not None:
            sizes.add(known.shape[1])
        if not sizes:
            return np.empty((0, 0))
        if len(sizes) > 1:
            raise ValueError(f"{name} has no one length in this batch; read it from each item")
        values = np.empty((self._count, *sizes), (own[0] if known is None else known).dtype)
        if known is not None:
            values[self._places] = known
        if own:
            values[others] = own
        return read_only(values)

    @cached_property
    def lower_bounds(self) -> Array:
        """Each problem's `lower_bound`."""
        return self._figure(BOUND, "lower_bound")

    @cached_property
    def gaps(self) -> Array:
        """Each problem's `gap`."""
        return self._figure(GAP, "gap")


class Solutions(_Results[Solution]):
    """A sequence with a `Solution` for each problem of a batch, and their figures as arrays.

    The arrays are quicker than a loop, as an item is only made when it is asked for.
    """

    @cached_property
    def objectives(self) -> Array:
        """Each problem's `objective`."""
        return self._figure(OBJECTIVE, "objective")

    @cached_property
    def levels(self) -> Array:
        """Problems x candidates. It needs the same number of candidates in each problem."""
        return self._row_values("levels")


class Selections(_Results[Selection]):
    """A sequence with a `Selection` for each problem of a batch, and their figures as arrays."""

    @cached_property
    def costs(self) -> Array:
        """Each problem's `cost`."""
        return self._figure(OBJECTIVE, "cost")

    @cached_property
    def indices(self) -> Array:
        """Problems x k. It needs the same number of chosen rows in each problem."""
        return self._row_values("indices")


def _open_results(version: int, kind: type[_Results[Item]], items: list[Item]) -> _Results[Item]:
    """Users' pickles name this function."""
    if version > _FORMAT:
        raise ValueError(f"these results have format {version}; upgrade sparse-select to open them")
    return kind(dict(enumerate(items)))


def from_main_loop(results: _Results[Item]) -> list[Item]:
    """Only these can have stopped at a limit."""
    return [results[place] for place in results._others]
