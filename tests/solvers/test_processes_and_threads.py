"""The solvers among threads, forks, signals and tight memory."""

import multiprocessing
import os
import signal
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from audit import audit
from scipy.spatial.distance import cdist

import sparse_select as ss

pytestmark = pytest.mark.usefixtures("back_end")
POINTS = np.random.default_rng(0).random((1200, 2))
COSTS = cdist(POINTS, POINTS)  # Large enough for every stage to use threads.


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    ss.set_num_threads(None)


def levels(budget):
    return ss.solve_budget(COSTS, budget, tol=1e-7).levels


def exemplars(k):
    return ss.select(ss.Points(np.random.default_rng(0).normal(size=(900, 20))), k).indices


@pytest.mark.parametrize("model", [{"budget": 15}, {"penalty": 2.0}, {"penalty": 0.5, "norm": 2}])
def test_the_answer_is_the_same_to_the_bit_on_any_number_of_threads(model):
    solve, solutions = ss.solve_budget if "budget" in model else ss.solve_penalized, []
    for threads in 1, 2, 5:
        ss.set_num_threads(threads)
        solutions.append(solve(COSTS, **model, tol=1e-5 if "norm" in model else 1e-8))
    audit(solutions[0], COSTS, **model)
    for other in solutions[1:]:
        np.testing.assert_array_equal(other.prices, solutions[0].prices)
        assert (other.assignment != solutions[0].assignment).nnz == 0


@pytest.mark.parametrize("solve", [levels, exemplars])
def test_calls_from_several_threads(solve):
    budgets = [10, 20, 30, 40]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(solve, budgets)), list(map(solve, budgets)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("solve", [levels, exemplars])
@pytest.mark.host_only
def test_a_forked_worker_solves_after_its_parent_used_threads(solve):
    expected = solve(20)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(solve, [20]).get(120), expected)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("solve", [levels, exemplars])
def test_ctrl_c_at_any_moment_stops_a_solve_and_the_next_one_works(solve):
    expected, handler = solve(20), signal.getsignal(signal.SIGINT)

    def solve_until_interrupted(delay):
        threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
        while True:
            solve(20)

    for delay in np.linspace(0.002, 0.04, 60):
        with pytest.raises(KeyboardInterrupt):
            solve_until_interrupted(delay)
    assert signal.getsignal(signal.SIGINT) is handler
    np.testing.assert_array_equal(solve(20), expected)


@pytest.mark.host_only
def test_float32_costs_are_not_copied():
    costs = np.abs(np.subtract.outer(*np.arange(8000, dtype=np.float32).reshape(2, -1) % 4000))
    ss.set_num_threads(2)  # Each has scratch of its own.
    ss.solve_budget(costs, 400, tol=1e-2)  # Compiling allocates too.
    tracemalloc.start()
    ss.solve_budget(costs, 400, tol=1e-2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < costs.nbytes / 2
