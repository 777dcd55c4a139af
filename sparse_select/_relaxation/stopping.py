"""When a run must stop, and how far it has come."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from sparse_select_kernels.cpu.runtime.clock import is_past, now

from .._results import Status


@dataclass(slots=True)
class Counters:
    """The iterations and the time that one problem has had. Its clock runs only in `running`."""

    iterations: int = 0
    earlier_seconds: float = 0.0
    _resumed: float | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        self._resumed = time.perf_counter()
        yield
        self.earlier_seconds, self._resumed = self.seconds, None

    @property
    def seconds(self) -> float:
        if self._resumed is None:
            return self.earlier_seconds
        return self.earlier_seconds + time.perf_counter() - self._resumed


class Stop(NamedTuple):
    """Stop at a gap of `tol`, after `max_iter` iterations in all, or at `deadline`."""

    tol: float
    max_iter: int
    deadline: float  # On the clock of `clock.now`.

    def is_late(self) -> bool:
        return is_past(self.deadline)

    def after_share(self, share: float) -> "Stop":
        """Stop once this `share` of the time that is left has passed."""
        return self._replace(deadline=min(now() + share * (self.deadline - now()), self.deadline))

    def iterations_left(self, counters: Counters) -> int:
        return self.max_iter - counters.iterations

    def limit_reached(self, counters: Counters) -> Status | None:
        if counters.iterations >= self.max_iter:
            return Status.MAX_ITER
        return Status.TIME_LIMIT if self.is_late() else None
