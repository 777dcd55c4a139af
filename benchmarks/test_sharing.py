"""Twice as many processes as cores, with the default threads and with one thread each."""

import multiprocessing
import os
import time

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import sparse_select as ss

CALLS = {
    "solve_budget, 3,000 x 3,000": lambda points, costs: ss.solve_budget(costs, 60, tol=1e-7),
    "select, 3,000 points": lambda points, costs: ss.select(ss.Points(points), 60),
    "project_simplex, 9M values": lambda points, costs: ss.project_simplex(costs.ravel()),
}


def finish_time(name, threads, barrier):
    ss.set_num_threads(threads)
    points = np.random.default_rng(0).random((3000, 2))
    arguments = points, cdist(points, points)
    CALLS[name](*arguments)
    barrier.wait()
    start = time.perf_counter()
    for _ in range(50 if "project" in name else 3):
        CALLS[name](*arguments)
    return time.perf_counter() - start


@pytest.mark.parametrize("name", CALLS)
def test_sharing(tabulate, name):
    cores, context, seconds = os.cpu_count(), multiprocessing.get_context("spawn"), {}
    with context.Manager() as manager, context.Pool(2 * cores) as pool:
        for threads in 1, cores:
            work = [(name, threads, manager.Barrier(2 * cores))] * (2 * cores)
            seconds[threads] = max(pool.starmap(finish_time, work, chunksize=1))
    line = {"call": name, "one thread each, s": seconds[1], "default threads, s": seconds[cores]}
    tabulate("sharing", line | {"ratio": seconds[cores] / seconds[1]})
