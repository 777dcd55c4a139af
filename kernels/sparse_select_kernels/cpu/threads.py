"""Run serial, GIL-free kernels on threads.

Numba's own parallel layers break forked workers or concurrent callers, so each calling thread
keeps a plain pool, which is renewed after a fork.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from .interrupts import deliver_interrupts
from .team import BALLOTS, CANCELLED, Member

Task = TypeVar("Task")
Result = TypeVar("Result")

_local = threading.local()
_requested: int | None = None


def set_thread_count(count: int | None) -> None:
    global _requested
    _requested = count


def usable_processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    return _requested or usable_processors()


def _pool() -> ThreadPoolExecutor:
    key = os.getpid(), thread_count()
    if getattr(_local, "key", None) != key:
        _local.key, _local.pool = key, ThreadPoolExecutor(key[1], "sparse-select")
    return _local.pool


def map_in_order(
    function: Callable[[Task], Result], tasks: Sequence[Task], threads: int
) -> list[Result]:
    """Apply `function` to each task on at most `threads` threads, the caller among them."""
    helpers = min(threads, len(tasks), thread_count()) - 1
    results: list[Any] = [None] * len(tasks)
    queue = iter(range(len(tasks)))

    def work() -> None:
        for index in queue:
            deliver_interrupts()
            results[index] = function(tasks[index])

    try:
        futures = [_pool().submit(work) for _ in range(helpers)]
        work()
    finally:
        list(queue)  # After Ctrl-C, leave the helpers nothing more to start.
    for future in futures:
        future.result()
    return results


def run_team(kernel: Callable[..., Result], threads: int, *args: Any) -> Result:
    """Call `kernel(member, *args)` on at most `threads` threads at once; see `team`."""
    deliver_interrupts()
    size = min(threads, thread_count(), usable_processors()) if threads > 1 else 1
    signals = np.zeros(BALLOTS + size, np.int64)
    try:
        futures = [
            _pool().submit(kernel, Member(rank, size, signals), *args) for rank in range(1, size)
        ]
        result = kernel(Member(0, size, signals), *args)
    except BaseException:
        signals[CANCELLED] = 1
        raise
    for future in futures:
        future.result()
    return result
