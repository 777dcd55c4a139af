"""Lock-step cooperation between threads that run the same kernel.

A solver iteration lasts microseconds, far less than a trip through Python, so the members of a
team meet at spinning barriers. Each owns a slice of every array, and sums run over per-item
results in index order, so the answer does not depend on the team's size.
"""

import sys
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import Array, hot_subroutine, inlined

# Counters sit a cache line apart, and are followed by one ballot for each member.
ARRIVALS, CANCELLED, PROGRESS, BALLOTS = 0, 8, 16, 24
_SPINS_BEFORE_YIELD = 2000
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


class Member(NamedTuple):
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
def _yield_processor(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, _YIELD), [])

    return types.void(), generate


@hot_subroutine
def wait_for(signals: Array, index: int, target: int) -> None:
    spins = 0
    while read(signals, index) < target and not read(signals, CANCELLED):
        spins += 1
        if spins > _SPINS_BEFORE_YIELD:
            _yield_processor()


@inlined
def meet(member: Member) -> None:
    """Wait until every member has come this far."""
    if member.size > 1:
        arrival = increment(member.signals, ARRIVALS)
        wait_for(member.signals, ARRIVALS, (arrival // member.size + 1) * member.size)


@hot_subroutine
def team_total(member: Member, count: int) -> int:
    """Meet and add up the members' counts. They must meet again before the next total."""
    if member.size == 1:
        return count
    member.signals[BALLOTS + member.rank] = count
    meet(member)
    result = 0
    for rank in range(member.size):
        result += member.signals[BALLOTS + rank]
    return result


@hot_subroutine
def assemble(member: Member) -> bool:
    """The first meeting. False if the caller was interrupted and will never come."""
    meet(member)
    return not read(member.signals, CANCELLED)


@hot_subroutine
def share(member: Member, starts: Array) -> tuple[int, int]:
    """This member's range of the segments that begin at `starts`, balanced by their lengths."""
    count = starts.size - 1
    first = last = 0
    for segment in range(count if member.size > 1 else 0):
        owner = starts[segment] * member.size // (starts[count] + 1)
        first += owner < member.rank
        last += owner <= member.rank
    return first, last if member.size > 1 else count
