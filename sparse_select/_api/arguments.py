"""The costs of one call, and arguments that differ from problem to problem."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, cast

import numpy as np

from sparse_select_kernels.records import Array

from .._backends.base import Result
from .._costs import checked_costs, source_for
from .._costs.base import CostSource
from .._costs.dense import DenseCosts
from .._devices import common_device, is_on_gpu, use_device
from .._labels import NO_LABELS, Labels, labels_of
from .._points import Points
from .._relaxation.jobs import name_in_errors


@dataclass(frozen=True)
class each:
    """Give each problem of a batch its own value of an argument.

    >>> import numpy as np, sparse_select as ss
    >>> batch = np.stack([1 - np.eye(3), 2 - 2 * np.eye(3)])
    >>> [round(s.objective, 6) for s in ss.solve_budget(batch, ss.each([1, 2]))]
    [2.0, 2.0]
    """

    values: tuple[Any, ...]

    def __init__(self, values: Iterable[Any]) -> None:
        object.__setattr__(self, "values", tuple(values))


class Batch:
    """The cost matrices of one call, which may be a batch of one."""

    def __init__(self, costs: Any) -> None:
        self.is_batch = _is_batch(costs)
        is_stacked = self.is_batch and hasattr(costs, "ndim")
        self._given: Any = costs if self.is_batch else [costs]
        self.count = len(self._given)
        self._places: Sequence[int] = range(self.count)
        self.device = common_device([costs] if is_stacked else self._given)
        self.labels = [NO_LABELS] * self.count if is_stacked else list(map(labels_of, self._given))
        self._has_labels = not is_stacked and any(own is not NO_LABELS for own in self.labels)

    @cached_property
    def matrices(self) -> list[Points | CostSource]:
        with use_device(self.device):
            return self.map(checked_costs, (self._given[place] for place in self._places))

    def stacked(self, most_entries: int) -> Array | None:
        """The costs as one checked array, if they are a 3-D array of small matrices of floats."""
        given = self._given
        if not (isinstance(given, np.ndarray) or is_on_gpu(given) or hasattr(given, "is_cuda")):
            return None
        shape = given.shape
        if not 0 < shape[1] * shape[2] <= most_entries or "float" not in str(given.dtype):
            return None
        try:
            whole = cast(DenseCosts, checked_costs(self._given.reshape(-1, shape[2])))
        except (TypeError, MemoryError):  # `matrices` names the problem.
            return None
        return whole.values.reshape(shape)

    def own_values(self, value: each, name: str, places: Sequence[int] | Array) -> Sequence[Any]:
        if not self.is_batch:
            raise TypeError(f"{name} is wrapped in each(), but costs is not a batch")
        if len(value.values) != self.count:
            raise ValueError(f"{name} has {len(value.values)} values for {self.count} problems")
        return value.values if len(places) == self.count else [value.values[i] for i in places]

    def only(self, places: list[int], arguments: dict[str, Any]) -> tuple["Batch", dict[str, Any]]:
        """The problems at `places`, and their arguments. Errors still name those places."""
        if len(places) == self.count:
            return self, arguments
        part = copy(self)
        part.count, part._places = len(places), places
        part.labels = [self.labels[i] for i in places]
        if "matrices" in vars(self):  # Checking them again could copy a large one twice.
            part.matrices = [self.matrices[i] for i in places]
        return part, {
            name: each(self.own_values(value, name, places)) if isinstance(value, each) else value
            for name, value in arguments.items()
        }

    def share_source(self, *, many_passes: bool = False) -> None:
        """Let a lone problem keep its source, and the distances in it, from solve to solve."""
        if not self.is_batch:
            with use_device(self.device):
                self.matrices = [source_for(self.matrices[0], many_passes=many_passes)]

    def place(self, index: int) -> int | None:
        return self._places[index] if self.is_batch else None

    def map(self, function: Callable[..., Result], *columns: Iterable[Any]) -> list[Result]:
        results: list[Result] = []
        try:
            for arguments in zip(*columns, strict=True):
                results.append(function(*arguments))
        except Exception:
            with name_in_errors(self.place(len(results))):
                raise
        return results

    def checked(self, check: Callable[..., Result], **arguments: object) -> list[Result]:
        """`check(shape, *arguments)` for each problem, or once a shape if they share them all."""
        shapes, places = [matrix.shape for matrix in self.matrices], range(self.count)
        if not any(isinstance(value, each) for value in arguments.values()):
            return self.map(cache(lambda shape: check(shape, *arguments.values())), shapes)
        columns = [
            self.own_values(value, name, places)
            if isinstance(value, each)
            else [value] * self.count
            for name, value in arguments.items()
        ]
        return self.map(check, shapes, *columns)

    def matched(self, match: Callable[[Labels, Any, str], Any], value: Any, name: str) -> Any:
        """The argument `value`, with its labels turned into each problem's positions."""
        if not self.is_batch:
            return match(self.labels[0], value, name)
        if value is None or not self._has_labels:
            return value
        values = self.checked(lambda _, own: own, **{name: value})
        return each(self.map(match, self.labels, values, [name] * len(values)))


def _is_batch(costs: Any) -> bool:
    if isinstance(costs, list | tuple):
        return not costs or isinstance(costs[0], Points) or np.ndim(costs[0]) == 2
    return getattr(costs, "ndim", None) == 3
