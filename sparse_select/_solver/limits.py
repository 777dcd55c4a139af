"""When a run must stop."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .._results import Status
from . import tuning


@dataclass
class Limits:
    """One problem's tolerance, and its iterations and time so far. A call has one deadline."""

    tol: float
    max_iter: int
    deadline: float
    iterations: int = 0
    earlier_seconds: float = 0.0
    _resumed: float = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        self._resumed = time.perf_counter()
        yield
        self.earlier_seconds = self.seconds

    @property
    def seconds(self) -> float:
        return self.earlier_seconds + time.perf_counter() - self._resumed

    @property
    def iterations_left(self) -> int:
        return self.max_iter - self.iterations

    @property
    def small_iterations(self) -> int:
        """How many a driver of tiny problems may do."""
        is_late = time.perf_counter() >= self.deadline
        return 0 if is_late else min(tuning.SMALL_ITERATIONS, self.iterations_left)

    def reached(self) -> Status | None:
        if self.iterations >= self.max_iter:
            return Status.MAX_ITER
        return Status.TIME_LIMIT if time.perf_counter() >= self.deadline else None
