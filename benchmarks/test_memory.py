"""Peak memory beyond the matrix, as the operating system counts it."""

import multiprocessing
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import sparse_select as ss

COUNT = 10_000


def peak_bytes():
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(status["VmHWM"].split()[0])


def measure(seed, budget, tol):
    points, costs = np.random.default_rng(seed).random((COUNT, 2)), np.empty((COUNT, COUNT), "f4")
    for first in range(0, COUNT, 10):
        costs[first : first + 10] = cdist(points[first : first + 10], points)
    ss.solve_budget(np.random.default_rng(0).random((80, 80), "f4"), 5, tol=1e-9)  # Loads kernels.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = peak_bytes()
    solution = ss.solve_budget(costs, budget, tol=tol)
    return solution, (peak_bytes() - before) / costs.nbytes


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("seed", [2027, 2028])
@pytest.mark.parametrize("tol", [1e-4, 1e-6])
@pytest.mark.parametrize("budget", [10, 100])
def test_memory(tabulate, budget, tol, seed):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        solution, extra = pool.apply(measure, (seed, budget, tol))
    line = {"budget": budget, "tol": f"{tol:.0e}", "seed": seed, "seconds": solution.seconds}
    tabulate("memory", line | {"extra memory": f"{extra:.0%}"})
    assert solution.status == "optimal"
    assert extra < 0.25
