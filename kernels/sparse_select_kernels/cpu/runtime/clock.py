"""Deadlines, and reports from long passes. Both belong to the thread that made the call."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class OutOfTime(Exception):
    """Raised between two kernels, inside `until`."""


class _Watch(threading.local):
    deadline: float | None = None
    report: Callable[[int, int], None] | None = None
    is_hurried = False


_watch = _Watch()


_compiling_seconds = 0.0


def now() -> float:
    """The clock of deadlines. It stands still while kernels compile."""
    return time.perf_counter() - _compiling_seconds


def skip_time_since(moment: float) -> None:
    global _compiling_seconds
    _compiling_seconds += now() - moment


def is_past(deadline: float) -> bool:
    return _watch.is_hurried or now() >= deadline


def hurry(is_hurried: bool = True) -> None:
    """Make every deadline of this thread count as past, so that its call ends with what it has."""
    _watch.is_hurried = is_hurried


@contextmanager
def until(deadline: float) -> Iterator[None]:
    """Leave the block early, at the first `check_time` after `deadline`."""
    outer, _watch.deadline = _watch.deadline, deadline
    try:
        yield
    except OutOfTime:
        pass
    finally:
        _watch.deadline = outer


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Finish the block, though a deadline around it has passed."""
    outer, _watch.deadline = _watch.deadline, None
    try:
        yield
    finally:
        _watch.deadline = outer


def check_time() -> None:
    if _watch.deadline is not None and is_past(_watch.deadline):
        raise OutOfTime


@contextmanager
def reporting(report: Callable[[int, int], None]) -> Iterator[None]:
    """Within the block, `report(done, total)` hears how many blocks of a pass have begun."""
    outer, _watch.report = _watch.report, report
    try:
        yield
    finally:
        _watch.report = outer


def report_blocks(done: int, total: int) -> None:
    if _watch.report:
        _watch.report(done, total)
