"""Barriers for a team: threads that run the same kernel in step.

A solver iteration lasts microseconds, far less than a trip through Python or the scheduler, so a
waiting thread spins at first, and then sleeps. Each thread owns a range of every array, and sums
run over per-item results in index order, so the answer does not depend on the team's size.
"""

import sys
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...records import Array
from .jit import hot_subroutine, inlined

# Counters sit a cache line apart, and are followed by a slot for each thread's part of a total.
ARRIVALS, CANCELLED, PROGRESS, SLOTS = 0, 8, 16, 24
_SPINS_BEFORE_SLEEP = 300_000  # About 0.1 ms.
_SLEEP, _SLEEP_TIME = ("Sleep", 1) if sys.platform == "win32" else ("usleep", 20)  # ms, or us


class Thread(NamedTuple):
    rank: int
    size: int
    signals: Array  # int64, shared by the team


def _counter(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(
        context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]]
    )


@intrinsic
def increment(typing: Any, signals: Any, index: Any) -> Any:
    """Add one atomically, and return the old value."""
    return types.int64(signals, types.int64), lambda context, builder, *call: builder.atomic_rmw(
        "add", _counter(context, builder, *call), ir.IntType(64)(1), "acq_rel"
    )


@intrinsic
def read(typing: Any, signals: Any, index: Any) -> Any:
    return types.int64(signals, types.int64), lambda context, builder, *call: builder.load_atomic(
        _counter(context, builder, *call), "acquire", 8
    )


@intrinsic
def _sleep(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(32)])
        function = cgutils.get_or_insert_function(builder.module, kind, _SLEEP)
        builder.call(function, [ir.IntType(32)(_SLEEP_TIME)])

    return types.void(), generate


@hot_subroutine
def wait_for(signals: Array, index: int, target: int) -> None:
    spins = 0
    while read(signals, index) < target and not read(signals, CANCELLED):
        spins += 1
        if spins > _SPINS_BEFORE_SLEEP:
            _sleep()


@inlined
def barrier(thread: Thread) -> None:
    """Wait until every thread has come this far."""
    if thread.size > 1:
        arrival = increment(thread.signals, ARRIVALS)
        wait_for(thread.signals, ARRIVALS, (arrival // thread.size + 1) * thread.size)


@hot_subroutine
def team_total(thread: Thread, count: int) -> int:
    """A barrier that adds up the threads' counts. Another must come before the next total."""
    if thread.size == 1:
        return count
    thread.signals[SLOTS + thread.rank] = count
    barrier(thread)
    result = 0
    for rank in range(thread.size):
        result += thread.signals[SLOTS + rank]
    return result


@hot_subroutine
def start_team(thread: Thread) -> bool:
    """The first barrier. False if the caller was interrupted and will never come."""
    barrier(thread)
    return not read(thread.signals, CANCELLED)


@hot_subroutine
def own_range(thread: Thread, starts: Array) -> tuple[int, int]:
    """This thread's range of the segments that begin at `starts`, balanced by their lengths."""
    count = starts.size - 1
    first = last = 0
    for segment in range(count if thread.size > 1 else 0):
        owner = starts[segment] * thread.size // (starts[count] + 1)
        first += owner < thread.rank
        last += owner <= thread.rank
    return first, last if thread.size > 1 else count
