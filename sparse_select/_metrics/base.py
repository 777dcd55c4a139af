"""What a metric must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from sparse_select_kernels.records import Array

Stored = Any  # Points as a metric keeps them: an array, or a sparse matrix. `[rows]` gives some.
Measure = Callable[[Stored, Array], None]  # Writes some candidates' distances to fixed targets.


class Metric(ABC):
    """`params` start as the user's. `stored` adds those that are fitted to the data."""

    keywords: tuple[str, ...] | None = ()  # The `params` that it takes; None for any.

    def __init__(self, params: dict[str, Any]) -> None:
        self.params = params

    @abstractmethod
    def stored(self, sets: dict[str, Any]) -> list[Stored]:
        """Check and copy one set of points, or the candidates and the targets, by their names."""

    def prepared(self, sets: list[Stored]) -> list[Stored]:
        """The stored points, as they are measured."""
        return sets


class BlockMetric(Metric):
    """One that measures all pairs of a block. It assumes nothing, such as symmetry."""

    highest: float | None = None  # No distance is greater.
    is_thread_safe = True

    def is_zero_on_itself(self, points: Stored) -> bool:
        return True

    @abstractmethod
    def work_per_pair(self, targets: Stored) -> float:
        """In rough nanoseconds."""

    @abstractmethod
    def to(self, targets: Stored) -> Measure: ...
