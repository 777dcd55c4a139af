"""Time against size, and gap against time, for the plots."""

import time
from contextlib import suppress

import pytest
from cvxpy import SolverError

import sparse_select as ss
from sparse_select._cli.comparison.evaluator import row_sizes
from sparse_select._cli.comparison.peers import peers_for, run_peer

from .benders import benders
from .test_speed import OURS, TOL, prepared

METHODS = [OURS, "Benders", *peers_for({})]
SIZES = 10, 25, 50, 100, 200, 400, 800, 1600, 3200, 6400
LIMITS = 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30
PATIENCE = 0.15  # Of a peer's limit. One that needed more would not finish the next size.


def timed(method, name, time_limit):
    """Seconds, and the gap that the answer has by the one evaluator."""
    costs, model, evaluator = prepared(name, None)
    start = time.perf_counter()
    if method == "Benders":
        levels = benders(costs, model["budget"], None, TOL, time_limit)
        return time.perf_counter() - start, evaluator.score(levels)[1]
    if method == OURS:
        answer = ss.solve_budget(costs, **model, tol=TOL, time_limit=time_limit).assignment
    else:
        answer = run_peer(method, costs, model, TOL, time_limit)[1]
    return time.perf_counter() - start, evaluator.score(row_sizes(answer, False))[1]


@pytest.mark.parametrize("method", METHODS)
def test_time_against_size(scoreboard, peer_seconds, method):
    timed(method, "square-30-3", peer_seconds)  # Compiles and imports.
    for size in SIZES:
        seconds, gap = timed(method, f"square-{size}-{max(size // 25, 2)}", peer_seconds)
        scoreboard.races["size"][f"{size:,}"][method] = seconds, gap
        if seconds > PATIENCE * peer_seconds:
            break


@pytest.mark.filterwarnings("ignore::sparse_select.LimitWarning")
@pytest.mark.parametrize("method", METHODS)
def test_gap_against_time(scoreboard, method):
    """A fresh run for each limit, as the peers do not report their progress."""
    timed(method, "square-30-3", 10)
    for limit in (0, 0.001, 0.002, 0.004) * (method == OURS) + LIMITS:
        with suppress(RuntimeError, SolverError):  # It had no answer yet.
            seconds, gap = timed(method, "square-400-16", limit)
            scoreboard.curves[method].append((seconds, gap))
            if gap <= TOL:
                break
    assert scoreboard.curves[method]
