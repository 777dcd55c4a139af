"""When a run must stop."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .._results import Status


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

    def reached(self) -> Status | None:
        if self.iterations >= self.max_iter:
            return Status.MAX_ITER
        return Status.TIME_LIMIT if time.perf_counter() >= self.deadline else None
