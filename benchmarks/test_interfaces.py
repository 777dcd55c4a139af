"""Every public function through each way in, on data of a kind that nothing was tuned on."""

import subprocess
import sys
import time
from functools import lru_cache, partial

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import sparse_select as ss

SIZES = 20, 2000, 20_000
LARGEST = dict.fromkeys(["solve_pairwise", "select, capacity", "select, exact"], 2000)
PROJECTIONS = {
    "project_simplex": ss.project_simplex,
    "project_l1_ball": ss.project_l1_ball,
    "capped simplex": partial(ss.project_simplex, upper=0.2),
    "weighted l1 ball": partial(ss.project_l1_ball, weights=0.5),
    "prox_linf": partial(ss.prox_linf, step=1.0),
    "project_l1inf_ball": ss.project_l1inf_ball,
    "project_max_heap": ss.project_max_heap,
}
SOLVERS = {
    "solve_budget": lambda costs, k, _, **terms: ss.solve_budget(costs, k, **terms),
    "solve_penalized": lambda costs, _, rent, **terms: ss.solve_penalized(costs, rent, **terms),
    "solve_penalized, norm 2": lambda costs, _, rent, **terms: ss.solve_penalized(
        costs, rent / 8, 2, **terms
    ),
    "solve_pairwise": lambda costs, k, rent, **terms: ss.solve_pairwise(
        costs, rent, rent / k / 4, **terms
    ),
    "solve_path, 3 budgets": lambda costs, k, _, **terms: ss.solve_path(
        costs, [k, k + 1, 2 * k], **terms
    ),
    "select": lambda costs, k, _, **terms: ss.select(costs, k, **terms),
    "select, penalty": lambda costs, _, rent, **terms: ss.select(costs, penalty=rent, **terms),
    "select, quotas": lambda costs, k, _, **terms: ss.select(
        costs, k, groups=np.arange(costs.shape[0]) % 2, group_min=k // 2, **terms
    ),
    "select, capacity": lambda costs, k, rent, **terms: ss.select(
        costs, k, capacity=2.6 * rent, **terms
    ),
    "select, exact": lambda costs, k, _, **terms: ss.select(costs, k, exact=True, **terms),
    "select_path, 3 k": lambda costs, k, _, **terms: ss.select_path(
        costs, [k, k + 1, 2 * k], **terms
    ),
}


def seconds(run):
    """The median of the calls after the first: 5 or more in 0.05 s, or fewer if they are slow."""
    times = []
    while (len(times) < 6 or sum(times[1:]) < 0.05) and sum(times[1:]) < 1 and sum(times) < 20:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:] or times))


@lru_cache(maxsize=1)
def cloud(count):
    """Noisy spirals in 12 dimensions, their distances, and a `k` and a penalty to suit them."""
    rng = np.random.default_rng(count)
    turns = rng.gamma(2.0, size=(count, 1))
    arms = rng.normal(size=(7, 2, 12))[rng.integers(7, size=count)]
    points = turns * (np.cos(turns) * arms[:, 0] + np.sin(turns) * arms[:, 1])
    points = (points + rng.laplace(0, 0.3, points.shape)).astype(np.float32)
    costs = np.vstack(
        [cdist(part, points).astype(np.float32) for part in np.array_split(points, 20)]
    )
    k = int(count**0.5 / 2)
    return points, costs, k, count / k / 2


@pytest.mark.parametrize("name", PROJECTIONS)
@pytest.mark.parametrize("shape", [(3, 10), (3000, 333), (30_000, 333)])
def test_projections(tabulate, name, shape):
    torch.set_num_threads(1)
    x, project = np.random.default_rng(0).laplace(size=shape).astype(np.float32), PROJECTIONS[name]
    tensor = torch.from_numpy(x).requires_grad_()
    z = project(tensor)
    ways = {
        "NumPy": lambda: project(x),
        "torch": lambda: project(tensor),
        "backward": lambda: torch.autograd.grad(z, tensor, tensor, retain_graph=True),
    }
    line = {"function": name, "shape": f"{shape[0]:,} x {shape[1]}"}
    tabulate("projection interfaces", line | {way: 1e3 * seconds(run) for way, run in ways.items()})


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("count", SIZES)
def test_solvers(tabulate, tmp_path, count, name):
    if count > LARGEST.get(name, count):
        pytest.skip("too large")
    ss.set_num_threads(None)
    points, costs, k, rent = cloud(count)
    solve = SOLVERS[name]
    graph = kneighbors_graph(points, min(count, 100), mode="distance", include_self=True).T
    ways = {
        "NumPy": lambda: solve(costs, k, rent),
        "torch": lambda: solve(torch.from_numpy(costs), k, rent),
        "Points": lambda: solve(ss.Points(points), k, rent),
        "sparse": lambda: solve(graph, k, rent, outlier_cost=float(np.median(graph.data)) * 2),
    }
    if name == "select":
        ways["estimator"] = lambda: ss.ExemplarSelector(k).fit(points)
    if command := {"select": f"select -k {k}", "solve_budget": f"solve --budget {k}"}.get(name):
        np.savetxt(tmp_path / "points.csv", points, delimiter=",")
        line = [sys.executable, "-m", "sparse_select", *command.split(), "--points", "points.csv"]
        ways["command"] = partial(
            subprocess.run, line, cwd=tmp_path, check=True, capture_output=True
        )
    times = {way: seconds(run) for way, run in ways.items()}
    tabulate("solver interfaces", {"function": name, "points": f"{count:,}"} | times)
