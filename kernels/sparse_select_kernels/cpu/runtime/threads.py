"""Run serial, GIL-free kernels on threads.

Numba's own parallel layers break forked workers or concurrent callers, so each calling thread
keeps a plain pool, which is renewed after a fork.
"""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from .clock import report_blocks
from .interrupts import deliver_interrupts
from .team import CANCELLED, SLOTS, Thread

Item = TypeVar("Item")
Output = TypeVar("Output")

_VARIABLES = "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"
_IDLE_SHARE, _IDLE_SECONDS = 0.3, 0.002  # A team that waits more than both lacks free cores.
_PAUSE_PER_IDLE, _LONGEST_PAUSE = 30, 10.0


class _Caller(threading.local):
    key: tuple[int, int] | None = None
    pool: ThreadPoolExecutor | None = None
    no_team_until = 0.0


_caller = _Caller()
_requested: int | None = None


def set_thread_count(count: int | None) -> None:
    global _requested
    _requested = count


@cache
def _processors(process: int) -> int:
    """Those that the process's affinity and its container's quota allow."""
    from loky import cpu_count

    return cpu_count()


def thread_count() -> int:
    if not threading.main_thread().is_alive():  # Python is exiting, and starts no more pools.
        return 1
    if _requested:
        return _requested
    values = (os.environ.get(name, "").partition(",")[0].strip() for name in _VARIABLES)
    limits = [int(value) for value in values if value.isdecimal() and int(value)]
    return min([_processors(os.getpid()), *limits])


def _start(calls: list[Callable[[], Any]]) -> list[Future[Any]]:
    """Start as many of `calls` on other threads as can be started."""
    futures: list[Future[Any]] = []
    if not calls:
        return futures
    with suppress(RuntimeError):  # Python has begun to exit, or the system has no more threads.
        if _caller.key != (key := (os.getpid(), thread_count())):
            pool = ThreadPoolExecutor(key[1], "sparse-select")
            # Under gevent, a pool's threads are coroutines, which would never run beside ours.
            is_real = pool.submit(threading.get_native_id).result() != threading.get_native_id()
            _caller.key, _caller.pool = key, pool if is_real else None
        if _caller.pool:
            for call in calls:
                futures.append(_caller.pool.submit(call))
    return futures


def map_in_order(
    function: Callable[[Item], Output], items: Sequence[Item], threads: int
) -> list[Output]:
    """Apply `function` to each item on at most `threads` threads, the caller among them."""
    threads = min(threads, len(items))
    threads = min(threads, thread_count()) if threads > 1 else 1
    results: list[Any] = [None] * len(items)
    queue = iter(range(len(items)))

    def work() -> None:
        for index in queue:
            deliver_interrupts()
            report_blocks(index, len(items))
            results[index] = function(items[index])

    try:
        futures = _start([work] * (threads - 1))
        work()
    finally:
        list(queue)  # After Ctrl-C, leave the other threads nothing more to start.
    for future in futures:
        if not future.cancel():  # One that has not begun has nothing left to do.
            future.result()
    return results


def run_team(kernel: Callable[..., None], threads: int, *args: Any) -> None:
    """Call `kernel(thread, *args)` on at most `threads` threads at once; see `team`.

    A team is only as fast as its slowest thread. So after one that other programs have held up,
    the caller works alone for a while.
    """
    deliver_interrupts()
    if threads > 1 and (started := time.perf_counter()) >= _caller.no_team_until:
        busy = time.thread_time()
        size = min(threads, thread_count())
        if size > 1 and _run_together(kernel, min(size, _processors(os.getpid())), args):
            now = time.perf_counter()
            idle = now - started - (time.thread_time() - busy)
            if idle > max(_IDLE_SHARE * (now - started), _IDLE_SECONDS):
                _caller.no_team_until = now + min(_PAUSE_PER_IDLE * idle, _LONGEST_PAUSE)
            return
    kernel(Thread(0, 1, np.zeros(SLOTS + 1, np.int64)), *args)


def _run_together(kernel: Callable[..., None], size: int, args: tuple[Any, ...]) -> bool:
    """False, with nothing done, if the whole team cannot be started."""
    signals, has_run = np.zeros(SLOTS + size, np.int64), False
    calls = [partial(kernel, Thread(rank, size, signals), *args) for rank in range(size)]
    try:
        futures = _start([*calls[1:]])
        if len(futures) == size - 1:
            calls[0]()
            has_run = True
    finally:
        if not has_run:
            signals[CANCELLED] = 1
    for future in futures:
        future.result()
    return has_run
