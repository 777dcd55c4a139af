"""Clocks for work on a GPU."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import cupy

_BATCHES, _BATCH_SECONDS = 5, 0.004


def seconds_of(run: Callable[[], Any]) -> tuple[float, Any]:
    """The host's time for one call, until the GPU has finished, and its result."""
    cupy.cuda.runtime.deviceSynchronize()
    started = time.perf_counter()
    result = run()
    cupy.cuda.runtime.deviceSynchronize()
    return time.perf_counter() - started, result


def copy_milliseconds(x: Any) -> float:
    """By the driver's own copy, which is almost twice as fast as CuPy's `x.copy()`."""
    target = cupy.empty_like(x)
    return milliseconds(lambda: target.data.copy_from_device_async(x.data, x.nbytes))


def milliseconds(run: Callable[[], Any]) -> float:
    """The median over batches of calls in a row, after one that compiles. Python's time counts."""
    run()
    calls = int(_BATCH_SECONDS / seconds_of(run)[0]) + 1

    def batch() -> None:
        for _ in range(calls):
            run()

    return 1e3 * median(seconds_of(batch)[0] for _ in range(_BATCHES)) / calls
