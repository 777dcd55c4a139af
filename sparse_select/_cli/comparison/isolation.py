"""Run a peer in a process of its own, which can be stopped and can run out of memory alone."""

import multiprocessing
import signal
import time
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array

from .evaluator import row_sizes
from .peers import run_peer

Outcome = tuple[str, float | None, Array | None]

# A peer's own clock starts after its model is built, so it gets this long to hand in an answer.
_GRACE_SHARE, _GRACE_SECONDS = 0.2, 1.0


def run_isolated(
    peer: str, costs: Array, model: dict[str, Any], tol: float, time_limit: float
) -> Outcome:
    """The peer's status and, where it has them, its seconds and levels."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    arguments = sender, peer, np.asarray(costs), model, tol, time_limit
    process = context.Process(target=_work, args=arguments, daemon=True)
    process.start()
    sender.close()
    try:
        if failure := receiver.recv():
            return failure
        allowed = time_limit * (1 + _GRACE_SHARE) + _GRACE_SECONDS
        return receiver.recv() if receiver.poll(allowed) else ("time_limit", allowed, None)
    except EOFError:
        return "crashed, perhaps out of memory", None, None
    finally:
        process.kill()
        process.join()


def _work(
    sender: Any, peer: str, costs: Array, model: dict[str, Any], tol: float, time_limit: float
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C for both.
    try:
        # Imports and compilation stay off the clock.
        toy = model | ({"penalty": 1.0} if "penalty" in model else {})
        run_peer(peer, np.zeros((2, 2)), toy, tol, 1.0)
        sender.send(None)
        started = time.perf_counter()
        status, assignment = run_peer(peer, costs, model, tol, time_limit)
        seconds = time.perf_counter() - started
        sender.send((status, seconds, row_sizes(assignment, model.get("norm") == 2)))
    except Exception as error:
        sender.send((f"failed: {error}", None, None))
