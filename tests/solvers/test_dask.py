"""Dask arrays, on a cluster of real processes."""

import os
import signal

import dask.array as da
import distributed
import numpy as np
import pytest
from audit import audit, audit_selection
from scipy.spatial.distance import cdist

import sparse_select as ss
from sparse_select._common.chunks import Chunks
from sparse_select._relaxation.progress import Progress

POINTS = np.random.default_rng(0).random((500, 2))
COSTS = cdist(POINTS[:400], POINTS)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


@pytest.mark.parametrize(
    ("solver", "arguments"),
    [
        (ss.solve_budget, {"budget": 9, "coverage": 2, "exclude": range(130, 290)}),
        (ss.solve_penalized, {"penalty": 2.0, "weights": np.arange(500) % 3, "outlier_cost": 0.2}),
        (ss.solve_penalized, {"penalty": 0.5, "norm": 2}),
    ],
)
def test_the_workers_prove_what_one_process_does(client, solver, arguments):
    solution = solver(da.from_array(COSTS, chunks=(140, 270)), **arguments)
    audit(solution, COSTS, **arguments)
    assert solution.objective == pytest.approx(solver(COSTS, **arguments).objective, rel=1e-4)


def test_killing_a_worker_changes_nothing(client, monkeypatch):
    costs = da.from_array(COSTS, chunks=(200, 250)).persist()
    undisturbed, reports = ss.select(costs, 8), []
    audit_selection(undisturbed, COSTS, k=8)

    def kill_at_third_report(*_):
        reports.append(client.run(os.getpid))
        if len(reports) == 3:
            holder = next(iter(client.who_has(costs).values()))[0]
            os.kill(reports[-1][holder], signal.SIGKILL)
            monkeypatch.undo()

    monkeypatch.setattr(Progress, "checkpoint", kill_at_third_report)
    disturbed = ss.select(costs, 8)
    assert set(client.run(os.getpid).values()) != set(reports[2].values())
    assert (disturbed.cost, disturbed.lower_bound) == (undisturbed.cost, undisturbed.lower_bound)


@pytest.mark.parametrize("width", [None, 500])
def test_points_stay_on_the_workers_and_survive_a_killed_one(client, monkeypatch, width):
    """With a `width` of 500, they go from coarse to fine."""
    if width:
        monkeypatch.setattr("sparse_select._relaxation.tuning.LARGE_WIDTH", width)
        for name in "LEAST_TARGETS", "LEAST_FIRST_ROWS":
            monkeypatch.setattr(f"sparse_select._relaxation.tuning.{name}", 50)
        for name in "LEAST_FINE_TARGETS", "LEAST_CENTRING_TARGETS":
            monkeypatch.setattr(f"sparse_select._selection.tuning.{name}", 100)
    here = np.random.default_rng(0).normal(size=(1500, 8))
    points = ss.Points(da.from_array(here, chunks=(700, 5)).persist())
    sizes, fetch = [], Chunks.__getitem__
    monkeypatch.setattr(
        Chunks, "__getitem__", lambda own, rows: sizes.append(len(rows)) or fetch(own, rows)
    )
    chosen = ss.select(points, 3, tol=0.02)
    audit_selection(chosen, cdist(here, here), 3, tol=0.02)
    assert chosen.cost == pytest.approx(ss.select(ss.Points(here), 3).cost, rel=0.02)
    assert max(sizes, default=0) < len(here) / 2

    os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
    assert ss.select(points, 3, tol=0.02).cost == chosen.cost
    client.wait_for_workers(2)


def test_a_bad_point_is_named(client):
    points = np.ones((9, 2))
    points[7, 1] = np.nan
    with pytest.raises(ValueError, match=r"points\[4:8\]\[3, 1\] is nan"):
        ss.Points(da.from_array(points, chunks=4))


def test_the_first_bad_cost_is_named(client):
    costs = np.ones((9, 9), np.float32)
    costs[7, 1] = costs[5, 8] = np.nan
    with pytest.raises(ValueError, match="nan at row 5, column 8"):
        ss.solve_budget(da.from_array(costs, chunks=4), 2, exclude=[5])


def test_transposed_integer_and_empty_chunks(client):
    costs = np.random.default_rng(0).integers(50, size=(30, 20))
    chunked = da.from_array(costs, chunks=((10, 0, 20), (0, 7, 13))).T
    assert ss.select(chunked, 4).cost == ss.select(costs.T, 4).cost
