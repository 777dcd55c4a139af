"""Hold Ctrl-C and timeouts back until it is safe for them to raise.

A signal that arrives during a kernel is handled in the first Python code to run, which is Numba's
own, packing the kernel's results. An exception there crashes the interpreter.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

from .clock import check_time

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGALRM") if hasattr(signal, name)
]
_pending: list[Callable[[], Any]] = []
_waiting: list[int] = []  # Threads inside `allowing_interrupts`.


def deliver_interrupts() -> None:
    """Run the handlers of held signals, and check the time. Every long loop must come by here."""
    if _pending:
        _run_held_handlers()
    check_time()


def _run_held_handlers() -> None:
    while _pending and threading.current_thread() is threading.main_thread():
        _pending.pop(0)()


@contextmanager
def allowing_interrupts() -> Iterator[None]:
    """Surround a long wait or a compilation, in which this thread runs no kernel."""
    _run_held_handlers()
    _waiting.append(threading.get_ident())
    try:
        yield
    finally:
        _waiting.remove(threading.get_ident())


def _hold(handler: Callable[..., Any], number: int, frame: FrameType | None) -> None:
    if threading.get_ident() in _waiting:
        handler(number, frame)
    else:
        _pending.append(partial(handler, number, frame))


@contextmanager
def holding_interrupts() -> Iterator[None]:
    """Surround calls of kernels that return arrays. Only the main thread ever handles signals."""
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in _SIGNALS if is_main}
    held = {number: handler for number, handler in handlers.items() if callable(handler)}
    waits = [thread for thread in _waiting if is_main and thread == threading.get_ident()]
    try:
        for thread in waits:
            _waiting.remove(thread)
        for number, handler in held.items():
            signal.signal(number, partial(_hold, handler))
        yield
    finally:
        for number, handler in held.items():
            signal.signal(number, handler)
        _waiting.extend(waits)
        _run_held_handlers()
