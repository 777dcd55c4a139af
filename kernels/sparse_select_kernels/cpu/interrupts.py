"""Hold Ctrl-C and timeouts back until it is safe for them to raise.

A signal that arrives during a kernel is handled in the first Python code to run, which is Numba's
own, packing the kernel's results. An exception there crashes the interpreter.
"""

import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGALRM") if hasattr(signal, name)
]
_pending: list[Callable[[], Any]] = []
_waiting: set[int] = set()


def deliver_interrupts() -> None:
    """Run the handlers of held signals. Every long loop in Python must come by here."""
    while _pending and threading.current_thread() is threading.main_thread():
        _pending.pop(0)()


@contextmanager
def allowing_interrupts() -> Iterator[None]:
    """Surround a long wait, in which this thread runs no kernel."""
    deliver_interrupts()
    _waiting.add(threading.get_ident())
    try:
        yield
    finally:
        _waiting.discard(threading.get_ident())


def _hold(handler: Callable[..., Any], number: int, frame: FrameType | None) -> None:
    callers = (caller.f_code.co_name for caller, _ in traceback.walk_stack(frame))
    # Compiling takes seconds, and is safe to stop.
    if threading.get_ident() in _waiting or "_compile_for_args" in callers:
        handler(number, frame)
    else:
        _pending.append(partial(handler, number, frame))


@contextmanager
def holding_interrupts() -> Iterator[None]:
    """Surround calls of kernels that return arrays. Only the main thread ever handles signals."""
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in _SIGNALS if is_main}
    held = {number: handler for number, handler in handlers.items() if callable(handler)}
    try:
        for number, handler in held.items():
            signal.signal(number, partial(_hold, handler))
        yield
    finally:
        for number, handler in held.items():
            signal.signal(number, handler)
        deliver_interrupts()
